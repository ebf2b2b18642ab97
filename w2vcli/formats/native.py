"""The native container: one safetensors file, with a single metadata key of sorted JSON.

The library checks a file's layout. Tensors are written and mapped here, by their offsets, because the library copies
what it reads and cannot stream what it writes.

From version 2 the metadata holds a CRC-32 of each tensor, and one of the header itself.
"""

import copy
import json
import math
import os
import struct
import zlib
from collections.abc import Iterable, Mapping
from typing import IO, Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from w2vcli.formats.atomic import atomic_write
from w2vcli.formats.migrations import migrate
from w2vcli.formats.pieces import map_of, pieces_of
from w2vcli.formats.privacy import Privacy
from w2vcli.formats.scratch import DiskArray
from w2vcli.formats.strings import Strings
from w2vcli.runtime.arrays import Array, valid_offsets
from w2vcli.runtime.errors import DataError, UsageError

VERSION = 3
_KEY = "w2vcli"
_LENGTH = struct.Struct("<Q")  # of the header, in the file's first bytes
_ENTRY_BYTES = 128  # at most, of a tensor's type, shape and offsets in the header
_ALIGNMENT = 64
_DTYPES = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "I64": "<i8", "I32": "<i4", "I8": "i1", "U8": "u1"}
_NAMES = {np.dtype(dtype): name for name, dtype in _DTYPES.items()}
_KINDS = {
    "model": "a model",
    "matrix": "a count matrix",
    "corpus": "an encoded corpus",
    "checkpoint": "a checkpoint",
    "classifier": "a classifier",
    "phrases": "a table of phrases",
}


Value = TypeVar("Value")


class StoredForm(NamedTuple):
    """What something puts in a native file. `a | b` has the parts of both."""

    metadata: dict[str, object]
    tensors: dict[str, Array]

    def __or__(self, other: "StoredForm") -> "StoredForm":
        return StoredForm(self.metadata | other.metadata, self.tensors | other.tensors)

    def as_part(self, name: str) -> "StoredForm":
        """Under one name, so that it clashes with nothing else in the file. `NativeFile.part` reads it."""
        return StoredForm({name: self.metadata}, {f"{name}.{key}": tensor for key, tensor in self.tensors.items()})


class Stream(NamedTuple):
    """A one-dimensional tensor that is made while it is written."""

    dtype: DTypeLike
    batches: Iterable[Array]


def _slices(tensor: Array | Stream) -> Iterable[Array]:
    if isinstance(tensor, Stream):
        return tensor.batches
    return (piece for _, piece in pieces_of(tensor))


def _checksum(value: int) -> str:
    return f"{value:08x}"


def _header_checksum(metadata: Mapping[str, object], header: Mapping[str, object]) -> str:
    described = {name: value for name, value in metadata.items() if name != "header_checksum"}
    layout = {name: entry for name, entry in header.items() if name != "__metadata__"}
    return _checksum(zlib.crc32(json.dumps([described, layout], sort_keys=True).encode()))


def size_at_most(metadata: Mapping[str, object], tensors: Mapping[str, Array]) -> int:
    """Of the file that `write_native` would write."""
    names = sum(2 * len(json.dumps(name)) + 160 + tensor.nbytes for name, tensor in tensors.items())
    return len(json.dumps(json.dumps(metadata))) + names + 320


def _write_tensor(file: IO[bytes], tensor: Array | Stream) -> tuple[int, int]:
    """Returns its size in bytes, and its checksum."""
    size = checksum = 0
    for piece in _slices(tensor):
        data = np.ascontiguousarray(piece, tensor.dtype).reshape(-1).view(np.uint8).data
        size += file.write(data)
        checksum = zlib.crc32(data, checksum)
    return size, checksum


def _header_room(described: Mapping[str, object], names: Iterable[str]) -> int:
    """The bytes to leave for a header that is written last, such that the tensors start on a cache line."""
    room = len(json.dumps({"__metadata__": {_KEY: json.dumps(described)}}))
    room += sum(len(json.dumps(name)) + _ENTRY_BYTES for name in names)
    return room + -(_LENGTH.size + room) % _ALIGNMENT


