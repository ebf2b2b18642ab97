"""Batched L-BFGS: maximise many small concave functions at once, each as if it were alone.

Everything works row by row in a fixed order (`einsum`, never a BLAS), so a row's answer is the same bits in any batch.
"""

from collections.abc import Callable

import numpy as np

from w2vcli.runtime.arrays import Array, row_dots

Objective = Callable[[Array, Array], tuple[Array, Array]]  # (rows, points) -> values, gradients
Guess = Callable[[Array, Array], Array]  # (rows, gradients) -> roughly the Newton steps
_MEMORY = 8


def maximise(
    objective: Objective, guess: Guess, start: Array, reach: Callable[[Array], Array], tolerance: float, most: int
) -> Array:
    """Limited-memory BFGS around `guess`. `reach` shortens a step that is too long to trust.

    A row is done when its next step is under `tolerance` of its length; that step is then taken unchecked.
    """
    points = start.astype(np.float64)
    rows = np.arange(len(points))
    values, gradients = objective(rows, points)
    history: list[tuple[Array, Array, Array]] = []  # steps, the gradient's falls over them, and 1 / their products
    scales, caution = np.ones(len(points)), np.ones(len(points))
    for attempt in range(most):
        direction, shares = gradients[rows], []
        for step, fall, inverse in reversed(history):
            shares.append(inverse[rows] * row_dots(step[rows], direction))
            direction = direction - shares[-1][:, None] * fall[rows]
        direction = scales[rows, None] * guess(rows, direction)
        for (step, fall, inverse), share in zip(history, reversed(shares)):
            direction = direction + (share - inverse[rows] * row_dots(fall[rows], direction))[:, None] * step[rows]
        direction = reach(direction) * caution[rows, None]
        going = row_dots(direction, direction) > tolerance**2 * row_dots(points[rows], points[rows])
        points[rows[~going]] += direction[~going]
        rows, direction = rows[going], direction[going]
        if not len(rows) or attempt == most - 1:
            break
        new_values, new_gradients = objective(rows, points[rows] + direction)
        step, fall, inverse = np.zeros_like(points), np.zeros_like(points), np.zeros(len(points))
        step[rows], fall[rows] = direction, gradients[rows] - new_gradients
        product = row_dots(direction, fall[rows])
        curved = product > 1e-12
        inverse[rows[curved]] = 1 / product[curved]
        scales[rows[curved]] = (product / np.maximum(row_dots(fall[rows], guess(rows, fall[rows])), 1e-300))[curved]
        history = [*history[1 - _MEMORY :], (step, fall, inverse)]
        # A step that lost ground still taught the curvature. Near the top, only the slope can tell.
        better = (new_values >= values[rows]) | (row_dots(direction, new_gradients) > 0)
        caution[rows] = np.where(better, 1, caution[rows] * 0.7)
        moved = rows[better]
        points[moved] += direction[better]
        values[moved], gradients[moved] = new_values[better], new_gradients[better]
    return points
