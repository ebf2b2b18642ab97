"""Checking lines of JSON, and finding the values of a few fields in them.

The text is valid UTF-8 that ends with a newline, and a word of padding follows it. No value holds a newline, so every
loop stops there. A function that passes over something returns the place after it, or DECLINED. That is no verdict:
Python's parser then reads the lines, and says what is wrong with them.
"""

import numpy as np

from w2vcli.kernels.jit import helper, kernel
from w2vcli.kernels.simd import LONG_BYTES, address_of, read_long, trailing_zeros, write_long
from w2vcli.runtime.arrays import Array

DECLINED = -1

_TAB, _NEWLINE, _SPACE, _QUOTE, _BACKSLASH, _COMMA, _COLON = b'\t\n "\\,:'
_OPEN_OBJECT, _CLOSE_OBJECT, _OPEN_LIST, _CLOSE_LIST = b"{}[]"
_PLUS, _MINUS, _POINT, _ZERO, _NINE, _SMALL_E, _CAPITAL_E, _SMALL_N, _SMALL_U = b"+-.09eEnu"
_DEEPEST = 62  # levels within a field's value; each takes a bit of an int64

# Python writes the last three, though JSON lacks them. Each spelling is followed by a space.
_CONSTANTS = np.frombuffer(b"true false null NaN Infinity -Infinity ", np.uint8)
_UNESCAPED = np.zeros(256, np.uint8)  # the byte that each letter stands for after a backslash, or 0
_UNESCAPED[list(b'"\\/bfnrt')] = list(b'"\\/\b\f\n\r\t')
_HEX_DIGITS = np.full(256, DECLINED, np.int64)
_HEX_DIGITS[list(b"0123456789abcdef")] = range(16)
_HEX_DIGITS[list(b"ABCDEF")] = range(10, 16)

_UNIT_BYTES = len(r"\u0000")
_HIGH_SURROGATES = 0xD800
_LOW_SURROGATES = 0xDC00
_AFTER_SURROGATES = 0xE000
_FIRST_PAIRED = 0x10000  # the first character that takes two units

_LOW_BITS = 0x0101010101010101  # one in each byte of a word


@helper
def _bytes_equal(word: int, byte: int) -> int:
    """A mask whose lowest set bit is in the first byte of the word that equals `byte`."""
    differences = word ^ (_LOW_BITS * byte)
    return ((differences - _LOW_BITS) & ~differences) >> 7 & _LOW_BITS


@helper
def _ordinary_bytes(word: int) -> int:
    """How many of the word's first bytes stand for themselves in a string."""
    special = _bytes_equal(word, _QUOTE) | _bytes_equal(word, _BACKSLASH) | _bytes_equal(word, _NEWLINE)
    return trailing_zeros(special) >> 3 if special else LONG_BYTES


@helper
def _unit_at(data: Array, place: int) -> int:
    """The UTF-16 unit that is escaped here."""
    if data[place] != _BACKSLASH or data[place + 1] != _SMALL_U:
        return DECLINED
    unit = 0
    for index in range(place + 2, place + _UNIT_BYTES):
        digit = _HEX_DIGITS[data[index]]
        if digit == DECLINED:
            return DECLINED
        unit = 16 * unit + digit
    return unit


@helper
def _escape_at(data: Array, place: int) -> tuple[np.int64 | int, int]:
    """The character that is escaped here, and the place after it. Half of a character is declined."""
    byte = _UNESCAPED[data[place + 1]]
    if byte:
        return np.int64(byte), place + 2
    unit = _unit_at(data, place)
    if unit == DECLINED:
        return 0, DECLINED
    if not _HIGH_SURROGATES <= unit < _AFTER_SURROGATES:
        return unit, place + _UNIT_BYTES
    low = _unit_at(data, place + _UNIT_BYTES)
    if unit >= _LOW_SURROGATES or not _LOW_SURROGATES <= low < _AFTER_SURROGATES:
        return 0, DECLINED
    return _FIRST_PAIRED + ((unit - _HIGH_SURROGATES) << 10) + (low - _LOW_SURROGATES), place + 2 * _UNIT_BYTES


