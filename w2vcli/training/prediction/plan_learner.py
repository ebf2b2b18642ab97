"""A learner for every loss and kind of example, which makes one prediction at a time from a plan of row addresses."""

import math
from collections.abc import Callable

import numpy as np

from w2vcli.kernels.copies import MERGE_INTERVAL
from w2vcli.kernels.logistic import TALLY_LANES
from w2vcli.kernels.plan import LOOKAHEAD, PLACES, InputRows, Plan, Room, TargetRows, Text
from w2vcli.kernels.planners import locate_words, plan_contexts, plan_pairs
from w2vcli.kernels.sgd import MANY_INPUTS_GROUP, Workspace, context_sgd, window_sgd
from w2vcli.kernels.simd import vectors_in
from w2vcli.kernels.softmax import empty_batch, softmax_sgd
from w2vcli.runtime.arrays import Array, aligned_zeros, padded
from w2vcli.training.prediction.hot_rows import HotRows
from w2vcli.training.prediction.learner import Chunk, Learner
from w2vcli.training.prediction.network import Network
from w2vcli.training.prediction.weights import Weights, row_bytes
from w2vcli.training.trainer import LossSum

PlanKernel = Callable[[Plan, Room, Text, InputRows, TargetRows, Workspace], LossSum]

_ROOM = Room(steps=1 << 9, inputs=1 << 14, groups=MERGE_INTERVAL)  # a plan of this size stays in the cache
_STEP_COLUMNS = 4

# How many noise words are drawn at a time. A list that is reused is longer, so that a word's uses fall on unrelated
# text: the same noise for adjacent words costs accuracy.
_FRESH_NOISE = 100
_REUSED_NOISE = 500

# The exact softmax takes one gradient for a batch of steps. Too many would overshoot on a word, or on a document.
_WORDS_PER_PREDICTION = 16  # of the vocabulary, for each prediction in a batch
_LIKELIEST_WORD_TURNS = 2  # as the target, in a batch
_LONGEST_BATCH = 64
_LONGEST_DOCUMENT_BATCH = 32
_BATCH_MULTIPLE = 16  # fills the matrix products' vectors


def _noise_uses(network: Network, inferring: bool) -> int:
    """How many times a list of noise words is used before the next one is drawn.

    A reused noise word's row is still in the cache. The counts were tuned on speed at equal scores. With subwords any
    reuse costs accuracy, and saves little, since the n-grams' rows far outnumber the noise words'.
    """
    inputs = network.inputs
    if inferring or inputs.subwords or network.settings.negatives_per == "pair":
        return 1
    if not inputs.combine:
        return 8
    return 4 if inputs.window else 16


def _group_size(network: Network, widest: int) -> int:
    """How many output rows a step scores together: in as few groups as can be, and all equally full."""
    if network.settings.loss != "ns":
        return widest
    rows = network.output_layer.negative + 1
    groups = math.ceil(rows / widest)
    return math.ceil(rows / groups)


def softmax_batch(network: Network) -> int:
    """How many steps of the exact softmax share one gradient."""
    layer = network.output_layer
    predictions = layer.size / _WORDS_PER_PREDICTION
    likeliest_share = layer.target_shares.max()
    if likeliest_share:
        predictions = min(predictions, _LIKELIEST_WORD_TURNS / likeliest_share)
    longest = _LONGEST_DOCUMENT_BATCH if network.inputs.document else _LONGEST_BATCH
    steps = int(min(max(predictions / network.inputs.predictions, 1), longest))
    return steps if steps < _BATCH_MULTIPLE else steps - steps % _BATCH_MULTIPLE


def _hidden_width(network: Network) -> int:
    """Every part of the hidden layer but the last is padded."""
    dimension = network.settings.dim
    return dimension + padded(dimension) * (network.inputs.parts - 1)


def _longest_slice(offsets: Array) -> int:
    return int(np.diff(offsets).max(initial=0))


