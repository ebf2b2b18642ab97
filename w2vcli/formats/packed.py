"""Matrices of float16 or int8 numbers, with a float32 scale for each row. They are unpacked a few rows at a time."""

from typing import Any

import numpy as np

from w2vcli.formats.native import NativeFile
from w2vcli.runtime.arrays import Array

_LARGEST = {"float16": 2.0**14, "int8": 127.0}  # the code of a row's largest number
_TILE = 1 << 16  # numbers, which stay in the cache between their unpacking and their use


def _floats(codes: Array) -> Array:
    if codes.dtype == np.int8:
        return codes.astype(np.float32)
    # NumPy converts float16 a number at a time. Moving the bits and mending the exponent is exact, and far quicker.
    bits = np.left_shift(codes.view(np.int16), 13, dtype=np.int32)
    bits &= ~0x70000000
    return np.multiply(floats := bits.view(np.float32), np.float32(2.0**112), out=floats)


class Packed:
    """Reads like a float32 matrix."""

    def __init__(self, codes: Array, scales: Array) -> None:
        self.codes, self.scales, self.shape, self.dtype = codes, scales, codes.shape, codes.dtype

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


Rows = Array | Packed


def packed(rows: Rows, dtype: str) -> Rows:
    """Of finite numbers."""
    if dtype in ("float32", rows.dtype.name):
        return rows if dtype == rows.dtype.name else rows[:]
    codes, scales = np.empty(rows.shape, dtype), np.empty(len(rows), np.float32)
    for start in range(0, len(rows), 1024):
        tile = rows[span := slice(start, start + 1024)]
        scales[span] = np.abs(tile).max(axis=1) / _LARGEST[dtype]
        tile = tile / np.where(scales[span] > 0, scales[span], 1)[:, None]
        codes[span] = np.rint(tile).clip(-127, 127) if dtype == "int8" else tile
    return Packed(codes, scales)


def selected(rows: Rows, which: slice | Array) -> Rows:
    """Some of the rows, stored as before."""
    return Packed(rows.codes[which], rows.scales[which]) if isinstance(rows, Packed) else rows[which]


def row_tensors(rows: Rows, name: str) -> dict[str, Array]:
    return {name: rows.codes, f"{name}_scales": rows.scales} if isinstance(rows, Packed) else {name: rows}


def stored_rows(file: NativeFile, name: str, count: int, dimension: int) -> Rows:
    if f"{name}_scales" not in file:
        return file.tensor(name, np.float32, count, dimension)
    codes = file.tensor(name, np.int8 if file.holds(name, np.int8) else np.float16, count, dimension)
    return Packed(codes, file.tensor(f"{name}_scales", np.float32, count))
