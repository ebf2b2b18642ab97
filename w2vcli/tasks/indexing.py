"""The whole job of `w2vcli index`: make a collection from a model and some documents, or change one."""

import dataclasses
import itertools
import json
from collections.abc import Iterable, Mapping

import numpy as np

from w2vcli import report
from w2vcli.arrays import Array, offsets_of, unit
from w2vcli.errors import DataError, UsageError, shown
from w2vcli.formats.atomic import check_outputs
from w2vcli.formats.scratch import Scratch
from w2vcli.formats.streams import read_lines
from w2vcli.formats.strings import Strings, StringsBuilder
from w2vcli.formats.vector_files import vector_format
from w2vcli.pipeline.inference import Texts, for_words, report_empty
from w2vcli.resources import Resources
from w2vcli.settings.options import Options
from w2vcli.settings.reading import Reading
from w2vcli.text.batches import whole_documents
from w2vcli.text.catalog import BETWEEN_LABELS, Catalog, CatalogBuilder
from w2vcli.text.corpus import END, UNKNOWN, Corpus
from w2vcli.text.reading import read_every_word
from w2vcli.text.records import is_missing
from w2vcli.text.sources import Documents, Source, paths_of
from w2vcli.text.tokenizers import tokenize
from w2vcli.text.word_table import WordTable
from w2vcli.vectors.collection import Collection, Openings
from w2vcli.vectors.embedding import Embedding
from w2vcli.vectors.index import Index
from w2vcli.vectors.loading import ModelSource
from w2vcli.vectors.store import VectorStore
from w2vcli.vectors.table import VectorTable

PASSAGE = 48  # words
_FITTED = 100_000  # documents, to which the whitening is fitted
_POWER = 0.4  # of the variances, by which the axes are divided; 0.5 would make them all equal


def _as_text(value: object) -> str:
    if isinstance(value, str) or is_missing(value):
        return value if isinstance(value, str) else ""
    if isinstance(value, Iterable) and not isinstance(value, Mapping):
        return BETWEEN_LABELS.join(map(_as_text, value))
    return json.dumps(value, ensure_ascii=False, default=str) if isinstance(value, (bool, Mapping)) else str(value)


def _read_records(source: Source, reading: Reading) -> tuple[Strings, dict[str, Strings], Catalog]:
    """The texts, and every other field."""
    texts, columns = StringsBuilder(), dict[str, StringsBuilder]()

    def keep(number: int, whole: str | Mapping[str, object] | None) -> None:
        values = json.loads(whole, strict=False, parse_float=str) if isinstance(whole, str) else whole or {}
        for name, value in values.items():
            if name not in (reading.text_field, "id"):
                column = columns[name] if name in columns else columns.setdefault(name, StringsBuilder())
                column.pad(number)
                column.append(_as_text(value))

    builder = CatalogBuilder(openings=False, on_record=keep)
    for block in whole_documents(source, reading, builder):
        for line in block.text.decode().replace("\0", " ").split("\n")[:-1]:
            texts.append(line)
    catalog = builder.build()
    for column in columns.values():
        column.pad(catalog.count)
    fields = {str(name): column.build() for name, column in columns.items()}
    return texts.build(), fields or ({"label": catalog.labels} if catalog.labels else {}), catalog


def _tokenizer_for(embedding: Embedding, language: str, asked: str) -> str:
    """A model of documents, and a collection, read as they always have. Word vectors read prose, if their words are
    such as that tokenizer gives."""
    if embedding.tokenizer and (
        embedding.learns_documents or embedding.collection or embedding.joining or embedding.tokenizer == "words"
    ):
        if asked not in ("", embedding.tokenizer):
            raise UsageError(f"{embedding.name}: reads text only with --tokenizer {embedding.tokenizer}")
        return embedding.tokenizer
    common = list(embedding.words[language].keys.first(2000))
    return asked or (
        "words" if 2 * sum(tokenize(word, "words") == [word.lower()] for word in common) > len(common) else "whitespace"
    )


