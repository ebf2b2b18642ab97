"""The objects in a file that gensim's `save` wrote: a pickle, with its large arrays in files beside it.

The array `vectors` of the attribute `wv` of `a.model` is in `a.model.wv.vectors.npy`. Beside a file whose name ends in
.gz or .bz2 it is in an .npz file, under the name `val`.
"""

import contextlib
import os
import warnings
import zipfile
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from w2vcli.formats import npy
from w2vcli.formats.decompression import HEAD_BYTES, decompressed, explained_failures
from w2vcli.formats.native import is_native
from w2vcli.formats.pickled_values import NotPlain, OverBudget, Values, array_of_bytes, text_of
from w2vcli.formats.pickles import Record, damaged, parse
from w2vcli.formats.recognition import is_pickle
from w2vcli.formats.streams import first_bytes
from w2vcli.runtime import report, system
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.errors import DataError, shown

_PARTS = ("wv", "dv", "docvecs", "trainables", "vocabulary")  # the attributes that are saved objects themselves


class MissingSideFile(DataError, FileNotFoundError):
    """Programs for gensim catch the second, which NumPy raises there."""


def is_pickle_file(path: str) -> bool:
    """A pipe is not read, since it can be read only once."""
    return os.path.isfile(path) and not is_native(path) and is_pickle(first_bytes(path, HEAD_BYTES))


def _side_array(path: str) -> Array:
    """An .npy file is mapped, which fails if it is shorter than its header claims."""
    with explained_failures(path, "the array"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if path.endswith(".npy"):
            return np.asarray(np.lib.format.open_memmap(path, "r"))
        with zipfile.ZipFile(path) as archive, archive.open("val.npy") as member:
            shape, by_column, dtype = npy.read_header(member, path)
            return array_of_bytes(member.read(), dtype, shape, by_column)


class SavedObject:
    """Its attributes are made as they are asked for. One that is wrong raises `NotPlain`."""

    def __init__(self, record: Record, path: str, values: Values, prefix: str) -> None:
        self.class_name = record.name
        self.path = path
        self._values = values
        self._prefix = prefix  # of its side files' names
        state = record.state if isinstance(record.state, dict) else {}
        values.spend(len(state))
        self.state = {
            text_of(self.plain(name)): value for name, value in state.items() if isinstance(name, (str, bytes))
        }
        names = self.plain(self.state.get("__numpys", []))
        if not isinstance(names, list) or not all(text_of(name).isidentifier() for name in names):
            raise NotPlain("its list of arrays is wrong")  # which keeps every side file in the file's own folder
        self._stored_apart = set(map(text_of, names))

    def plain(self, value: object) -> Any:
        return self._values.plain(value)

    def has(self, name: str) -> bool:
        return name in self._stored_apart or self.state.get(name) is not None

    def nested(self, record: object, name: str = "") -> "SavedObject":
        if not isinstance(record, Record):
            raise NotPlain("an object is missing")
        return SavedObject(record, self.path, self._values, f"{self._prefix}.{name}")

    def part(self, *names: str) -> "SavedObject | None":
        """The object under the first of these names that it has."""
        return next((self.nested(self.state.get(name), name) for name in names if self.has(name)), None)

    def _side_file(self, name: str) -> str:
        suffix = "npz" if self.path.endswith((".gz", ".bz2")) else "npy"
        return f"{self._prefix}.{name}.{suffix}"

    def side_files(self) -> list[str]:
        parts = [self.nested(self.state[name], name) for name in _PARTS if isinstance(self.state.get(name), Record)]
        return [part._side_file(name) for part in (self, *parts) for name in sorted(part._stored_apart)]

    def get(self, *names: str) -> Any:
        """The value under the first of these names that it has, or None. An array is read-only."""
        name = next(filter(self.has, names), None)
        if name is None:
            return None
        if name not in self._stored_apart:
            return self.plain(self.state[name])
        side_file = self._side_file(name)
        if not os.path.isfile(side_file):
            raise MissingSideFile(
                f"{self.path}: gensim saved a part of it as {side_file}, which is missing; copy that too"
            )
        return _side_array(side_file)

    def matrix(self, *names: str) -> Array | None:
        rows = self.get(*names)
        if rows is None:
            return None
        if not isinstance(rows, np.ndarray) or rows.ndim != 2 or rows.dtype.kind not in "fiu":
            raise NotPlain(f"its {names[0]} are no matrix of numbers")
        return rows

    def other_attributes(self, known: Collection[str]) -> dict[str, Any]:
        """The public attributes that are plain data. A notice names any other."""
        attributes = {}
        for name in [*self.state, *self._stored_apart]:
            if name in known or name.startswith("_"):
                continue
            try:
                attributes[name] = self.get(name)
            except OverBudget:
                raise
            except NotPlain as error:
                report.notice(f"{self.path}: its attribute {shown(name)} is left out, since {error}")
        return attributes


@contextlib.contextmanager
def explained_damage(path: str) -> Iterator[None]:
    try:
        yield
    except NotPlain as error:
        raise damaged(path, str(error)) from None


def saved_object(path: str) -> SavedObject:
    with explained_failures(path), open(system.open_for_reading(path), "rb") as raw, decompressed(raw) as file:
        content = file.read()
    root = parse(content, path)
    if not isinstance(root, Record):
        raise DataError(f"{path}: is a pickle of a Python {type(root).__name__}, and no model that gensim saved")
    with explained_damage(path):
        return SavedObject(root, path, Values(len(content)), path)
