"""Matrices of float16 or int8 numbers, with a float32 scale for each row. They are unpacked a few rows at a time."""

from typing import Any

import numpy as np

from w2vcli.formats.native import NativeFile
from w2vcli.runtime.arrays import Array

_LARGEST = {"float16": 2.0**14, "int8": 127.0}  # the code of a row's largest number
_TILE = 1 << 16  # numbers, which stay in the cache between their unpacking and their use
_ROWS_AT_ONCE = 1024
# How float32 differs from float16: it has 13 more bits of mantissa, 3 more of exponent, and a bias that is 112 larger.
_MANTISSA_SHIFT = 13
_EXTRA_EXPONENT_BITS = 0x70000000
_BIAS_FACTOR = np.float32(2.0**112)


def _floats(codes: Array) -> Array:
    if codes.dtype == np.int8:
        return codes.astype(np.float32)
    # NumPy converts float16 a number at a time. Moving the bits and mending the exponent is exact, and far quicker.
    bits = np.left_shift(codes.view(np.int16), _MANTISSA_SHIFT, dtype=np.int32)
    bits &= ~_EXTRA_EXPONENT_BITS
    floats = bits.view(np.float32)
    floats *= _BIAS_FACTOR
    return floats


class Packed:
    """Reads like a float32 matrix."""

    def __init__(self, codes: Array, scales: Array) -> None:
        self.codes = codes
        self.scales = scales
        self.shape = codes.shape
        self.dtype = codes.dtype

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, which: Any) -> Array:
        rows = _floats(self.codes[which])
        rows *= self.scales[which, None]
        return rows

    def __array__(self, dtype: object = None, copy: object = None) -> Array:
        return self[:]

    def __matmul__(self, probes: Array) -> Array:
        step = max(_TILE // self.shape[1], 1)
        dots = np.concatenate(
            [_floats(self.codes[start : start + step]) @ probes for start in range(0, len(self), step)]
        )
        return (dots.T * self.scales).T


MatrixRows = Array | Packed


def packed(rows: MatrixRows, dtype: str) -> MatrixRows:
    """The rows, whose numbers must be finite, stored as float32, float16 or int8."""
    if dtype == rows.dtype.name:
        return rows
    if dtype == "float32":
        return rows[:]
    codes = np.empty(rows.shape, dtype)
    scales = np.empty(len(rows), np.float32)
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        span = slice(start, start + _ROWS_AT_ONCE)
        tile = rows[span]
        scales[span] = np.abs(tile).max(axis=1) / _LARGEST[dtype]
        scaled = tile / np.where(scales[span] > 0, scales[span], 1)[:, None]
        if dtype == "int8":
            scaled = np.rint(scaled).clip(-_LARGEST[dtype], _LARGEST[dtype])
        codes[span] = scaled
    return Packed(codes, scales)


def selected(rows: MatrixRows, which: slice | Array) -> MatrixRows:
    """Some of the rows, stored as before."""
    return Packed(rows.codes[which], rows.scales[which]) if isinstance(rows, Packed) else rows[which]


def row_tensors(rows: MatrixRows, name: str) -> dict[str, Array]:
    return {name: rows.codes, f"{name}_scales": rows.scales} if isinstance(rows, Packed) else {name: rows}


def stored_rows(file: NativeFile, name: str, count: int, dimension: int) -> MatrixRows:
    if f"{name}_scales" not in file:
        return file.tensor(name, np.float32, count, dimension)
    codes = file.tensor(name, np.int8 if file.holds(name, np.int8) else np.float16, count, dimension)
    return Packed(codes, file.tensor(f"{name}_scales", np.float32, count))
