"""Gathering the items that the formats yield into batches."""

import array
import threading
from collections.abc import Iterable, Iterator, Sequence

from w2vcli.corpus.records.batch import BlankColumn, FileStart, LineTexts, RecordBatch
from w2vcli.corpus.records.items import Columns, Item, Part, PlainText, Record
from w2vcli.formats.streams import count_lines

_RECORD_OVERHEAD = 16  # characters that each record counts for, so that empty ones fill a batch too
_WHOLE_RECORDS = 256  # at most in a batch with all fields, since those may be far larger than the texts


class Gatherer:
    """Holds the items of the next batch, which are all records, all plain text, or one `Columns`."""

    def __init__(self, size: int, with_fields: bool) -> None:
        self._size = size
        self._with_fields = with_fields
        self._record_overhead = max(size // _WHOLE_RECORDS, _RECORD_OVERHEAD) if with_fields else _RECORD_OVERHEAD
        self._first = 0
        self._files: list[FileStart] = []
        self._start_batch()

    def _start_batch(self) -> None:
        self._records: list[Record] = []
        self._plain_texts: list[PlainText] = []
        self._columns: Columns | None = None
        self._plain_lines = 0
        self._plain_ids: dict[int, str] = {}  # by row
        self._held = 0

    @property
    def is_empty(self) -> bool:
        return not self._records and not self._plain_texts and not self._columns

    @property
    def is_full(self) -> bool:
        return self._held >= self._size or self._columns is not None

    def takes(self, item: Item) -> bool:
        """Whether the item is of this batch's kind."""
        if isinstance(item, Columns):
            return self.is_empty
        return not (self._plain_texts if isinstance(item, Record) else self._records)

    def start_file(self, name: str) -> None:
        self._files.append(FileStart(self._first + len(self._records) + self._plain_lines, name))

    def add(self, item: Item) -> None:
        if isinstance(item, Columns):
            self._columns = item
            return
        if isinstance(item, Record):
            self._records.append(item)
            self._held += len(item.text) + self._record_overhead
            return
        self._plain_texts.append(item)
        self._held += len(item.data)
        self._plain_lines += count_lines(item.data)
        if item.id:
            self._plain_ids[self._plain_lines - 1] = item.id

    def take(self) -> RecordBatch:
        if self._columns:
            batch = self._batch_of_columns(self._columns)
        elif self._records:
            batch = self._batch_of_records()
        else:
            batch = self._batch_of_lines()
        self._first += len(batch)
        self._files = self._files[-1:]
        self._start_batch()
        return batch

    def _batch_of_records(self) -> RecordBatch:
        texts, ids, labels, tags, lines, originals = zip(*self._records)
        return RecordBatch(
            first=self._first,
            texts=texts,
            ids=ids,
            labels=labels,
            tags=tags,
            lines=lines,
            originals=originals if self._with_fields else BlankColumn(None, len(texts)),
            files=self._files,
        )

    def _batch_of_columns(self, columns: Columns) -> RecordBatch:
        count = len(columns.lines)
        return RecordBatch(
            first=self._first,
            texts=LineTexts(columns.text, count),
            ids=columns.ids or BlankColumn("", count),
            labels=columns.labels or BlankColumn((), count),
            tags=BlankColumn("", count),
            lines=array.array("q", columns.lines.tobytes()),
            originals=BlankColumn(None, count),
            files=self._files,
        )

    def _batch_of_lines(self) -> RecordBatch:
        count = self._plain_lines
        ids: Sequence[str] = BlankColumn("", count)
        if self._plain_ids:
            ids = [self._plain_ids.get(row, "") for row in range(count)]
        return RecordBatch(
            first=self._first,
            texts=LineTexts(b"".join(text.data for text in self._plain_texts), count),
            ids=ids,
            labels=BlankColumn((), count),
            tags=BlankColumn("", count),
            lines=BlankColumn(0, count),
            originals=BlankColumn(None, count),
            files=self._files,
            unterminated=len([text for text in self._plain_texts if text.unterminated]),
        )


def full_batches(parts: Iterable[Part], gatherer: Gatherer) -> Iterator[RecordBatch]:
    for part in parts:
        gatherer.start_file(part.name)
        for item in part.items:
            if not gatherer.takes(item):
                yield gatherer.take()
            gatherer.add(item)
            if gatherer.is_full:
                yield gatherer.take()
    if not gatherer.is_empty:
        yield gatherer.take()


class ArrivingBatches:
    """Reads on a thread of its own, so that what has arrived can be handed on while that thread waits for more."""

    def __init__(self, parts: Iterable[Part], gatherer: Gatherer) -> None:
        self._parts = parts
        self._gatherer = gatherer
        self._changed = threading.Condition()
        self._has_ended = False
        self._error: BaseException | None = None

    def __iter__(self) -> Iterator[RecordBatch]:
        threading.Thread(target=self._read, daemon=True).start()
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._has_ended or not self._gatherer.is_empty)
                if self._gatherer.is_empty:
                    break
                batch = self._gatherer.take()
                self._changed.notify()
            yield batch
        if self._error:
            raise self._error

    def _read(self) -> None:
        try:
            for part in self._parts:
                with self._changed:
                    self._gatherer.start_file(part.name)
                for item in part.items:
                    self._add(item)
        except BaseException as error:
            self._error = error
        with self._changed:
            self._has_ended = True
            self._changed.notify()

    def _add(self, item: Item) -> None:
        with self._changed:
            while self._gatherer.is_full or not self._gatherer.takes(item):
                self._changed.wait()
            self._gatherer.add(item)
            self._changed.notify()
