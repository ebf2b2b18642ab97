"""Every way of picking the best k gives what a stable sort would."""

import numpy as np
import pytest

from w2vcli.runtime.errors import DataError
from w2vcli.vectors.best import best_in_tiles, best_of, best_of_each


def tied_scores(columns):
    return np.random.default_rng(columns).integers(50, size=(3, columns)).astype(np.float32)


def by_sorting(scores, k):
    return np.argsort(-scores, axis=1, kind="stable")[:, :k].tolist()


@pytest.mark.parametrize("columns", [0, 5, 1000, 3000])
@pytest.mark.parametrize("k", [1, 7, 40, 5000])
def test_the_best_come_by_falling_score_and_then_by_place(columns, k):
    scores = tied_scores(columns)
    assert best_of_each(scores, k).tolist() == by_sorting(scores, k)
    assert [best_of(row, k).tolist() for row in scores] == by_sorting(scores, k)


def test_tiles_give_what_the_whole_matrix_does():
    scores = tied_scores(300)
    tiles = np.split(scores, [20, 23, 150], axis=1)
    assert best_in_tiles(tiles, 20).tolist() == by_sorting(scores, 20)


@pytest.mark.parametrize("columns", [5, 3000])
def test_a_score_that_is_no_number_is_refused(columns):
    scores = tied_scores(columns)
    scores[1, 3] = np.nan
    with pytest.raises(DataError, match="NaN or infinity"):
        best_of(scores[1], 2)
    with pytest.raises(DataError, match="NaN or infinity"):
        best_of_each(scores, 2)
