"""The SGD kernels of negative sampling and the hierarchical softmax. They run plans short enough to stay in the cache.

Each kernel returns the summed loss and the number of predictions.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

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
from w2vcli.kernels.rows import copy_row, gather_rows, prefetch_row, scatter_rows, subtract_row
from w2vcli.kernels.simd import address_of
from w2vcli.runtime.arrays import Array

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
    vectors: int  # in a row
    hidden_vectors: int  # in a combined input
    row_bytes: int
    input_start: int  # the input matrix's address
    frozen: Array  # bool: for each of its rows, whether it is never written; or empty
    mean: bool  # inputs are combined by their mean, not their sum
    input_copies: Copies
    output_copies: Copies


@helper
def drop_frozen(plan: Plan, start: int, stop: int, work: Workspace) -> int:
    """Keep in `inputs[start:]` only the rows that may be written, and return their count."""
    if not len(work.frozen):
        return stop - start
    kept = start
    for index in range(start, stop):
        row = plan.inputs[np.uint64(index)]
        plan.inputs[np.uint64(kept)] = row
        number = np.uint64(row - work.input_start) // np.uint64(work.row_bytes)  # a document's lies outside
        kept += 1 if number >= np.uint64(len(work.frozen)) or not work.frozen[number] else 0
    return kept - start


def _driver(planner: Compiled, execute: Compiled) -> Callable[..., LossSum]:
    def learn(plan: Plan, room: Room, text: Text, inputs: InputRows, targets: TargetRows, work: Workspace) -> LossSum:
        position, count, loss, turn = np.int64(0), 0, 0.0, text.learnt // MERGE_INTERVAL
        while position < text.size:
            position, steps, predictions = planner(plan, room, text, position, inputs, targets)
            loss, count = loss + execute(plan, steps, work), count + predictions
            if text.learnt + position >= (turn + 1) * MERGE_INTERVAL:
                merge_due(work.input_copies, turn)
                merge_due(work.output_copies, turn)
                turn += 1
        return loss, count

    return learn


@specialised
def window_sgd(group: int, ring: bool) -> Callable[..., LossSum]:
    """Every input of a step meets the step's targets on its own."""
    learn = many_inputs_step(group)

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
                        prefetch_row(plan.inputs[fetched], work.vectors)
                        fetched += 1
                else:
                    prefetch_row(plan.steps[step, UPCOMING], work.vectors)
                while groups < plan.steps[step, GROUPS_END]:
                    rows = targets + groups * _GROUP_BYTES
                    learn(
                        inputs + 8 * start, stop - start, rows, rows + _AHEAD * _GROUP_BYTES, signs + groups * PLACES,
                        plan.rates[step], work.coefficients, work.mantissas, work.vectors,
                    )  # fmt: skip
                    groups += 1
            else:
                slot, listed = plan.inputs[start], inputs + 8 * start
                if plan.steps[step, KIND] == OPEN:
                    gather_rows(slot, listed + 8, stop - start - 1, 1.0 / (stop - start - 1), work.vectors)
                    copy_row(slot + work.row_bytes, slot, work.vectors)
                else:
                    subtract_row(slot, slot + work.row_bytes, work.vectors)
                    scatter_rows(slot, listed + 8, drop_frozen(plan, start + 1, stop, work), work.vectors)
            start = stop
        return tallied_loss(work.mantissas, work.exponents)

    return _driver(plan_windows, execute)


@specialised
def context_sgd(concat: bool, group: int, frozen_targets: bool, by_pairs: bool) -> Callable[..., LossSum]:
    """A step's inputs are one: their mean or sum, or with `concat` their padded rows end to end.

    Every input row gets the whole gradient, also under the mean, as in word2vec and gensim.
    """
    learn_first, learn_more = (one_input_step(group, frozen_targets, first) for first in (True, False))

    @helper
    def execute(plan: Plan, steps: int, work: Workspace) -> float:
        clear_tally(work.mantissas, work.exponents)
        inputs, targets, signs = address_of(plan.inputs), address_of(plan.targets), address_of(plan.signs)
        hidden, gradient = address_of(work.hidden), address_of(work.gradient)
        start = first_group = 0
        for step in range(np.uint64(1), np.uint64(steps + 1)):
            stop, last_group = plan.steps[step, INPUTS_END], plan.steps[step, GROUPS_END]
            prefetch_row(plan.steps[step, UPCOMING], work.vectors)
            if concat:
                for part in range(stop - start):
                    copy_row(hidden + part * work.row_bytes, plan.inputs[start + part], work.vectors)
            else:
                share = np.float32(1) / np.float32(stop - start if work.mean else 1)
                gather_rows(hidden, inputs + 8 * start, stop - start, share, work.vectors)
            for index in range(first_group, last_group):
                rows, rate = targets + index * _GROUP_BYTES, plan.rates[step]
                later, these = rows + _AHEAD * _GROUP_BYTES, signs + index * PLACES
                if index == first_group:
                    learn_first(
                        hidden,
                        gradient,
                        rows,
                        later,
                        these,
                        rate,
                        work.coefficients,
                        work.mantissas,
                        work.hidden_vectors,
                    )
                else:
                    learn_more(
                        hidden,
                        gradient,
                        rows,
                        later,
                        these,
                        rate,
                        work.coefficients,
                        work.mantissas,
                        work.hidden_vectors,
                    )
            if last_group > first_group:  # a vocabulary of one word has no tree
                if concat:
                    for part in range(stop - start):
                        writable = drop_frozen(plan, start + part, start + part + 1, work)
                        scatter_rows(
                            gradient + part * work.row_bytes, inputs + 8 * (start + part), writable, work.vectors
                        )
                else:
                    scatter_rows(gradient, inputs + 8 * start, drop_frozen(plan, start, stop, work), work.vectors)
            start, first_group = stop, last_group
        return tallied_loss(work.mantissas, work.exponents)

    return _driver(plan_pairs if by_pairs else plan_contexts, execute)
