"""The whole job of `w2vcli index`: make a collection from a model and some documents, or change one."""

import contextlib
import dataclasses
import json
import os
import shlex
from collections.abc import Iterable, Iterator, Mapping

import filelock
import numpy as np

from w2vcli.api.options import Options
from w2vcli.corpus.batches import whole_documents
from w2vcli.corpus.catalog import BETWEEN_LABELS, Catalog, CatalogBuilder
from w2vcli.corpus.corpus import END, UNKNOWN, Corpus
from w2vcli.corpus.loading import read_every_word
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.records import is_missing
from w2vcli.corpus.sources import Documents, Source, paths_of, peeked
from w2vcli.corpus.tokenizers import WHITESPACE, WORDS, Tokenizer
from w2vcli.corpus.word_table import WordTable
from w2vcli.formats.atomic import check_outputs, holds_collection
from w2vcli.formats.privacy import Privacy
from w2vcli.formats.scratch import Scratch
from w2vcli.formats.streams import read_lines
from w2vcli.formats.strings import Strings, StringsBuilder
from w2vcli.formats.vector_files import vector_format
from w2vcli.runtime import report
from w2vcli.runtime.arrays import Array, offsets_of, unit
from w2vcli.runtime.errors import DataError, UsageError, shown
from w2vcli.runtime.resources import Resources
from w2vcli.runtime.system import is_stream
from w2vcli.search.collection import NO_FILE, Collection, Openings
from w2vcli.search.ids import (
    check_given_ids,
    check_missing_ids,
    check_new_groups,
    ids_of_files,
    numbered,
    path_hashes,
    rows_of_files,
)
from w2vcli.search.reading import reading_to_add, remembered_by, to_remember
from w2vcli.search.word_index import Index
from w2vcli.training.inference import Texts, for_words, report_empty
from w2vcli.vectors.embedding import Embedding
from w2vcli.vectors.embedding_file import ModelFile
from w2vcli.vectors.store import VectorStore
from w2vcli.vectors.vectors import Vectors

PASSAGE = 48  # words
_FITTED = 100_000  # documents, to which the whitening is fitted
_WHITENED_AT_ONCE = 1 << 14  # documents, which bounds the memory for copies
_POWER = 0.4  # of the variances, by which the axes are divided; 0.5 would make them all equal


def _as_text(value: object) -> str:
    if isinstance(value, str) or is_missing(value):
        return value if isinstance(value, str) else ""
    if isinstance(value, Iterable) and not isinstance(value, Mapping):
        return BETWEEN_LABELS.join(map(_as_text, value))
    return json.dumps(value, ensure_ascii=False, default=str) if isinstance(value, (bool, Mapping)) else str(value)


def _read_records(source: Source, reading: Reading) -> tuple[Strings, dict[str, Strings], Catalog, bool]:
    """The texts, every other field, the catalog, and whether any document was a record."""
    ids_are_elsewhere = reading.id_field not in ("", "id")
    stored_apart = {reading.text_field} if ids_are_elsewhere else {reading.text_field, "id"}
    has_records = False
    texts, columns = StringsBuilder(), dict[str, StringsBuilder]()

    def keep(number: int, whole: str | Mapping[str, object] | None) -> None:
        nonlocal has_records
        has_records = has_records or whole is not None
        values = json.loads(whole, strict=False, parse_float=str) if isinstance(whole, str) else whole or {}
        for name, value in values.items():
            if name not in stored_apart:
                column = columns[name] if name in columns else columns.setdefault(name, StringsBuilder())
                column.pad(number)
                column.append(_as_text(value))

    builder = CatalogBuilder(on_record=keep)
    for block in whole_documents(source, reading, builder):
        for line in block.text.decode().replace("\0", " ").split("\n")[:-1]:
            texts.append(line)
    catalog = builder.build()
    for column in columns.values():
        column.pad(catalog.count)
    fields = {str(name): column.build() for name, column in columns.items()}
    return texts.build(), fields or ({"label": catalog.labels} if catalog.labels else {}), catalog, has_records