class PlanLearner(Learner):
    def __init__(self, network: Network, weights: Weights, inferring: bool, hot: dict[str, HotRows]) -> None:
        super().__init__(network, weights, inferring, hot)
        inputs = self._network.inputs
        shares_noise = network.settings.negatives_per != "pair" and not network.output_layer.exact
        self._by_window = shares_noise and not inputs.combine  # one step serves all inputs of a window
        self._window_span = 2 * inputs.window + 2  # the most inputs of a window, with its word and its document
        self._addresses = np.zeros(PLACES, np.int64)  # of each position's word; it grows with the longest chunk
        self._inputs = self._input_rows()
        self._targets = self._target_rows()
        self._plan = self._empty_plan()
        self._workspace = self._empty_workspace()
        self._kernel = self._choose_kernel()

    def _input_rows(self) -> InputRows:
        inputs = self._network.inputs
        layer = self._network.input_layer
        return InputRows(
            rows=self._input_copies.rows,
            first_word=layer.first_word,
            pad=layer.rows - 1,
            ngram_offsets=layer.ngram_offsets,
            ngram_rows=layer.ngram_rows,
            window=inputs.window,
            words=inputs.window > 0,
            documents=inputs.document,
            history=inputs.history,
            fixed=inputs.history or inputs.fixed,
            concat=inputs.parts > 1,
            ring=self._by_window and bool(inputs.subwords or self._network.has_frozen_rows),
            apart=self._inferring,
        )

    def _target_rows(self) -> TargetRows:
        layer = self._network.output_layer
        return TargetRows(
            rows=self._output_copies.rows,
            group=_group_size(self._network, MANY_INPUTS_GROUP if self._by_window else PLACES),
            negative=layer.negative,
            noise_uses=_noise_uses(self._network, self._inferring),
            alias=layer.alias,
            path_offsets=layer.path_offsets,
            paths=layer.paths,
            exact=layer.exact,
        )

    def _empty_noise(self) -> Array:
        """Room for a whole number of predictions' noise words."""
        negative = self._network.output_layer.negative
        wanted = _REUSED_NOISE if self._targets.noise_uses > 1 else _FRESH_NOISE
        return np.zeros(negative * math.ceil(wanted / max(negative, 1)), np.int64)

    def _empty_plan(self) -> Plan:
        """Sized for the most that any planner adds between two looks at the room. Pages never reached cost nothing."""
        network = self._network
        outputs_per_word = 1 + network.output_layer.negative + _longest_slice(network.output_layer.path_offsets)
        groups_per_word = outputs_per_word // self._targets.group + 2
        inputs_per_word = 2 + _longest_slice(network.input_layer.ngram_offsets)  # with its slot and its word's row
        extra_steps = 3 * self._window_span  # each input may open a slot, learn, and close the slot
        steps = _ROOM.steps + extra_steps + LOOKAHEAD
        groups = _ROOM.groups + extra_steps * groups_per_word + LOOKAHEAD
        inputs = _ROOM.inputs + 4 * self._window_span * inputs_per_word + PLACES

        # The plan has only the addresses of these two.
        width = padded(network.settings.dim)
        self._spare = aligned_zeros((width * network.inputs.parts,))
        self._slots = aligned_zeros((2 * self._window_span if self._inputs.ring else 0, width))
        return Plan(
            steps=np.zeros((steps, _STEP_COLUMNS), np.int64),
            rates=np.zeros(steps, np.float32),
            inputs=np.zeros(inputs, np.int64),
            targets=np.zeros(groups * PLACES, np.int64),
            signs=np.zeros(groups * PLACES, np.int8),
            noise=self._empty_noise(),
            cursor=np.zeros(2, np.int64),
            spare=int(self._spare.ctypes.data),
            slots=int(self._slots.ctypes.data),
        )

    def _empty_workspace(self) -> Workspace:
        network = self._network
        hidden, gradient = aligned_zeros((2, padded(network.settings.dim) * network.inputs.parts))
        mantissas, exponents = aligned_zeros((2, TALLY_LANES))
        return Workspace(
            hidden=hidden,
            gradient=gradient,
            coefficients=aligned_zeros((PLACES * self._window_span,)),
            mantissas=mantissas,
            exponents=exponents.view(np.int32),
            vectors=vectors_in(network.settings.dim),
            hidden_vectors=vectors_in(_hidden_width(network)),
            row_bytes=row_bytes(network),
            input_start=self._inputs.rows.base,
            frozen=np.ones(network.input_layer.rows, bool) if self._inferring else network.frozen,
            mean=network.inputs.combine in (None, "mean"),
            input_copies=self._input_copies,
            output_copies=self._output_copies,
        )

    def _choose_kernel(self) -> PlanKernel:
        inputs = self._network.inputs
        if self._network.output_layer.exact:
            return _softmax_kernel(self._network, self._weights, self._inferring)
        if self._by_window:
            return window_sgd(self._targets.group, self._inputs.ring)
        return context_sgd(inputs.parts > 1, self._targets.group, self._inferring, not inputs.combine)

    def _learn(self, chunk: Chunk, size: int, seed: np.uint64, rate: float, slope: float) -> LossSum:
        if len(self._addresses) < size + PLACES:
            self._addresses = np.zeros(len(chunk.tokens) + PLACES, np.int64)
        text = Text(
            sample=self._sample,
            size=size,
            addresses=self._addresses,
            documents=chunk.documents,
            targets=self._sample.words,
            rate=rate,
            slope=slope,
            learnt=self._learnt,
        )
        if self._inputs.words:
            locate_words(self._plan, text, self._inputs)
        self._plan.cursor[:] = len(self._plan.noise), 0  # the last chunk's noise words count as used up
        inputs = self._inputs._replace(apart=False) if chunk.repeated else self._inputs
        return self._kernel(self._plan, _ROOM, text, inputs, self._targets, self._workspace)


def _softmax_kernel(network: Network, weights: Weights, inferring: bool) -> PlanKernel:
    """The exact softmax's steps are so long that Python can take turns between its planner and its SGD kernel."""
    planner = plan_contexts if network.inputs.combine else plan_pairs
    batch = empty_batch(softmax_batch(network), network.inputs.parts, _hidden_width(network), weights["output"])

    def learn(plan: Plan, room: Room, text: Text, inputs: InputRows, targets: TargetRows, work: Workspace) -> LossSum:
        position = 0
        loss = 0.0
        count = 0
        while position < text.size:
            position, steps, predictions = planner(plan, room, text, position, inputs, targets)
            loss += softmax_sgd(plan, steps, work, batch, weights["output"], weights["bias"], inferring)
            count += predictions
        return loss, count

    return learn
