"""The ways to turn text into examples: a window or a pair at a time, or a whole context at once.

A planner starts at `position` in the text, stops when the plan is full, and returns the position that it reached,
the plan's steps, and the number of predictions in them.
"""

import numpy as np

from w2vcli.kernels.jit import helper, kernel
from w2vcli.kernels.plan import (
    CLOSE,
    GROUPS_END,
    INPUTS_END,
    LEARN,
    OPEN,
    PLACES,
    InputRows,
    Plan,
    Room,
    TargetRows,
    Text,
    add_targets,
    add_window,
    add_word,
    close_group,
    finish_step,
    has_room,
    next_noise,
    put_target,
    row_address,
    window_of,
    word_address,
)
from w2vcli.kernels.random import mix

_DOCUMENT_RUN = 4  # words that a document alone predicts in one step


@helper
def _upcoming(text: Text, position: int, inputs: InputRows) -> int:
    """The row of the next word to come within reach of a window."""
    return text.addresses[np.uint64(min(position + inputs.window + 2, text.size - 1))]


@helper
def _rate_at(text: Text, position: int) -> float:
    return text.rate + text.slope * position


@helper
def _same_document(text: Text, position: int, other: int) -> bool:
    return bool(text.sample.documents[np.uint64(position)] == text.sample.documents[np.uint64(other)])


@helper
def _add_document(plan: Plan, used: int, text: Text, position: int) -> int:
    """List the vector of a position's document."""
    plan.inputs[np.uint64(used)] = text.documents[text.sample.documents[np.uint64(position)]]
    return used + 1


@kernel
def locate_words(plan: Plan, text: Text, inputs: InputRows) -> None:
    """Fill in `text.addresses`. A slot is two rows: the word's vector as it learns, and as it was opened."""
    slot = 0
    for position in range(np.uint64(text.size)):
        if inputs.ring:
            text.addresses[position] = plan.slots + slot * 2 * inputs.rows.size
            slot = 0 if slot > 2 * inputs.window else slot + 1
        else:
            text.addresses[position] = word_address(inputs, text.sample.words[position])


@helper
def _slot_step(plan: Plan, step: int, kind: int, inputs: InputRows, text: Text, position: int) -> int:
    """Add a step that opens or closes a position's slot."""
    used = plan.steps[step, INPUTS_END]
    plan.inputs[used] = text.addresses[position]
    used = add_word(plan, used + 1, inputs, text.sample.words[position])
    return finish_step(plan, step, kind, used, plan.steps[step, GROUPS_END], plan.spare, 0.0)


@kernel
def plan_windows(
    plan: Plan, room: Room, text: Text, position: int, inputs: InputRows, targets: TargetRows
) -> tuple[int, int, int]:
    """Each word of a window, and the document, predicts the centre word; all in one step, with one set of noise."""
    sample = text.sample
    step = 0
    predictions = 0
    closed = max(position - inputs.window, 0)  # the positions from here to `opened` are in their slots
    opened = closed
    while position < text.size and has_room(plan, step, room):
        if inputs.ring:
            while closed < position - inputs.window:
                step = _slot_step(plan, step, CLOSE, inputs, text, closed)
                closed += 1
            while opened < min(position + inputs.window + 1, text.size):
                step = _slot_step(plan, step, OPEN, inputs, text, opened)
                opened += 1
        at = np.uint64(position)
        low, high = window_of(sample, text.size, position, inputs)
        first = plan.steps[np.uint64(step), INPUTS_END]
        used = add_window(plan, first, text, low, position, high)
        if inputs.documents:
            used = _add_document(plan, used, text, position)
        if used > first:
            next_noise(plan, targets, sample.keys[at], False)
            groups = add_targets(plan, plan.steps[np.uint64(step), GROUPS_END], targets, text.targets[at])
            upcoming = _upcoming(text, position, inputs)
            step = finish_step(plan, step, LEARN, used, groups, upcoming, _rate_at(text, position))
            predictions += used - first
        position += 1
    while closed < opened:
        step = _slot_step(plan, step, CLOSE, inputs, text, closed)
        closed += 1
    return position, step, predictions


