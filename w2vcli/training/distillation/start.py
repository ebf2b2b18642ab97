"""Rows from the teacher's vectors of single tokens. A fit starts from them, and with no corpus they are the model."""

import json
import re
from collections.abc import Sequence

import numpy as np
from tokenizers import Tokenizer

from w2vcli.runtime.arrays import Array, row_norms, unit
from w2vcli.training.distillation.answers import Answered

_PLACEHOLDER = re.compile(r"\[unused\d+\]")  # BERT's
_HALF_WEIGHT_FREQUENCY = 5e-4  # of a token that starts with half the weight of a rare one
_UNFITTED_HALF_WEIGHT_FREQUENCY = 1e-4  # lower, since no fit will take weight from the frequent tokens
_WHITENING = 0.3  # an axis is divided by its variance to this power, where 0.5 would make all alike
_VARIANCE_FLOOR = 1e-2  # of the mean variance, so that whitening does not blow up an axis of rounding errors
_MOST_ROWS_FOR_MOMENTS = 40_000
_ESTIMATE_RIDGE = 1e-2  # of the inputs' mean variance


def likely_frequencies(tokenizer: Tokenizer, size: int, special_ids: Sequence[int]) -> Array:
    """Each token's share of the text that the tokenizer was made from. It is 0 for one that no text has.

    A Unigram model records it. The others list their tokens by falling frequency, so Zipf's law gives it.
    """
    is_real = np.zeros(size, bool)
    is_real[[number for token, number in tokenizer.get_vocab().items() if not _PLACEHOLDER.fullmatch(token)]] = True
    is_real[list(special_ids)] = False
    frequencies = 1 / (np.cumsum(is_real) + 1)
    model = json.loads(tokenizer.to_str())["model"]
    if model["type"] == "Unigram":
        scores = np.array([score for _, score in model["vocab"]])
        frequencies[: len(scores)] = np.exp(np.maximum(scores, -50))
    frequencies *= is_real
    return frequencies / frequencies.sum()


def weights_of(frequencies: Array, half_weight_frequency: float = _HALF_WEIGHT_FREQUENCY) -> Array:
    """A column of smooth inverse frequencies (Arora et al., 2017)."""
    return (half_weight_frequency / (half_weight_frequency + frequencies)).astype(np.float32)[:, None]


def evenly_thinned(rows: Array) -> Array:
    """Enough of them for a mean or a covariance."""
    return rows[:: 1 + len(rows) // _MOST_ROWS_FOR_MOMENTS]


def completed(answered: Answered, input_rows: Array) -> Array:
    """A vector for every token. One that the teacher had no time for is estimated from its row in the first layer."""
    inputs = input_rows[evenly_thinned(answered.numbers)]
    outputs = evenly_thinned(answered.vectors)
    input_mean = inputs.mean(axis=0)
    centred = inputs - input_mean
    covariance = (centred.T @ centred).astype(np.float64)
    covariance += np.eye(len(covariance)) * (_ESTIMATE_RIDGE * covariance.diagonal().mean() + 1e-12)
    linear_map = np.linalg.solve(covariance, centred.T @ outputs).astype(np.float32)
    vectors = input_rows @ linear_map
    vectors += outputs.mean(axis=0) - input_mean @ linear_map
    vectors[answered.numbers] = answered.vectors
    return vectors


def principal_axes(samples: Sequence[Array], dimension: int) -> Array:
    """A column for each axis. The sets of vectors count equally, whatever their sizes."""
    covariance = np.zeros((samples[0].shape[1],) * 2)
    for sample in map(evenly_thinned, samples):
        directions = unit(sample - sample.mean(axis=0))
        covariance += directions.T @ directions / len(sample)
    axes = np.linalg.eigh(covariance).eigenvectors[:, ::-1][:, :dimension]
    return np.ascontiguousarray(axes, np.float32)


def centre_tokens(vectors: Array, is_real: Array) -> None:
    """A usual token gets length 1. Those that the teacher takes for more telling stay longer."""
    vectors -= vectors.mean(axis=0, where=is_real[:, None], dtype=np.float64).astype(np.float32)
    vectors /= np.median(row_norms(vectors)[is_real])


def rows_without_corpus(vectors: Array, frequencies: Array, dimension: int) -> Array:
    """Centred and partly whitened as a text's tokens would be, and weighted by rarity and by their own lengths."""
    weights = weights_of(frequencies, _UNFITTED_HALF_WEIGHT_FREQUENCY)
    shares = (frequencies * weights[:, 0]).astype(np.float32)
    shares /= shares.sum()
    centred = vectors - shares @ vectors
    variances, axes = np.linalg.eigh((centred.T * shares) @ centred)
    variances = np.maximum(variances, _VARIANCE_FLOOR * variances.mean())
    whitening = (axes / variances**_WHITENING)[:, ::-1][:, :dimension]
    return centred @ np.ascontiguousarray(whitening) * (weights * row_norms(centred)[:, None])
