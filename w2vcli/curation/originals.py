"""The records that a filter has kept so far, which a later one may copy, and what each is called."""

import dataclasses
import decimal
import re

import numpy as np

from w2vcli.corpus.records import RecordBatch
from w2vcli.corpus.records.values import wanted_fields
from w2vcli.corpus.sources import PythonDocuments
from w2vcli.curation.request import FilterRequest
from w2vcli.kernels.buckets import NO_TEXT
from w2vcli.runtime.arrays import Array
from w2vcli.search.copy_finder import CopyFinder

_MAY_BE_A_NUMBER = re.compile(r"-?[0-9][0-9.eE+-]*")
_NUMBER_TYPES = (int, float, decimal.Decimal)


class Originals:
    def __init__(self, finder: CopyFinder, request: FilterRequest) -> None:
        self.id_field = wanted_fields(request.reading).id.name
        self._finder = finder
        self._keeps_names = request.rejected is not None
        self._names: list[object] = []  # of all records that the finder has had
        pieces = [] if isinstance(request.source, PythonDocuments) else request.source
        self._short_file_names = {piece.name: piece.id or piece.name for piece in pieces}

    def copied_by(self, batch: RecordBatch, is_candidate: Array) -> Array:
        """For each record, the number of its original or NO_TEXT. A candidate that has none becomes one."""
        originals = np.full(len(batch), NO_TEXT, np.int64)
        rows = np.flatnonzero(is_candidate).tolist()
        if not rows:
            return originals
        texts = list(batch.texts)
        originals[rows] = self._finder.add([texts[row] for row in rows]).originals
        if self._keeps_names:
            self._names += self._names_in(batch, rows)
        return originals

    def _names_in(self, batch: RecordBatch, rows: list[int]) -> list[object]:
        """A record's id, or else its place, which does not say where the corpus lies on this machine."""
        files = [file._replace(name=self._short_file_names.get(file.name, file.name)) for file in batch.files]
        batch = dataclasses.replace(batch, files=files)
        ids = self._ids_as_read(batch, rows)
        return [batch.place(row) if ids[row] == "" else ids[row] for row in rows]  # the id 0 counts

    def _ids_as_read(self, batch: RecordBatch, rows: list[int]) -> list[object]:
        """A batch has its ids as text. Of these rows, those that were numbers are numbers again."""
        ids: list[object] = list(batch.ids)
        numeric_rows = [row for row in rows if _MAY_BE_A_NUMBER.fullmatch(str(ids[row]))]
        if not numeric_rows:
            return ids
        values = batch.verbatim.take(np.array(numeric_rows)).values_under(self.id_field)
        for row, value in zip(numeric_rows, values):
            if isinstance(value, _NUMBER_TYPES):
                ids[row] = value
        return ids

    def names(self, originals: Array) -> list[object]:
        return [None if number == NO_TEXT else self._names[number] for number in originals.tolist()]
