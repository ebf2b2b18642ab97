"""The SGD kernels of negative sampling and the hierarchical softmax. They run plans short enough to stay in the cache.

Each kernel returns the summed loss and the number of predictions.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from w2vcli.kernels.copies import MERGE_INTERVAL, Copies, merge_due
from w2vcli.kernels.jit import Compiled, helper, specialised
from w2vcli.kernels.logistic import Group, clear_tally, many_inputs_step, one_input_step, tallied_loss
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
from w2vcli.kernels.rows import RowList, add_row, copy_row, gather_rows, prefetch_row, scatter_rows
from w2vcli.kernels.simd import ADDRESS_BYTES, address_of
from w2vcli.runtime.arrays import Array

MANY_INPUTS_GROUP = 6  # six targets and their six changes fill the registers of AVX2
_AHEAD = 2  # groups between the one that is learnt and the one that is fetched
_GROUP_BYTES = ADDRESS_BYTES * PLACES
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
        number = np.uint64(row - work.input_start) // np.uint64(work.row_bytes)
        is_document = number >= np.uint64(len(work.frozen))  # its vector lies outside the matrix
        if is_document or not work.frozen[number]:
            kept += 1
    return kept - start


def _driver(planner: Compiled, execute: Compiled) -> Callable[..., LossSum]:
    """A kernel that learns a whole chunk: it plans a short stretch, runs that plan, and so on."""

    def learn(plan: Plan, room: Room, text: Text, inputs: InputRows, targets: TargetRows, work: Workspace) -> LossSum:
        position = np.int64(0)
        count = 0
        loss = 0.0
        turn = text.learnt // MERGE_INTERVAL
        while position < text.size:
            position, steps, predictions = planner(plan, room, text, position, inputs, targets)
            loss += execute(plan, steps, work)
            count += predictions
            if text.learnt + position >= (turn + 1) * MERGE_INTERVAL:
                merge_due(work.input_copies, turn)
                merge_due(work.output_copies, turn)
                turn += 1
        return loss, count

    return learn


@helper
def _inputs(plan: Plan, start: int, count: int, work: Workspace) -> RowList:
    return RowList(address_of(plan.inputs) + ADDRESS_BYTES * start, count, work.vectors)


@helper
def _writable_inputs(plan: Plan, start: int, stop: int, work: Workspace) -> RowList:
    return _inputs(plan, start, drop_frozen(plan, start, stop, work), work)


@helper
def _group(plan: Plan, index: int, step: np.uint64, work: Workspace) -> Group:
    rows = address_of(plan.targets) + index * _GROUP_BYTES
    return Group(
        rows=rows,
        later_rows=rows + _AHEAD * _GROUP_BYTES,
        signs=address_of(plan.signs) + index * PLACES,
        rate=plan.rates[step],
        coefficients=address_of(work.coefficients),
        tally=address_of(work.mantissas),
    )


@helper
def _open_slot(plan: Plan, start: int, stop: int, work: Workspace) -> None:
    """The step's first input is a slot. It gets the mean of the others, and the row after it gets a copy."""
    slot = plan.inputs[start]
    count = stop - start - 1
    gather_rows(slot, _inputs(plan, start + 1, count, work), 1.0 / count)
    copy_row(slot + work.row_bytes, slot, work.vectors)


@helper
def _close_slot(plan: Plan, start: int, stop: int, work: Workspace) -> None:
    """Add what the slot has learnt since it was opened to each of the step's other inputs."""
    slot = plan.inputs[start]
    add_row(slot, slot + work.row_bytes, work.vectors, -1.0)
    scatter_rows(slot, _writable_inputs(plan, start + 1, stop, work))


@helper
def _prefetch_slot_rows(plan: Plan, step: np.uint64, steps: int, fetched: int, work: Workspace) -> int:
    """Fetch the rows of the slot that is opened two steps on, and return how far the inputs have been fetched."""
    fetched = max(fetched, plan.steps[step + np.uint64(1), INPUTS_END])
    opening_step = min(step + np.uint64(2), np.uint64(steps))
    while fetched < plan.steps[opening_step, INPUTS_END]:
        prefetch_row(plan.inputs[fetched], work.vectors)
        fetched += 1
    return fetched


