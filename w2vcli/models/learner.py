"""One thread's share of a prediction model: it turns a chunk of tokens into plans, and runs them."""

from collections.abc import Callable

import numpy as np

from w2vcli.arrays import Array, aligned_zeros, padded
from w2vcli.kernels.copies import TURN_WORDS, merge_copies
from w2vcli.kernels.executors import MANY_INPUTS_GROUP, Workspace, context_executor, window_executor
from w2vcli.kernels.logistic import TALLY_LANES
from w2vcli.kernels.plan import LOOKAHEAD, PLACES, Inputs, Plan, Room, Targets, Text
from w2vcli.kernels.planners import locate_words, plan_contexts, plan_pairs
from w2vcli.kernels.sampling import empty_sample, keep_thresholds, subsample
from w2vcli.kernels.softmax import empty_batch, softmax_executor
from w2vcli.models.base import Tally
from w2vcli.models.hot_rows import HotRows
from w2vcli.models.network import Network, Weights

_ROOM = Room(steps=1 << 9, inputs=1 << 14, groups=TURN_WORDS)
# Under `--negatives-per window` a list of noise words is used for several laps, so that their rows are still in the
# cache. It is long enough that a word's uses fall on unrelated text: the same noise for adjacent words costs accuracy.
# With subwords any second lap does, and saves little, since the n-grams' rows far outnumber the noise words'.
_SHARED_NOISE, _FRESH_NOISE = 500, 100
_CONTEXT_LAPS, _WINDOW_LAPS, _DOCUMENT_LAPS = 4, 8, 16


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
    """With `inferring`, only the documents' vectors change. `hot` has the rows to keep copies of, by matrix."""

    def __init__(
        self, network: Network, weights: Weights, inferring: bool = False, hot: dict[str, HotRows] | None = None
    ) -> None:
        settings, design = network.settings, network.design
        self._network, self._weights, self._inferring = network, weights, inferring
        row, dimension, window = padded(settings.dim), settings.dim, settings.window
        shares = settings.negatives_per == "window"
        by_window = not design.together and shares and not network.exact
        ring = by_window and bool(settings.subwords or network.frozen_rows)
        group = _group_size(network, MANY_INPUTS_GROUP if by_window else PLACES)
        laps = _WINDOW_LAPS if not design.together else _CONTEXT_LAPS if design.words else _DOCUMENT_LAPS
        laps = laps if shares and not inferring and not settings.subwords else 1
        self._copies, self._copied = zip(
            *((hot or {}).get(name, HotRows()).copy(weights[name]) for name in ("input", "output"))
        )
        self._inputs = Inputs(
            self._copies[0].rows, network.first_word, len(weights["input"]) - 1, network.ngram_offsets,
            network.ngram_rows, window, design.words, design.documents, settings.history, network.parts > 1, ring,
            inferring,
        )  # fmt: skip
        self._targets = Targets(
            self._copies[1].rows, group, settings.negative, laps, network.alias,
            network.path_offsets, network.paths, network.exact,
        )  # fmt: skip
        self._plan = self._empty_plan(group, ring, _SHARED_NOISE if laps > 1 else _FRESH_NOISE)
        self._sample, self._addresses = empty_sample(0), np.zeros(PLACES, np.int64)

        hidden, gradient = aligned_zeros((2, row * network.parts))
        mantissas, exponents = aligned_zeros((2, TALLY_LANES))
        frozen_rows = len(weights["input"]) if inferring else network.frozen_rows
        self._work = Workspace(
            hidden, gradient, aligned_zeros((8 * (2 * window + 2),)), mantissas, exponents.view(np.int32),
            self._inputs.rows.base, self._inputs.rows.base + 4 * row * frozen_rows, settings.combine == "mean",
            *self._copies,
        )  # fmt: skip
        self._run: Callable[..., Tally]
        if network.exact:
            width = dimension + row * (network.parts - 1)
            self._batch = empty_batch(softmax_batch(network), network.parts, width, weights["output"])
            self._run = self._run_exactly
        elif by_window:
            self._run = window_executor(dimension, group, ring)
        else:
            self._run = context_executor(dimension, network.parts, group, inferring, not design.together)

    def _run_exactly(
        self, plan: Plan, room: Room, text: Text, inputs: Inputs, targets: Targets, work: Workspace
    ) -> Tally:
        planner, weights = plan_contexts if self._network.design.together else plan_pairs, self._weights
        position, loss, count = 0, 0.0, 0
        while position < text.size:
            position, steps, predictions = planner(plan, room, text, position, inputs, targets)
            loss += softmax_executor(
                plan, steps, work, self._batch, weights["output"], weights["bias"], self._inferring
            )
            count += predictions
        return loss, count

    def _empty_plan(self, group: int, ring: bool, noise: int) -> Plan:
        """Sized for the most that any planner adds between two looks at the room. Pages never reached cost nothing."""
        network, negative = self._network, self._network.settings.negative
        span, row = 2 * network.settings.window + 2, padded(network.settings.dim)
        word_rows = 2 + int(np.diff(network.ngram_offsets).max(initial=0))
        word_groups = (negative + 1 + int(np.diff(network.path_offsets).max(initial=0))) // group + 2
        burst = 3 * span
        steps, groups = _ROOM.steps + burst + LOOKAHEAD, _ROOM.groups + burst * word_groups + LOOKAHEAD
        self._spare, self._slots = aligned_zeros((row * network.parts,)), aligned_zeros((2 * span * ring, row))
        return Plan(
            np.zeros((steps, 4), np.int64), np.zeros(steps, np.float32),
            np.zeros(_ROOM.inputs + 4 * span * word_rows + PLACES, np.int64),
            np.zeros(groups * PLACES, np.int64), np.zeros(groups * PLACES, np.int8),
            np.zeros(negative * -(-noise // max(negative, 1)), np.int64), np.zeros(2, np.int64),
            _address(self._spare), _address(self._slots),
        )  # fmt: skip

    def learn(
        self, tokens: Array, documents: Array, seed: np.uint64, rate: float, final_rate: float, thin: bool = True
    ) -> Tally:
        """`documents` has the address of the vector of each document that `tokens` reaches."""
        if len(self._sample.words) <= len(tokens):
            self._sample, self._addresses = empty_sample(len(tokens)), np.zeros(len(tokens) + PLACES, np.int64)
        thresholds = self._network.thresholds if thin else keep_thresholds(self._network.vocabulary.counts, 0)
        size = subsample(tokens, thresholds, seed, self._inferring, self._sample)
        text = Text(self._sample, size, self._addresses, documents, rate, (final_rate - rate) / max(size, 1))
        if self._inputs.words:
            locate_words(self._plan, text, self._inputs)
        self._plan.cursor[:] = len(self._plan.noise), 0
        tally = self._run(self._plan, _ROOM, text, self._inputs, self._targets, self._work)
        for copies in self._copies:
            if len(copies.order):
                merge_copies(copies, 0, len(copies.order), 1)
        return tally


def row_addresses(matrix: Array, rows: Array) -> Array:
    return _address(matrix) + rows.astype(np.int64) * matrix.strides[0]