def write_native(path: str, kind: str, metadata: Mapping[str, object], tensors: Mapping[str, Array | Stream]) -> None:
    """Tensors go by falling item size, which aligns them all, and otherwise in the order given."""
    checksums = dict.fromkeys(tensors, _checksum(0))  # as wide as the real ones, for which the header leaves room
    described = {**metadata, "kind": kind, "version": VERSION, "checksums": checksums, "header_checksum": _checksum(0)}
    room = _header_room(described, tensors)
    header: dict[str, object] = {"__metadata__": {}}
    with atomic_write(path, compress=False) as file:
        if not file.seekable():
            raise UsageError(f"{path}: the native format cannot go to a pipe; name a file, or choose another --format")
        file.seek(_LENGTH.size + room)
        start = 0
        for name, tensor in sorted(tensors.items(), key=lambda item: -np.dtype(item[1].dtype).itemsize):
            size, checksum = _write_tensor(file, tensor)
            checksums[name] = _checksum(checksum)
            dtype = np.dtype(tensor.dtype)
            shape = [size // dtype.itemsize] if isinstance(tensor, Stream) else list(tensor.shape)
            header[name] = {"dtype": _NAMES[dtype], "shape": shape, "data_offsets": [start, start + size]}
            start += size
        described["header_checksum"] = _header_checksum(described, header)
        header["__metadata__"] = {_KEY: json.dumps(described, sort_keys=True)}
        file.seek(0)
        file.write(_LENGTH.pack(room))
        file.write(json.dumps(header, separators=(",", ":")).encode().ljust(room))


def looks_native(head: bytes) -> bool:
    return head[4:10] == b'\0\0\0\0{"'


def is_native(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return looks_native(file.read(10))


class NativeFile:
    """An open file. Every accessor checks what it returns, so that no kernel meets a wrong shape."""

    def __init__(self, path: str, kind: str | None = None, mapped: bool = True) -> None:
        """Unless it is `mapped`, the file is read into memory and closed."""
        self.path = path
        self._verified = False
        self._file = open(path, "rb")
        self.privacy = Privacy.of([path])
        if not is_native(path):
            raise DataError(
                f"{path}: is not {_KINDS.get(kind or '', 'a file')} that w2vcli wrote, or its start is damaged"
            )
        self._read_header()
        self.kind: str = self.value("kind", str)
        self._check_header(kind)
        self._file.seek(0)
        self._map = map_of(self._file) if mapped else self._file.read()
        if not mapped:
            self._file.close()
        migrate(self)

    def _read_header(self) -> None:
        from safetensors import SafetensorError, safe_open

        try:
            with safe_open(self.path, "numpy") as opened:
                described = (opened.metadata() or {}).get(_KEY)
            if described is None:
                raise DataError(f"{self.path}: a safetensors file that w2vcli did not write, or a damaged one")
            (size,) = _LENGTH.unpack(self._file.read(_LENGTH.size))
            self._header = json.loads(self._file.read(size))
            self._start = _LENGTH.size + size
            self.metadata: dict[str, Any] = dict(json.loads(described))
        except (SafetensorError, json.JSONDecodeError, TypeError, RecursionError) as error:
            raise self.damaged(str(error)) from None

    def _check_header(self, wanted_kind: str | None) -> None:
        version = self.value("version", int)
        if version > VERSION:
            raise DataError(f"{self.path}: written in format version {version}; upgrade w2vcli to read it")
        self.require(self.kind in _KINDS, "its kind is unknown")
        if wanted_kind and wanted_kind != self.kind:
            raise DataError(f"{self.path}: is {_KINDS[self.kind]}, and {_KINDS[wanted_kind]} is needed here")
        if version > 1 or self.has_checksums:
            is_sound = self.metadata.get("header_checksum") == _header_checksum(self.metadata, self._header)
            self.require(is_sound, "its header does not match its checksum")

    def __del__(self) -> None:
        if hasattr(self, "_file") and not hasattr(self, "_map"):  # a map needs the file, and closes it
            self._file.close()

    @property
    def has_checksums(self) -> bool:
        return "checksums" in self.metadata

    def _blocks(self, start: int, stop: int) -> Iterable[Array]:
        if self._file.closed:
            return [np.frombuffer(self._map, np.uint8, stop - start, start)]
        return DiskArray(self._file, np.uint8, start, stop - start).batches()  # the map would count as resident memory

    def verify(self) -> None:
        """Read every tensor, and compare it with its checksum. A file of version 1 has none."""
        if self._verified or not self.has_checksums:
            return
        checksums = self.value("checksums", dict)
        for name in self.names():
            start, stop = self._header[name]["data_offsets"]
            found = 0
            for block in self._blocks(self._start + start, self._start + stop):
                found = zlib.crc32(block.data, found)
            self.require(_checksum(found) == checksums.get(name), f"{name} does not match its checksum")
        self._verified = True

    def part(self, name: str) -> "NativeFile":
        """What `StoredForm.as_part` stored, as if it were a file of its own. The whole file is verified first."""
        self.verify()
        prefix = f"{name}."
        part = copy.copy(self)
        part.metadata = self.value(name, dict)
        part._header = {key.removeprefix(prefix): self._header[key] for key in self.names(prefix)}
        return part

    def damaged(self, cause: str) -> DataError:
        return DataError(f"{self.path}: damaged or cut short ({cause}); copy it again or make it anew")

    def require(self, condition: object, cause: str) -> None:
        if not condition:
            raise self.damaged(cause)

    def value(self, name: str, kind: type[Value]) -> Value:
        self.require(type(self.metadata.get(name)) is kind, f"its {name} is missing")
        return self.metadata[name]

    def names(self, prefix: str = "") -> list[str]:
        return [name for name in self._header if name.startswith(prefix) and name != "__metadata__"]

    def __contains__(self, name: str) -> bool:
        return name in self._header

    def holds(self, name: str, dtype: DTypeLike) -> bool:
        return name in self and self._header[name]["dtype"] == _NAMES[np.dtype(dtype)]

    def _locate(self, name: str, dtype: DTypeLike, shape: tuple[int | None, ...]) -> tuple[int, list[int]]:
        self.require(self.holds(name, dtype), f"it lacks {name}")
        entry = self._header[name]
        found = entry["shape"]
        fits = len(found) == len(shape) and all(wanted in (None, size) for wanted, size in zip(shape, found))
        self.require(fits and max(found) < 2**48, f"{name} has the wrong shape")
        return self._start + entry["data_offsets"][0], found

    def tensor(self, name: str, dtype: DTypeLike, *shape: int | None) -> Array:
        """A read-only map of a tensor. None in `shape` allows any size."""
        offset, found = self._locate(name, dtype, shape)
        return np.frombuffer(self._map, dtype, math.prod(found), offset).reshape(found)

    def floats(self, name: str) -> Array:
        """A float32 tensor of any shape, which the caller checks."""
        shape = self._header.get(name, {}).get("shape") or [0]
        any_sizes = [None for _ in shape]
        return self.tensor(name, np.float32, *any_sizes)

    def on_disk(self, name: str, dtype: DTypeLike, length: int | None = None) -> DiskArray:
        offset, found = self._locate(name, dtype, (length,))
        array = DiskArray(self._file, dtype, offset, found[0])
        array.owner = self
        return array

    def read_into(self, name: str, array: Array) -> None:
        offset, _ = self._locate(name, array.dtype, array.shape)
        DiskArray(self._file, array.dtype, offset, array.size).read(0, array.size, array.reshape(-1))

    def strings(self, name: str, count: int | None = None) -> Strings:
        text = self.tensor(f"{name}.text", np.uint8, None)
        offsets = self.tensor(f"{name}.offsets", np.int64, None if count is None else count + 1)
        self.require(valid_offsets(offsets, len(text)), f"the offsets of {name} are out of order")
        return Strings(text, offsets)

    def optional_strings(self, name: str, count: int | None = None) -> Strings | None:
        return self.strings(name, count) if f"{name}.text" in self else None