@specialised
def window_sgd(group: int, ring: bool) -> Callable[..., LossSum]:
    """Every input of a step meets the step's targets on its own. With `ring`, inputs are read through slots."""
    learn = many_inputs_step(group)

    @helper
    def execute(plan: Plan, steps: int, work: Workspace) -> float:
        clear_tally(work.mantissas, work.exponents)
        start = 0
        next_group = 0
        fetched = 0
        for step in range(np.uint64(1), np.uint64(steps + 1)):
            stop = plan.steps[step, INPUTS_END]
            if not ring or plan.steps[step, KIND] == LEARN:
                if ring:
                    fetched = _prefetch_slot_rows(plan, step, steps, fetched, work)
                else:
                    prefetch_row(plan.steps[step, UPCOMING], work.vectors)
                while next_group < plan.steps[step, GROUPS_END]:
                    learn(_inputs(plan, start, stop - start, work), _group(plan, next_group, step, work))
                    next_group += 1
            elif plan.steps[step, KIND] == OPEN:
                _open_slot(plan, start, stop, work)
            else:
                _close_slot(plan, start, stop, work)
            start = stop
        return tallied_loss(work.mantissas, work.exponents)

    return _driver(plan_windows, execute)


@helper
def _gather_combined(plan: Plan, start: int, stop: int, work: Workspace) -> None:
    divisor = np.float32(stop - start if work.mean else 1)
    gather_rows(work.hidden, _inputs(plan, start, stop - start, work), np.float32(1) / divisor)


@helper
def _scatter_combined(plan: Plan, start: int, stop: int, work: Workspace) -> None:
    """Every input row gets the whole gradient, also under the mean, as in word2vec and gensim."""
    scatter_rows(work.gradient, _writable_inputs(plan, start, stop, work))


@helper
def _gather_concatenated(plan: Plan, start: int, stop: int, work: Workspace) -> None:
    for part in range(stop - start):
        copy_row(address_of(work.hidden) + part * work.row_bytes, plan.inputs[start + part], work.vectors)


@helper
def _scatter_concatenated(plan: Plan, start: int, stop: int, work: Workspace) -> None:
    for part in range(stop - start):
        row = _writable_inputs(plan, start + part, start + part + 1, work)
        scatter_rows(address_of(work.gradient) + part * work.row_bytes, row)


@specialised
def context_sgd(concat: bool, group: int, frozen_targets: bool, by_pairs: bool) -> Callable[..., LossSum]:
    """A step's inputs become one: their mean or sum, or with `concat` their padded rows end to end."""
    gather = _gather_concatenated if concat else _gather_combined
    scatter = _scatter_concatenated if concat else _scatter_combined
    learn_first = one_input_step(group, frozen_targets, first=True)
    learn_more = one_input_step(group, frozen_targets, first=False)

    @helper
    def execute(plan: Plan, steps: int, work: Workspace) -> float:
        clear_tally(work.mantissas, work.exponents)
        start = 0
        first_group = 0
        for step in range(np.uint64(1), np.uint64(steps + 1)):
            stop = plan.steps[step, INPUTS_END]
            groups_end = plan.steps[step, GROUPS_END]
            prefetch_row(plan.steps[step, UPCOMING], work.vectors)
            gather(plan, start, stop, work)
            for index in range(first_group, groups_end):
                targets = _group(plan, index, step, work)
                if index == first_group:
                    learn_first(work.hidden, work.gradient, work.hidden_vectors, targets)
                else:
                    learn_more(work.hidden, work.gradient, work.hidden_vectors, targets)
            if groups_end > first_group:  # a vocabulary of one word has no tree
                scatter(plan, start, stop, work)
            start = stop
            first_group = groups_end
        return tallied_loss(work.mantissas, work.exponents)

    return _driver(plan_pairs if by_pairs else plan_contexts, execute)
