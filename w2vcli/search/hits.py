"""What a search gives for each document that it finds."""

from collections.abc import Sequence
from typing import NamedTuple

from w2vcli.search.records import NO_FILE, StoredRecords

PLACE_FIELDS = ("file", "heading", "line")  # which say where a section lies


class Hit(NamedTuple):
    key: str
    score: float
    text: str  # in a collection, the passage that matched; else the opening words, if the file has them


class SectionHit(NamedTuple):
    """A hit that is a part of a file."""

    key: str
    score: float
    text: str
    file: str
    heading: str  # empty above the file's first heading
    line: int  # on which the section starts, from 1


def has_sections(records: StoredRecords) -> bool:
    """A document that is a whole file has no fields, and one that is a record has no path hash."""
    if "file" not in records.fields:
        return False
    offsets = records.fields["file"].offsets
    return bool(records.path_hashes[offsets[1:] > offsets[:-1]].any())


def place_fields(records: StoredRecords | None) -> list[str]:
    """The fields that are shown with every hit of this collection."""
    if records is None or not has_sections(records):
        return []
    return list(PLACE_FIELDS)


def _place_of(records: StoredRecords | None, row: int) -> tuple[str, str, int] | None:
    if records is None or records.path_hashes[row] == NO_FILE or "file" not in records.fields:
        return None
    file = records.fields["file"][row]
    if not file:
        return None
    headings = records.fields.get("heading")
    heading = "" if headings is None else headings[row]
    return file, heading, int(records.fields["line"][row])


def place_values(records: StoredRecords | None, row: int) -> Sequence[object]:
    """A value for each of `place_fields`. They are empty for a document that is no section."""
    return _place_of(records, row) or [""] * len(place_fields(records))


def hit_of(records: StoredRecords | None, row: int, key: str, score: float, text: str) -> Hit | SectionHit:
    place = _place_of(records, row)
    return Hit(key, score, text) if place is None else SectionHit(key, score, text, *place)
