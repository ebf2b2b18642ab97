"""Rows of numbers as fastText's text files have them: five significant digits, as in C's `%.5g`."""

import math
from collections.abc import Iterator

import numpy as np

from w2vcli.kernels.jit import helper, kernel
from w2vcli.runtime.arrays import Array

_ZERO, _POINT, _MINUS, _PLUS, _SPACE, _NEWLINE, _E = b"0.-+ \ne"
_DIGITS, _LOWEST = 5, -46
_POWERS = 10.0 ** np.arange(_LOWEST, 51)


@helper
def _spell(number: float, powers: Array, out: Array, used: int) -> int:
    out[used] = _MINUS
    used += math.copysign(1.0, number) < 0
    size = abs(np.float64(number))
    exponent = int(math.floor(math.log10(size))) if size else 0
    digits = int(np.rint(size * powers[_DIGITS - 1 - exponent - _LOWEST]))
    if digits >= 10**_DIGITS:
        digits, exponent = digits // 10, exponent + 1
    is_plain = -4 <= exponent < _DIGITS
    before = exponent + 1 if is_plain else 1  # digits before the point
    if before <= 0:
        out[used], out[used + 1], used = _ZERO, _POINT, used + 2
        for _ in range(-before):
            out[used], used = _ZERO, used + 1
    for place in range(_DIGITS):
        if not digits and place >= before:
            break
        out[used] = _POINT
        used += place == before and before > 0
        out[used], used, digits = _ZERO + digits // 10_000, used + 1, digits % 10_000 * 10
    if not is_plain:
        out[used], out[used + 1] = _E, _MINUS if exponent < 0 else _PLUS
        out[used + 2], out[used + 3], used = _ZERO + abs(exponent) // 10, _ZERO + abs(exponent) % 10, used + 4
    return used


@kernel
def _spell_rows(text: Array, offsets: Array, rows: Array, powers: Array, out: Array) -> int:
    used = 0
    for row in range(len(rows)):
        for place in range(offsets[row], offsets[row + 1]):
            out[used], used = text[place], used + 1
        for column in range(rows.shape[1]):
            out[used] = _SPACE
            used = _spell(rows[row, column], powers, out, used + 1)
        out[used], out[used + 1], used = _SPACE, _NEWLINE, used + 2
    return used


def short_rows(text: Array, starts: Array, vectors: Array) -> Iterator[bytes]:
    """Each key, cut from `text` at `starts`, and its finite numbers, with a space after each, a line for a row."""
    text, step = np.array(text), max((1 << 19) // vectors.shape[1], 1)
    for start in range(0, len(vectors), step):
        rows, offsets = np.array(vectors[start : start + step], np.float32), np.array(starts[start : start + step + 1])
        out = np.empty(offsets[-1] - offsets[0] + 12 * rows.size + 2 * len(rows) + 1, np.uint8)
        yield out[: _spell_rows(text, offsets, rows, _POWERS, out)].tobytes()
