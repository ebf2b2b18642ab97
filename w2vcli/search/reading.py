"""How a collection reads the documents that are added to it: in the way that it read its first ones."""

from collections.abc import Mapping

from w2vcli.api.options import Options
from w2vcli.corpus.detection import format_of_piece
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.remembered import has_header
from w2vcli.corpus.sources import Documents, Source, format_of, paths_of
from w2vcli.formats.strings import Strings
from w2vcli.runtime import report
from w2vcli.runtime.errors import UsageError
from w2vcli.runtime.rules import Scalar, flag
from w2vcli.search.collection import Collection
from w2vcli.search.ids import rows_of_files

_TABLES = {"csv", "tsv"}
_RECORDS = _TABLES | {"jsonl"}
_OF_TABLES = ("delimiter", "no_header")
_OF_RECORDS = ("text_field", "id_field", "group_by", "order_by", *_OF_TABLES)


def _formats(source: Source, reading: Reading) -> set[str]:
    """Documents from Python may be records, as those of JSON Lines are."""
    if isinstance(source, Documents):
        return {"jsonl"}
    return {format_of_piece(piece, reading) for piece in source}


def _is_piped(source: Source) -> bool:
    return not isinstance(source, Documents) and all(piece.head is not None for piece in source)


def _encoding(options: Options) -> str:
    """Checked apart from the other options, which may need remembered ones to be valid."""
    return Options({"encoding": options.get("encoding", Reading.encoding)}).reading().encoding


def remembered_by(collection: Collection, ids: Strings) -> dict[str, Scalar]:
    """A file of format version 2 does not say how it was read, but a field that equals the ids shows their source."""
    if collection.reading is not None:
        return collection.reading
    encoded = ids.encoded()
    for name, column in collection.fields.items():
        if column.encoded() == encoded:
            return {"id_field": name}
    return {}


def _input_format(remembered: str, source: Source, collection: Collection, ids: Strings) -> str:
    """The remembered format, unless the files' names say that they hold records."""
    if isinstance(source, Documents):
        return ""
    if any(row >= 0 for row in rows_of_files(paths_of(source), collection, ids)):
        return "files"
    named = {format_of(piece.path, Reading()) for piece in source}
    if not named <= _RECORDS:
        return remembered
    if remembered == "files":
        raise UsageError(
            f"{source[0].path}: each file is one document of this collection, but this one looks like records; "
            f"give --input-format {min(named)}, or --input-format files"
        )
    return ""


def _unsuited(remembered: Mapping[str, Scalar], formats: set[str], options: Options) -> set[str]:
    """The options that do not apply to these formats, or that the given ones rule out."""
    if not formats & _RECORDS:
        return set(_OF_RECORDS)
    unsuited: set[str] = set()
    if not formats <= _TABLES:
        unsuited.update(_OF_TABLES)
    names_a_column = not options.get("text_field", "1").isdecimal()
    if "no_header" in remembered and (names_a_column or not formats <= _TABLES):
        unsuited.update(_OF_RECORDS)  # its fields are numbers of columns
    if "group_by" in options:
        unsuited.update(["id_field", "order_by"])
    if "id_field" in options or "label_field" in options:
        unsuited.update(["group_by", "order_by"])
    return unsuited


def _contradicted(remembered: Mapping[str, Scalar], formats: set[str], source: Source, options: Options) -> set[str]:
    """The options that these tables' names or header show to be wrong for them."""
    if isinstance(source, Documents) or not formats <= _TABLES:
        return set()
    may_have_header = "no_header" in remembered and "no_header" not in options and "text_field" not in options
    if may_have_header and has_header(source[0], min(formats), Reading(encoding=_encoding(options))):
        return set(_OF_RECORDS)
    if "tsv" in formats and remembered.get("delimiter") != "\t":
        return {"delimiter"}
    return set()


def reading_to_add(source: Source, options: Options, collection: Collection, ids: Strings) -> Reading:
    """An option that is given wins over the one that the collection remembers."""
    remembered = dict(remembered_by(collection, ids))
    remembered_format = str(remembered.pop("input_format", ""))
    input_format = options.get("input_format", "") or _input_format(remembered_format, source, collection, ids)
    detecting = Reading(
        input_format=input_format,
        text_field=options.get("text_field", str(remembered.get("text_field", Reading.text_field))),
        encoding=_encoding(options),
    )
    formats = _formats(source, detecting)
    if not input_format and formats == {"lines"} and "no_header" in remembered and _is_piped(source):
        input_format = "csv"  # a table with no header cannot be told by its content
        formats = {input_format}
    if input_format:
        remembered["input_format"] = input_format
    unsuited = _unsuited(remembered, formats, options) | _contradicted(remembered, formats, source, options)
    applied = {
        name: value
        for name, value in remembered.items()
        if name not in unsuited and name not in options and value != getattr(Reading, name)
    }
    if applied:
        flags = [flag(name) if value is True else f"{flag(name)} {value}" for name, value in applied.items()]
        report.notice(f"reading with {' '.join(flags)}, as this collection did before")
    return options.reading().with_remembered(applied)


def _may_be_files_of_version_2(collection: Collection, ids: Strings) -> bool:
    """Such a file does not say how it was read, so the next run's format stands for the first."""
    return collection.reading is None and not collection.fields and not ids[0].isdecimal()


def to_remember(reading: Reading, has_records: bool, old: Collection | None, ids: Strings) -> dict[str, Scalar]:
    """The first run's format stays, even if it was the default, and so do the fields of the first records."""
    earlier = remembered_by(old, ids) if old else {}
    latest = reading.stored_form()
    if old and not _may_be_files_of_version_2(old, ids):
        latest.pop("input_format", None)
    latest.pop("label_field", None)  # every field is stored anyway, and later records may lack this one
    if has_records:
        latest["text_field"] = reading.text_field
    if "text_field" in earlier:
        latest = {name: value for name, value in latest.items() if name not in _OF_RECORDS}
    return latest | dict(earlier)
