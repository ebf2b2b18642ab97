"""Writing a corpus's records again, with new texts and all of their other fields."""

import itertools
import json
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence

from w2vcli.corpus.catalog import BETWEEN_LABELS, Catalog
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.sources import format_of
from w2vcli.formats.streams import numbered_lines
from w2vcli.formats.tables import as_text, csv_lines, json_text


class RecordCopy:
    """The fields wait in a scratch file, since stdin cannot be read twice. The output's name selects its format."""

    def __init__(self, output: str, reading: Reading, folder: str) -> None:
        self._format, self._field = format_of(output, Reading()), reading.text_field
        self._kept = tempfile.TemporaryFile("w+", encoding="ascii", dir=folder)
        self._count = 0
        self._columns: dict[str, None] = {}

    @staticmethod
    def suits(output: str) -> bool:
        return format_of(output, Reading()) != "lines"

    def keep(self, number: int, whole: str | Mapping[str, object] | None) -> None:
        values = json.loads(whole, strict=False) if isinstance(whole, str) else dict(whole or {})
        if values:
            values[self._field] = "" if isinstance(values[self._field], str | None) else []
        self._kept.write("{}\n" * (number - self._count) + json.dumps(values) + "\n")
        self._columns |= dict.fromkeys(values)
        self._count = number + 1

    def _records(self, texts: Iterable[bytes], catalog: Catalog) -> Iterator[dict[str, object]]:
        """A document that had no fields gets its id and its labels, if it has those."""
        self._kept.seek(0)
        for (number, text), line in zip(
            numbered_lines(texts, "the joined text", Reading()), itertools.chain(self._kept, itertools.repeat("{}"))
        ):
            values: dict[str, object] = json.loads(line)
            if not values:
                if catalog.ids and (id := catalog.ids[number - 1]):
                    values["id"] = id
                if catalog.labels and (label := catalog.labels[number - 1]):
                    values["label"] = label.split(BETWEEN_LABELS) if BETWEEN_LABELS in label else label
            yield values | {self._field: text.split() if values.get(self._field) == [] else text}
        self._kept.close()

    def with_texts(self, texts: Iterable[bytes], catalog: Catalog) -> Iterator[bytes]:
        """The output's lines. `texts` are pieces of a text with a line for each document."""
        records = self._records(texts, catalog)
        if self._format == "jsonl":
            return (json_text(record).encode(errors="backslashreplace") for record in records)
        own = [
            name for name, column in (("id", catalog.ids), ("label", catalog.labels)) if column and not self._columns
        ]
        columns = list(dict.fromkeys([*self._columns, *own, self._field]))
        cells: Iterable[Sequence[object]] = ([record.get(name, "") for name in columns] for record in records)
        rows = (
            [as_text(own if isinstance(own, str) else json_text(own).strip()) for own in row]
            for row in itertools.chain([columns], cells)
        )
        return (line.encode(errors="replace") for line in csv_lines(rows, "," if self._format == "csv" else "\t"))
