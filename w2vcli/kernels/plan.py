"""A plan: what a stretch of text asks of the weights, as lists of row addresses.

A planner lists each example's input rows, and the output rows that the loss scores for its target. An SGD kernel
then does the arithmetic without knowing the model or the loss. Since the plan is complete before it runs, the kernel
can prefetch every row ahead of need.
"""

from typing import NamedTuple

import numpy as np
from llvmlite import ir

from w2vcli.kernels.branchless import one_if
from w2vcli.kernels.jit import helper
from w2vcli.kernels.random import below, draw, mix
from w2vcli.kernels.sampling import Sample
from w2vcli.kernels.simd import ADDRESS_BYTES, LONG, Code, Value, address_of, primitive
from w2vcli.runtime.arrays import Array

# A step's kind. OPEN and CLOSE list a slot's address and then a word's rows: OPEN puts the rows' mean in the slot,
# and CLOSE adds to each row what the slot has learnt since.
LEARN, OPEN, CLOSE = range(3)
# The columns of `Plan.steps`. Step 0 is empty, so that each step starts where the one before it ends.
KIND, INPUTS_END, GROUPS_END, UPCOMING = range(4)
_SET_START, _USES_LEFT = range(2)  # the entries of `Plan.cursor`
PLACES = 8  # in a group of targets; a loss may use fewer
LOOKAHEAD = 8  # steps and groups past the end, which an SGD kernel may read
_COPIED_AT_ONCE = 8  # addresses


class Plan(NamedTuple):
    """Steps, each of which sets some input rows against some groups of target rows."""

    steps: Array  # int64 (steps, 4)
    rates: Array  # float32 (steps,)
    inputs: Array  # int64: addresses
    targets: Array  # int64 (groups * PLACES,): addresses; word ids for the exact softmax
    signs: Array  # int8, beside `targets`
    noise: Array  # int64: noise words' addresses, drawn many sets at a time so that their cache misses overlap
    cursor: Array  # int64 (2,): where the set now in use starts, and the uses of `noise` that are left
    spare: int  # the address of a zero row, for empty places
    slots: int  # the address of the ring of slots


class Rows(NamedTuple):
    """Where a matrix's rows are for one thread, which may have its own copy of a run of them."""

    base: int  # the matrix's address
    size: int  # of a row, in bytes
    first_copied: int  # the first row that the thread has a copy of
    copied_count: int
    copy_shift: int  # from a row's address to its copy's


class InputRows(NamedTuple):
    """The input rows, and which of them an example takes."""

    rows: Rows  # n-gram rows, word rows, then the row that pads a history
    first_word: int  # its row
    pad: int  # its row
    ngram_offsets: Array  # int64 (V + 1,), or empty without subwords
    ngram_rows: Array  # int32
    window: int
    words: bool  # examples take the window's words
    documents: bool  # examples take the document
    history: bool  # the window has only the words before the centre
    fixed: bool  # every window has its whole reach
    concat: bool  # the rows lie end to end, so a short history is padded
    ring: bool  # words are read through slots
    apart: bool  # each document draws its noise afresh, so that it learns the same in any batch


class TargetRows(NamedTuple):
    """The loss, as the rows that it sets against an input."""

    rows: Rows  # one for each target, if the loss has those, then the tree's nodes
    group: int  # places used in a group
    negative: int  # noise words for each prediction
    noise_uses: int  # times that the list of noise words is used before another is drawn
    alias: Array  # uint64 (V,)
    path_offsets: Array  # int64 (V + 1,), or empty without a tree
    paths: Array  # int32: 2 * the node's row + the branch taken
    exact: bool  # the loss is the exact softmax


class Text(NamedTuple):
    """The words of a chunk that this epoch keeps, as a planner reads them."""

    sample: Sample
    size: int  # of the sample
    addresses: Array  # int64 (size + PLACES,): where each word is read as an input: its row, or its slot
    documents: Array  # int64: the address of the vector of each of the chunk's documents
    targets: Array  # int32: the id to predict at each position, which is its word or its document's label
    rate: float  # at a position it is rate + slope * position
    slope: float
    learnt: int  # words that this thread has learnt before


class Room(NamedTuple):
    """A planner stops once a count passes its mark. The arrays hold one more position's needs beyond it."""

    steps: int
    inputs: int
    groups: int


@helper
def has_room(plan: Plan, step: int, room: Room) -> bool:
    last = np.uint64(step)
    if step >= room.steps:
        return False
    return bool(plan.steps[last, INPUTS_END] < room.inputs and plan.steps[last, GROUPS_END] < room.groups)


@helper
def finish_step(plan: Plan, step: int, kind: int, inputs_end: int, groups_end: int, upcoming: int, rate: float) -> int:
    """Write the step after `step`, and return its number. `upcoming` is a row to fetch while it runs."""
    row = np.uint64(step + 1)
    plan.steps[row, KIND] = kind
    plan.steps[row, UPCOMING] = upcoming
    plan.steps[row, INPUTS_END] = inputs_end
    plan.steps[row, GROUPS_END] = groups_end
    plan.rates[row] = rate
    return step + 1


@helper
def window_of(sample: Sample, size: int, position: int, inputs: InputRows) -> tuple[int, int]:
    """The first and one past the last position of a drawn window, within the document."""
    at = np.uint64(position)
    reach = inputs.window if inputs.fixed else 1 + below(sample.keys[at], inputs.window)
    reach_after = 0 if inputs.history else reach
    low = max(position - reach, 0)
    high = min(position + 1 + reach_after, size)
    while sample.documents[np.uint64(low)] != sample.documents[at]:
        low += 1
    while sample.documents[np.uint64(high - 1)] != sample.documents[at]:
        high -= 1
    return low, high


