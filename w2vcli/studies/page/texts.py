"""The text, title and label that the page shows for each of its documents."""

import dataclasses
import json
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from w2vcli.api.options import Options
from w2vcli.corpus.batches import whole_documents
from w2vcli.corpus.catalog import BETWEEN_LABELS, CatalogBuilder
from w2vcli.corpus.sources import Source, source_name
from w2vcli.runtime import limits, report
from w2vcli.runtime.errors import DataError, shown
from w2vcli.vectors.embedding import Embedding

_STORED_BYTES = 4_000_000  # of a collection's own texts, so that a page without --corpus stays small


class Shown(NamedTuple):
    text: str = ""
    title: str = ""
    label: str = ""


class _Records(CatalogBuilder):
    """Keeps each record's key and fields until its block is taken."""

    def __init__(self) -> None:
        super().__init__(on_record=self._keep)
        self.pending: dict[int, tuple[str, str, str | Mapping[str, object] | None]] = {}
        self._whole: str | Mapping[str, object] | None = None

    def _keep(self, number: int, whole: str | Mapping[str, object] | None) -> None:
        self._whole = whole

    def add(self, line: int = 0, id: str = "", label: str = "", tag: str = "") -> None:
        self.pending[self.count], self._whole = (tag or id, label, self._whole), None
        self.count += 1


def _within(texts: list[str], budget: int) -> list[str]:
    """Cut the longest texts to one length, at which all of them fit in so many characters."""
    for done, length in enumerate(sorted(map(len, texts))):
        if length * (len(texts) - done) > budget:
            most = budget // (len(texts) - done)
            return [text if len(text) <= most else text[:most] + "…" for text in texts]
        budget -= length
    return texts


def _from_corpus(keys: Sequence[str], corpus: Source, options: Options, has_texts: bool) -> dict[str, Shown]:
    """Documents that share a tag are shown one after another. Only a collection, which `has_texts`, may lack some."""
    reading, records, wanted, number = options.reading(), _Records(), set(keys), 0
    found: dict[str, list[Shown]] = {}
    for block in whole_documents(corpus, dataclasses.replace(reading, labelled=True), records):
        for line in block.text.decode().split("\n")[:-1]:
            (key, label, whole), number = records.pending.pop(number, ("", "", None)), number + 1
            if (key := key or str(number)) in wanted:
                fields = json.loads(whole, strict=False) if isinstance(whole, str) else whole or {}
                text, title = fields.get(reading.text_field), fields.get(options.get("title_field", "title"))
                text = text if isinstance(text, str) else line.replace("\0", " ")  # a field has its line breaks
                found.setdefault(key, []).append(Shown(text, title if isinstance(title, str) else "", label))
    if missing := [key for key in keys if key not in found]:
        said = (
            f"{source_name(corpus)}: lacks {len(missing):,} of the page's {report.counted(len(keys), 'document')}, "
            f"such as {shown(missing[0])}; give the files that the model has read, in that order, and with the same "
            "--id-field"
        )
        if not (found and has_texts):
            raise DataError(said)
        report.warn(said)
    return {key: own[0]._replace(text="\n\n".join(part.text for part in own)) for key, own in found.items()}


def shown_documents(
    embedding: Embedding, rows: list[int], corpus: Source | None, options: Options
) -> tuple[list[Shown], str]:
    """For the documents of these rows; and a note for the reader, if some text is missing."""
    collection, keys = embedding.collection, [embedding.require_documents().keys[row] for row in rows]
    if collection:
        titles, labels = (collection.fields.get(name) for name in (collection.title_field, "label"))
        stored = [
            Shown(collection.texts[row], titles[row] if titles else "", labels[row] if labels else "") for row in rows
        ]
    else:
        openings = embedding.openings.get(embedding.language(options.text("lang")))
        stored = [Shown(openings[row] if openings else "") for row in rows]
    whole = [own.text for own in stored]
    if corpus is None:
        budget = _STORED_BYTES * sum(map(len, whole)) // max(sum(len(text.encode()) for text in whole), 1)
    else:
        found, budget = _from_corpus(keys, corpus, options, collection is not None), limits.PAGE_TEXT
        stored = [found.get(key, own) for key, own in zip(keys, stored)]
        whole = [own.text for own in stored]
    texts, note = _within(whole, budget), ""
    if corpus is None and not any(whole):
        note = "The model holds no text. To read and search the documents, write a page with `explore --corpus`."
    elif corpus is None and (texts is not whole or not collection):
        note = (
            "Only the documents' opening words can be read and searched. A page written with --corpus has them in full."
        )
    elif texts is not whole:
        note = f"The longest documents are cut, since a page holds {budget:,} characters of text."
    return [
        Shown(text, own.title[:200], own.label.replace(BETWEEN_LABELS, ", ")[:200]) for text, own in zip(texts, stored)
    ], note
