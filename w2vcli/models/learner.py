"""One thread's share of a prediction model: it turns a chunk of tokens into plans, and runs them."""

from collections.abc import Callable

import numpy as np

from w2vcli.arrays import Array, aligned_zeros, padded
from w2vcli.kernels.executors import MANY_INPUTS_GROUP, Workspace, context_executor, window_executor
from w2vcli.kernels.plan import LOOKAHEAD, PLACES, Inputs, Plan, Room, Targets
from w2vcli.kernels.planners import plan_contexts, plan_pairs, plan_windows
from w2vcli.kernels.sampling import empty_sample, keep_thresholds, subsample
from w2vcli.kernels.softmax import empty_batch, softmax_executor
from w2vcli.models.base import Tally
from w2vcli.models.network import Network, Weights

_ROOM = Room(steps=1 << 14, inputs=1 << 17, groups=1 << 14)
_NOISE_REUSE = 4  # under `--negatives-per window`, where a position has only one prediction


def _address(array: Array) -> int:
    return int(array.ctypes.data)


def _group_size(network: Network, widest: int) -> int:
    if network.settings.loss != "ns":
        return widest
    targets = network.settings.negative + 1
    return -(-targets // -(-targets // widest))  # as few groups as can be, and as full


def softmax_batch(network: Network) -> int:
    """Steps that share one gradient. Too many would overshoot on the likeliest word, or on one document."""
    likeliest = network.kept.max() / max(network.kept.sum(), 1e-300)
    size = int(
        min(
            max(min(network.vocabulary.size / 16, 2 / max(likeliest, 1e-9)) / network.pairs, 1),
            32 if network.design.documents else 64,
        )
    )
    return size if size < 16 else size // 16 * 16


class Learner:
    """With `inferring`, only the documents' vectors change."""

    def __init__(self, network: Network, weights: Weights, inferring: bool = False) -> None:
        settings, design = network.settings, network.design
        self._network, self._weights, self._inferring = network, weights, inferring
        row, dimension, window = padded(settings.dim), settings.dim, settings.window
        shares = settings.negatives_per == "window"
        by_window = not design.together and shares and not network.exact
        ring = by_window and bool(settings.subwords or network.frozen_rows)
        group = _group_size(network, MANY_INPUTS_GROUP if by_window else PLACES)
        self._planner = plan_contexts if design.together else plan_windows if by_window else plan_pairs
        self._inputs = Inputs(
            _address(weights["input"]), 4 * row, network.first_word, len(weights["input"]) - 1, network.ngram_offsets,
            network.ngram_rows, window, design.words, design.documents, settings.history, network.parts > 1, ring,
            _NOISE_REUSE if shares else 1,
        )  # fmt: skip
        self._targets = Targets(
            _address(weights["output"]), 4 * row * network.parts, group, settings.negative, network.alias,
            network.path_offsets, network.paths, network.exact,
        )  # fmt: skip
        self._plan = self._empty_plan(group, ring)
        self._sample = empty_sample(0)

        hidden, gradient = aligned_zeros((2, row * network.parts))
        tally = aligned_zeros((16,))
        frozen_rows = len(weights["input"]) if inferring else network.frozen_rows
        work = Workspace(
            hidden, gradient, aligned_zeros((8 * (2 * window + 2),)), tally[:8], tally[8:].view(np.int32),
            self._inputs.base, self._inputs.base + 4 * row * frozen_rows,
        )  # fmt: skip
        mean = settings.combine == "mean"
        self._execute: Callable[[int], float]
        if network.exact:
            batch = empty_batch(
                softmax_batch(network), network.parts, dimension + row * (network.parts - 1), weights["output"]
            )
            self._execute = lambda steps: softmax_executor(
                self._plan, steps, work, batch, weights["output"], weights["bias"], mean, inferring
            )
        elif by_window:
            run_windows = window_executor(dimension, group, ring)
            self._execute = lambda steps: run_windows(self._plan, steps, work)
        else:
            run_contexts = context_executor(dimension, network.parts, group, inferring)
            self._execute = lambda steps: run_contexts(self._plan, steps, work, mean)

    def _empty_plan(self, group: int, ring: bool) -> Plan:
        """Sized for the most that any planner adds between two looks at the room. Pages never reached cost nothing."""
        network = self._network
        span, row = 2 * network.settings.window + 2, padded(network.settings.dim)
        word_rows = 2 + int(np.diff(network.ngram_offsets).max(initial=0))
        word_groups = (network.settings.negative + 1 + int(np.diff(network.path_offsets).max(initial=0))) // group + 2
        burst = 3 * span + _NOISE_REUSE
        steps, groups = _ROOM.steps + burst + LOOKAHEAD, _ROOM.groups + burst * word_groups + LOOKAHEAD
        self._spare, self._slots = aligned_zeros((row * network.parts,)), aligned_zeros((2 * span * ring, row))
        return Plan(
            np.zeros((steps, 4), np.int64), np.zeros(steps, np.float32),
            np.zeros(_ROOM.inputs + (3 + _NOISE_REUSE) * span * word_rows, np.int64),
            np.zeros(groups * PLACES, np.int64), np.zeros(groups * PLACES, np.int8),
            np.zeros(network.settings.negative + 1, np.int64), _address(self._spare), _address(self._slots),
        )  # fmt: skip

    def learn(
        self, tokens: Array, documents: Array, seed: np.uint64, rate: float, final_rate: float, thin: bool = True
    ) -> Tally:
        """`documents` has the address of the vector of each document that `tokens` reaches."""
        if len(self._sample.words) <= len(tokens):
            self._sample = empty_sample(len(tokens))
        thresholds = self._network.thresholds if thin else keep_thresholds(self._network.vocabulary.counts, 0)
        size = subsample(tokens, thresholds, seed, self._inferring, self._sample)
        slope = (final_rate - rate) / max(size, 1)
        position, loss, count = 0, 0.0, 0
        while position < size:
            position, steps, predictions = self._planner(
                self._plan, _ROOM, self._sample, size, position, self._inputs, self._targets, documents, rate, slope
            )
            loss, count = loss + self._execute(steps), count + predictions
        return loss, count


def row_addresses(matrix: Array, rows: Array) -> Array:
    return _address(matrix) + rows.astype(np.int64) * matrix.strides[0]
