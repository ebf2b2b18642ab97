"""A supervised classifier before training: the features that get a row, and the first weights."""

import dataclasses
import math
from collections.abc import Iterator

import numpy as np

from w2vcli.classify.supervised.features import Featuriser
from w2vcli.classify.supervised.subspace import subspace_dimension
from w2vcli.corpus.corpus import Corpus
from w2vcli.corpus.loading import CorpusRequest, WordFilter
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.word_table import WordTable
from w2vcli.formats.fasttext import Arguments
from w2vcli.formats.label_model import METHOD, LabelModel
from w2vcli.formats.quantised import rows_of
from w2vcli.formats.vocabulary import Entry, Vocabulary
from w2vcli.kernels.features import LINE_END
from w2vcli.kernels.labels import MARGIN
from w2vcli.runtime import machine
from w2vcli.runtime.arrays import Array, padded, unit
from w2vcli.runtime.parallel import Pool
from w2vcli.runtime.rules import subword_lengths
from w2vcli.training.seeding import randomise
from w2vcli.training.settings import SupervisedSettings
from w2vcli.vectors.best import best_of
from w2vcli.vectors.vectors import Vectors

_MOST_NGRAMS = 2_000_000  # with a row, under tf-idf
_FASTTEXT_DEFAULT = 5  # for the window and the negatives, which a file records even if they had no use
_COPIES_OF_WEIGHTS = 3  # the first ones, the trained ones, and those of the calibration run
_PRETRAINED_LENGTH = 3  # of a word's first row under tf-idf, after --init


def chosen_words(corpus: Corpus, word_filter: WordFilter, pretrained: Vectors | None) -> Vocabulary:
    """The words that get a row. The corpus has all the others too, because their n-grams are features."""
    every_word = corpus.vocabulary
    request = CorpusRequest([], Reading(), word_filter, old_words=pretrained.keys if pretrained else None)

    def ranked(min_count: int) -> Iterator[Entry]:
        return iter(sorted(every_word.trimmed(min_count, None).entries()))

    words = request.fixed_vocabulary() or request.counted_vocabulary(ranked, corpus.name, len(corpus.tokens))
    if not pretrained:
        return words
    places = WordTable(every_word.words).find(words.words)
    return words._replace(counts=np.where(places >= 0, every_word.counts[places], 0))


def document_frequencies(model: LabelModel, corpus: Corpus, pool: Pool) -> Array:
    """In how many documents each input row occurs."""
    frequencies = np.zeros(model.words.size + len(model.used), np.int32)
    for features in Featuriser(model).of_corpus(corpus, pool):
        np.add.at(frequencies, features.rows[: features.ends[-1]], np.int32(1))
    return frequencies


def untrained(
    settings: SupervisedSettings,
    corpus: Corpus,
    words: Vocabulary,
    labels: Vocabulary,
    pretrained: Vectors | None,
    pool: Pool,
    in_subspace: bool = False,
) -> LabelModel:
    """With a row for each of `words`, and for each bucket that the corpus's n-grams call for.

    With `in_subspace` the rows may be shorter than the settings say, and are to be widened after training.
    """
    is_tfidf = settings.weighting == "tfidf"
    model = _without_weights(settings, corpus, words, labels)
    if in_subspace and not is_tfidf and not pretrained:
        dimension = subspace_dimension(settings.dim, labels.size)
        model = dataclasses.replace(model, arguments=model.arguments._replace(dim=dimension))
    if not is_tfidf:
        model = _with_zero_weights(model, _buckets_met(model, corpus, pool))
        return _fasttext_start(model, settings, pretrained)
    word_frequencies, bucket_frequencies = np.split(document_frequencies(model, corpus, pool), [model.words.size])
    used = _useful_buckets(bucket_frequencies)
    frequencies = np.concatenate([word_frequencies, bucket_frequencies[used]])
    return _tfidf_start(_with_zero_weights(model, used), settings, frequencies, corpus.catalog.count, pretrained)


def _buckets_met(model: LabelModel, corpus: Corpus, pool: Pool) -> Array:
    """Those into which some n-gram of the corpus falls."""
    is_met = np.zeros(model.words.size + len(model.used), bool)
    if len(model.used):
        for features in Featuriser(model, rows_only=True).of_corpus(corpus, pool):
            is_met[features.rows[: features.ends[-1]]] = True
    return np.flatnonzero(is_met[model.words.size :])


def _with_line_end(words: Vocabulary, documents: int) -> Vocabulary:
    """With fastText's token for the end of a line, before the first word that is no more frequent."""
    if LINE_END in words.words.encoded():
        return words
    entries = list(words.entries())
    rarer = np.flatnonzero(words.counts <= documents)
    place = int(rarer[0]) if len(rarer) else len(entries)
    entries.insert(place, (-documents, LINE_END))
    return Vocabulary.of(entries)


