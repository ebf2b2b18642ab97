"""Making a classifier small: keep its most useful features, and quantise their rows."""

import dataclasses
import warnings

import numpy as np

from w2vcli.api.options import Options
from w2vcli.classify.supervised.trainer import SupervisedTrainer
from w2vcli.corpus.loading import CorpusRequest, WordFilter, read_corpus
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.sources import Source
from w2vcli.corpus.tokenizers import TOKENIZERS
from w2vcli.formats.label_model import LabelModel
from w2vcli.formats.quantised import CENTROIDS, Quantised, rows_of
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.kernels.features import LINE_END
from w2vcli.runtime import report
from w2vcli.runtime.arrays import Array, row_norms
from w2vcli.runtime.errors import DataError, import_extra
from w2vcli.training.loop import Loop
from w2vcli.training.settings import SupervisedSettings

_SAMPLE = 1 << 15  # parts, to which the centroids are fitted
_HEADER_BYTES = 8192


def _centroids(points: Array) -> tuple[Array, Array]:
    """CENTROIDS of them, and each point's nearest."""
    clusters = import_extra("sklearn.cluster", "analysis")
    sample = np.unique(points[np.random.default_rng(1).permutation(len(points))[:_SAMPLE]], axis=0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of points that are nearly the same
        means = clusters.KMeans(min(CENTROIDS, len(sample)), n_init=1, max_iter=25, random_state=1).fit(sample)
    centres = np.pad(means.cluster_centers_, ((0, CENTROIDS - means.n_clusters), (0, 0))).astype(np.float32)
    return centres, means.predict(points).astype(np.uint8)


def quantised(rows: Array, width: int, apart: bool) -> Quantised:
    """In parts of `width` numbers, which all have the same centroids. With `apart`, lengths are quantised apart."""
    (count, dimension), norm_codes, norms = rows.shape, np.zeros(0, np.uint8), np.ones(CENTROIDS, np.float32)
    width = min(width, dimension)
    if apart:
        lengths = row_norms(rows)
        rows, (norms, norm_codes) = rows / np.maximum(lengths, 1e-30)[:, None], _centroids(lengths[:, None])
    centres, codes = _centroids(np.pad(rows, ((0, 0), (0, -dimension % width))).reshape(-1, width))
    centroids = np.repeat(centres[None], len(codes) // count, axis=0)
    centroids[-1, :, (dimension - 1) % width + 1 :] = 0
    return Quantised(codes.reshape(count, -1), centroids, dimension, norm_codes, norms.ravel())


def _by_use(model: LabelModel) -> Array:
    """The input rows, most useful first: the longest, and under tf-idf allowing for how often they occur."""
    worth = row_norms(rows_of(model.input))
    if len(model.rarities):
        worth = worth * model.rarities * np.exp(-model.rarities / 4)
    worth[: model.words.size][[word == LINE_END for word in model.words.words.encoded()]] = np.inf
    return np.argsort(-worth, kind="stable")


def _with_rows(model: LabelModel, rows: Array) -> LabelModel:
    rows, (words, counts) = np.sort(rows), model.words
    own = rows[rows < len(words)]
    return dataclasses.replace(
        model, words=Vocabulary(words.take(own), counts[own]), used=model.used[rows[len(own) :] - len(words)],
        input=rows_of(model.input, rows), rarities=model.rarities[rows[: len(rows) * bool(len(model.rarities))]],
        counts_missing=False,
    )  # fmt: skip


def pruned(model: LabelModel, count: int | None) -> LabelModel:
    return _with_rows(model, _by_use(model)[:count])


def within_size(model: LabelModel, size: int) -> LabelModel:
    """For a file of at most `size` bytes, in either format. Coarser parts leave room for more features."""
    dimension, labels, order = model.arguments.dim, model.labels, _by_use(model)
    table, output = 4 * CENTROIDS * (dimension + 9), 4 * labels.size * dimension
    packs_output = table + labels.size * (dimension + 1) < output and output > size // 8
    fixed = _HEADER_BYTES + table + len(labels.words.text) + (32 + len(model.prefix)) * labels.size
    room = size - fixed - (table + labels.size * (dimension + 1) if packs_output else output)
    keys = np.concatenate([np.diff(model.words.words.offsets) + 21, np.full(len(model.used), 9)])[order]
    for width in (2, 4):
        if (count := int(np.searchsorted(np.cumsum(keys + -(-dimension // width)), room, "right"))) == len(order):
            break
    if count < min(len(order), labels.size):
        least = size - room + labels.size * (dimension // 4 + 40)
        raise DataError(
            f"this classifier needs about {least / 1024:,.0f}K at least; raise --max-size, or train with a lower --dim"
        )
    report.notice(f"kept {count:,} of {report.counted(len(order), 'feature')}")
    model = _with_rows(model, order[:count])
    outputs = quantised(rows_of(model.output), 1, True) if packs_output else rows_of(model.output)
    return dataclasses.replace(model, input=quantised(rows_of(model.input), width, True), output=outputs)


def for_ftz(model: LabelModel) -> LabelModel:
    """With every feature that training changed, unless it is quantised already."""
    if isinstance(model.input, Quantised):
        return model
    model = pruned(model, None)
    return dataclasses.replace(model, input=quantised(rows_of(model.input), 2, True))


def retrained(model: LabelModel, source: Source, options: Options) -> LabelModel:
    """After pruning: train a model of fastText's kind on, with the features that it has kept. `options` has
    --epochs."""
    given, resources = model.arguments, options.compute().resources()
    reading = Reading(
        tokenizer=TOKENIZERS[model.tokenizer],
        input_format="fasttext",
        errors="replace",
        label_prefix=model.prefix,
        cr_is_space=True,
    )
    corpus = read_corpus(CorpusRequest(source, reading, WordFilter(min_count=1)), resources)
    settings = SupervisedSettings(
        dim=given.dim, epochs=options.get("epochs", 5), lr=options.get("lr", 0.05), loss=given.loss,
        negative=given.negative, dropout=0.0, no_calibration=True,
    )  # fmt: skip
    trainer = SupervisedTrainer(settings, model, corpus, None, resources)
    Loop(trainer, settings, resources.pool, None).run(lambda epoch: None, settings.epochs)
    return trainer.result().classifier or model
