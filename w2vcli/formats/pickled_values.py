"""Plain values and NumPy arrays, out of the records of a parsed pickle."""

import math
import re
from typing import Any

import numpy as np

from w2vcli.formats.pickles import LONGEST_NUMBER_BITS, Record, as_key
from w2vcli.runtime.arrays import Array

_DEEPEST = 20  # levels of lists and dicts; a cycle ends here too
_USES_PER_BYTE = 16  # an honest file shares some values, such as a key that is in a list and in a dict
_LEAST_BUDGET = 1 << 14
_TYPE_CODE = re.compile(r"b1|[iu][1248]|f[248]|[US]\d{1,6}|O[48]")
_MOST_AXES = 8


class NotPlain(ValueError):
    """A value that only the code which the file names could make, or one that is damaged."""


class OverBudget(NotPlain):
    """Parts that are used so often that the value would be far larger than its file."""


def text_of(value: object) -> str:
    """Python 2 wrote its strings as bytes."""
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if not isinstance(value, str):
        raise NotPlain("a string is missing")
    return value


def _dtype(record: object) -> np.dtype:
    match record:
        case Record("numpy.dtype", (code, *_), (_, order, *_)):
            if _TYPE_CODE.fullmatch(text_of(code)) and text_of(order) in ("<", ">", "|", "="):
                return np.dtype(object if text_of(code).startswith("O") else text_of(order) + text_of(code))
    raise NotPlain("an array has an unknown type")


def _element_count(shape: object) -> int:
    if not isinstance(shape, tuple) or len(shape) > _MOST_AXES:
        raise NotPlain("an array has no shape")
    if not all(type(size) is int and 0 <= size < 2**31 for size in shape):
        raise NotPlain("an array's shape is out of range")
    return math.prod(shape)


def array_of_bytes(data: bytes, dtype: np.dtype, shape: Any, by_column: bool) -> Array:
    """A view of the bytes, once they are known to be as many as the shape needs."""
    if dtype.hasobject or not dtype.itemsize or _element_count(shape) * dtype.itemsize != len(data):
        raise NotPlain("an array's bytes do not fit its shape")
    if dtype.kind == "U" and np.frombuffer(data, dtype.byteorder + "u4").max(initial=0) > ord("\U0010ffff"):
        raise NotPlain("an array of strings holds what is no character")
    try:
        return np.frombuffer(data, dtype).reshape(shape, order="F" if by_column else "C")
    except ValueError:
        raise NotPlain("an array's shape is out of range") from None


class Values:
    """Each value that is made is charged to a budget, which follows the file's size."""

    def __init__(self, file_bytes: int) -> None:
        self._budget = _USES_PER_BYTE * file_bytes + _LEAST_BUDGET

    def spend(self, amount: int) -> None:
        self._budget -= amount
        if self._budget < 0:
            raise OverBudget("its values repeat without end")

    def plain(self, value: Any, depth: int = 0) -> Any:
        """Numbers, strings, bytes, arrays, and lists, tuples, sets and dicts of them."""
        self.spend(1 + len(value) if isinstance(value, (str, bytes, bytearray)) else 1)
        if isinstance(value, int) and value.bit_length() > LONGEST_NUMBER_BITS:
            raise NotPlain("a number is too long")
        if not isinstance(value, (list, tuple, dict, Record)):
            return value
        if depth > _DEEPEST:
            raise NotPlain("its values are nested too deeply")
        if isinstance(value, Record):
            return self._of_record(value, depth + 1)
        if isinstance(value, dict):
            return {self._key(key, depth): self.plain(item, depth + 1) for key, item in value.items()}
        return type(value)(self.plain(item, depth + 1) for item in value)

    def _key(self, value: Any, depth: int) -> Any:
        key = self.plain(value, depth + 1)
        if not isinstance(key, np.generic) and as_key(key) is not key:
            raise NotPlain("a key is no simple value")
        return key

    def _bytes(self, value: Any, depth: int) -> bytes:
        data = self.plain(value, depth)
        if not isinstance(data, (bytes, bytearray)):
            raise NotPlain("an array has no bytes")
        return bytes(data)

    def _of_record(self, record: Record, depth: int) -> Any:
        if record.name.startswith("numpy"):
            return self._of_numpy(record, depth)
        match record.short_name, record.arguments:
            case "encode", (str(text), "latin1"):  # bytes, before protocol 3
                self.spend(len(text))
                return text.encode("latin-1", "replace")
            case "bytes", ():
                return b""
            case "set" | "frozenset", (() | (list(),)) as arguments:
                members = arguments[0] if arguments else record.items or []
                kind = set if record.short_name == "set" else frozenset
                return kind(self._key(member, depth) for member in members)
            case "Counter", (dict(entries),):
                return self.plain(entries, depth)
            case "defaultdict" | "OrderedDict", tuple():
                return self.plain(record.entries or {}, depth)
        raise NotPlain(f"it holds an object of {record.name!r}")

    def _of_numpy(self, record: Record, depth: int) -> Any:
        match record.short_name, record.arguments, record.state:
            case "scalar", (dtype, data), _:
                content = self._bytes(data, depth)
                return array_of_bytes(content, _dtype(dtype), (), False)[()] if content else ""
            case "_frombuffer", (data, dtype, shape, str(order)), _:
                return array_of_bytes(self._bytes(data, depth), _dtype(dtype), shape, order == "F")
            case "_reconstruct", _, (_, shape, _, _, list(items)):
                if _element_count(shape) != len(items) or len(shape) != 1:
                    raise NotPlain("an array's items do not fit its shape")
                return np.fromiter((self.plain(item, depth) for item in items), object, len(items))
            case "_reconstruct", _, (_, shape, dtype, by_column, data):
                return array_of_bytes(self._bytes(data, depth), _dtype(dtype), shape, bool(by_column))
        raise NotPlain(f"it holds an object of {record.name!r}")
