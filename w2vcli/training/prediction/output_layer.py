"""The output matrix's rows under each loss, and the tables that the loss draws on.

Negative sampling and the exact softmax have a row for each word as a target. The hierarchical softmax has one for each
inner node of the Huffman tree, and under `ns+hs` those follow the targets' rows.
"""

import math

import numpy as np

from w2vcli.kernels.random import alias_table
from w2vcli.runtime.arrays import Array
from w2vcli.training.prediction.huffman import huffman_paths
from w2vcli.training.prediction.input_layer import TINY, listed_rates
from w2vcli.training.settings import PredictionSettings

_NOISE_EXPONENT = 0.75  # word2vec's, for a loss that has no --ns-exponent


def _noise_weights(counts: Array, exponent: float) -> Array:
    """How often each word is drawn as noise. One that the text lacks is never drawn, unless it lacks them all."""
    weights = np.maximum(counts, 1.0) ** exponent
    if counts.any():
        weights[counts <= 0] = 0
    return weights


class OutputLayer:
    def __init__(self, settings: PredictionSettings, counts: Array, rates: Array, tree_counts: Array) -> None:
        """`rates` says how often each word is predicted for each token read. `tree_counts` shapes the tree."""
        self.size = len(counts)
        self.rates = rates
        self.negative = settings.negative or 0
        self.exact = settings.loss == "softmax"
        self.target_rows = 0 if settings.loss == "hs" else self.size
        self.rows = self.target_rows

        exponent = _NOISE_EXPONENT if settings.ns_exponent is None else settings.ns_exponent
        self.noise = _noise_weights(counts, exponent)
        self.alias = alias_table(self.noise)

        self.path_offsets: Array = np.zeros(0, np.int64)  # for each word, where its path starts in `paths`
        self.paths: Array = np.zeros(0, np.int32)  # 2 * the node's row + the branch taken
        if "hs" in settings.loss:
            self.path_offsets, paths = huffman_paths(tree_counts)
            self.paths = paths + np.int32(2 * self.target_rows)
            self.rows += self.size - 1

    @property
    def target_shares(self) -> Array:
        """Each word's share of all predictions."""
        return self.rates / max(self.rates.sum(), TINY)

    @property
    def terms(self) -> float:
        """How many rows one prediction scores, on average."""
        if self.exact:
            return self.size
        sampled_rows = 1 + self.negative if self.negative else 0
        if not len(self.paths):
            return sampled_rows
        mean_depth = np.diff(self.path_offsets) @ self.rates / max(self.rates.sum(), TINY)
        return mean_depth + sampled_rows

    @property
    def loss_ceiling(self) -> float:
        """A mean loss above this is divergence. It is three times an untrained model's, and a little more."""
        untrained_loss = math.log(self.size + 1) if self.exact else max(self.terms, 1) * math.log(2)
        return 2 + 3 * untrained_loss

    def _noise_rates(self) -> Array:
        if self.exact:
            return self.rates
        return self.negative * self.rates.sum() * self.noise / self.noise.sum()

    def use_rates(self, factors: Array, with_noise: bool = True) -> Array:
        """For each token read, how often each row is scored against one input, as a target, as noise or as a node.

        A word's row counts `factors` times.
        """
        rates = listed_rates(self.rates, self.path_offsets, self.paths // 2, self.rows)
        word_rates = self.rates + self._noise_rates() if with_noise else self.rates
        rates[: self.target_rows] += (word_rates * factors)[: self.target_rows]
        return rates
