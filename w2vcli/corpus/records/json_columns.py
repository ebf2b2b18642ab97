"""JSON Lines as whole columns, parsed by a kernel without the interpreter lock.

The kernel only finds values. What a field's name or value means is asked of `values.py`, once for each distinct one.
"""

import functools
import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from w2vcli.corpus.records.batch import CodedLabels
from w2vcli.corpus.records.items import Columns
from w2vcli.corpus.records.line_blocks import LineBlock
from w2vcli.corpus.records.values import WantedFields, found_fields, record_with
from w2vcli.corpus.word_table import WordTable
from w2vcli.formats.strings import Strings
from w2vcli.kernels.json_lines import DECLINED, find_fields
from w2vcli.kernels.table import SLACK
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.errors import DataError

_NULL = b"null"  # it follows a block, and stands for every value that a record lacks
_REMEMBERED_LABELS = 1 << 14
_NO_PLACE = ""  # an error here is never shown: the block is read again, line by line


class _Names(NamedTuple):
    """The wanted fields, as a file spells them."""

    text: str
    id: str
    label: str


class _Scan(NamedTuple):
    data: Array
    text: bytes
    lines: Array  # from 0
    id_spans: Array  # where each record's id is in `data`, as JSON
    label_spans: Array
    headers: list[list[str]]  # the distinct lists of keys that the records have


def _scan(block: LineBlock, names: _Names) -> _Scan | None:
    data = np.frombuffer(b"".join([block.data, _NULL, bytes(SLACK)]), np.uint8)
    spans = np.empty((len(names), block.line_count, 2), np.int64)
    lines = np.empty(block.line_count, np.int64)
    text = np.empty(len(data), np.uint8)
    keys = np.empty(len(data), np.uint8)
    spelt = Strings.of_bytes([name.encode(errors="surrogatepass") for name in names])
    null = (len(block.data), len(block.data) + len(_NULL))
    count, text_size, keys_size = find_fields(data, null, spelt.text, spelt.offsets, spans, lines, text, keys)
    if count == DECLINED or not count:
        return None
    distinct_keys = set(keys[:keys_size].tobytes().decode().split("\n")[:-1])
    headers = [json.loads(f"[{line}]", strict=False) for line in distinct_keys]
    _, id_spans, label_spans = spans[:, :count]
    return _Scan(data, text[:text_size].tobytes(), lines[:count], id_spans, label_spans, headers)


def _openings(scan: _Scan, spans: Array) -> bytes:
    """The first byte of each value, which tells its type."""
    return scan.data[spans[:, 0]].tobytes()


def _has_values(scan: _Scan, spans: Array) -> bool:
    return _openings(scan, spans).count(_NULL[0]) < len(spans)


class _Values:
    """Gives a JSON value its meaning as an id or as labels."""

    def __init__(self, fields: WantedFields, decoder: json.JSONDecoder) -> None:
        self._decoder = decoder
        text = fields.text._replace(names=("text",))
        self._id_only = WantedFields(
            text, fields.id._replace(names=("id",)), fields.label._replace(names=()), fields.tag
        )
        self._label_only = WantedFields(
            text, fields.id._replace(names=()), fields.label._replace(names=("label",)), fields.tag
        )
        self.labels = functools.lru_cache(_REMEMBERED_LABELS)(self._labels)

    def _labels(self, spelt: str) -> tuple[str, ...]:
        values = {"text": "", "label": self._decoder.decode(spelt)}
        return record_with(values, self._label_only, self._label_only, _NO_PLACE).labels

    def ids(self, spelt: list[bytes]) -> list[str]:
        values = self._decoder.decode(f"[{b','.join(spelt).decode()}]")
        return [record_with({"text": "", "id": id}, self._id_only, self._id_only, _NO_PLACE).id for id in values]


class _LazyIds(Sequence[str]):
    """Ids all differ, so each costs work in Python. That waits until someone asks for them, and most never do."""

    def __init__(self, data: bytes, spans: Array, values: _Values) -> None:
        self._data = data
        self._spans = spans
        self._values = values

    @functools.cached_property
    def _ids(self) -> list[str]:
        return self._values.ids([self._data[start:stop] or _NULL for start, stop in self._spans.tolist()])

    def __len__(self) -> int:
        return len(self._spans)

    def __getitem__(self, rows: Any) -> Any:
        return self._ids[rows]

    def __iter__(self) -> Iterator[str]:
        return iter(self._ids)


class ColumnParser:
    """Parses the blocks of one file, on any thread. Each field has one name, and there is no tag."""

    def __init__(self, fields: WantedFields, decoder: json.JSONDecoder) -> None:
        self._fields = fields
        self._values = _Values(fields, decoder)
        self._likely_names = _Names(fields.text.name, fields.id.name, fields.label.name)

    def parse(self, block: LineBlock) -> Columns | None:
        """None for a block that has to be read line by line, as one with an error or with lists of tokens."""
        try:
            scan = self._scan_for_fields(block)
            return self._columns(block, scan) if scan else None
        except DataError:
            return None

    def _scan_for_fields(self, block: LineBlock) -> _Scan | None:
        """A file may spell a name in its own way, which shows only in a scan."""
        names = self._likely_names
        scan = _scan(block, names)
        spelt = self._names_in(scan.headers, names) if scan else None
        if spelt is None:
            return None
        self._likely_names = spelt
        return scan if spelt == names else _scan(block, spelt)

    def _names_in(self, headers: list[list[str]], tried: _Names) -> _Names | None:
        """None if the records spell a name in several ways."""
        layouts = [found_fields(dict.fromkeys(header), self._fields, _NO_PLACE) for header in headers]
        names = {}
        for role, tried_name in tried._asdict().items():
            spellings = {name for layout in layouts for name in getattr(layout, role).names}
            if len(spellings) > 1:
                return None
            names[role] = spellings.pop() if spellings else tried_name
        return _Names(**names)

    def _columns(self, block: LineBlock, scan: _Scan) -> Columns | None:
        id_openings = _openings(scan, scan.id_spans)
        if b"[" in id_openings or b"{" in id_openings:
            return None
        ids = _LazyIds(block.data, scan.id_spans, self._values) if _has_values(scan, scan.id_spans) else None
        labels = self._labels(scan) if _has_values(scan, scan.label_spans) else None
        return Columns(scan.text, scan.lines + block.first, ids, labels)

    def _labels(self, scan: _Scan) -> CodedLabels:
        table = WordTable()
        codes, _ = table.ids(scan.data, scan.label_spans, insert=True)
        distinct = [self._values.labels(spelt) for spelt in table.words]
        return CodedLabels(distinct, codes)