@helper
def _write_character(character: int, output: Array, used: int) -> int:
    """As UTF-8, in which a first byte says how many follow, and each of those holds six bits."""
    if character < 0x80:
        output[used] = character
        return used + 1
    following = 3
    if character < 0x800:
        following = 1
    elif character < _FIRST_PAIRED:
        following = 2
    output[used] = (0xFF80 >> following) & 0xFF | character >> (6 * following)
    for index in range(1, following + 1):
        output[used + index] = 0x80 | (character >> (6 * (following - index))) & 0x3F
    return used + following + 1


@helper
def _decode_string(data: Array, place: int, output: Array, used: int, newline: int) -> int:
    """Write a string that has been checked, with `newline` for each of its newlines. Returns where it ends there."""
    place += 1
    while data[place] != _QUOTE:
        if data[place] == _BACKSLASH:
            character, place = _escape_at(data, place)
            used = _write_character(newline if character == _NEWLINE else character, output, used)
        else:
            word = read_long(address_of(data) + place)
            write_long(address_of(output) + used, word)
            length = _ordinary_bytes(word)
            place += length
            used += length
    return used


@helper
def _after_string(data: Array, place: int) -> int:
    if data[place] != _QUOTE:
        return DECLINED
    place += 1
    while place != DECLINED:
        length = _ordinary_bytes(read_long(address_of(data) + place))
        if length == LONG_BYTES:
            place += LONG_BYTES
            continue
        place += length
        if data[place] != _BACKSLASH:
            return place + 1 if data[place] == _QUOTE else DECLINED
        _, place = _escape_at(data, place)
    return DECLINED


@helper
def _after_spaces(data: Array, place: int) -> int:
    while data[place] == _SPACE or data[place] == _TAB:
        place += 1
    return place


@helper
def _after_digits(data: Array, start: int) -> int:
    place = start
    while _ZERO <= data[place] <= _NINE:
        place += 1
    return place if place > start else DECLINED


@helper
def _after_number(data: Array, place: int) -> int:
    if data[place] == _MINUS:
        place += 1
    place = place + 1 if data[place] == _ZERO else _after_digits(data, place)
    if place != DECLINED and data[place] == _POINT:
        place = _after_digits(data, place + 1)
    if place != DECLINED and (data[place] == _SMALL_E or data[place] == _CAPITAL_E):
        place += 1
        if data[place] == _PLUS or data[place] == _MINUS:
            place += 1
        place = _after_digits(data, place)
    return place


@helper
def _after_constant(data: Array, start: int) -> int:
    place = start  # or DECLINED, once the spelling that is being tried has differed
    for index in range(len(_CONSTANTS)):
        if _CONSTANTS[index] == _SPACE:
            if place != DECLINED:
                return place
            place = start
        elif place != DECLINED:
            place = place + 1 if data[place] == _CONSTANTS[index] else DECLINED
    return DECLINED


@helper
def _after_scalar(data: Array, start: int) -> int:
    if data[start] == _QUOTE:
        return _after_string(data, start)
    place = _after_number(data, start)
    return _after_constant(data, start) if place == DECLINED else place


@helper
def _after_key(data: Array, place: int) -> int:
    """Passes over its colon too, and so reaches its value."""
    place = _after_string(data, place)
    if place == DECLINED:
        return DECLINED
    place = _after_spaces(data, place)
    return _after_spaces(data, place + 1) if data[place] == _COLON else DECLINED


@helper
def _closer(levels: int) -> int:
    return _CLOSE_OBJECT if levels & 1 else _CLOSE_LIST


@helper
def _next_member(data: Array, place: int, levels: int) -> tuple[int, int]:
    """From the end of a value, pass the brackets that close there and then, if a level is still open, a comma."""
    while levels > 1 and place != DECLINED:
        place = _after_spaces(data, place)
        if data[place] == _COMMA:
            return _after_spaces(data, place + 1), levels
        place = place + 1 if data[place] == _closer(levels) else DECLINED
        levels >>= 1
    return place, levels