def _index_of(corpus: Corpus, ranks: Array, titled: bool) -> tuple[Index, Index, Array]:
    """Of the passages and of the titles; and each document's first passage. With titles, those are the even
    documents."""
    postings: list[list[tuple[Array, Array, Array]]] = [[], []]
    lengths: list[list[Array]] = [[np.zeros(0)], [np.zeros(0)]]
    firsts, seen, done = [np.zeros(0, np.int64)], 0, [0, 0]
    for tokens in corpus.whole_documents(1 << 20):
        ends = np.flatnonzero(tokens == END)
        sizes = np.diff(ends, prepend=-1) - 1
        is_title, words = titled & ((seen + np.arange(len(ends))) % 2 == 0), ranks[tokens[tokens != END]]
        places, seen = np.arange(len(words)) - np.repeat(offsets_of(sizes)[:-1], sizes), seen + len(ends)
        for kind, chosen in enumerate((~is_title, is_title)):
            counts = np.maximum(-(-sizes[chosen] // PASSAGE), 1) if kind == 0 else np.ones(chosen.sum(), np.int64)
            starts, own = offsets_of(counts), np.repeat(chosen, sizes)
            units = np.repeat(starts[:-1], sizes[chosen]) + (places[own] // PASSAGE if kind == 0 else 0)
            keys, repeats = np.unique((units << 32 | words[own])[words[own] >= 0], return_counts=True)
            postings[kind].append(
                (
                    (keys & 0xFFFFFFFF).astype(np.int32),
                    ((keys >> 32) + done[kind]).astype(np.int32),
                    repeats.astype(np.float32),
                )
            )
            lengths[kind].append(np.bincount(units, minlength=starts[-1]))
            firsts, done[kind] = firsts + [counts] * (kind == 0), done[kind] + int(starts[-1])
    first_passages, indexes = offsets_of(np.concatenate(firsts)), []
    for parts, sizes_of in zip(postings, lengths):
        words, units, repeats = map(np.concatenate, zip(*parts))
        indexes.append(Index.of(words, units, repeats, len(ranks) - 2, np.concatenate(sizes_of).astype(np.float32)))
    return indexes[0], indexes[1] if titled else indexes[1]._replace(lengths=np.zeros(seen, np.float32)), first_passages


def _rows_in(table: VectorTable, words: Strings) -> Array:
    """Each word's row, or that of its most frequent spelling in another case, or -1."""
    rows = WordTable(table.keys).find(words)
    if not table.ngrams and len(unknown := np.flatnonzero(rows < 0)):
        cased = {key.lower(): row for row, key in reversed(list(enumerate(table.keys))) if not key.islower()}
        rows[unknown] = [cased.get(word, UNKNOWN) for word in words.take(unknown)]
    return rows


def _vectors_of(base: Embedding, language: str, corpus: Corpus, titled: bool, resources: Resources) -> Array:
    """A title is read as the start of its text."""
    words, tokens, seen = corpus.vocabulary.words, Scratch(resources.folder, np.int32), 0
    rows = _rows_in(base.words[language], words)
    if not base.learns_documents:
        base, rows = for_words(base, language, words, rows), np.arange(len(words))
    ids = np.append(rows, [END, UNKNOWN]).astype(np.int32)
    for batch in corpus.tokens.batches():
        ends = np.flatnonzero(batch == END)
        tokens.append(ids[np.delete(batch, ends[seen % 2 :: 2]) if titled else batch])
        seen += len(ends)
    joined = dataclasses.replace(corpus, tokens=tokens, catalog=Catalog(seen // (1 + titled)))
    return Texts(base, language, joined, resources).infer()


def _whitening(vectors: Array) -> Array:
    """A matrix, and in its last row the centre. Means of word vectors differ mostly along a few axes, which say little
    about meaning. With few documents the variances are uncertain, so they are drawn towards their mean."""
    sample = unit(vectors[:: max(len(vectors) // _FITTED, 1)]).astype(np.float64)
    count, dimension = (sample := sample[sample.any(axis=1)]).shape
    centre = sample.sum(axis=0) / (count + 5)
    variances, axes = np.linalg.eigh((sample - centre).T @ (sample - centre) / max(count, 1))
    variances = variances / max(variances.mean(), 1e-30) + 0.01 + dimension / max(count, 1)
    return np.vstack([axes * variances**-_POWER @ axes.T, centre]).astype(np.float32)


def _new_documents(
    base: Embedding, source: Source, old: Collection | None, options: Options, resources: Resources
) -> tuple[Strings, Array, Collection]:
    """Their ids, their vectors, and the rest of them."""
    texts, fields, catalog = _read_records(source, Reading.of(options))
    if not catalog.count:
        raise DataError("the corpus is empty; it has no documents")
    given = itertools.repeat(b"") if catalog.ids is None else catalog.ids.encoded()
    numbers = range((old.added if old else 0) + 1, (old.added if old else 0) + catalog.count + 1)
    catalog.ids = Strings.of_bytes([name or b"%d" % number for name, number in zip(given, numbers)])
    catalog.check_ids()
    title_field = options.get("title_field", old.title_field if old else "title")
    if old and title_field != old.title_field:
        raise UsageError(f"this collection's titles are in the field {old.title_field!r}; leave out --title-field")
    if "title_field" in options and title_field not in fields:
        raise DataError(f"no document has the field {title_field!r}, which --title-field names")
    titles = fields.get(title_field)

    def read(reading: Reading) -> Corpus:
        parts = (column[row] for row in range(len(texts)) for column in ((titles, texts) if titles else (texts,)))
        return read_every_word(Documents(parts), reading, resources)

    corpus = read(Reading(base.tokenizer))
    order, ranks = corpus.vocabulary.words.order(), np.full(corpus.vocabulary.size + 2, -1, np.int64)
    ranks[order] = np.arange(len(order))
    indexes = _index_of(corpus, ranks, bool(titles))
    collection = Collection(texts, fields, title_field, corpus.vocabulary.words.take(order), *indexes, catalog.count)
    corpus = read(Reading(base.tokenizer, joining=base.joining)) if base.joining else corpus
    return (
        catalog.ids,
        _vectors_of(base, base.language(options.text("lang")), corpus, bool(titles), resources),
        collection,
    )


def _kept(embedding: Embedding, removed: list[str], new: Strings | None) -> Array:
    ids = WordTable(embedding.require_documents().keys)
    kept, rows = np.ones(len(ids) + 1, bool), ids.find(Strings.of(removed))
    if len(missing := np.flatnonzero(rows < 0)):
        report.warn(
            f"the collection lacks {report.counted(len(missing), 'id')} to remove, such as {shown(removed[missing[0]])}"
        )
    kept[rows] = kept[ids.find(new or Strings.of([]))] = False
    return kept[:-1]


def indexed(
    embedding: Embedding, source: Source | None, removed: list[str], options: Options, output: str | None = None
) -> Embedding:
    """A new collection. If `embedding` is one, it is left as it is."""
    old, language = embedding.collection, embedding.language(options.text("lang"))
    if embedding.only_documents:
        raise DataError(
            f"{embedding.name}: holds the vectors of documents, and no model; give the model that made them"
        )
    if not old and (removed or source is None):
        raise UsageError(f"{embedding.name}: is no collection, so there is nothing to remove; give a CORPUS")
    tokenizer = _tokenizer_for(embedding, language, options.get("tokenizer", ""))
    base = dataclasses.replace(embedding.without_documents(), tokenizer=tokenizer)
    if source is None:
        assert old is not None
        ids, vectors = Strings.of([]), np.zeros((0, base.dimension), np.float32)
        nothing = Index(np.zeros(1, np.int64), np.zeros(0, np.int32), *np.zeros((2, 0), np.float32))
        collection = Collection(ids, {}, old.title_field, ids, nothing, nothing, np.zeros(1, np.int64), 0)
    else:
        ids, vectors, collection = _new_documents(base, source, old, options, Resources.of(options, output))
    if not old and not base.learns_documents:
        base.weights = {"whitening": _whitening(vectors)}
        for start in range(0, len(vectors), 1 << 14):
            vectors[start : start + (1 << 14)] = base.whitened(vectors[start : start + (1 << 14)])
    report_empty(vectors, ids)
    if old:
        documents, kept = embedding.require_documents(), _kept(embedding, removed, ids)
        if not kept.any() and not len(ids):
            raise DataError("that would remove every document; delete the collection's file instead")
        report.notice(
            f"{len(ids):,} added and {np.count_nonzero(~kept):,} removed or replaced, "
            f"of {report.counted(len(old), 'document')}"
        )
        whole = np.empty((kept.sum() + len(ids), base.dimension), np.float32)
        documents.store.matrix().compress(kept, axis=0, out=whole[: kept.sum()])
        whole[kept.sum() :] = vectors
        ids, vectors, collection = (
            Strings.joined([documents.keys.select(kept), ids]),
            whole,
            old.joined(kept, collection),
        )
    base.documents, base.collection = VectorTable(ids, VectorStore(vectors), noun="document id"), collection
    base.openings = dict.fromkeys(base.words, Openings(collection.texts.text, collection.texts.offsets))
    return base


def index_file(model: ModelSource, source: Source | None, output: str, options: Options) -> None:
    """The output may be the collection itself, which is then replaced at once."""
    remove = options.text("remove")
    if vector_format(output) != "w2v":
        raise UsageError(f"{output}: a collection has only the native format; name a .w2v file")
    if source is None and not remove:
        raise UsageError("give a CORPUS to add, or --remove")
    embedding = model.open()
    check_outputs([output], [remove, *paths_of(source or []), *([] if embedding.collection else model.paths())])
    removed = [line.strip() for _, line in read_lines(remove, Reading.of(options)) if line.strip()] if remove else []
    indexed(embedding, source, removed, options, output).save(output, "w2v")
