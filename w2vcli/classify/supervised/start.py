"""A classifier before training: the settings that its corpus calls for, its features, and its first weights."""

import dataclasses
from collections.abc import Iterator

import numpy as np

from w2vcli.classify.supervised.features import Featuriser
from w2vcli.corpus.corpus import END, Corpus
from w2vcli.corpus.loading import CorpusRequest, WordFilter
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.word_table import WordTable
from w2vcli.formats.fasttext import Arguments
from w2vcli.formats.label_model import METHOD, LabelModel
from w2vcli.formats.ngrams import BUCKETS
from w2vcli.formats.vocabulary import Entry, Vocabulary
from w2vcli.kernels.features import LINE_END
from w2vcli.kernels.labels import MARGIN
from w2vcli.runtime import machine
from w2vcli.runtime.arrays import Array, padded, unit
from w2vcli.runtime.parallel import Pool
from w2vcli.runtime.rules import subword_lengths
from w2vcli.training.seeding import randomise
from w2vcli.training.settings import SupervisedSettings
from w2vcli.vectors.embedding import Embedding

BATCH_TOKENS = 1 << 16
_SHORT = 40  # words in a document, below which its words alone say too little
_MOST_NGRAMS = 2_000_000
_MANY_LABELS = 5000  # beyond which scoring them all is slow


def derived_settings(settings: SupervisedSettings, corpus: Corpus, labels: Vocabulary) -> SupervisedSettings:
    documents, tokens = corpus.catalog.count, len(corpus.tokens) - corpus.catalog.count
    several = (
        labels.counts.sum() > 1.1 * np.count_nonzero(np.diff(corpus.catalog.labels.offsets))
        if corpus.catalog.labels
        else False
    )
    is_mean = settings.weighting == "counts"
    settings = settings.derived("loss", "hs" if labels.size > _MANY_LABELS else "ova" if several else "softmax")
    settings = settings.derived("subwords", "3-5" if tokens < _SHORT * documents and not is_mean else "")
    settings = settings.derived("dim", min(max(padded(2 * labels.size), 32), 256) - 1)
    passes = 700 if settings.loss == "ova" and not is_mean else 2000  # the hinge learns sooner, and then by heart
    settings = settings.derived("epochs", int(np.clip(round(passes / documents**0.5), 3, 100)))
    settings = settings.derived("dropout", 0.0 if is_mean else 0.5 if settings.subwords else 0.3)
    is_hashed = settings.word_ngrams > 1 or bool(settings.subwords)
    roomy = 1 << min(max((16 * tokens).bit_length(), 16), 23)
    return settings.derived("buckets", 0 if not is_hashed else BUCKETS if is_mean else roomy)


def chosen_words(corpus: Corpus, word_filter: WordFilter, start: Embedding | None) -> Vocabulary:
    """The words that get a row. The corpus has all the others too, because their n-grams are features."""
    every_word = corpus.vocabulary
    old_words = start.words[start.language(None)].keys if start else None
    request = CorpusRequest([], Reading(), word_filter, old_words=old_words)

    def ranked(least: int) -> Iterator[Entry]:
        return iter(sorted(every_word.trimmed(least, None).entries()))

    words = request.fixed_vocabulary() or request.counted_vocabulary(ranked, corpus.name, len(corpus.tokens))
    if old_words is None:
        return words
    places = WordTable(every_word.words).find(words.words)
    return words._replace(counts=np.where(places >= 0, every_word.counts[places], 0))


def _words(corpus: Corpus, words: Vocabulary, with_line_end: bool) -> Vocabulary:
    if not with_line_end or LINE_END in words.words.encoded():
        return words
    place = int(np.count_nonzero(np.cumprod(words.counts > corpus.catalog.count)))
    entries = list(words.entries())
    return Vocabulary.of([*entries[:place], (-corpus.catalog.count, LINE_END), *entries[place:]])


def document_counts(model: LabelModel, corpus: Corpus, pool: Pool) -> Array:
    """In how many documents each input row occurs."""
    featuriser, counts = Featuriser(model), np.zeros(model.words.size + len(model.used), np.int32)
    if model.settings["weighting"] != "counts":
        featuriser.hashing = featuriser.hashing._replace(line_end=END)
    rows = featuriser.rows_of_words(corpus)
    for found in pool.stream(
        lambda tokens: featuriser.of_tokens(corpus, rows, tokens), corpus.whole_documents(BATCH_TOKENS)
    ):
        np.add.at(counts, found.rows[: found.ends[-1]], np.int32(1))
    return counts


def untrained(
    settings: SupervisedSettings,
    corpus: Corpus,
    words: Vocabulary,
    labels: Vocabulary,
    start: Embedding | None,
    pool: Pool,
) -> LabelModel:
    """Under tf-idf the input rows start at zero, and the output rows at right angles, so that at first it learns as
    a linear model does. Under the mean the words' rows start at random, and all others at zero."""
    is_mean, dimension = settings.weighting == "counts", settings.dim
    lengths = subword_lengths(settings.subwords) if settings.subwords else (0, 0)
    arguments = Arguments(
        dimension, 5, settings.epochs, settings.min_count or 1, settings.negative or 5, settings.word_ngrams,
        settings.loss, METHOD, settings.buckets, *lengths,
    )  # fmt: skip
    words = _words(corpus, words, is_mean)
    empty = np.zeros((0, dimension), np.float32)
    model = LabelModel(
        arguments, words, labels, len(corpus.tokens), np.arange(settings.buckets, dtype=np.int32), empty, empty,
        counts_missing=is_mean, tokenizer=corpus.tokenizer.name, settings=settings.record(),
    )  # fmt: skip
    counts = document_counts(model, corpus, pool)
    # An n-gram of one document only would learn that document by heart, and those are most of a table.
    used = np.flatnonzero(counts[words.size :] >= (1 if is_mean else 2))
    if len(used) > _MOST_NGRAMS and not is_mean:
        used = np.sort(used[np.argsort(-counts[words.size + used], kind="stable")[:_MOST_NGRAMS]])
    rows, counts = words.size + len(used), np.concatenate([counts[: words.size], counts[words.size + used]])
    what = f"a classifier of {rows:,} features and {dimension:,} dimensions"
    machine.require_memory(
        3 * 4 * padded(dimension + 1) * (rows + labels.size), what, "lower --dim or --buckets, or raise --min-count"
    )
    inputs, outputs = np.zeros((rows, dimension), np.float32), np.zeros((labels.size, dimension), np.float32)
    model = dataclasses.replace(model, used=used.astype(np.int32), input=inputs, output=outputs)
    if is_mean:
        randomise(inputs[: words.size], 1 / dimension, settings.seed, 0)
    else:
        if not start:  # whose vectors the output rows have to learn to read
            randomise(outputs, (3 / dimension) ** 0.5, settings.seed, 1)
            outputs[:dimension] = np.linalg.qr(outputs[:dimension].T)[0].T
        shares = labels.counts / corpus.catalog.count
        model.rarities = (1 + np.log((1 + corpus.catalog.count) / (1 + counts))).astype(np.float32)
        model.biases = (
            np.log(shares) if settings.loss == "softmax" else 0 * shares - MARGIN * (settings.loss == "ova")
        ).astype(np.float32)
    if start:
        table = start.words[start.language(None)]
        places, vectors = Featuriser(model).words.find(table.keys), table.store.matrix()
        inputs[places[places >= 0]] = (vectors if is_mean else 3 * unit(vectors - table.store.mean()))[places >= 0]
    return model