@helper
def row_address(rows: Rows, row: int) -> int:
    """The address of a row, or of the thread's copy if it has one."""
    # A row below the first wraps around.
    is_copied = np.uint64(row - rows.first_copied) < np.uint64(rows.copied_count)
    mask = -one_if(is_copied)  # all bits or none: a branch would be mispredicted
    return int(rows.base + row * rows.size + (rows.copy_shift & mask))


@helper
def word_address(inputs: InputRows, word: int) -> int:
    return row_address(inputs.rows, inputs.first_word + word)


@primitive
def copy_addresses(code: Code, destination: Value, source: Value, count: Value) -> None:
    """Copy eight at a time, and so some too many: a loop of exactly `count` would end in a wrong prediction."""
    for turn in code.loop((count >> 3) + 1):
        offset = turn * (_COPIED_AT_ONCE * ADDRESS_BYTES)
        code.store(destination + offset, code.load(source + offset, ir.VectorType(LONG, _COPIED_AT_ONCE)))


@helper
def add_window(plan: Plan, used: int, text: Text, low: int, position: int, high: int) -> int:
    """List the addresses of the words from `low` to `high`, without the one at `position`."""
    before = position - low
    after = high - position - 1
    destination = address_of(plan.inputs) + ADDRESS_BYTES * used
    source = address_of(text.addresses) + ADDRESS_BYTES * low
    copy_addresses(destination, source, before)
    copy_addresses(destination + ADDRESS_BYTES * before, source + ADDRESS_BYTES * (before + 1), after)
    return used + before + after


@helper
def add_word(plan: Plan, used: int, inputs: InputRows, word: int) -> int:
    """List a word's own row and those of its n-grams."""
    plan.inputs[np.uint64(used)] = word_address(inputs, word)
    used += 1
    if len(inputs.ngram_offsets):
        for entry in range(inputs.ngram_offsets[word], inputs.ngram_offsets[word + 1]):
            plan.inputs[np.uint64(used)] = row_address(inputs.rows, inputs.ngram_rows[np.uint64(entry)])
            used += 1
    return used


@helper
def next_noise(plan: Plan, targets: TargetRows, key: np.uint64, afresh: bool) -> None:
    """Move on to the next set of noise words. After the list's last use, or `afresh`, more are drawn from `key`."""
    plan.cursor[_SET_START] += targets.negative
    if afresh or plan.cursor[_SET_START] >= len(plan.noise):
        plan.cursor[_SET_START] = 0
        plan.cursor[_USES_LEFT] -= 1
        if afresh or plan.cursor[_USES_LEFT] <= 0:
            plan.cursor[_USES_LEFT] = targets.noise_uses
            for index in range(np.uint64(len(plan.noise))):
                plan.noise[index] = row_address(targets.rows, draw(targets.alias, mix(key, index)))


@helper
def put_target(plan: Plan, place: int, group: int, target: int, sign: int) -> int:
    """List one target, and return the next place. A group's places from `group` on are skipped."""
    plan.targets[np.uint64(place)] = target
    plan.signs[np.uint64(place)] = sign
    place += 1
    if place % PLACES == group:
        place += PLACES - group
    return place


@helper
def close_group(plan: Plan, place: int, group: int) -> int:
    """Fill the rest of the last group with empty places, and return the number of groups."""
    while place % PLACES:
        place = put_target(plan, place, group, plan.spare, 0)
    return place // PLACES


@helper
def _add_full_group(plan: Plan, place: int, negative: int, target_row: int) -> None:
    """List a target and its noise in one group. The loop has a fixed length, so that the compiler unrolls it."""
    first_noise = plan.cursor[_SET_START]
    plan.targets[np.uint64(place)] = target_row
    plan.signs[np.uint64(place)] = 1
    for index in range(PLACES - 1):
        if index < negative:
            noise_row = plan.noise[np.uint64(first_noise + index)]
            noise_place = np.uint64(place + 1 + index)
            plan.targets[noise_place] = noise_row
            plan.signs[noise_place] = -one_if(noise_row != target_row)


@helper
def add_targets(plan: Plan, groups: int, targets: TargetRows, target: int) -> int:
    """List the rows that the loss scores to predict `target`, and return the plan's new number of groups.

    Noise that is `target` itself counts for nothing.
    """
    place = groups * PLACES
    group = targets.group
    target_row = row_address(targets.rows, target)
    has_tree = len(targets.path_offsets) > 0
    if targets.negative + 1 == group and not has_tree:  # the usual case
        _add_full_group(plan, place, targets.negative, target_row)
        return groups + 1
    if targets.exact:
        place = put_target(plan, place, group, target, 1)
    if targets.negative:
        first_noise = plan.cursor[_SET_START]
        place = put_target(plan, place, group, target_row, 1)
        for index in range(targets.negative):
            noise_row = plan.noise[np.uint64(first_noise + index)]
            place = put_target(plan, place, group, noise_row, -one_if(noise_row != target_row))
    if has_tree:
        for entry in range(targets.path_offsets[target], targets.path_offsets[target + 1]):
            turn = targets.paths[np.uint64(entry)]
            sign = -1 if turn & 1 else 1
            place = put_target(plan, place, group, row_address(targets.rows, turn >> 1), sign)
    return close_group(plan, place, group)