def _without_weights(settings: SupervisedSettings, corpus: Corpus, words: Vocabulary, labels: Vocabulary) -> LabelModel:
    """A model that uses every bucket, so that the documents of each can be counted."""
    is_mean = settings.weighting == "counts"
    shortest, longest = subword_lengths(settings.subwords) if settings.subwords else (0, 0)
    arguments = Arguments(
        dim=settings.dim,
        window=_FASTTEXT_DEFAULT,
        epochs=settings.epochs,
        min_count=settings.min_count or 1,
        negative=settings.negative or _FASTTEXT_DEFAULT,
        word_ngrams=settings.word_ngrams,
        loss=settings.loss,
        model=METHOD,
        buckets=settings.buckets,
        shortest=shortest,
        longest=longest,
    )
    no_rows = np.zeros((0, settings.dim), np.float32)
    return LabelModel(
        arguments=arguments,
        words=_with_line_end(words, corpus.catalog.count) if is_mean else words,
        labels=labels,
        tokens=len(corpus.tokens),
        used=np.arange(settings.buckets, dtype=np.int32),
        input=no_rows,
        output=no_rows,
        counts_missing=is_mean,
        tokenizer=corpus.tokenizer.rule,
        settings=settings.record(),
    )


def _useful_buckets(frequencies: Array) -> Array:
    """An n-gram of one document only would learn that document by heart, and those are most of a table."""
    used = np.flatnonzero(frequencies >= 2)
    if len(used) <= _MOST_NGRAMS:
        return used
    most_frequent = best_of(frequencies[used], _MOST_NGRAMS)
    return np.sort(used[most_frequent])


def _with_zero_weights(model: LabelModel, used: Array) -> LabelModel:
    rows = model.words.size + len(used)
    dimension = model.arguments.dim
    row_bytes = np.dtype(np.float32).itemsize * padded(dimension + 1)
    machine.require_memory(
        _COPIES_OF_WEIGHTS * row_bytes * (rows + model.labels.size),
        f"a classifier of {rows:,} features and {dimension:,} dimensions",
        "lower --dim or --buckets, or raise --min-count",
    )
    return dataclasses.replace(
        model,
        used=used.astype(np.int32),
        input=np.zeros((rows, dimension), np.float32),
        output=np.zeros((model.labels.size, dimension), np.float32),
    )


def _set_word_rows(model: LabelModel, pretrained: Vectors, vectors: Array) -> None:
    rows = WordTable(model.words.words).find(pretrained.keys)
    rows_of(model.input)[rows[rows >= 0]] = vectors[rows >= 0]


def _fasttext_start(model: LabelModel, settings: SupervisedSettings, pretrained: Vectors | None) -> LabelModel:
    """The words' rows start at random, or from the pretrained vectors, and all other rows at zero."""
    scale = 1 / math.sqrt(settings.dim * model.arguments.dim)  # rows as long as fastText's, in a subspace too
    randomise(rows_of(model.input)[: model.words.size], scale, settings.seed, 0)
    if pretrained:
        _set_word_rows(model, pretrained, pretrained.store.matrix())
    return model


def _tfidf_start(
    model: LabelModel, settings: SupervisedSettings, frequencies: Array, documents: int, pretrained: Vectors | None
) -> LabelModel:
    """The input rows start at zero and the output rows at right angles, so at first it learns as a linear model does.

    With pretrained vectors it is the output rows that start at zero, since they have to learn to read those.
    """
    dimension = settings.dim
    if pretrained:
        centred = pretrained.store.matrix() - pretrained.store.mean()
        _set_word_rows(model, pretrained, _PRETRAINED_LENGTH * unit(centred))
    else:
        outputs = rows_of(model.output)
        randomise(outputs, (3 / dimension) ** 0.5, settings.seed, 1)  # uniform numbers that give rows of length 1
        orthonormal, _ = np.linalg.qr(outputs[:dimension].T)
        outputs[:dimension] = orthonormal.T
    idf = 1 + np.log((1 + documents) / (1 + frequencies))
    biases = _first_biases(settings.loss, model.labels.counts / documents)
    return dataclasses.replace(model, idf=idf.astype(np.float32), biases=biases.astype(np.float32))


def _first_biases(loss: str, label_shares: Array) -> Array:
    """A softmax starts with each label as likely as it is frequent, and the hinge with every label refused."""
    if loss == "softmax":
        return np.log(label_shares)
    if loss == "ova":
        return np.full(len(label_shares), -MARGIN)
    return np.zeros(len(label_shares))
