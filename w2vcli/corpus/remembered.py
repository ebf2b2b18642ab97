"""Reading a corpus with the fields that a classifier was trained with, if the corpus has them."""

import itertools
from collections.abc import Mapping

from w2vcli.corpus.detection import format_of_piece
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.records import read_batches
from w2vcli.corpus.records.formats import FORMATS
from w2vcli.corpus.sources import Piece, PythonDocuments, Source, peeked
from w2vcli.runtime.errors import DataError, UsageError
from w2vcli.runtime.rules import Scalar

Fields = Mapping[str, Scalar]  # as `Reading.stored_form` gives them

RECORD_FORMATS = ("jsonl", "csv", "tsv", "parquet", "arrow", "excel")
_TEXT_FORMATS = ("jsonl", "csv", "tsv")  # which a file of plain lines may turn out to be
_OF_TABLES = ("delimiter", "no_header")


def _without(fields: Fields, *names: str) -> Fields:
    return {name: value for name, value in fields.items() if name not in names}


def unsuited_table_options(formats: set[str]) -> set[str]:
    """Those of --delimiter and --no-header that one of these formats does not take."""
    return {option for option in _OF_TABLES for name in formats if option not in FORMATS[name].options}


def _can_read(sample: Source, reading: Reading) -> bool:
    """Whether the first document has every field that the reading names."""
    try:
        next(read_batches(sample, reading, size=1, cut_lines=True), None)
    except (DataError, UsageError):
        return False
    return True


def _fitting(sample: Source, reading: Reading, fields: Fields) -> Fields | None:
    """As many of the fields as the sample has, or None if it has no text under them."""
    for missing in ((), ("id_field",), ("label_field",), ("id_field", "label_field")):
        fewer = _without(fields, *missing)
        if _can_read(sample, reading.with_remembered(fewer)):
            return fewer
    return None


def _for_records(sample: Source, reading: Reading, fields: Fields) -> Fields:
    """The fields to read these records with: all that were remembered, or else fewer and fewer."""
    # Columns have numbers in any table, so only a header that names the text tells that this one is different.
    if "no_header" in fields and _can_read(sample, reading):
        return {}
    for candidate in (fields, _without(fields, "delimiter"), _without(fields, "text_field"), {}):
        found = _fitting(sample, reading, candidate)
        if found is not None:
            return found
    return _without(fields, "id_field")  # so that the error names the field that is missing


def _readable_twice(piece: Piece) -> Piece:
    """A file, or the whole lines among a pipe's first bytes."""
    if piece.head is None:
        return piece
    return piece._replace(head=piece.head.rpartition(b"\n")[0] or piece.head, rest=())


def has_header(piece: Piece, table_format: str, reading: Reading) -> bool:
    """Whether a header of this table names the columns that the options need."""
    return _can_read([_readable_twice(piece)], reading.with_remembered({"input_format": table_format}))


def _for_file(piece: Piece, reading: Reading, fields: Fields) -> Fields:
    """The remembered fields that suit this file's format and its first record."""
    kind = format_of_piece(piece, reading.with_remembered(_without(fields, "input_format")))
    sample = [_readable_twice(piece)]
    if kind in RECORD_FORMATS:
        fields = _without(fields, "input_format")
        fields = _without(fields, *unsuited_table_options({kind}))
        return _for_records(sample, reading, fields)
    # Plain lines would pass for a table with no header.
    may_be_records = fields.get("input_format") in _TEXT_FORMATS and "no_header" not in fields
    if may_be_records and "input_format" not in reading.given:
        return _fitting(sample, reading, fields) or {}
    return {}


def with_fields(source: Source, reading: Reading, fields: Fields, with_labels: bool) -> tuple[Source, Reading]:
    """The source to read in place of this one, and the reading with those fields that its first document has."""
    fields = _without(fields, "label_prefix", "group_by", "order_by", "date_format")
    if not with_labels:
        fields = _without(fields, "label_field", "label_separator")
    if "label_separator" in fields:  # it suits every format
        reading = reading.with_remembered({"label_separator": fields["label_separator"]})
        fields = _without(fields, "label_separator")
    if not fields:
        return source, reading
    if not isinstance(source, PythonDocuments):
        first = peeked(source[0], eager=not with_labels)  # predictions follow their lines at once
        return [first, *source[1:]], reading.with_remembered(_for_file(first, reading, fields))
    rest = iter(source.items)
    head = list(itertools.islice(rest, 1))
    fields = _without(fields, "input_format", *_OF_TABLES)
    if head and isinstance(head[0], Mapping):
        fields = _for_records(PythonDocuments(head), reading, fields)
    return PythonDocuments(itertools.chain(head, rest)), reading.with_remembered(fields)