@helper
def _after_value(data: Array, place: int) -> int:
    levels = np.int64(1)  # after this first bit, a 1 for each open object and a 0 for each open list
    while place != DECLINED and levels < 1 << _DEEPEST:
        if data[place] == _OPEN_OBJECT or data[place] == _OPEN_LIST:
            levels = 2 * levels + 1 if data[place] == _OPEN_OBJECT else 2 * levels
            place = _after_spaces(data, place + 1)
            if data[place] == _closer(levels):
                place, levels = _next_member(data, place, levels)
        else:
            place, levels = _next_member(data, _after_scalar(data, place), levels)
        if levels == 1:
            return place
        if levels & 1 and place != DECLINED:
            place = _after_key(data, place)
    return DECLINED


@helper
def _are_equal(first: Array, second: Array) -> bool:
    if len(first) != len(second):
        return False
    matched = 0
    while matched < len(first) and first[matched] == second[matched]:
        matched += 1
    return matched == len(first)


@helper
def _list_key(data: Array, key: int, keys: Array, listed: int) -> int:
    """Copy a key as it is spelt, and a comma."""
    for place in range(key, _after_string(data, key)):
        keys[listed] = data[place]
        listed += 1
    keys[listed] = _COMMA
    return listed + 1


@helper
def _after_record(
    data: Array, place: int, names: Array, offsets: Array, spans: Array, spare: Array, keys: Array, listed: int
) -> tuple[int, int]:
    """Fills `spans`, a row for each name, and adds a line to `keys`. Of two equal keys, the last counts."""
    separator = _OPEN_OBJECT
    while data[place] == separator:
        key = _after_spaces(data, place + 1)
        start = _after_key(data, key)
        stop = _after_value(data, start)
        if stop == DECLINED:
            return DECLINED, 0
        listed = _list_key(data, key, keys, listed)
        name = spare[: _decode_string(data, key, spare, 0, _NEWLINE)]
        for field in range(len(spans)):
            if _are_equal(name, names[offsets[field] : offsets[field + 1]]):
                spans[field, 0] = start
                spans[field, 1] = stop
        place = _after_spaces(data, stop)
        separator = _COMMA
    if separator != _COMMA or data[place] != _CLOSE_OBJECT:
        return DECLINED, 0
    keys[listed - 1] = _NEWLINE
    return _after_spaces(data, place + 1), listed


@kernel
def find_fields(
    data: Array,
    null: tuple[int, int],
    names: Array,
    offsets: Array,
    spans: Array,
    lines: Array,
    texts: Array,
    keys: Array,
) -> tuple[np.int64 | int, np.int64 | int, np.int64 | int]:
    """Returns the number of records, or DECLINED, and the bytes written to `texts` and to `keys`.

    `names`, cut by `offsets`, are the wanted fields. `spans[field, record]` gets the start and end of the value, or
    else those of a `null` in `data`. `lines` has a place for each line, and gets each record's line, from 0. The first
    field is the text, a string or null, which is decoded onto a line of `texts`. `keys` gets a line with a record's
    keys wherever they differ from those of the record before. Both are as long as `data`.
    """
    place = np.int64(0)
    row = np.int64(0)
    used = np.int64(0)
    last_keys = np.int64(0)  # where the last line of `keys` starts
    listed = np.int64(0)
    for line in range(len(lines)):
        place = _after_spaces(data, place)
        if data[place] == _NEWLINE:
            place += 1
            continue
        for field in range(len(spans)):
            spans[field, row, 0] = null[0]
            spans[field, row, 1] = null[1]
        place, keys_end = _after_record(data, place, names, offsets, spans[:, row], texts[used:], keys, listed)
        if place == DECLINED or data[place] != _NEWLINE:
            return DECLINED, 0, 0
        if not _are_equal(keys[last_keys:listed], keys[listed:keys_end]):
            last_keys = listed
            listed = keys_end

        text = spans[0, row, 0]
        if data[text] == _QUOTE:
            used = _decode_string(data, text, texts, used, _SPACE)
        elif data[text] != _SMALL_N:
            return DECLINED, 0, 0
        texts[used] = _NEWLINE
        used += 1
        lines[row] = line
        row += 1
        place += 1
    return row, used, listed
