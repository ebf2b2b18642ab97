"""A corpus's records without their texts, which wait in a scratch file because stdin cannot be read twice."""

import itertools
import json
from collections.abc import Iterable, Iterator

from w2vcli.corpus.records import RecordBatch
from w2vcli.corpus.records.writer import columns_of
from w2vcli.corpus.sources import Joined
from w2vcli.runtime import system


class KeptRecords:
    def __init__(self, text_fields: tuple[str, ...], folder: str) -> None:
        self._text_field = text_fields[0]  # it gets the text of them all
        self._emptied = dict.fromkeys(text_fields, "")
        self._file = system.temporary_file(folder)
        self._columns: dict[str, None] = {}

    @property
    def columns(self) -> list[str]:
        """The names of all fields so far, in the order in which they came."""
        return list(self._columns)

    def keep(self, batches: Iterable[RecordBatch]) -> Iterator[RecordBatch]:
        """Hands each batch on, once it is kept."""
        for batch in batches:
            self._columns |= dict.fromkeys(columns_of(batch))
            kept = {"ids": batch.ids, "labels": batch.labels, "originals": self._without_texts(batch)}
            self._file.write(json.dumps(kept).encode() + b"\n")
            yield batch

    def _without_texts(self, batch: RecordBatch) -> list[dict[str, object] | None]:
        """A list of tokens becomes an empty list, so that the new text can take the same form."""
        records: list[dict[str, object] | None] = []
        for row, original in enumerate(batch.originals):
            if original is None:
                records.append(None)
            else:
                blank: object = [] if isinstance(batch.texts[row], Joined) else ""
                records.append({**original, **self._emptied, self._text_field: blank})
        return records

    def with_texts(self, lines: Iterator[str]) -> Iterator[RecordBatch]:
        """The kept batches, once, with these lines as their texts."""
        first = 0
        with self._file:
            self._file.seek(0)
            for kept in map(json.loads, self._file):
                count = len(kept["ids"])
                texts = map(self._in_form_of, itertools.islice(lines, count), kept["originals"])
                yield RecordBatch(
                    first=first,
                    texts=list(texts),
                    ids=kept["ids"],
                    labels=list(map(tuple, kept["labels"])),
                    tags=[""] * count,
                    lines=[0] * count,
                    originals=kept["originals"],
                    files=[],
                )
                first += count

    def _in_form_of(self, line: str, original: dict[str, object] | None) -> str:
        if original and original[self._text_field] == []:
            return Joined("\0".join(line.split()))
        return line
