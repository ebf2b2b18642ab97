"""How a collection reads the documents that are added to it: in the way that it read its first ones."""

from collections.abc import Mapping

from w2vcli.corpus.detection import format_of_piece, head_of
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.remembered import RECORD_FORMATS, has_header, unsuited_table_options
from w2vcli.corpus.sources import Piece, PythonDocuments, Source, format_of, places_of
from w2vcli.formats.recognition import table_format
from w2vcli.runtime import report
from w2vcli.runtime.errors import UsageError
from w2vcli.runtime.rules import Scalar, flag
from w2vcli.search.file_ids import rows_of_files
from w2vcli.search.records import KeyedRecords

_TABLES = {"csv", "tsv", "excel"}
_RECORDS = set(RECORD_FORMATS)
_OF_TABLES = ("delimiter", "no_header")
_OF_EVENTS = ("group_by", "order_by", "date_format")
_OF_RECORDS = ("text_field", "id_field", *_OF_EVENTS, *_OF_TABLES)


def _formats(source: Source, reading: Reading) -> set[str]:
    """Documents from Python may be records, as those of JSON Lines are."""
    if isinstance(source, PythonDocuments):
        return {"jsonl"}
    return {format_of_piece(piece, reading) for piece in source}


def _is_piped(source: Source) -> bool:
    return not isinstance(source, PythonDocuments) and all(piece.head is not None for piece in source)


def remembered_by(old: KeyedRecords) -> dict[str, Scalar]:
    """Where a collection does not say how it was read, a field that equals the ids shows their source."""
    if old.records.reading is not None:
        return old.records.reading
    encoded = old.ids.encoded()
    for name, column in old.records.fields.items():
        if column.encoded() == encoded:
            return {"id_field": name}
    return {}


def _evident_format(piece: Piece) -> str:
    named = format_of(piece.name, Reading())
    if named != "lines":
        return named
    return table_format(head_of(piece)) or named


def _input_format(remembered: str, source: Source, old: KeyedRecords) -> str:
    """The remembered format, unless the files' names, or the marks of a binary table, say that they hold records."""
    if isinstance(source, PythonDocuments):
        return ""
    if any(row >= 0 for row in rows_of_files(places_of(source), old)):
        return "files"
    named = {_evident_format(piece) for piece in source}
    if not named <= _RECORDS:
        return remembered
    if remembered == "files":
        raise UsageError(
            f"{source[0].path}: each file is one document of this collection, but this one looks like records; "
            f"give --input-format {min(named)}, or --input-format files"
        )
    return ""


def _unsuited(remembered: Mapping[str, Scalar], formats: set[str], asked: Reading) -> set[str]:
    """The options that do not apply to these formats, or that the given ones rule out."""
    if not formats & _RECORDS:
        return set(_OF_RECORDS)
    unsuited = unsuited_table_options(formats)
    names_a_column = "text_field" in asked.given and not asked.text_field.isdecimal()
    if "no_header" in remembered and (names_a_column or not formats <= _TABLES):
        unsuited.update(_OF_RECORDS)  # its fields are numbers of columns
    if "group_by" in asked.given:
        unsuited.update(["id_field", "order_by", "date_format"])
    if "order_by" in asked.given and asked.order_by_fields != remembered.get("order_by"):
        unsuited.add("date_format")
    if "id_field" in asked.given or "label_field" in asked.given:
        unsuited.update(_OF_EVENTS)
    return unsuited


def _contradicted(remembered: Mapping[str, Scalar], formats: set[str], source: Source, asked: Reading) -> set[str]:
    """The options that these tables' names or header show to be wrong for them."""
    if isinstance(source, PythonDocuments) or not formats <= _TABLES:
        return set()
    may_have_header = "no_header" in remembered and "no_header" not in asked.given and "text_field" not in asked.given
    if may_have_header and has_header(source[0], min(formats), Reading(encoding=asked.encoding)):
        return set(_OF_RECORDS)
    if "tsv" in formats and remembered.get("delimiter") != "\t":
        return {"delimiter"}
    return set()


def _formats_to_add(
    source: Source, asked: Reading, remembered: Mapping[str, Scalar], old: KeyedRecords
) -> tuple[str, set[str]]:
    """The --input-format to read with, which may be empty, and the formats that the files will then be read in."""
    input_format = asked.input_format or _input_format(str(remembered.get("input_format", "")), source, old)
    text_fields = asked.with_remembered(remembered).text_fields
    formats = _formats(source, Reading(input_format=input_format, text_fields=text_fields, encoding=asked.encoding))
    if not input_format and formats == {"lines"} and "no_header" in remembered and _is_piped(source):
        return "csv", {"csv"}  # a table with no header cannot be told by its content
    return input_format, formats


def _as_typed(name: str, value: Scalar) -> str:
    if value is True:
        return flag(name)
    values = value if isinstance(value, tuple) else [value]
    return " ".join(f"{flag(name)} {one}" for one in values)


def _report_applied(applied: Mapping[str, Scalar]) -> None:
    flags = [_as_typed(name, value) for name, value in applied.items()]
    report.notice(f"reading with {' '.join(flags)}, as this collection did before")


def reading_to_add(source: Source, asked: Reading, old: KeyedRecords) -> Reading:
    """An option that is given wins over the one that the collection remembers."""
    remembered = dict(remembered_by(old))
    input_format, formats = _formats_to_add(source, asked, remembered, old)
    remembered.pop("input_format", None)
    if input_format:
        remembered["input_format"] = input_format
    ruled_out = asked.given | _unsuited(remembered, formats, asked) | _contradicted(remembered, formats, source, asked)
    applied = {
        name: value for name, value in remembered.items() if name not in ruled_out and value != Reading().value_of(name)
    }
    if applied:
        _report_applied(applied)
    return asked.with_remembered(applied)


def _may_be_unmarked_files(old: KeyedRecords) -> bool:
    """Whether the documents may be files, in a collection that does not say. The next run's format then decides."""
    return old.records.reading is None and not old.records.fields and not old.ids[0].isdecimal()


def to_remember(reading: Reading, has_records: bool, old: KeyedRecords | None) -> dict[str, Scalar]:
    """The first run's format stays, even if it was the default, and so do the fields of the first records."""
    earlier = remembered_by(old) if old else {}
    latest = reading.stored_form()
    if old and not _may_be_unmarked_files(old):
        latest.pop("input_format", None)
    latest.pop("label_field", None)  # every field is stored anyway, and later records may lack this one
    latest.pop("label_separator", None)
    if has_records:
        latest["text_field"] = reading.text_fields
    if "text_field" in earlier:
        latest = {name: value for name, value in latest.items() if name not in _OF_RECORDS}
    return latest | dict(earlier)
