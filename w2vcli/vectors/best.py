"""Picking the k best scores. Every ranking in the package goes through here."""

from collections.abc import Iterable

import numpy as np

from w2vcli.runtime.arrays import Array, all_finite
from w2vcli.runtime.errors import DataError


def not_finite() -> DataError:
    return DataError("the model's vectors hold NaN or infinity, so its file is damaged; copy it again or train it anew")


def checked_cosines(cosines: Array) -> Array:
    """A query tests no checksum. But a cosine above 1 shows that a vector no longer has the length stored for it."""
    if np.abs(cosines).max(initial=0) > 1.01:
        raise DataError("the model's vectors do not match their stored lengths, so its file is damaged; copy it again")
    return cosines


def best_in_tiles(tiles: Iterable[Array], k: int) -> Array:
    """For each question, the columns of its k best scores: by falling score, and equal scores by column.

    A tile holds the next columns of the (questions, columns) scores, and the first one has at least k of them.
    """
    start = 0
    for scores in tiles:
        if not all_finite(scores[0]):
            raise not_finite()
        questions, width = scores.shape
        if start == 0:
            best_scores, best = np.zeros((questions, 0), scores.dtype), np.zeros((questions, 0), np.int64)
            contenders = scores >= np.partition(scores, -k, axis=1)[:, -k, None]
        else:  # by now few scores beat the worst one that is kept
            contenders = scores > best_scores[:, -1:]
        which, places = np.divmod(np.flatnonzero(contenders), width)
        owners = np.concatenate([np.repeat(np.arange(questions), best.shape[1]), which])
        merged_scores = np.concatenate([best_scores.ravel(), scores[which, places]])
        merged = np.concatenate([best.ravel(), places + start])
        order = np.lexsort((-merged_scores, owners))
        kept = order[np.searchsorted(owners[order], np.arange(questions))[:, None] + np.arange(k)]
        best_scores, best, start = merged_scores[kept], merged[kept], start + width
    return best


def best_of(scores: Array, k: int) -> Array:
    """The places of the k best of one list of scores."""
    if len(scores) > 256 * k and all_finite(scores):  # few beat the k-th best of a sample
        places = np.flatnonzero(scores >= np.partition(scores[::16], -k)[-k])
        return places[np.argsort(-scores[places], kind="stable")[:k]]
    if (len(scores) < 1024 or k >= len(scores)) and all_finite(scores):
        return np.argsort(-scores, kind="stable")[:k]
    return best_in_tiles([scores[None]], min(k, len(scores)))[0]
