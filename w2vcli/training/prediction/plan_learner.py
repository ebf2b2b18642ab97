"""A learner for every loss and kind of example, which makes one prediction at a time from a plan of row addresses."""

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
from w2vcli.training.prediction.weights import Weights
from w2vcli.training.trainer import LossSum

_ROOM = Room(steps=1 << 9, inputs=1 << 14, groups=MERGE_INTERVAL)  # a plan of this size stays in the cache
_REUSED_NOISE, _FRESH_NOISE = 500, 100  # noise words that are drawn at a time


def _noise_uses(network: Network, inferring: bool) -> int:
    """How many times a list of noise words is used before the next one is drawn.

    A reused noise word's row is still in the cache. The list is 500 long, so that a word's uses fall on unrelated text:
    the same noise for adjacent words costs accuracy. The counts were tuned on speed at equal scores. With subwords any
    reuse costs accuracy, and saves little, since the n-grams' rows far outnumber the noise words'.
    """
    inputs = network.inputs
    if inferring or inputs.subwords or network.settings.negatives_per == "pair":
        return 1
    if not inputs.combine:
        return 8
    return 4 if inputs.window else 16


def _group_size(network: Network, widest: int) -> int:
    """The output rows that one step scores together: as few groups as can be, and all equally full."""
    if network.settings.loss != "ns":
        return widest
    rows = network.output_layer.negative + 1
    return -(-rows // -(-rows // widest))


def softmax_batch(network: Network) -> int:
    """Steps that share one gradient. Too many would overshoot on the likeliest target, or on one document."""
    layer = network.output_layer
    likeliest = layer.rates.max() / max(layer.rates.sum(), 1e-300)
    steps = min(layer.size / 16, 2 / max(likeliest, 1e-9)) / network.inputs.predictions
    size = int(min(max(steps, 1), 32 if network.inputs.document else 64))
    return size if size < 16 else size // 16 * 16


class PlanLearner(Learner):
    def __init__(
        self, network: Network, weights: Weights, inferring: bool = False, hot: dict[str, HotRows] | None = None
    ) -> None:
        super().__init__(network, weights, inferring, hot)
        network = self._network
        inputs, outputs, dimension = network.inputs, network.output_layer, network.settings.dim
        row = padded(dimension)
        by_window = not inputs.combine and network.settings.negatives_per != "pair" and not outputs.exact
        ring = by_window and bool(inputs.subwords or len(network.frozen))
        group = _group_size(network, MANY_INPUTS_GROUP if by_window else PLACES)
        uses = _noise_uses(network, inferring)
        self._inputs = InputRows(
            rows=self._copies[0].rows,
            first_word=network.input_layer.first_word,
            pad=network.input_layer.rows - 1,
            ngram_offsets=network.input_layer.ngram_offsets,
            ngram_rows=network.input_layer.ngram_rows,
            window=inputs.window,
            words=inputs.window > 0,
            documents=inputs.document,
            history=inputs.history,
            fixed=inputs.history or inputs.fixed,
            concat=inputs.parts > 1,
            ring=ring,
            apart=inferring,
        )
        self._targets = TargetRows(
            rows=self._copies[1].rows,
            group=group,
            negative=outputs.negative,
            noise_uses=uses,
            alias=outputs.alias,
            path_offsets=outputs.path_offsets,
            paths=outputs.paths,
            exact=outputs.exact,
        )
        self._plan = self._empty_plan(group, ring, _REUSED_NOISE if uses > 1 else _FRESH_NOISE)
        self._addresses = np.zeros(PLACES, np.int64)
        hidden, gradient = aligned_zeros((2, row * inputs.parts))
        mantissas, exponents = aligned_zeros((2, TALLY_LANES))
        width = dimension + row * (inputs.parts - 1)
        self._work = Workspace(
            hidden=hidden,
            gradient=gradient,
            coefficients=aligned_zeros((8 * (2 * inputs.window + 2),)),
            mantissas=mantissas,
            exponents=exponents.view(np.int32),
            vectors=vectors_in(dimension),
            hidden_vectors=vectors_in(width),
            row_bytes=4 * row,
            input_start=self._inputs.rows.base,
            frozen=np.ones(network.input_layer.rows, bool) if inferring else network.frozen,
            mean=inputs.combine in (None, "mean"),
            input_copies=self._copies[0],
            output_copies=self._copies[1],
        )
        self._run: Callable[[Plan, Room, Text, InputRows, TargetRows, Workspace], LossSum]
        if outputs.exact:
            self._batch = empty_batch(softmax_batch(network), inputs.parts, width, weights["output"])
            self._run = self._run_softmax
        elif by_window:
            self._run = window_sgd(group, ring)
        else:
            self._run = context_sgd(inputs.parts > 1, group, inferring, not inputs.combine)

    def _run_softmax(
        self, plan: Plan, room: Room, text: Text, inputs: InputRows, targets: TargetRows, work: Workspace
    ) -> LossSum:
        planner, weights = plan_contexts if self._network.inputs.combine else plan_pairs, self._weights
        position, loss, count = 0, 0.0, 0
        while position < text.size:
            position, steps, predictions = planner(plan, room, text, position, inputs, targets)
            loss += softmax_sgd(plan, steps, work, self._batch, weights["output"], weights["bias"], self._inferring)
            count += predictions
        return loss, count

    def _empty_plan(self, group: int, ring: bool, noise: int) -> Plan:
        """Sized for the most that any planner adds between two looks at the room. Pages never reached cost nothing."""
        network, negative = self._network, self._network.output_layer.negative
        span, row = 2 * network.inputs.window + 2, padded(network.settings.dim)
        word_rows = 2 + int(np.diff(network.input_layer.ngram_offsets).max(initial=0))
        word_groups = (negative + 1 + int(np.diff(network.output_layer.path_offsets).max(initial=0))) // group + 2
        burst = 3 * span
        steps, groups = _ROOM.steps + burst + LOOKAHEAD, _ROOM.groups + burst * word_groups + LOOKAHEAD
        self._spare, self._slots = aligned_zeros((row * network.inputs.parts,)), aligned_zeros((2 * span * ring, row))
        return Plan(
            steps=np.zeros((steps, 4), np.int64),
            rates=np.zeros(steps, np.float32),
            inputs=np.zeros(_ROOM.inputs + 4 * span * word_rows + PLACES, np.int64),
            targets=np.zeros(groups * PLACES, np.int64),
            signs=np.zeros(groups * PLACES, np.int8),
            noise=np.zeros(negative * -(-noise // max(negative, 1)), np.int64),
            cursor=np.zeros(2, np.int64),
            spare=int(self._spare.ctypes.data),
            slots=int(self._slots.ctypes.data),
        )

    def _learn(self, chunk: Chunk, size: int, targets: Array, seed: np.uint64, rate: float, slope: float) -> LossSum:
        if len(self._addresses) < size + PLACES:
            self._addresses = np.zeros(len(chunk.tokens) + PLACES, np.int64)
        text = Text(self._sample, size, self._addresses, chunk.documents, targets, rate, slope, self._learnt)
        if self._inputs.words:
            locate_words(self._plan, text, self._inputs)
        self._plan.cursor[:] = len(self._plan.noise), 0
        return self._run(
            self._plan,
            _ROOM,
            text,
            self._inputs._replace(apart=False) if chunk.repeated else self._inputs,
            self._targets,
            self._work,
        )
