"""Picking the k best scores. Every ranking in the package goes through here.

The best come by falling score, and equal scores by their place, so that no answer depends on how it was found.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from w2vcli.runtime.arrays import Array, all_finite
from w2vcli.runtime.errors import DataError

_LARGEST_COSINE = 1.01  # 1, with room for rounding
_SORTED_WHOLE = 1024  # a shorter list is sorted faster than it is partitioned
_SAMPLE_STEP = 16
_SCORES_PER_WINNER = 256  # with more, a sample's k-th best score rules out nearly all the others


def not_finite() -> DataError:
    return DataError("the model's vectors hold NaN or infinity, so its file is damaged; copy it again or train it anew")


def checked_cosines(cosines: Array) -> Array:
    """A query tests no checksum. But a cosine above 1 shows that a vector no longer has the length stored for it."""
    if np.abs(cosines).max(initial=0) > _LARGEST_COSINE:
        raise DataError("the model's vectors do not match their stored lengths, so its file is damaged; copy it again")
    return cosines


class _Leaders(NamedTuple):
    """Each question's best so far, in order. Both arrays have a row for each question."""

    scores: Array
    columns: Array

    def joined_by(self, tile: Array, is_contender: Array, first_column: int, k: int) -> "_Leaders":
        """The k best of these and of the tile's contenders."""
        question_count, kept_before = self.columns.shape
        all_questions = np.arange(question_count)
        new_questions, new_columns = np.divmod(np.flatnonzero(is_contender), tile.shape[1])
        questions = np.concatenate([np.repeat(all_questions, kept_before), new_questions])
        scores = np.concatenate([self.scores.ravel(), tile[new_questions, new_columns]])
        columns = np.concatenate([self.columns.ravel(), new_columns + first_column])
        order = np.lexsort((-scores, questions))  # by question, and then by falling score
        question_starts = np.searchsorted(questions[order], all_questions)
        kept = order[question_starts[:, None] + np.arange(k)]
        return _Leaders(scores[kept], columns[kept])


def _checked_tiles(tiles: Iterable[Array]) -> Iterator[Array]:
    """A damaged vector spoils its score for every question, so the first question's scores show it."""
    for tile in tiles:
        if not all_finite(tile[0]):
            raise not_finite()
        yield tile


def best_in_tiles(tiles: Iterable[Array], k: int) -> Array:
    """For each question, the columns of its k best scores, without holding all scores at once.

    A tile holds the next columns of the (questions, columns) scores, and the first one has at least k of them.
    """
    tiles = _checked_tiles(tiles)
    tile = next(tiles)
    kth_best = np.partition(tile, -k, axis=1)[:, -k, None]
    nobody = _Leaders(np.zeros((len(tile), 0), tile.dtype), np.zeros((len(tile), 0), np.int64))
    leaders = nobody.joined_by(tile, tile >= kth_best, 0, k)
    first_column = tile.shape[1]
    for tile in tiles:
        kth_best = leaders.scores[:, -1:]  # which few scores beat by now
        leaders = leaders.joined_by(tile, tile > kth_best, first_column, k)
        first_column += tile.shape[1]
    return leaders.columns


def best_of_each(scores: Array, k: int) -> Array:
    """For each row of a matrix, the columns of its k best scores, or of all if it has fewer."""
    if not all_finite(scores):
        raise not_finite()
    rows, columns = scores.shape
    if columns < _SORTED_WHOLE or k >= columns or not rows:
        return np.argsort(-scores, axis=1, kind="stable")[:, :k]
    return best_in_tiles([scores], k)


def best_of(scores: Array, k: int) -> Array:
    """The places of the k best of one list of scores, or of all if it has fewer."""
    if len(scores) <= _SCORES_PER_WINNER * k:
        return best_of_each(scores[None], k)[0]
    if not all_finite(scores):
        raise not_finite()
    kth_best_of_sample = np.partition(scores[::_SAMPLE_STEP], -k)[-k]
    contenders = np.flatnonzero(scores >= kth_best_of_sample)
    return contenders[np.argsort(-scores[contenders], kind="stable")[:k]]
