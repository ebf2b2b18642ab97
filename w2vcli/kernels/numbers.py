"""Rows of numbers as text, spelt as C's `%.5g` spells them for fastText's files, and its `%.9g` for exact ones."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from w2vcli.kernels.branchless import one_if
from w2vcli.kernels.jit import helper, specialised
from w2vcli.runtime.arrays import Array

_ZERO, _POINT, _MINUS, _PLUS, _SPACE, _NEWLINE, _E = b"0.-+ \ne"
_SHORT_DIGITS = 5
_EXACT_DIGITS = 9  # enough to give back the same float32
_LOWEST_PLAIN_EXPONENT = -4  # C writes a smaller number with an exponent
# The powers of ten that bring any float32 to five or nine digits before the point.
_LOWEST_POWER = -46
_POWERS = np.array([float(f"1e{power}") for power in range(_LOWEST_POWER, 55)])
_HIGHEST_EXACT_POWER = 12  # up to which a power of ten times a float32 fits in a float64's 53 bits
_SCALING_ERROR = 1e-6  # at most, of nine digits that another power has brought before the point
_LONGEST_NUMBER = len(" -1.23456789e-38")
_BATCH = 1 << 19  # numbers
_TEN = np.uint64(10)


@helper
def _put(out: Array, used: int, byte: int) -> int:
    out[np.uint64(used)] = byte
    return used + 1


@helper
def _spell_digits(digits: int, precision: int, before_point: int, out: Array, used: int) -> int:
    """Write `precision` digits, some of them before the point, and leave out the zeros that end a fraction."""
    if before_point <= 0:
        _put(out, used, _ZERO)
        _put(out, used + 1, _POINT)
        for place in range(-_LOWEST_PLAIN_EXPONENT):  # the digits overwrite those that are too many
            _put(out, used + 2 + place, _ZERO)
        used += 2 - before_point
    rest = np.uint64(digits)
    for place in range(precision - 1, -1, -1):
        _put(out, used + place, _ZERO + int(np.int64(rest % _TEN)))
        rest //= _TEN
    end = used + precision
    while end > used + before_point and out[np.uint64(end - 1)] == _ZERO:
        end -= 1
    if not 0 < before_point < end - used:
        return end
    for place in range(end, used + before_point, -1):
        _put(out, place, out[np.uint64(place - 1)])
    _put(out, used + before_point, _POINT)
    return end + 1


@helper
def _spell(number: float, precision: int, powers: Array, out: Array, used: int) -> tuple[int, bool]:
    """Write a finite number at `used`. Returns where it ends, and whether it may have been rounded the wrong way."""
    _put(out, used, _MINUS)
    used += one_if(math.copysign(1.0, number) < 0)
    size = abs(np.float64(number))
    exponent = int(math.floor(math.log10(size))) if size else 0
    power = precision - 1 - exponent
    scaled = size * powers[np.uint64(power - _LOWEST_POWER)]
    rounded = np.rint(scaled)
    is_doubtful = not 0 <= power <= _HIGHEST_EXACT_POWER and abs(scaled - rounded) > 0.5 - _SCALING_ERROR
    digits = int(rounded)
    if rounded >= powers[np.uint64(precision - _LOWEST_POWER)]:  # it was rounded up to the next power of ten
        digits //= 10
        exponent += 1
    if _LOWEST_PLAIN_EXPONENT <= exponent < precision:
        return _spell_digits(digits, precision, exponent + 1, out, used), is_doubtful
    used = _spell_digits(digits, precision, 1, out, used)
    used = _put(out, used, _E)
    used = _put(out, used, _MINUS if exponent < 0 else _PLUS)
    used = _put(out, used, _ZERO + abs(exponent) // 10)
    used = _put(out, used, _ZERO + abs(exponent) % 10)
    return used, is_doubtful


@specialised
def _row_speller(precision: int, ends_in_space: bool) -> Callable[..., tuple[int, bool]]:
    def spell_rows(text: Array, offsets: Array, rows: Array, powers: Array, out: Array) -> tuple[int, bool]:
        used = 0
        any_doubtful = False
        for row in range(len(rows)):
            for place in range(offsets[row], offsets[row + 1]):
                used = _put(out, used, text[place])
            for column in range(rows.shape[1]):
                used = _put(out, used, _SPACE)
                used, is_doubtful = _spell(rows[row, column], precision, powers, out, used)
                any_doubtful |= is_doubtful
            if ends_in_space:
                used = _put(out, used, _SPACE)
            used = _put(out, used, _NEWLINE)
        return used, any_doubtful

    return spell_rows


def _lines(text: Array, offsets: Array, vectors: Array, precision: int, ends_in_space: bool) -> tuple[bytes, bool]:
    """The lines, and whether a last digit in them is in doubt."""
    keys = np.array(text[offsets[0] : offsets[-1]])  # copies have one type, so that the kernel compiles once
    rows = np.array(vectors, np.float32, order="C")
    out = np.empty(len(keys) + _LONGEST_NUMBER * rows.size + len(" \n") * len(rows), np.uint8)
    used, is_doubtful = _row_speller(precision, ends_in_space)(keys, offsets - offsets[0], rows, _POWERS, out)
    return out[:used].tobytes(), is_doubtful


def short_rows(text: Array, starts: Array, vectors: Array) -> Iterator[bytes]:
    """A line for each row: its key, cut from `text` at `starts`, and its finite numbers, with a space after each."""
    batch_rows = max(_BATCH // vectors.shape[1], 1)
    for start in range(0, len(vectors), batch_rows):
        stop = start + batch_rows
        lines, _ = _lines(text, starts[start : stop + 1], vectors[start:stop], _SHORT_DIGITS, ends_in_space=True)
        yield lines


def exact_rows(text: Array, starts: Array, vectors: Array) -> bytes | None:
    """As `short_rows`, with nine digits and no last space; or None if a number is too near a tie to round here."""
    lines, is_doubtful = _lines(text, starts, vectors, _EXACT_DIGITS, ends_in_space=False)
    return None if is_doubtful else lines
