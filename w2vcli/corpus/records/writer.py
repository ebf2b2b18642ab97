"""The one writer of records: as JSON Lines, CSV or TSV."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import IO

from w2vcli.corpus.records.batch import RecordBatch
from w2vcli.corpus.sources import Joined
from w2vcli.formats.tables import as_text, csv_lines, json_text

_DELIMITERS = {"csv": ",", "tsv": "\t"}


def _record_at(batch: RecordBatch, row: int, text_field: str) -> dict[str, object]:
    """A document that had no fields gets its id and its labels, if it has those."""
    record = dict(batch.originals[row] or {})
    if not record:
        labels = batch.labels[row]
        if batch.ids[row]:
            record["id"] = batch.ids[row]
        if labels:
            record["label"] = list(labels) if len(labels) > 1 else labels[0]
    text = batch.texts[row]
    record[text_field] = text.tokens() if isinstance(text, Joined) else text
    return record


def _records(batches: Iterable[RecordBatch], text_field: str) -> Iterator[dict[str, object]]:
    for batch in batches:
        for row in range(len(batch)):
            yield _record_at(batch, row, text_field)


def columns_of(batch: RecordBatch) -> list[str]:
    """The fields that `write_records` writes for this batch. They may lack the text's."""
    if batch.has_records:
        return list(batch.fields)
    columns = []
    if any(batch.ids):
        columns.append("id")
    if any(batch.labels):
        columns.append("label")
    return columns


def _cells(values: Iterable[object]) -> list[str]:
    """A value that is no string is written as JSON, and none as a formula that a spreadsheet would run."""
    texts = (value if isinstance(value, str) else json_text(value).strip() for value in values)
    return [as_text(text) for text in texts]


def write_records(
    file: IO[bytes], batches: Iterable[RecordBatch], *, format: str, text_field: str, columns: Sequence[str] = ()
) -> None:
    """Each record has its original fields, with the batch's text under `text_field`.

    A table's header comes before its rows, so for CSV and TSV the caller names the `columns`.
    """
    records = _records(batches, text_field)
    if format == "jsonl":
        file.writelines(json_text(record).encode(errors="backslashreplace") for record in records)
        return
    header = list(dict.fromkeys([*columns, text_field]))
    rows = (_cells(record.get(name, "") for name in header) for record in records)
    lines = csv_lines(itertools.chain([_cells(header)], rows), _DELIMITERS[format])
    file.writelines(line.encode(errors="replace") for line in lines)
