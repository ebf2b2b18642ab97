"""Reading text for a static model: cutting it into pieces, spelling pieces as tokens, and pooling the tokens' rows."""

import numpy as np

from w2vcli.kernels.jit import helper, kernel
from w2vcli.kernels.products import add_columns
from w2vcli.kernels.simd import FLOAT_BYTES, Code, Value, primitive
from w2vcli.kernels.table import END
from w2vcli.runtime.arrays import LINE_FLOATS, Array

# What a character allows, as bits. A piece starts at a space between two characters that allow it.
MAY_PRECEDE_CUT = 1
MAY_FOLLOW_CUT = 2
STANDS_ALONE = 4  # a piece starts at it, and at the next character if that allows it; only in ASCII

_NEWLINE = 10
_SPACE = 32
_ASCII_END = 0x80
_LEAD_OF_TWO = 0xC0  # the least first byte of a character of so many bytes
_LEAD_OF_THREE = 0xE0
_LEAD_OF_FOUR = 0xF0
_FLOAT32_TERMS = 1024  # rows that are summed in float32, before rounding would show
_TOKENS_AHEAD = 6  # whose rows are on their way from memory; waiting for each would take half of the time


@helper
def _kind_at(data: Array, start: int, kinds: Array) -> np.uint8:
    """Of the character that starts there. `kinds` has an entry for each one of up to three bytes."""
    lead = np.int64(data[start])
    if lead < _ASCII_END:
        return kinds[lead]
    if lead < _LEAD_OF_TWO or lead >= _LEAD_OF_FOUR:
        return np.uint8(0)
    second = np.int64(data[start + 1]) & 0x3F
    if lead < _LEAD_OF_THREE:
        return kinds[(lead & 0x1F) << 6 | second]
    return kinds[(lead & 0x0F) << 12 | second << 6 | (np.int64(data[start + 2]) & 0x3F)]


@helper
def _kind_before(data: Array, stop: int, kinds: Array) -> np.uint8:
    start = stop - 1
    while start > 0 and _ASCII_END <= data[start] < _LEAD_OF_TWO:
        start -= 1
    return _kind_at(data, start, kinds)


@kernel
def find_pieces(data: Array, size: int, kinds: Array, places: Array, spans: Array) -> int:
    """Write each piece's start and end to `spans`, and return their number. A newline starts at -1.

    The text ends in a newline, and `data` has SLACK further bytes. `places` and `spans` have an entry for each byte.
    """
    found = np.int64(0)
    for place in range(np.uint64(size)):  # with no branch, which would be mispredicted at every word
        byte = data[place]
        places[np.uint64(found)] = place
        found += np.int64((byte == _SPACE) | (byte == _NEWLINE) | ((kinds[byte] & STANDS_ALONE) != 0))
    count = 0
    start = 0
    for place in places[:found]:
        byte = data[place]
        if byte == _SPACE:
            is_cut = place > start and _kind_before(data, place, kinds) & MAY_PRECEDE_CUT != 0
            if not is_cut or _kind_at(data, place + 1, kinds) & MAY_FOLLOW_CUT == 0:
                continue
        if place > start:
            spans[count, 0] = start
            spans[count, 1] = place
            count += 1
            start = place
        if byte == _NEWLINE or (byte != _SPACE and _kind_at(data, place + 1, kinds) & MAY_FOLLOW_CUT != 0):
            spans[count, 0] = -1 if byte == _NEWLINE else place
            spans[count, 1] = place + 1
            count += 1
            start = place + 1
    return count


@kernel
def count_tokens(pieces: Array, offsets: Array) -> int:
    """As many as `spell_pieces` writes."""
    count = 0
    for piece in pieces:
        count += 1 if piece == END else offsets[piece + 1] - offsets[piece]
    return count


@kernel
def spell_pieces(pieces: Array, offsets: Array, ids: Array, tokens: Array) -> None:
    """Replace each piece by its run of `ids`. END stays."""
    count = 0
    for piece in pieces:
        if piece == END:
            tokens[count] = END
            count += 1
            continue
        place = offsets[piece]
        while place < offsets[piece + 1]:
            tokens[count] = ids[place]
            count += 1
            place += 1


@helper
def _move_to_totals(sums: Array, totals: Array) -> None:
    for column in range(np.uint64(len(sums))):
        totals[column] += sums[column]
        sums[column] = 0


@primitive
def _prefetch_to_read(code: Code, row: Value, columns: Value) -> None:
    for line in code.loop(columns / LINE_FLOATS):
        code.prefetch(row + line * (LINE_FLOATS * FLOAT_BYTES), for_writing=False)


@kernel
def pool_rows(tokens: Array, table: Array, normalise: bool, sums: Array, totals: Array, vectors: Array) -> None:
    """Give each document the mean of its known tokens' rows, or that as a unit vector.

    `table` has padded rows. `sums` and `totals` are zeros of that width, in float32 and float64.
    """
    document = 0
    count = 0
    for place in range(len(tokens)):
        later = tokens[min(place + _TOKENS_AHEAD, len(tokens) - 1)]
        if later >= 0:
            _prefetch_to_read(table[later], table.shape[1])
        token = tokens[place]
        if token >= 0:
            add_columns(sums, table[token], table.shape[1], np.float32(1))
            count += 1
            if count % _FLOAT32_TERMS == 0:
                _move_to_totals(sums, totals)
        elif token == END:
            _move_to_totals(sums, totals)
            divisor = np.sqrt(_square_sum(totals)) if normalise else np.float64(count)
            scale = 1 / divisor if divisor > 0 else 1.0
            for column in range(np.uint64(vectors.shape[1])):
                vectors[document, column] = totals[column] * scale
                totals[column] = 0
            document += 1
            count = 0


@helper
def _square_sum(values: Array) -> np.float64:
    """Of a padded row. Four sums run side by side, since each addition waits for the one before."""
    first = second = third = fourth = np.float64(0)
    for place in range(0, len(values), 4):
        first += values[place] ** 2
        second += values[place + 1] ** 2
        third += values[place + 2] ** 2
        fourth += values[place + 3] ** 2
    return first + second + third + fourth
