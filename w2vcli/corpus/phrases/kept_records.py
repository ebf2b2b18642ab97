"""A corpus's records without their texts, which wait in a scratch file because stdin cannot be read twice."""

from collections.abc import Iterable, Iterator

from w2vcli.corpus.records import RecordBatch
from w2vcli.corpus.records.sinks.base import as_json
from w2vcli.corpus.records.verbatim import ValueRows
from w2vcli.corpus.records.verbatim_lines import object_in
from w2vcli.corpus.sources import Joined
from w2vcli.runtime import system


def _id_and_labels(batch: RecordBatch, row: int) -> dict[str, object]:
    """The fields of a document that is no record."""
    fields: dict[str, object] = {}
    if batch.ids[row]:
        fields["id"] = batch.ids[row]
    if labels := batch.labels[row]:
        fields["label"] = list(labels) if len(labels) > 1 else labels[0]
    return fields


class KeptRecords:
    def __init__(self, text_fields: tuple[str, ...], folder: str) -> None:
        self._text_field = text_fields[0]  # it gets the text of them all
        self._emptied = dict.fromkeys(text_fields, "")
        self._file = system.temporary_file(folder)

    def keep(self, batches: Iterable[RecordBatch]) -> Iterator[RecordBatch]:
        """Hands each batch on, once it is kept."""
        for batch in batches:
            kept = {"records": [self._without_text(batch, row) for row in range(len(batch))]}
            self._file.write(as_json(kept).encode(errors="backslashreplace") + b"\n")
            yield batch

    def _without_text(self, batch: RecordBatch, row: int) -> dict[str, object]:
        """A list of tokens becomes an empty list, so that the new text can take the same form."""
        original = batch.originals[row]
        if original is None:
            return {**_id_and_labels(batch, row), self._text_field: ""}
        blank: object = [] if isinstance(batch.texts[row], Joined) else ""
        return {**original, **self._emptied, self._text_field: blank}

    def with_texts(self, lines: Iterator[str]) -> Iterator[ValueRows]:
        """The kept records, once, with these lines as their texts."""
        with self._file:
            self._file.seek(0)
            for kept in map(object_in, self._file):
                for record, line in zip(kept["records"], lines):
                    is_list = record[self._text_field] == []
                    record[self._text_field] = line.split() if is_list else line
                yield ValueRows(kept["records"])
