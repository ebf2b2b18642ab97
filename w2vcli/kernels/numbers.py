"""Rows of numbers as fastText's text files have them: five significant digits, as in C's `%.5g`."""

import math
from collections.abc import Iterator

import numpy as np

from w2vcli.kernels.branchless import one_if
from w2vcli.kernels.jit import helper, kernel
from w2vcli.runtime.arrays import Array

_ZERO, _POINT, _MINUS, _PLUS, _SPACE, _NEWLINE, _E = b"0.-+ \ne"
_DIGITS = 5
_FIRST_DIGIT = 10 ** (_DIGITS - 1)
_LOWEST_PLAIN_EXPONENT = -4  # C writes a smaller number with an exponent
# The powers of ten that bring any float32 to five digits before the point.
_LOWEST_POWER = -46
_POWERS = 10.0 ** np.arange(_LOWEST_POWER, 51)
_LONGEST_NUMBER = len(" -1.2345e-38")
_BATCH = 1 << 19  # numbers


@helper
def _put(out: Array, used: int, byte: int) -> int:
    out[used] = byte
    return used + 1


@helper
def _spell_digits(digits: int, before_point: int, out: Array, used: int) -> int:
    """Write five digits, of which some stand before the point, and leave out the zeros that end a fraction."""
    if before_point <= 0:
        used = _put(out, used, _ZERO)
        used = _put(out, used, _POINT)
        for _ in range(-before_point):
            used = _put(out, used, _ZERO)
    for place in range(_DIGITS):
        if not digits and place >= before_point:
            break
        out[used] = _POINT
        used += one_if(place == before_point and before_point > 0)
        used = _put(out, used, _ZERO + digits // _FIRST_DIGIT)
        digits = digits % _FIRST_DIGIT * 10
    return used


@helper
def _spell(number: float, powers: Array, out: Array, used: int) -> int:
    """Write a number at `used`, and return where it ends."""
    out[used] = _MINUS
    used += one_if(math.copysign(1.0, number) < 0)
    size = abs(np.float64(number))
    exponent = int(math.floor(math.log10(size))) if size else 0
    digits = int(np.rint(size * powers[_DIGITS - 1 - exponent - _LOWEST_POWER]))
    if digits >= 10**_DIGITS:  # it was rounded up to the next power of ten
        digits //= 10
        exponent += 1
    if _LOWEST_PLAIN_EXPONENT <= exponent < _DIGITS:
        return int(_spell_digits(digits, exponent + 1, out, used))
    used = _spell_digits(digits, 1, out, used)
    used = _put(out, used, _E)
    used = _put(out, used, _MINUS if exponent < 0 else _PLUS)
    used = _put(out, used, _ZERO + abs(exponent) // 10)
    used = _put(out, used, _ZERO + abs(exponent) % 10)
    return used


@kernel
def _spell_rows(text: Array, offsets: Array, rows: Array, powers: Array, out: Array) -> int:
    used = 0
    for row in range(len(rows)):
        for place in range(offsets[row], offsets[row + 1]):
            used = _put(out, used, text[place])
        for column in range(rows.shape[1]):
            used = _put(out, used, _SPACE)
            used = _spell(rows[row, column], powers, out, used)
        used = _put(out, used, _SPACE)
        used = _put(out, used, _NEWLINE)
    return used


def short_rows(text: Array, starts: Array, vectors: Array) -> Iterator[bytes]:
    """A line for each row: its key, cut from `text` at `starts`, and its finite numbers, with a space after each."""
    text = np.array(text)
    batch_rows = max(_BATCH // vectors.shape[1], 1)
    for start in range(0, len(vectors), batch_rows):
        stop = start + batch_rows
        rows = np.array(vectors[start:stop], np.float32)
        offsets = np.array(starts[start : stop + 1])
        key_bytes = offsets[-1] - offsets[0]
        out = np.empty(key_bytes + _LONGEST_NUMBER * rows.size + len(" \n") * len(rows) + 1, np.uint8)
        used = _spell_rows(text, offsets, rows, _POWERS, out)
        yield out[:used].tobytes()
