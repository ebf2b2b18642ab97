"""Run a plan under the exact softmax, a batch of steps at a time.

With s = b + H o, θ = softmax(s) and r = the targets' counts less their number times θ: o gets Hᵀr, H gets r oᵀ and
b gets r. Within a batch, every gradient is taken at the same weights.
"""

from typing import NamedTuple

import numpy as np

from w2vcli.kernels.jit import helper, kernel
from w2vcli.kernels.plan import GROUPS_END, INPUTS_END, PLACES, Plan
from w2vcli.kernels.products import (
    LOG_TOTAL,
    PANEL,
    TOTAL,
    Panels,
    add_columns,
    add_outer_products,
    empty_panels,
    softmax_panels,
)
from w2vcli.kernels.sgd import Workspace, drop_frozen
from w2vcli.kernels.simd import FLOAT_BYTES, address_of
from w2vcli.runtime.arrays import Array, aligned_zeros


class SoftmaxBatch(NamedTuple):
    """Room for some steps that are learnt at once, with a lane for each."""

    size: int  # steps
    parts: int  # rows that lie end to end in an input
    width: int  # columns in use
    panels: Panels
    hidden: Array  # float32 (lanes, padded width), as are the next two
    gradients: Array
    scaled: Array  # `hidden` times `scales`
    scales: Array  # float32 (lanes,): what turns a lane's exponentials into -rate θ times its number of targets


def empty_batch(size: int, parts: int, width: int, weights: Array) -> SoftmaxBatch:
    panels = empty_panels(size, weights)
    lanes = PANEL * len(panels.inputs)
    hidden, gradients, scaled = aligned_zeros((3, lanes, weights.shape[1]))
    return SoftmaxBatch(size, parts, width, panels, hidden, gradients, scaled, np.zeros(lanes, np.float32))


@helper
def _clear(batch: SoftmaxBatch, lanes: int) -> None:
    for lane in range(lanes):
        batch.scales[lane] = 0
        for column in range(batch.hidden.shape[1]):
            batch.hidden[lane, column] = 0
            batch.gradients[lane, column] = 0
            batch.scaled[lane, column] = 0


@helper
def _part_offset(batch: SoftmaxBatch, entry: int, part_columns: int) -> int:
    """The bytes from a hidden vector's start to where a step's `entry`-th input row belongs."""
    return entry % batch.parts * part_columns * FLOAT_BYTES


@helper
def _gather(plan: Plan, step: int, work: Workspace, batch: SoftmaxBatch, lane: int) -> None:
    """Combine a step's input rows into its hidden vector, and copy that into its panel."""
    part_columns = batch.hidden.shape[1] // batch.parts
    start = plan.steps[step - 1, INPUTS_END]
    count = plan.steps[step, INPUTS_END] - start
    share = 1.0 / count if work.mean else 1.0
    for entry in range(count):
        part = address_of(batch.hidden[lane]) + _part_offset(batch, entry, part_columns)
        add_columns(part, plan.inputs[start + entry], part_columns, share)
    for column in range(batch.width):
        batch.panels.inputs[lane // PANEL, column, lane % PANEL] = batch.hidden[lane, column]


@helper
def _find_gradient(plan: Plan, step: int, batch: SoftmaxBatch, lane: int, weights: Array, bias: Array) -> float:
    """Fill in a lane's gradient, its scale and its scaled hidden vector, and return its loss."""
    panel = lane // PANEL
    panel_lane = lane % PANEL
    columns = weights.shape[1]
    rate = plan.rates[step]
    loss = 0.0
    targets = 0
    for place in range(plan.steps[step - 1, GROUPS_END] * PLACES, plan.steps[step, GROUPS_END] * PLACES):
        if plan.signs[place]:
            word = plan.targets[place]
            targets += 1
            add_columns(batch.gradients[lane], weights[word], columns, rate)
            loss += batch.panels.normalisers[panel, LOG_TOTAL, panel_lane] - bias[word]
            for column in range(batch.width):
                loss -= weights[word, column] * batch.hidden[lane, column]
    batch.scales[lane] = -rate * targets / batch.panels.normalisers[panel, TOTAL, panel_lane]
    add_columns(batch.scaled[lane], batch.hidden[lane], columns, batch.scales[lane])
    for column in range(batch.width):
        batch.gradients[lane, column] += batch.scales[lane] * batch.panels.expected[panel, column, panel_lane]
    return loss


@helper
def _raise_targets(plan: Plan, step: int, hidden: Array, weights: Array, bias: Array) -> None:
    for place in range(plan.steps[step - 1, GROUPS_END] * PLACES, plan.steps[step, GROUPS_END] * PLACES):
        if plan.signs[place]:
            word = plan.targets[place]
            add_columns(weights[word], hidden, weights.shape[1], plan.rates[step])
            bias[word] += plan.rates[step]


@helper
def _scatter(plan: Plan, step: int, work: Workspace, batch: SoftmaxBatch, lane: int) -> None:
    """Add a lane's gradient to those of its step's input rows that are not frozen."""
    part_columns = batch.hidden.shape[1] // batch.parts
    start = plan.steps[step - 1, INPUTS_END]
    for index in range(start, plan.steps[step, INPUTS_END]):
        if drop_frozen(plan, index, index + 1, work):
            part = address_of(batch.gradients[lane]) + _part_offset(batch, index - start, part_columns)
            add_columns(plan.inputs[index], part, part_columns, 1.0)


@kernel
def softmax_sgd(
    plan: Plan, steps: int, work: Workspace, batch: SoftmaxBatch, weights: Array, bias: Array, frozen_targets: bool
) -> float:
    """Run a plan's steps, and return their summed loss."""
    loss = 0.0
    for first in range(1, steps + 1, batch.size):
        count = min(batch.size, steps + 1 - first)
        panels = (count + PANEL - 1) // PANEL
        _clear(batch, panels * PANEL)
        for lane in range(count):
            _gather(plan, first + lane, work, batch, lane)
        softmax_panels(weights, bias, batch.width, batch.panels, panels, True)
        for lane in range(count):
            loss += _find_gradient(plan, first + lane, batch, lane, weights, bias)
        if not frozen_targets:
            add_outer_products(weights, bias, 0, batch.panels.exponentials[:panels], batch.scaled, batch.scales)
        for lane in range(count):
            if not frozen_targets:
                _raise_targets(plan, first + lane, batch.hidden[lane], weights, bias)
            _scatter(plan, first + lane, work, batch, lane)
    return loss
