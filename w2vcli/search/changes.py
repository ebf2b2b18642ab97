"""What one run of `index` asks for, read as the documents to add and the ids to remove."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from w2vcli.corpus.sources import Piece, PythonDocuments, Source, list_pieces, peeked, places_of
from w2vcli.formats.strings import Strings
from w2vcli.runtime import report
from w2vcli.runtime.errors import DataError
from w2vcli.search.indexing import IndexSettings
from w2vcli.search.new_documents import read_new_documents
from w2vcli.search.new_sections import (
    check_splittable,
    folders_of_passed_over_prose,
    ids_of_gone_files,
    pieces_to_cut,
    read_sections,
    with_section_ids,
)
from w2vcli.search.reading import remembered_by
from w2vcli.search.records import KeyedRecords


@dataclasses.dataclass(frozen=True, kw_only=True)
class IndexRequest:
    source: Source | None = None
    given_paths: Sequence[str] = ()  # the corpus as it was named, before its folders were listed
    removed: Sequence[str] = ()
    split: str | None = None
    settings: IndexSettings = IndexSettings()


class Change(NamedTuple):
    added: KeyedRecords
    removed: list[str]


def with_peeked_pipes(request: IndexRequest) -> IndexRequest:
    """So that what a pipe holds can be told before it is read."""
    if request.source is None or isinstance(request.source, PythonDocuments):
        return request
    source = [piece if piece.head is not None else peeked(piece) for piece in request.source]
    return dataclasses.replace(request, source=source)


def with_prose_of_known_folders(request: IndexRequest, old: KeyedRecords) -> IndexRequest:
    """A folder that the collection has sections of is read for its prose, even if other files outnumber that."""
    source = request.source
    if source is None or isinstance(source, PythonDocuments):
        return request
    reading = request.settings.reading
    folders = folders_of_passed_over_prose(source, request.given_paths, reading, request.settings.title_field, old)
    if not folders:
        return request
    with report.speaking(False):
        listed = list_pieces(request.given_paths, reading, allow_empty=True, prose_in=folders)
    if places_of(listed) == places_of(source):
        return request
    report.notice(f"{', '.join(folders)}: the collection has its text files, so those are read instead")
    pipes = {piece.path: piece for piece in source if piece.head is not None}
    return dataclasses.replace(request, source=[pipes.get(piece.path, piece) for piece in listed])


def parted_source(request: IndexRequest, old: KeyedRecords | None, *, trains: bool) -> tuple[list[Piece], Source]:
    """The files that are cut into sections, and the rest of the corpus."""
    source = request.source or []
    settings = request.settings
    if request.split:
        check_splittable(request.source, settings.reading, settings.title_field)
    if isinstance(source, PythonDocuments) or not source:
        return [], source
    if request.split:
        return list(source), []
    cut = pieces_to_cut(source, settings.reading, settings.title_field, old, trains=trains)
    names = {piece.name for piece in cut}
    return cut, [piece for piece in source if piece.name not in names]


def _joined(first: KeyedRecords, second: KeyedRecords, folder: str) -> KeyedRecords:
    everything = np.ones(len(first.ids), bool)
    records = first.records.joined(everything, second.records, folder)
    return KeyedRecords(Strings.joined([first.ids, second.ids]), records)


def read_change(request: IndexRequest, old: KeyedRecords | None, *, trains: bool) -> Change:
    """`old` are the documents that the collection has, and `trains` says that it has a model of its own."""
    settings = request.settings
    cut, rest = parted_source(request, old, trains=trains)
    split = request.split or (old.records.split if old else "")
    removed = with_section_ids(request.removed, old) if old else []
    parts = []
    if cut:
        sections = read_sections(
            cut, settings.reading, split=split, given_paths=request.given_paths, old=old, removed=set(removed)
        )
        parts.append(sections.added)
        removed += sections.removed
    elif old and request.given_paths:
        removed += ids_of_gone_files(request.given_paths, old)
    if not (cut or rest or removed) and request.source is not None:
        raise DataError("the corpus is empty; it has no file to read")
    if rest:
        title_field = settings.title_field
        parts.append(read_new_documents(rest, settings.reading, title_field=title_field, old=old, removed=set(removed)))
    if old and not parts:
        parts.append(
            KeyedRecords(Strings.of([]), dataclasses.replace(old.records.emptied(), reading=remembered_by(old)))
        )
    ids, records = parts[0]
    if len(parts) > 1:
        ids, records = _joined(parts[0], parts[1], settings.compute.resources(settings.output).folder)
    if not old and not len(ids):
        raise DataError("the corpus is empty; its files have no text")
    return Change(KeyedRecords(ids, dataclasses.replace(records, split=split)), list(dict.fromkeys(removed)))