def _tokenizer_for(embedding: Embedding, language: str, asked: Tokenizer | None) -> Tokenizer:
    """A model of documents, and a collection, read as they always have. Word vectors read prose, if their words are
    such as that tokenizer gives."""
    if embedding.tokenizer and (
        embedding.learns_documents or embedding.collection or embedding.tokenizer != WHITESPACE
    ):
        if asked and asked.name != embedding.tokenizer.name:
            raise UsageError(f"{embedding.name}: reads text only with --tokenizer {embedding.tokenizer.name}")
        return embedding.tokenizer
    common = list(embedding.words[language].keys.first(2000))
    return asked or (
        WORDS if 2 * sum(WORDS.split(word) == [word.lower()] for word in common) > len(common) else WHITESPACE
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


def _rows_in(table: Vectors, words: Strings) -> Array:
    """Each word's row, or that of its most frequent spelling in another case, or -1."""
    rows = WordTable(table.keys).find(words)
    unknown = np.flatnonzero(rows < 0)
    unknown = unknown[~table.composable(words.take(unknown))]
    if len(unknown):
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


def _corpus_of(texts: Strings, titles: Strings | None, reading: Reading, resources: Resources) -> Corpus:
    """With titles, each document is two: its title, and then its text."""
    columns = (titles, texts) if titles else (texts,)
    parts = (column[row] for row in range(len(texts)) for column in columns)
    return read_every_word(Documents(parts), reading, resources)


def _title_field(options: Options, old: Collection | None, fields: Mapping[str, Strings]) -> str:
    title_field = options.get("title_field", old.title_field if old else "title")
    if old and title_field != old.title_field:
        raise UsageError(f"this collection's titles are in the field {old.title_field!r}; leave out --title-field")
    if "title_field" in options and title_field not in fields:
        raise DataError(f"no document has the field {title_field!r}, which --title-field names")
    return title_field


def _new_documents(
    embedding: Embedding,
    tokenizer: Tokenizer,
    source: Source,
    removed: set[str],
    options: Options,
    resources: Resources,
) -> tuple[Strings, Collection]:
    """Their ids, and all else but their vectors."""
    old = embedding.collection
    old_ids = embedding.require_documents().keys if old else Strings.of([])
    if old and not isinstance(source, Documents):
        source = [peeked(piece) for piece in source]
    reading = reading_to_add(source, options, old, old_ids) if old else options.reading()
    texts, fields, catalog, has_records = _read_records(source, reading)
    if not catalog.count:
        raise DataError("the corpus is empty; it has no documents")
    files = paths_of(source) if reading.input_format == "files" else []
    if old and files:
        catalog.ids = ids_of_files(files, catalog.names(), texts, old, old_ids, removed)
    given = [b""] * catalog.count if catalog.ids is None else catalog.ids.encoded()
    if old:
        check_given_ids(given, old, old_ids, removed)
        if reading.group_by and "group_by" not in options:
            check_new_groups(catalog.names(), reading.group_by, old_ids, removed)
        if "id_field" not in options:
            check_missing_ids(given, fields, old, old_ids)
    catalog.ids, last_number = numbered(given, old_ids.encoded(), old.added if old else 0)
    catalog.check_ids()

    title_field = _title_field(options, old, fields)
    corpus = _corpus_of(texts, fields.get(title_field), Reading(tokenizer=tokenizer.with_joining(None)), resources)
    order = corpus.vocabulary.words.order()
    ranks = np.full(corpus.vocabulary.size + 2, -1, np.int64)
    ranks[order] = np.arange(len(order))
    passages, titles, first_passages = _index_of(corpus, ranks, title_field in fields)
    return catalog.ids, Collection(
        texts=texts,
        fields=fields,
        title_field=title_field,
        terms=corpus.vocabulary.words.take(order),
        passages=passages,
        titles=titles,
        first_passages=first_passages,
        added=last_number,
        path_hashes=path_hashes(files) if files else np.full(catalog.count, NO_FILE, np.int64),
        automatic=np.array([not name for name in given], bool),
        reading=to_remember(reading, has_records, old, old_ids),
    )


def _inferred(base: Embedding, language: str, collection: Collection, resources: Resources) -> Array:
    if not len(collection):
        return np.zeros((0, base.dimension), np.float32)
    titles = collection.fields.get(collection.title_field)
    corpus = _corpus_of(collection.texts, titles, Reading(tokenizer=base.tokenizer), resources)
    return _vectors_of(base, language, corpus, bool(titles), resources)


def _whiten(base: Embedding, vectors: Array) -> None:
    """Fit the model's whitening to the vectors, and apply it to them in place."""
    base.weights = {"whitening": _whitening(vectors)}
    for start in range(0, len(vectors), _WHITENED_AT_ONCE):
        span = slice(start, start + _WHITENED_AT_ONCE)
        vectors[span] = base.whitened(vectors[span])


def _kept(old: Collection, old_ids: Strings, removed: list[str], new_ids: Strings) -> Array:
    """For each document, whether it stays. One that is a file is also removed by its path."""
    table = WordTable(old_ids)
    rows = table.find(Strings.of(removed))
    if len(unknown := np.flatnonzero(rows < 0)):
        rows[unknown] = rows_of_files([removed[place].replace("\0", "") for place in unknown], old, old_ids)
    if removed and (rows < 0).all() and not len(new_ids):
        raise DataError(
            f"the collection has none of the ids to remove, such as {shown(removed[0])}; "
            f"its ids are like {shown(old_ids[0])}"
        )
    if len(missing := np.flatnonzero(rows < 0)):
        report.warn(
            f"the collection lacks {report.counted(len(missing), 'id')} to remove, such as {shown(removed[missing[0]])}"
        )
    dropped = np.concatenate([rows, table.find(new_ids)])
    kept = np.ones(len(old), bool)
    kept[dropped[dropped >= 0]] = False
    if not kept.any() and not len(new_ids):
        raise DataError("that would remove every document; delete the collection's file instead")
    report.notice(
        f"{len(new_ids):,} added and {np.count_nonzero(~kept):,} removed or replaced, "
        f"of {report.counted(len(old), 'document')}"
    )
    return kept


def indexed(
    embedding: Embedding, source: Source | None, removed: list[str], options: Options, output: str | None = None
) -> Embedding:
    """A new collection. If `embedding` is one, it is left as it is."""
    old = embedding.collection
    language = embedding.language(options.text("lang"))
    if embedding.only_documents:
        raise DataError(
            f"{embedding.name}: holds the vectors of documents, and no model; give the model that made them"
        )
    if not old and (removed or source is None):
        raise UsageError(f"{embedding.name}: is no collection, so there is nothing to remove; give a CORPUS")
    tokenizer = _tokenizer_for(embedding, language, options.reading().tokenizer)
    base = dataclasses.replace(embedding.without_documents(), tokenizer=tokenizer)
    base.privacy |= Privacy.of(paths_of(source or []))
    resources = options.compute().resources(output)
    if source is None:
        assert old is not None
        new_ids = Strings.of([])
        new = dataclasses.replace(old.emptied(), reading=remembered_by(old, embedding.require_documents().keys))
    else:
        new_ids, new = _new_documents(embedding, tokenizer, source, set(removed), options, resources)

    ids = new_ids
    collection = new
    kept_vectors = VectorStore(np.zeros((0, base.dimension), np.float32))
    if old:
        documents = embedding.require_documents()
        kept = _kept(old, documents.keys, removed, new_ids)
        ids = Strings.joined([documents.keys.select(kept), new_ids])
        collection = old.joined(kept, new)
        kept_vectors = documents.store.select(kept)

    if base.learns_documents:
        vectors = np.concatenate([kept_vectors.matrix(), _inferred(base, language, new, resources)])
    else:
        # Every vector depends on the whitening, and that on every document. Means of words are quick to take again.
        base.weights = {}
        vectors = _inferred(base, language, collection, resources)
        _whiten(base, vectors)
    report_empty(vectors[len(kept_vectors) :], new_ids)
    base.documents = Vectors(ids, VectorStore(vectors).stored_as(kept_vectors.dtype), noun="document id")
    base.collection = collection
    base.openings = dict.fromkeys(base.words, Openings(collection.texts.text, collection.texts.offsets))
    return base


@contextlib.contextmanager
def _only_writer(output: str) -> Iterator[None]:
    """Wait until no other run of `index` is writing this file."""
    folder, name = os.path.split(os.path.realpath(output))
    lock = filelock.FileLock(os.path.join(folder, f".{name[:40]}.lock"))
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        report.notice(f"{output}: another run is changing it; waiting for that to end")
        lock.acquire()
    try:
        yield
    finally:
        # A run that waits on the removed file starts over with a new one. On Windows, `release` removes it.
        with contextlib.suppress(OSError):
            os.unlink(lock.lock_file)
        lock.release()


def _check_replacing(output: str, source: Source | None, in_place: bool, overwrite: bool) -> None:
    if in_place and overwrite:
        raise UsageError(f"{output}: is changed in place, so there is no use for --overwrite; leave it out")
    if holds_collection(output) and not in_place and not overwrite:
        paths = paths_of(source or [])
        added = shlex.quote(paths[0]) if len(paths) == 1 else "CORPUS"
        raise UsageError(
            f"{output}: is a collection, whose documents would be lost. To add to it, run "
            f"`w2vcli index {shlex.quote(output)} {added} -o {shlex.quote(output)}`; to replace it, give --overwrite"
        )


def index_file(model: ModelFile, source: Source | None, output: str, options: Options) -> None:
    """The output may be the collection itself, which is then replaced at once."""
    remove = options.text("remove")
    if vector_format(output) != "w2v":
        raise UsageError(f"{output}: a collection has only the native format; name a .w2v file")
    if source is None and not remove:
        raise UsageError("give a CORPUS to add, or --remove")
    inputs = [remove, *paths_of(source or [])]
    check_outputs([output], inputs, replaces_collection=True)
    with contextlib.nullcontext() if is_stream(output) else _only_writer(output):
        is_model = os.path.realpath(output) == os.path.realpath(model.path)
        in_place = is_model and holds_collection(output)
        _check_replacing(output, source, in_place, "overwrite" in options)
        if not in_place:
            check_outputs([output], [*inputs, *model.paths()], replaces_collection=True)
        lines = read_lines(remove, options.reading()) if remove else []
        removed = [line.strip() for _, line in lines if line.strip()]
        indexed(model.open(), source, removed, options, output).save(output, "w2v")
    report.notice(f"{output}: stores the text and fields of its documents, so whoever has the file can read them")
