"""The SGD kernels of negative sampling and the hierarchical softmax. They run plans short enough to stay in the cache.

Each kernel is compiled for one row width, and returns the summed loss and the number of predictions.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from w2vcli.arrays import Array, padded
from w2vcli.kernels.copies import MERGE_INTERVAL, Copies, merge_due
from w2vcli.kernels.jit import Compiled, helper, specialised
from w2vcli.kernels.logistic import clear_tally, many_inputs_step, one_input_step, tallied_loss
from w2vcli.kernels.plan import (
    GROUPS_END,
    INPUTS_END,
    KIND,
    LEARN,
    OPEN,
    PLACES,
    UPCOMING,
    InputRows,
    Plan,
    Room,
    TargetRows,
    Text,
)
from w2vcli.kernels.planners import plan_contexts, plan_pairs, plan_windows
from w2vcli.kernels.rows import row_operations
from w2vcli.kernels.simd import address_of

MANY_INPUTS_GROUP = 6  # six targets and their six changes fill the registers of AVX2
_AHEAD = 2  # groups between the one that is learnt and the one that is fetched
_GROUP_BYTES = 8 * PLACES


LossSum = tuple[float, int]


class Workspace(NamedTuple):
    """One thread's scratch memory."""

    hidden: Array  # float32: a combined input
    gradient: Array  # float32: its gradient
    coefficients: Array  # float32: an octet for each input of a step
    mantissas: Array  # float32 (16,), directly followed in memory by
    exponents: Array  # int32 (16,)
    frozen_start: int  # input rows from this address
    frozen_stop: int  # up to this one are never written
    mean: bool  # inputs are combined by their mean, not their sum
    input_copies: Copies
    output_copies: Copies


@helper
def drop_frozen(plan: Plan, start: int, stop: int, work: Workspace) -> int:
    """Keep in `inputs[start:]` only the rows that may be written, and return their count."""
    if work.frozen_start == work.frozen_stop:
        return stop - start
    kept = start
    for index in range(start, stop):
        row = plan.inputs[np.uint64(index)]
        plan.inputs[np.uint64(kept)] = row
        kept += (row < work.frozen_start) | (row >= work.frozen_stop)
    return kept - start


def _driver(planner: Compiled, execute: Compiled) -> Callable[..., LossSum]:
    def learn(plan: Plan, room: Room, text: Text, inputs: InputRows, targets: TargetRows, work: Workspace) -> LossSum:
        position, count, loss, turn = np.int64(0), 0, 0.0, 0
        while position < text.size:
            position, steps, predictions = planner(plan, room, text, position, inputs, targets)
            loss, count = loss + execute(plan, steps, work), count + predictions
            if position >= (turn + 1) * MERGE_INTERVAL:
                merge_due(work.input_copies, turn)
                merge_due(work.output_copies, turn)
                turn += 1
        return loss, count

    return learn


@specialised
def window_sgd(width: int, group: int, ring: bool) -> Callable[..., LossSum]:
    """Every input of a step meets the step's targets on its own."""
    learn = many_inputs_step(width, group)
    gather, scatter, subtract, prefetch = row_operations(width)
    row_bytes = 4 * padded(width)

    @helper
    def execute(plan: Plan, steps: int, work: Workspace) -> float:
        clear_tally(work.mantissas, work.exponents)
        inputs, targets, signs = address_of(plan.inputs), address_of(plan.targets), address_of(plan.signs)
        start = groups = fetched = 0
        for step in range(np.uint64(1), np.uint64(steps + 1)):
            stop = plan.steps[step, INPUTS_END]
            if not ring or plan.steps[step, KIND] == LEARN:
                if ring:  # the rows that the next two steps close and open
                    fetched = max(fetched, plan.steps[step + np.uint64(1), INPUTS_END])
                    while fetched < plan.steps[min(step + np.uint64(2), np.uint64(steps)), INPUTS_END]:
                        prefetch(plan.inputs[fetched])
                        fetched += 1
                else:
                    prefetch(plan.steps[step, UPCOMING])
                while groups < plan.steps[step, GROUPS_END]:
                    rows = targets + groups * _GROUP_BYTES
                    learn(
                        inputs + 8 * start, stop - start, rows, rows + _AHEAD * _GROUP_BYTES, signs + groups * PLACES,
                        plan.rates[step], work.coefficients, work.mantissas,
                    )  # fmt: skip
                    groups += 1
            else:
                slot, listed = plan.inputs[start], inputs + 8 * start
                if plan.steps[step, KIND] == OPEN:
                    gather(slot, listed + 8, stop - start - 1, 1.0 / (stop - start - 1))
                    gather(slot + row_bytes, listed, 1, 1.0)
                else:
                    subtract(slot, slot + row_bytes)
                    scatter(slot, listed + 8, drop_frozen(plan, start + 1, stop, work))
            start = stop
        return tallied_loss(work.mantissas, work.exponents)

    return _driver(plan_windows, execute)


@specialised
def context_sgd(width: int, parts: int, group: int, frozen_targets: bool, by_pairs: bool) -> Callable[..., LossSum]:
    """A step's inputs are one: their mean or sum, or with `parts` above 1 their padded rows end to end.

    Every input row gets the whole gradient, also under the mean, as in word2vec and gensim.
    """
    row_bytes = 4 * padded(width)
    combined = width + (parts - 1) * padded(width)
    learn_first = one_input_step(combined, group, frozen_targets, first=True)
    learn_more = one_input_step(combined, group, frozen_targets, first=False)
    gather, scatter, _, prefetch = row_operations(width)

    @helper
    def execute(plan: Plan, steps: int, work: Workspace) -> float:
        clear_tally(work.mantissas, work.exponents)
        inputs, targets, signs = address_of(plan.inputs), address_of(plan.targets), address_of(plan.signs)
        hidden, gradient = address_of(work.hidden), address_of(work.gradient)
        start = first_group = 0
        for step in range(np.uint64(1), np.uint64(steps + 1)):
            stop, last_group = plan.steps[step, INPUTS_END], plan.steps[step, GROUPS_END]
            prefetch(plan.steps[step, UPCOMING])
            if parts > 1:
                for part in range(parts):
                    gather(hidden + part * row_bytes, inputs + 8 * (start + part), 1, 1.0)
            else:
                share = np.float32(1) / np.float32(stop - start if work.mean else 1)
                gather(hidden, inputs + 8 * start, stop - start, share)
            for index in range(first_group, last_group):
                rows, rate = targets + index * _GROUP_BYTES, plan.rates[step]
                later, these = rows + _AHEAD * _GROUP_BYTES, signs + index * PLACES
                if index == first_group:
                    learn_first(hidden, gradient, rows, later, these, rate, work.coefficients, work.mantissas)
                else:
                    learn_more(hidden, gradient, rows, later, these, rate, work.coefficients, work.mantissas)
            if last_group > first_group:  # a vocabulary of one word has no tree
                if parts > 1:
                    for part in range(parts):
                        writable = drop_frozen(plan, start + part, start + part + 1, work)
                        scatter(gradient + part * row_bytes, inputs + 8 * (start + part), writable)
                else:
                    scatter(gradient, inputs + 8 * start, drop_frozen(plan, start, stop, work))
            start, first_group = stop, last_group
        return tallied_loss(work.mantissas, work.exponents)

    return _driver(plan_pairs if by_pairs else plan_contexts, execute)
