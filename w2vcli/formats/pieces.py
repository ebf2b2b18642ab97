"""Copying large arrays a piece at a time.

Every mapped page that is touched counts as resident memory, so an array that maps a file is read here by position.
"""

import math
import mmap
import os
import weakref
from collections.abc import Iterable, Iterator
from typing import IO

import numpy as np

from w2vcli.formats.scratch import DiskArray, Scratch
from w2vcli.runtime.arrays import Array

PIECE_ITEMS = 1 << 20


class _FileMap(mmap.mmap):
    file: IO[bytes]


def map_of(file: IO[bytes]) -> mmap.mmap:
    """A read-only map, which closes the file as it goes."""
    pages = _FileMap(file.fileno(), 0, access=mmap.ACCESS_READ)
    pages.file = file
    weakref.finalize(pages, file.close)
    return pages


def _map_under(array: Array) -> _FileMap | None:
    owner: object = array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    if isinstance(owner, memoryview):
        owner = owner.obj
    return owner if isinstance(owner, _FileMap) else None


def in_memory(array: Array) -> Array:
    """The array, or a copy of it if it maps a file."""
    pages = _map_under(array)
    if pages is None or not array.flags.c_contiguous:
        return array
    offset = array.ctypes.data - np.frombuffer(pages, np.uint8).ctypes.data
    return DiskArray(pages.file, array.dtype, offset, array.size).read(0, array.size).reshape(array.shape)


def pieces_of(array: Array) -> Iterator[tuple[slice, Array]]:
    """Runs of rows, each with its place in the array."""
    step = max(1, PIECE_ITEMS // max(1, math.prod(array.shape[1:])))
    for start in range(0, len(array), step):
        span = slice(start, min(start + step, len(array)))
        yield span, in_memory(array[span])


def spread(values: Array, offsets: Array, span: slice) -> Array:
    """`offsets` cuts some items into runs, each of which has a value. This gives it to each item in the span."""
    first = np.searchsorted(offsets, span.start, "right") - 1
    end = np.searchsorted(offsets, span.stop)
    return np.repeat(values[first:end], np.diff(offsets[first : end + 1].clip(span.start, span.stop)))


def gathered(pieces: Iterable[Array], like: Array, folder: str) -> Array:
    """The pieces end to end, as rows `like` those of that array. A large result maps a scratch file in `folder`."""
    scratch = Scratch(folder, like.dtype)
    for piece in pieces:
        scratch.append(piece)
    if len(scratch) <= PIECE_ITEMS:  # which spares a process with many small collections as many open files
        items = scratch.read(0, len(scratch))
    else:
        file = open(os.dup(scratch.file.fileno()), "rb")  # which outlives `scratch`
        items = np.frombuffer(map_of(file), like.dtype)
    return items.reshape(-1, *like.shape[1:])


def joined_pieces(old: Array, kept: Array, new: Array) -> Iterator[Array]:
    """The old rows that are `kept`, by a flag for each, and then the new ones."""
    for span, piece in pieces_of(old):
        yield piece[kept[span]]
    for _, piece in pieces_of(new):
        yield piece


def joined_rows(old: Array, kept: Array, new: Array, folder: str) -> Array:
    return gathered(joined_pieces(old, kept, new), old, folder)
