"""The compiled twin of `corpus.word_rule.WORD`: it blanks the punctuation that belongs to no word."""

import numpy as np
from llvmlite import ir
from numba import types

from w2vcli.kernels.jit import helper, kernel
from w2vcli.kernels.scan import bytes_from
from w2vcli.kernels.simd import BYTE, Code, Value, address_of, count_bits, primitive
from w2vcli.runtime.arrays import Array

# What a byte is, as bits of `kinds[byte]`.
IN_WORD = 1
IS_DIGIT = 2
IS_LETTER = 4  # from a to z
IS_SPACE = 8
MAY_PRECEDE_SIGN = 16
MAY_PRECEDE_SMILEY = 32
MAY_START_EMOTICON = 64
MAY_FOLLOW_EMOTICON = 128

_NEWLINE, _SPACE, _APOSTROPHE, _POINT, _COMMA, _PLUS, _MINUS, _HASH = b"\n '.,+-#"
_FIRST_LETTER, _FIRST_DIGIT = b"a0"
_LETTERS = 26
_DIGITS = 10
_NON_ASCII = 128  # the first such byte, and their number
_STEP = 64  # bytes that `bytes_from` looks at


def _emit_copy_step(code: Code, source: Value, destination: Value) -> None:
    code.store(destination, code.load(source, ir.VectorType(BYTE, _STEP)))


_copy_step = primitive(_emit_copy_step, types.void)


@kernel
def splice(data: Array, size: int, spans: Array, count: int, replacements: Array, folding: Array, out: Array) -> int:
    """Map bytes through `folding`, with a line of `replacements` for each span, and a space at each end."""
    out[0] = _SPACE
    used = 1
    start = 0
    taken = 0
    for span in range(count + 1):
        stop = spans[2 * span] if span < count else size
        for index in range(start, stop):
            out[np.uint64(used)] = folding[data[np.uint64(index)]]
            used += 1
        if span < count:
            while replacements[taken] != _NEWLINE:
                out[used] = replacements[taken]
                used += 1
                taken += 1
            taken += 1
            start = spans[2 * span + 1]
    out[used] = _SPACE
    return used


@helper
def _listed_length(text: Array, place: int, listed: Array) -> int:
    """The length of the row of `listed` that stands at this place, or 0. Each row ends in NUL."""
    for row in range(len(listed)):
        length = 0
        while listed[row, length] and listed[row, length] == text[place + length]:
            length += 1
        if not listed[row, length]:
            return length
    return 0


@helper
def _emoticon_length(text: Array, place: int, kinds: Array, smileys: Array, lone_emoticons: Array) -> int:
    before = kinds[text[place - 1]]
    if before & MAY_PRECEDE_SMILEY:
        length = _listed_length(text, place, smileys)
        if length and not kinds[text[place + length]] & IN_WORD:
            return length
    if before & IS_SPACE:
        length = _listed_length(text, place, lone_emoticons)
        after = kinds[text[place + length]]
        ends_clause = after & MAY_FOLLOW_EMOTICON != 0 and kinds[text[place + length + 1]] & IN_WORD == 0
        if length and (ends_clause or after & IS_SPACE != 0):
            return length
    return 0


@helper
def _suffix_length(text: Array, place: int, kinds: Array, is_one_letter: bool) -> int:
    """Of the `#` in `c#`, or the `++` in `c++`."""
    length = 0
    if text[place] == _HASH and is_one_letter:
        length = 1
    elif text[place] == _PLUS and text[place + 1] == _PLUS:
        length = 2
    return 0 if kinds[text[place + length]] & IS_LETTER else length


@helper
def _starts_number(text: Array, place: int, kinds: Array) -> bool:
    """Whether it is the sign of `-18` or `-.5`, or the point of `.5`."""
    digit = place
    if text[digit] in (_PLUS, _MINUS):
        digit += 1
    if text[digit] == _POINT:
        digit += 1
    return kinds[text[place - 1]] & MAY_PRECEDE_SIGN != 0 and kinds[text[digit]] & IS_DIGIT != 0


@helper
def _is_in_word(text: Array, place: int, kinds: Array, is_word_open: bool) -> bool:
    """Whether it is an inner apostrophe, a mark within a number, or the start of a number."""
    byte = text[place]
    after = kinds[text[place + 1]]
    if byte == _APOSTROPHE:
        return is_word_open and after & IN_WORD != 0
    if is_word_open and byte in (_POINT, _COMMA):
        follows_sign = text[place - 1] in (_PLUS, _MINUS)
        return follows_sign or kinds[text[place - 1]] & after & IS_DIGIT != 0
    return _starts_number(text, place, kinds)


@helper
def _plain_length(address: int) -> int:
    """How many of a step's first bytes are letters, digits or spaces."""
    plain = bytes_from(address, _FIRST_LETTER, _LETTERS) | bytes_from(address, _FIRST_DIGIT, _DIGITS)
    others = ~(plain | bytes_from(address, _SPACE, 1) | bytes_from(address, _NON_ASCII, _NON_ASCII))
    return count_bits((others & -others) - 1)


@kernel
def keep_words(text: Array, size: int, kinds: Array, smileys: Array, lone_emoticons: Array, out: Array) -> int:
    """Copy folded text, which has a space at each end, with only white space between words.

    The text may double in size, and both arrays have SLACK further bytes.
    """
    out[0] = _SPACE
    used = 1
    place = 1
    while True:
        _copy_step(address_of(text) + place, address_of(out) + used)
        plain = min(_plain_length(address_of(text) + place), size - place)
        used += plain
        place += plain
        if place == size:
            return used
        byte = text[np.uint64(place)]
        out[np.uint64(used)] = byte
        if kinds[byte] & (IN_WORD | IS_SPACE):
            used += 1
            place += 1
            continue

        before = kinds[text[place - 1]]
        is_word_open = out[used - 1] > _SPACE
        kept = 0
        if kinds[byte] & MAY_START_EMOTICON:
            kept = _emoticon_length(text, place, kinds, smileys, lone_emoticons)
        if kept:
            out[used] = _SPACE
            used += 1
        elif is_word_open and before & IS_LETTER:
            kept = _suffix_length(text, place, kinds, out[used - 2] <= _SPACE)
        for offset in range(kept):
            out[used] = text[place + offset]
            used += 1
        if kept or not _is_in_word(text, place, kinds, is_word_open):
            out[used] = _SPACE
        used += 1
        place += max(kept, 1)


@kernel
def blank_outer_apostrophes(text: Array, size: int) -> None:
    """The twin of `first_word_rule.WORD`, whose folding leaves no other punctuation."""
    for place in range(1, size):
        # After folding, every byte of a word is above the apostrophe.
        if text[np.uint64(place)] == _APOSTROPHE and min(text[place - 1], text[place + 1]) <= _APOSTROPHE:
            text[place] = _SPACE
