"""Making a supervised classifier small: keep its most useful features, and quantise their rows."""

import dataclasses
import math
import warnings
from collections.abc import Callable

import numpy as np

from w2vcli.formats.label_model import LabelModel
from w2vcli.formats.quantised import CENTROIDS, Quantised, rows_of
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.kernels.features import LINE_END
from w2vcli.runtime import report
from w2vcli.runtime.arrays import Array, row_norms
from w2vcli.runtime.errors import DataError, import_extra

FINE_WIDTH = 2  # numbers of a row that become one byte, as in fastText
_COARSE_WIDTH = 4
_FITTED_POINTS = 1 << 15  # a sample, to which the centroids are fitted
_KMEANS_ITERATIONS = 25
_LEAST_NORM = 1e-30
_IDF_SCALE = 4  # a feature's worth falls as exp(-idf / 4), which is the fourth root of how often it occurs

# What the parts of a file take at most, in either format, beside their numbers and their letters.
_HEADER_BYTES = 8192
_LABEL_BYTES = 32
_WORD_BYTES = 21  # an offset, a count, an idf and the code of a norm
_BUCKET_BYTES = 9  # a number, a row or an idf, and the code of a norm
_TYPICAL_WORD_BYTES = 40  # with its letters
_CENTROID_PADDING = 9  # floats for each centroid beyond the dimension: its norm, and the padding of the last part
_FLOAT_BYTES = 4
_DENSE_OUTPUT_SHARE = 8  # output rows stay exact while they take at most one part in so many of the file


def _cluster(points: Array) -> tuple[Array, Array]:
    """CENTROIDS centroids by k-means, and the number of each point's nearest."""
    clusters = import_extra("sklearn.cluster", "analysis")
    chosen = np.random.default_rng(1).permutation(len(points))[:_FITTED_POINTS]
    sample = np.unique(points[chosen], axis=0)
    count = min(CENTROIDS, len(sample))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of points that are nearly the same
        kmeans = clusters.KMeans(count, n_init=1, max_iter=_KMEANS_ITERATIONS, random_state=1).fit(sample)
    centroids = np.zeros((CENTROIDS, points.shape[1]), np.float32)
    centroids[:count] = kmeans.cluster_centers_
    return centroids, kmeans.predict(points).astype(np.uint8)


def quantised_rows(rows: Array, width: int, norms_apart: bool = True) -> Quantised:
    """In parts of `width` numbers, which all have the same centroids. The rows' lengths may be quantised apart."""
    count, dimension = rows.shape
    norms = np.ones(CENTROIDS, np.float32)
    norm_codes = np.zeros(0, np.uint8)
    if norms_apart:
        lengths = row_norms(rows)[:, None]
        rows = rows / np.maximum(lengths, _LEAST_NORM)
        norms, norm_codes = _cluster(lengths)

    width = min(width, dimension)
    parts = math.ceil(dimension / width)
    padding = parts * width - dimension
    shared_centroids, codes = _cluster(np.pad(rows, ((0, 0), (0, padding))).reshape(-1, width))
    centroids = np.repeat(shared_centroids[None], parts, axis=0)
    centroids[-1, :, width - padding :] = 0
    return Quantised(codes.reshape(count, parts), centroids, dimension, norm_codes, norms.ravel())


def quantised(model: LabelModel, width: int, norms_apart: bool = True, output_width: int | None = None) -> LabelModel:
    """With its input rows quantised, and with an `output_width` its output rows too."""
    model.check_numbers()
    inputs = quantised_rows(rows_of(model.input), width, norms_apart)
    if output_width is None:
        return dataclasses.replace(model, input=inputs, output=rows_of(model.output))
    outputs = quantised_rows(rows_of(model.output), output_width, norms_apart)
    return dataclasses.replace(model, input=inputs, output=outputs)


def _rows_by_worth(model: LabelModel) -> Array:
    """The input rows, most useful first: the longest, and under tf-idf allowing for how often they occur."""
    model.check_numbers()
    worth = row_norms(rows_of(model.input))
    if model.has_idf:
        worth = worth * model.idf * np.exp(-model.idf / _IDF_SCALE)
    line_ends = [row for row, word in enumerate(model.words.words.encoded()) if word == LINE_END]
    worth[line_ends] = np.inf  # fastText always keeps that row
    return np.argsort(-worth, kind="stable")


def _with_rows(model: LabelModel, rows: Array) -> LabelModel:
    rows = np.sort(rows)
    word_rows = rows[rows < model.words.size]
    ngram_rows = rows[rows >= model.words.size]
    return dataclasses.replace(
        model,
        words=Vocabulary(model.words.words.take(word_rows), model.words.counts[word_rows]),
        used=model.used[ngram_rows - model.words.size],
        input=rows_of(model.input, rows),
        idf=model.idf[rows] if model.has_idf else model.idf,
        counts_missing=False,
    )


def pruned(model: LabelModel, count: int | None) -> LabelModel:
    """With its `count` most useful features, or with all that have a row."""
    return _with_rows(model, _rows_by_worth(model)[:count])


def _bytes_beside_features(model: LabelModel, size: int) -> tuple[int, bool]:
    """What a file of `size` bytes needs for all but its features, and whether its output rows are then quantised."""
    dimension = model.arguments.dim
    labels = model.labels
    centroids = _FLOAT_BYTES * CENTROIDS * (dimension + _CENTROID_PADDING)
    exact_output = _FLOAT_BYTES * labels.size * dimension
    quantised_output = centroids + labels.size * (dimension + 1)
    quantises_output = exact_output > max(quantised_output, size // _DENSE_OUTPUT_SHARE)
    names = len(labels.words.text) + (_LABEL_BYTES + len(model.prefix)) * labels.size
    output = quantised_output if quantises_output else exact_output
    return _HEADER_BYTES + centroids + names + output, quantises_output


def _features_within(model: LabelModel, order: Array, width: int, room: int) -> int:
    """How many of the rows in `order` fit into `room` bytes."""
    word_bytes = np.diff(model.words.words.offsets) + _WORD_BYTES
    key_bytes = np.concatenate([word_bytes, np.full(len(model.used), _BUCKET_BYTES)])
    code_bytes = math.ceil(model.arguments.dim / width)
    return int(np.searchsorted(np.cumsum(key_bytes[order] + code_bytes), room, "right"))


def within_size(model: LabelModel, size: int, retrain: Callable[[LabelModel], LabelModel] | None = None) -> LabelModel:
    """For a file of at most `size` bytes, in either format. Coarser parts leave room for more features.

    If some features have to go, `retrain` gets the model without them, before it is quantised.
    """
    order = _rows_by_worth(model)
    fixed_bytes, quantises_output = _bytes_beside_features(model, size)
    room = size - fixed_bytes
    all_fit = _features_within(model, order, FINE_WIDTH, room) == len(order)
    width = FINE_WIDTH if all_fit else _COARSE_WIDTH
    count = _features_within(model, order, width, room)
    if count < min(len(order), model.labels.size):
        least = fixed_bytes + model.labels.size * (model.arguments.dim // _COARSE_WIDTH + _TYPICAL_WORD_BYTES)
        raise DataError(
            f"this classifier needs about {least / 1024:,.0f}K at least; raise --max-size, or train with a lower --dim"
        )
    report.notice(f"kept {count:,} of {report.counted(len(order), 'feature')}")
    smaller = _with_rows(model, order[:count])
    if retrain and count < len(order):
        smaller = retrain(smaller)
    return quantised(smaller, width, output_width=1 if quantises_output else None)
