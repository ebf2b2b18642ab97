"""As `gensim.matutils`: the two functions that programs use on word vectors."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

_NORM_ORDERS = {"l1": 1, "l2": 2, "unique": 0}


def unitvec(vec: Any, norm: str = "l2", return_norm: bool = False) -> Any:
    """An array, a SciPy sparse matrix or a list of (id, weight), at length 1. Zeros stay, and have a length of 1."""
    if norm not in _NORM_ORDERS:
        raise ValueError(f"{norm!r} is not a supported norm: choose from {', '.join(_NORM_ORDERS)}")
    scaled: Any
    if isinstance(vec, np.ndarray):
        length = _length(vec, norm)
        scaled = vec / length
    elif hasattr(vec, "tocsr"):
        matrix = vec.tocsr()
        length = _length(matrix.data, norm)
        scaled = matrix.copy()
        scaled.data = matrix.data / length
    else:
        pairs = list(vec)
        if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
            raise ValueError("unitvec takes a NumPy array, a sparse matrix or a list of (id, weight)")
        length = _length([weight for _, weight in pairs], norm)
        scaled = [(term, weight / length) for term, weight in pairs]
    return (scaled, length) if return_norm else scaled


def _length(values: ArrayLike, norm: str) -> float:
    flat = np.asarray(values, np.float64).ravel()
    return float(np.linalg.norm(flat, _NORM_ORDERS[norm])) or 1.0


def argsort(x: ArrayLike, topn: int | None = None, reverse: bool = False) -> Any:
    """The positions of the `topn` smallest values, in order, or with `reverse` of the largest."""
    values = -np.asarray(x) if reverse else np.asarray(x)
    if topn is not None and topn <= 0:
        return []
    if topn is None or topn >= values.size:
        return np.argsort(values)[:topn]
    smallest = np.argpartition(values, topn)[:topn]
    return smallest[np.argsort(values[smallest])]