@kernel
def plan_pairs(
    plan: Plan, room: Room, text: Text, position: int, inputs: InputRows, targets: TargetRows
) -> tuple[int, int, int]:
    """The centre word predicts each word of its window, and the document predicts the centre word.

    Each pair is a step with noise of its own. The exact softmax takes a window in one step, since its cost lies in
    the input.
    """
    sample = text.sample
    step = 0
    predictions = 0
    while position < text.size and has_room(plan, step, room):
        low, high = window_of(sample, text.size, position, inputs)
        centre = sample.words[position]
        upcoming = _upcoming(text, position, inputs)
        for other in range(low, high):
            if other == position and not inputs.documents:
                continue
            predictions += 1
            used = plan.steps[np.uint64(step), INPUTS_END]
            groups = plan.steps[np.uint64(step), GROUPS_END]
            if other == position:
                used = _add_document(plan, used, text, position)
            elif targets.exact:
                continue
            else:
                used = add_word(plan, used, inputs, centre)
            next_noise(plan, targets, mix(sample.keys[position], other - low), False)
            groups = add_targets(plan, groups, targets, text.targets[np.uint64(other)])
            step = finish_step(plan, step, LEARN, used, groups, upcoming, _rate_at(text, position))
        if targets.exact and high - low > 1:
            place = plan.steps[step, GROUPS_END] * PLACES
            for other in range(low, high):
                if other != position:
                    place = put_target(plan, place, targets.group, text.targets[other], 1)
            used = add_word(plan, plan.steps[step, INPUTS_END], inputs, centre)
            groups = close_group(plan, place, targets.group)
            step = finish_step(plan, step, LEARN, used, groups, upcoming, _rate_at(text, position))
        position += 1
    return position, step, predictions


@helper
def _add_context(plan: Plan, used: int, text: Text, position: int, inputs: InputRows) -> int:
    """List the rows of the words in a position's window."""
    low, high = window_of(text.sample, text.size, position, inputs)
    if inputs.concat:
        for _ in range(inputs.window - (position - low)):
            plan.inputs[np.uint64(used)] = row_address(inputs.rows, inputs.pad)
            used += 1
    if not len(inputs.ngram_offsets):
        return int(add_window(plan, used, text, low, position, high))
    for other in range(low, high):
        if other != position:
            used = add_word(plan, used, inputs, text.sample.words[np.uint64(other)])
    return used


@kernel
def plan_contexts(
    plan: Plan, room: Room, text: Text, position: int, inputs: InputRows, targets: TargetRows
) -> tuple[int, int, int]:
    """The document and the window's words, or either alone, together predict the centre word.

    The document alone predicts a few words in one step, since each step has to wait for the one before it.
    """
    sample = text.sample
    step = 0
    predictions = 0
    run = 1 if inputs.words or targets.exact else _DOCUMENT_RUN
    while position < text.size and has_room(plan, step, room):
        at = np.uint64(position)
        afresh = inputs.apart and (position == 0 or not _same_document(text, position, position - 1))
        next_noise(plan, targets, sample.keys[at], afresh)
        first = plan.steps[np.uint64(step), INPUTS_END]
        used = first
        upcoming = plan.spare
        if inputs.documents:
            used = _add_document(plan, used, text, position)
        if inputs.words:
            upcoming = _upcoming(text, position, inputs)
            used = _add_context(plan, used, text, position, inputs)
        start = position
        stop = min(start + run, text.size)
        position += 1
        if used > first:
            groups = plan.steps[np.uint64(step), GROUPS_END]
            groups = add_targets(plan, groups, targets, text.targets[at])
            while position < stop and _same_document(text, position, start):
                next_noise(plan, targets, sample.keys[np.uint64(position)], False)
                groups = add_targets(plan, groups, targets, text.targets[np.uint64(position)])
                position += 1
            step = finish_step(plan, step, LEARN, used, groups, upcoming, _rate_at(text, start))
            predictions += position - start
    return position, step, predictions
