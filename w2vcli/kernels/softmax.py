"""Run a plan under the exact softmax, a batch of steps at a time.

With s = b + H o, θ = softmax(s) and r = the targets' counts less their number times θ: o gets Hᵀr, H gets r oᵀ and
b gets r. Within a batch, every gradient is taken at the same weights.
"""

from typing import NamedTuple

import numpy as np

from w2vcli.kernels.jit import kernel
from w2vcli.kernels.plan import GROUPS_END, INPUTS_END, PLACES, Plan
from w2vcli.kernels.products import PANEL, Panels, add_outer_products, add_row, empty_panels, softmax_panels
from w2vcli.kernels.sgd import Workspace, drop_frozen
from w2vcli.kernels.simd import address_of
from w2vcli.runtime.arrays import Array, aligned_zeros


class Batch(NamedTuple):
    size: int  # steps
    parts: int  # rows that lie end to end in an input
    width: int  # columns in use
    panels: Panels
    hidden: Array  # float32 (lanes, padded width), as are the next two
    gradients: Array
    scaled: Array
    scales: Array  # float32 (lanes,)


def empty_batch(size: int, parts: int, width: int, weights: Array) -> Batch:
    panels = empty_panels(size, weights)
    lanes = PANEL * len(panels.inputs)
    hidden, gradients, scaled = aligned_zeros((3, lanes, weights.shape[1]))
    return Batch(size, parts, width, panels, hidden, gradients, scaled, np.zeros(lanes, np.float32))


@kernel
def softmax_sgd(
    plan: Plan, steps: int, work: Workspace, batch: Batch, weights: Array, bias: Array, frozen_targets: bool
) -> float:
    loss, panels = 0.0, batch.panels
    columns = weights.shape[1]
    part_columns = columns // batch.parts
    for first in range(1, steps + 1, batch.size):
        count = min(batch.size, steps + 1 - first)
        used = (count + PANEL - 1) // PANEL
        for lane in range(used * PANEL):
            batch.scales[lane] = 0
            for column in range(columns):
                batch.hidden[lane, column] = batch.gradients[lane, column] = batch.scaled[lane, column] = 0
        for lane in range(count):
            start, stop = plan.steps[first + lane - 1, INPUTS_END], plan.steps[first + lane, INPUTS_END]
            for index in range(start, stop):
                place = address_of(batch.hidden[lane]) + (index - start) % batch.parts * 4 * part_columns
                add_row(place, plan.inputs[index], part_columns, 1.0 / (stop - start) if work.mean else 1.0)
            for column in range(batch.width):
                panels.inputs[lane // PANEL, column, lane % PANEL] = batch.hidden[lane, column]
        softmax_panels(weights, bias, batch.width, panels, used, True)

        for lane in range(count):
            step, panel, own = first + lane, lane // PANEL, lane % PANEL
            rate, predicted = plan.rates[step], 0
            for place in range(plan.steps[step - 1, GROUPS_END] * PLACES, plan.steps[step, GROUPS_END] * PLACES):
                if plan.signs[place]:
                    word = plan.targets[place]
                    predicted += 1
                    add_row(batch.gradients[lane], weights[word], columns, rate)
                    loss += panels.normalisers[panel, 1, own] - bias[word]
                    for column in range(batch.width):
                        loss -= weights[word, column] * batch.hidden[lane, column]
            batch.scales[lane] = -rate * predicted / panels.normalisers[panel, 0, own]
            add_row(batch.scaled[lane], batch.hidden[lane], columns, batch.scales[lane])
            for column in range(batch.width):
                batch.gradients[lane, column] += batch.scales[lane] * panels.expected[panel, column, own]
        if not frozen_targets:
            add_outer_products(weights, bias, 0, panels.exponentials[:used], batch.scaled, batch.scales)

        for lane in range(count):
            step = first + lane
            for place in range(plan.steps[step - 1, GROUPS_END] * PLACES, plan.steps[step, GROUPS_END] * PLACES):
                if plan.signs[place] and not frozen_targets:
                    add_row(weights[plan.targets[place]], batch.hidden[lane], columns, plan.rates[step])
                    bias[plan.targets[place]] += plan.rates[step]
            start = plan.steps[step - 1, INPUTS_END]
            for index in range(start, plan.steps[step, INPUTS_END]):
                if drop_frozen(plan, index, index + 1, work):
                    place = address_of(batch.gradients[lane]) + (index - start) % batch.parts * 4 * part_columns
                    add_row(plan.inputs[index], place, part_columns, 1.0)
    return loss
