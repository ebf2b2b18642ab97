"""Batched L-BFGS: maximise many small concave functions at once, each as if it were alone.

Everything works row by row in a fixed order (`einsum`, never a BLAS), so a row's answer is the same bits in any batch.
`rows` are always the numbers of the functions that are not yet done.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from w2vcli.runtime.arrays import Array, row_dots

Objective = Callable[[Array, Array], tuple[Array, Array]]  # (rows, points) -> values, gradients
Guess = Callable[[Array, Array], Array]  # (rows, gradients) -> roughly the Newton steps

_MEMORY = 8  # steps
_LEAST_CURVATURE = 1e-12  # a step that met less teaches nothing but rounding
_TINY = 1e-300  # in place of a divisor of 0
_BACKTRACKING = 0.7  # by which a row's steps shrink after each one that lost ground


class _PastStep(NamedTuple):
    """It has a row for every function, with zeros for those that were done by then."""

    step: Array
    fall: Array  # of the gradient, over the step
    inverse: Array  # 1 / (step · fall)


class _InverseHessians:
    """For each function, `guess` as corrected by its last few steps."""

    def __init__(self, guess: Guess, shape: tuple[int, ...]) -> None:
        self._guess = guess
        self._shape = shape
        self._history: list[_PastStep] = []
        self._scales = np.ones(shape[0])

    def directions(self, rows: Array, gradients: Array) -> Array:
        """The two-loop recursion."""
        directions = gradients
        shares = []
        for past in reversed(self._history):
            share = past.inverse[rows] * row_dots(past.step[rows], directions)
            directions = directions - share[:, None] * past.fall[rows]
            shares.append(share)
        directions = self._scales[rows, None] * self._guess(rows, directions)
        for past, share in zip(self._history, reversed(shares)):
            correction = share - past.inverse[rows] * row_dots(past.fall[rows], directions)
            directions = directions + correction[:, None] * past.step[rows]
        return directions

    def learn(self, rows: Array, steps: Array, falls: Array) -> None:
        past = _PastStep(np.zeros(self._shape), np.zeros(self._shape), np.zeros(self._shape[0]))
        past.step[rows] = steps
        past.fall[rows] = falls
        curvatures = row_dots(steps, past.fall[rows])
        is_curved = curvatures > _LEAST_CURVATURE
        past.inverse[rows[is_curved]] = 1 / curvatures[is_curved]
        guessed = row_dots(past.fall[rows], self._guess(rows, past.fall[rows]))
        scales = curvatures / np.maximum(guessed, _TINY)
        self._scales[rows[is_curved]] = scales[is_curved]
        self._history = [*self._history, past][-_MEMORY:]


def maximise(
    objective: Objective,
    guess: Guess,
    start: Array,
    shortened: Callable[[Array], Array],
    tolerance: float,
    most_steps: int,
) -> Array:
    """Limited-memory BFGS around `guess`. `shortened` cuts down a step that is too long to trust.

    A row is done when its next step is under `tolerance` of its length; that step is then taken unchecked.
    """
    points = start.astype(np.float64)
    rows = np.arange(len(points))
    values, gradients = objective(rows, points)
    hessians = _InverseHessians(guess, points.shape)
    step_sizes = np.ones(len(points))
    for attempt in range(most_steps):
        steps = shortened(hessians.directions(rows, gradients[rows])) * step_sizes[rows, None]
        is_going = row_dots(steps, steps) > tolerance**2 * row_dots(points[rows], points[rows])
        points[rows[~is_going]] += steps[~is_going]
        rows = rows[is_going]
        steps = steps[is_going]
        if not len(rows) or attempt == most_steps - 1:
            break
        new_values, new_gradients = objective(rows, points[rows] + steps)
        hessians.learn(rows, steps, gradients[rows] - new_gradients)  # even a step that lost ground shows the curvature
        # Near the top the values differ only by rounding, and then the slope has to tell.
        is_better = (new_values >= values[rows]) | (row_dots(steps, new_gradients) > 0)
        step_sizes[rows] = np.where(is_better, 1, step_sizes[rows] * _BACKTRACKING)
        moved = rows[is_better]
        points[moved] += steps[is_better]
        values[moved] = new_values[is_better]
        gradients[moved] = new_gradients[is_better]
    return points
