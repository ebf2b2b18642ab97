"""The score of two texts, from the edits that turn the words of one into those of the other."""

from typing import NamedTuple

import numpy as np

from w2vcli.kernels.fingerprints import HAS_NUMERAL, IS_QUOTE_MARK
from w2vcli.kernels.jit import helper
from w2vcli.kernels.random import below
from w2vcli.runtime.arrays import Array

BEST_OF_DIFFERENT = 0.999  # so that only identical texts score 1
LEAST_COST = 2  # of any difference, since one word can turn a sentence's meaning round
SURCHARGE = 5  # for a changed number or order, which then takes 60 words to reach a score of 0.9
QUOTE_SURCHARGE = 3  # for each further quote mark of one text, which shows that a whole line is quoted
ROUNDING = 1e-9  # by which a product of floats may miss the whole number that it stands for

_UNREACHED = -2  # still before the start after a step forward
_SLOTS_PER_WORD = 2


class Workspace(NamedTuple):
    slot_words: Array  # uint64: a hash table of the words of two texts
    slot_counts: Array  # int64 (slots, 2): how often each text has a slot's word
    reach: Array  # int64: for each diagonal of the table of edits, the furthest row that is reached

    @classmethod
    def for_texts(cls, most_words: int) -> "Workspace":
        """For pairs that have at most so many words between them."""
        slots = _SLOTS_PER_WORD * most_words + 1
        reach = np.empty(2 * most_words + 3, np.int64)
        return cls(np.empty(slots, np.uint64), np.empty((slots, 2), np.int64), reach)


@helper
def _count_words(words: Array, side: int, slots: int, space: Workspace) -> None:
    for index in range(len(words)):
        slot = below(words[index], slots)
        while space.slot_counts[slot, 0] + space.slot_counts[slot, 1] and space.slot_words[slot] != words[index]:
            slot = slot + 1 if slot + 1 < slots else 0
        space.slot_words[slot] = words[index]
        space.slot_counts[slot, side] += 1


@helper
def _shared_words(first: Array, second: Array, space: Workspace) -> tuple[int, bool]:
    """How many words both texts have, in any order, and whether each has a number that the other lacks."""
    slots = _SLOTS_PER_WORD * (len(first) + len(second)) + 1
    for slot in range(slots):
        space.slot_counts[slot, 0] = 0
        space.slot_counts[slot, 1] = 0
    _count_words(first, 0, slots, space)
    _count_words(second, 1, slots, space)
    shared = 0
    loses_number = False
    gains_number = False
    for slot in range(slots):
        before = space.slot_counts[slot, 0]
        after = space.slot_counts[slot, 1]
        shared += min(before, after)
        if before != after and space.slot_words[slot] & HAS_NUMERAL:
            loses_number |= before > after
            gains_number |= before < after
    return shared, loses_number and gains_number


@helper
def _edit_distance(first: Array, second: Array, limit: int, may_replace: bool, reach: Array) -> int:
    """The fewest words to add, remove or perhaps replace, or limit + 1 if that is more.

    This is Ukkonen's method of furthest-reaching diagonals, in which a replacement is one step along a diagonal.
    """
    step = 1 if may_replace else 0
    centre = limit + 1
    for index in range(2 * centre + 1):
        reach[index] = _UNREACHED
    reach[centre] = -step
    for edits in range(limit + 1):
        lowest = max(-edits, -len(first))
        left = reach[centre + lowest - 1]
        for diagonal in range(lowest, min(edits, len(second)) + 1):
            here = reach[centre + diagonal]
            last_row = min(len(first), len(second) - diagonal)
            row = min(max(left, here + step, reach[centre + diagonal + 1] + 1), last_row)
            while row < last_row and first[row] == second[row + diagonal]:
                row += 1
            if row == len(first) and row + diagonal == len(second):
                return edits
            reach[centre + diagonal] = row
            left = here
    return limit + 1


@helper
def _changes_order(first: Array, second: Array, shared: int, reach: Array) -> bool:
    """Whether it is not enough to remove and add the words that only one of the texts has."""
    unshared = len(first) + len(second) - 2 * shared
    return _edit_distance(first, second, unshared, False, reach) > unshared


@helper
def _has_more_bits(bits: np.uint64, most: int) -> bool:
    for _ in range(most):
        if not bits:
            break
        bits &= bits - np.uint64(1)  # clears the lowest
    return bits != 0


@helper
def most_edits(first_length: int, second_length: int, min_score: float) -> int:
    """The most edits with which texts of so many words may still reach `min_score`."""
    return int((1 - min_score) * max(first_length, second_length) + ROUNDING)


@helper
def cannot_match(first_bits: np.uint64, second_bits: np.uint64, budget: int) -> bool:
    """From the `word_bits` of two texts. A bit that only one has stands for a word that the other lacks."""
    return _has_more_bits(first_bits & ~second_bits, budget) or _has_more_bits(second_bits & ~first_bits, budget)


@helper
def _without_shared_ends(first: Array, second: Array) -> tuple[Array, Array]:
    shorter = min(len(first), len(second))
    head = 0
    while head < shorter and first[head] == second[head]:
        head += 1
    tail = 0
    while head + tail < shorter and first[len(first) - 1 - tail] == second[len(second) - 1 - tail]:
        tail += 1
    return first[head : len(first) - tail], second[head : len(second) - tail]


@helper
def _quote_marks(words: Array) -> int:
    count = 0
    for index in range(len(words)):
        if words[index] & IS_QUOTE_MARK:
            count += 1
    return count


@helper
def score_of_words(first: Array, second: Array, pieces_per_word: float, min_score: float, space: Workspace) -> float:
    """1 - cost / words of the longer text, or 0 if that is under `min_score`. The texts are not identical.

    Lengths and edits are in pieces. The least cost and the surcharges are in real words, so they are scaled.
    """
    if min_score > BEST_OF_DIFFERENT:
        return 0.0
    longer = max(len(first), len(second))
    budget = (1 - min_score) * longer + ROUNDING
    if abs(len(first) - len(second)) > budget:
        return 0.0
    first, second = _without_shared_ends(first, second)
    if len(first) + len(second) == 0:
        return BEST_OF_DIFFERENT
    shared, changes_number = _shared_words(first, second, space)
    quoting_cost = pieces_per_word * QUOTE_SURCHARGE * abs(_quote_marks(first) - _quote_marks(second))
    surcharge = pieces_per_word * SURCHARGE
    limit = budget - quoting_cost
    if changes_number:
        limit -= surcharge
    if max(len(first), len(second)) - shared > limit:
        return 0.0
    edits = _edit_distance(first, second, int(limit), True, space.reach)
    if edits > limit:
        return 0.0
    cost = edits + quoting_cost
    if changes_number or _changes_order(first, second, shared, space.reach):
        cost += surcharge
    cost = max(cost, pieces_per_word * LEAST_COST)
    if cost > budget:
        return 0.0
    return min(1 - cost / longer, BEST_OF_DIFFERENT)
