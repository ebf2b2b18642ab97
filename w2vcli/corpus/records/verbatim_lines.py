"""JSON Lines, plain lines and labelled lines, as the bytes that were read."""

import dataclasses
import decimal
import json
from collections.abc import Sequence
from typing import Any

from w2vcli.corpus.reading import Reading
from w2vcli.corpus.records.labelled_lines import labelled_records
from w2vcli.corpus.records.verbatim import Column, Rows, columns_of_records, taken
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.errors import DataError

_FLOAT_DIGITS = 17  # that any float can be spelt with


def _number(spelt: str) -> float | decimal.Decimal:
    """A float, unless that would change a digit, as it would of 1e400."""
    nearest = float(spelt)
    if repr(nearest) == spelt:
        return nearest
    exact = decimal.Decimal(spelt)
    digits = len(exact.as_tuple().digits)
    if digits <= _FLOAT_DIGITS and decimal.Decimal(f"{nearest:.{digits}g}") == exact:
        return nearest
    return exact


_DECODER = json.JSONDecoder(parse_float=_number, strict=False)


def object_in(line: bytes) -> dict[str, Any]:
    try:
        return _DECODER.decode(line.decode())
    except (ValueError, decimal.InvalidOperation):
        raise DataError("a record has a number with too many digits to read; write it as a string") from None


@dataclasses.dataclass(frozen=True)
class LineRows(Rows):
    lines: Sequence[bytes]  # UTF-8, without their ends
    newline: bytes
    reading: Reading
    format: str = "jsonl"

    def __len__(self) -> int:
        return len(self.lines)

    def take(self, rows: Array) -> "LineRows":
        return dataclasses.replace(self, lines=taken(self.lines, rows))

    def records(self) -> list[dict[str, Any]]:
        if self.format == "jsonl":
            return list(map(object_in, self.lines))
        texts = [line.decode() for line in self.lines]
        if self.format == "lines":
            return [{"text": text} for text in texts]
        labelled = labelled_records(enumerate(texts), self.reading)
        return [{"text": record.text, "label": _label_value(record.labels)} for record in labelled]

    def columns(self) -> dict[str, Column]:
        if not self.lines and self.format != "jsonl":
            return {"text": []}
        return columns_of_records(self.records())


def _label_value(labels: tuple[str, ...]) -> object:
    if len(labels) > 1:
        return list(labels)
    return labels[0] if labels else None
