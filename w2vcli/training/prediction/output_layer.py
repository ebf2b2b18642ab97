"""The output matrix's rows under each loss, and the tables that the loss draws on.

Negative sampling and the exact softmax have a row for each target. The hierarchical softmax has one for each inner
node of the Huffman tree, and under `ns+hs` those follow the targets' rows.
"""

import math

import numpy as np

from w2vcli.kernels.random import alias_table
from w2vcli.runtime.arrays import Array
from w2vcli.training.prediction.huffman import huffman_paths
from w2vcli.training.prediction.input_layer import listed_rates
from w2vcli.training.settings import PredictionSettings


class OutputLayer:
    def __init__(self, settings: PredictionSettings, counts: Array, rates: Array, tree_counts: Array) -> None:
        """`rates` says how often each target is predicted for each token read. `tree_counts` shapes the tree."""
        self.size, self.rates, self.negative = len(counts), rates, settings.negative or 0
        self.exact, has_tree = settings.loss == "softmax", "hs" in settings.loss
        self.target_rows = 0 if settings.loss == "hs" else self.size
        self.rows = self.target_rows + (self.size - 1) * has_tree
        power = 0.75 if settings.ns_exponent is None else settings.ns_exponent
        self.noise: Array = np.maximum(counts, 1.0) ** power * ((counts > 0) | ~counts.any())
        self.alias = alias_table(self.noise)
        self.path_offsets: Array = np.zeros(0, np.int64)  # into `paths`, for each target
        self.paths: Array = np.zeros(0, np.int32)  # 2 * the node's row + the branch taken
        if has_tree:
            self.path_offsets, paths = huffman_paths(tree_counts)
            self.paths = paths + np.int32(2 * self.target_rows)

    @property
    def terms(self) -> float:
        """Rows that one prediction scores, on average."""
        if self.exact:
            return self.size
        depth = np.diff(self.path_offsets) @ self.rates / max(self.rates.sum(), 1e-300) if len(self.paths) else 0
        return depth + (1 + self.negative) * bool(self.negative)

    @property
    def loss_ceiling(self) -> float:
        """Three times the loss of an untrained model, and a little more."""
        return 2 + 3 * (math.log(self.size + 1) if self.exact else max(self.terms, 1) * math.log(2))

    def use_rates(self, with_noise: bool = True) -> Array:
        """For each token read, how often each row is scored against one input, as a target, as noise or as a node."""
        rates = listed_rates(self.rates, self.path_offsets, self.paths >> 1, self.rows)
        as_noise = self.rates if self.exact else self.negative * self.rates.sum() * self.noise / self.noise.sum()
        rates[: self.target_rows] += (self.rates + as_noise * with_noise)[: self.target_rows]
        return rates
