"""The text, title and label that the page shows for each of its documents."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from w2vcli.corpus.records import read_batches
from w2vcli.corpus.sources import Source, source_name
from w2vcli.runtime import limits, report
from w2vcli.runtime.errors import DataError, shown
from w2vcli.search.collection import Collection
from w2vcli.search.records import BETWEEN_ITEMS, DEFAULT_TITLE_FIELD
from w2vcli.studies.page.settings import PageSettings

_STORED_BYTES = 4_000_000  # of a collection's own texts, so that a page without --corpus stays small
_HEADING_CHARACTERS = 200  # of a title or a label
_BETWEEN_LABELS = ", "
_NO_TEXT = "The model holds no text. To read and search the documents, write a page with `explore --corpus`."
_ONLY_OPENINGS = (
    "Only the documents' opening words can be read and searched. A page written with --corpus has them in full."
)


class ShownDocument(NamedTuple):
    text: str
    title: str = ""
    label: str = ""


def _stored_document(collection: Collection, row: int, lang: str | None) -> ShownDocument:
    records = collection.records
    if records is None:
        return ShownDocument(collection.snippet(row, lang))
    labels = records.fields.get("label")
    title = records.titles[row] if records.titles else ""
    label = labels[row].replace(BETWEEN_ITEMS, _BETWEEN_LABELS) if labels else ""
    return ShownDocument(records.texts[row], title, label)


def _documents_in(corpus: Source, settings: PageSettings) -> Iterator[tuple[str, ShownDocument]]:
    """Each with the key of its vector."""
    reading = dataclasses.replace(settings.reading, labelled=True)
    title_field = DEFAULT_TITLE_FIELD if settings.title_field is None else settings.title_field
    for batch in read_batches(corpus, reading, with_fields=True):
        titles = batch.fields.get(title_field, [None] * len(batch))
        for row, name in enumerate(batch.names()):
            title = titles[row]
            document = ShownDocument(
                text=batch.texts[row].replace("\0", " "),
                title=title if isinstance(title, str) else "",
                label=_BETWEEN_LABELS.join(batch.labels[row]),
            )
            yield batch.tags[row] or name, document


def _found_in(corpus: Source, keys: Sequence[str], settings: PageSettings) -> dict[str, ShownDocument]:
    """Documents that share a tag are shown one after another."""
    parts: dict[str, list[ShownDocument]] = {key: [] for key in keys}
    for key, document in _documents_in(corpus, settings):
        if key in parts:
            parts[key].append(document)
    found = {}
    for key, documents in parts.items():
        if documents:
            found[key] = documents[0]._replace(text="\n\n".join(document.text for document in documents))
    return found


def _from_corpus(
    collection: Collection, rows: Sequence[int], corpus: Source, settings: PageSettings
) -> list[ShownDocument]:
    """The corpus may lack some of the documents only where the collection has their text."""
    keys = [collection.documents.keys[row] for row in rows]
    found = _found_in(corpus, keys, settings)
    missing = [key for key in keys if key not in found]
    if missing:
        message = (
            f"{source_name(corpus)}: lacks {len(missing):,} of the page's {report.counted(len(keys), 'document')}, "
            f"such as {shown(missing[0])}; give the files that the model has read, in that order, and with the same "
            "--id-field"
        )
        if not found or not collection.has_text:
            raise DataError(message)
        report.warn(message)
    return [found.get(key) or _stored_document(collection, row, settings.topics.lang) for key, row in zip(keys, rows)]


def _longest_allowed(documents: Sequence[ShownDocument], budget: int) -> int | None:
    """The length to which the longest texts must be cut for all to fit in so many characters, or None if they fit."""
    remaining = len(documents)
    for length in sorted(len(document.text) for document in documents):
        if length * remaining > budget:
            return budget // remaining
        budget -= length
        remaining -= 1
    return None


def _shortened(document: ShownDocument, longest: int | None) -> ShownDocument:
    text = document.text
    if longest is not None and len(text) > longest:
        text = text[:longest] + "…"
    return ShownDocument(text, document.title[:_HEADING_CHARACTERS], document.label[:_HEADING_CHARACTERS])


def _characters_in(byte_count: int, documents: Sequence[ShownDocument]) -> int:
    """How many characters of texts like these take so many bytes."""
    characters = sum(len(document.text) for document in documents)
    size = sum(len(document.text.encode()) for document in documents)
    return byte_count * characters // max(size, 1)


def shown_documents(
    collection: Collection, rows: Sequence[int], corpus: Source | None, settings: PageSettings
) -> tuple[list[ShownDocument], str]:
    """For the documents of these rows; and a note for the reader, if some text is missing."""
    note = ""
    if corpus is None:
        documents = [_stored_document(collection, row, settings.topics.lang) for row in rows]
        longest = _longest_allowed(documents, _characters_in(_STORED_BYTES, documents))
        if not any(document.text for document in documents):
            note = _NO_TEXT
        elif longest is not None or not collection.has_text:
            note = _ONLY_OPENINGS
    else:
        documents = _from_corpus(collection, rows, corpus, settings)
        longest = _longest_allowed(documents, limits.PAGE_TEXT)
        if longest is not None:
            note = f"The longest documents are cut, since a page holds {limits.PAGE_TEXT:,} characters of text."
    return [_shortened(document, longest) for document in documents], note
