"""Records as they were read, so that they can be written again with nothing changed."""

import abc
import dataclasses
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from w2vcli.corpus.records.field_names import columns_named
from w2vcli.runtime.arrays import Array

Value = TypeVar("Value")
Column = Sequence[Any]


def row_numbers(rows: Array) -> list[int]:
    """From a mask, or from the numbers themselves."""
    rows = np.asarray(rows)
    return (np.flatnonzero(rows) if rows.dtype == bool else rows).tolist()


def taken(values: Sequence[Value], rows: Array) -> list[Value]:
    return list(map(values.__getitem__, row_numbers(rows)))


def unused_names(names: Iterable[str], used: Collection[str]) -> list[str]:
    """The names, or else all of them with the first ending of _2, _3 and so on under which none is used."""
    names = list(names)
    unused = names
    number = 1
    while any(name in used for name in unused):
        number += 1
        unused = [f"{name}_{number}" for name in names]
    return unused


def distinct_names(header: Sequence[str]) -> list[str]:
    """A header may repeat a name, and an object may not."""
    names: dict[str, None] = {}
    for name in header:
        if name in names:
            (name,) = unused_names([name], {*header, *names})
        names[name] = None
    return list(names)


class CellError(str):
    """A sheet's error, such as #N/A. It is text in every other format."""


class Rows(abc.ABC):
    """Consecutive records of one file."""

    format: str  # that they were read from, as --input-format names it

    @abc.abstractmethod
    def __len__(self) -> int: ...

    @abc.abstractmethod
    def take(self, rows: Array) -> "Rows":
        """Those of a mask, or with these numbers."""

    @abc.abstractmethod
    def columns(self) -> dict[str, Column]:
        """For another format: the values of each field, with None where a record lacks it."""

    def records(self) -> list[dict[str, Any]]:
        columns = self.columns()
        return [dict(zip(columns, values)) for values in zip(*columns.values())]

    def values_under(self, name: str) -> Column:
        """Each record's value of one field, whose name may be spelt in another case. None where it lacks the field."""
        return [_value_under(name, record) for record in self.records()]


def _value_under(name: str, record: dict[str, Any]) -> Any:
    if name in record:
        return record[name]
    return next((value for key, value in record.items() if columns_named(name, [key])), None)


def columns_of_records(records: Sequence[dict[str, Any]]) -> dict[str, Column]:
    names = dict.fromkeys(name for record in records for name in record)
    return {name: [record.get(name) for record in records] for name in names}


@dataclasses.dataclass(frozen=True)
class ValueRows(Rows):
    """Records that are Python's values already: a sheet's rows, or documents that come from no file of records."""

    values: Sequence[dict[str, Any]]
    header: Sequence[str] = ()  # the fields that are known even where there is no record
    format: str = "jsonl"

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Array) -> "ValueRows":
        return dataclasses.replace(self, values=taken(self.values, rows))

    def columns(self) -> dict[str, Column]:
        return {name: [] for name in self.header} | columns_of_records(self.values)

    def records(self) -> list[dict[str, Any]]:
        return list(self.values)


NO_ROWS = ValueRows(())


class TableHead(NamedTuple):
    """What a CSV or TSV file has before its records."""

    above: str  # a byte order mark, and the lines above the header
    header: str | None  # as it was spelt, without its line's end
    names: tuple[str, ...]
    delimiter: str
    newline: str


@dataclasses.dataclass(frozen=True)
class DelimitedTexts(Rows):
    """The rows of a CSV or TSV file."""

    head: TableHead
    texts: Sequence[str]  # as they were spelt, with as many cells as the header, and without their line's end
    cells: Sequence[list[str]]
    format: str = "csv"

    def __len__(self) -> int:
        return len(self.texts)

    def take(self, rows: Array) -> "DelimitedTexts":
        return dataclasses.replace(self, texts=taken(self.texts, rows), cells=taken(self.cells, rows))

    def columns(self) -> dict[str, Column]:
        names = distinct_names(self.head.names)
        return {name: [row[number] for row in self.cells] for number, name in enumerate(names)}
