"""The module `fasttext.util`."""

import os
from collections.abc import Collection, Iterable

import numpy as np

from w2vcli.compat.fasttext.model import _FastText
from w2vcli.runtime.arrays import Array

_PCA_ROWS = 100_000  # the first rows of the input matrix, in which fastText too finds the principal axes
_DOWNLOADS = "https://dl.fbaipublicfiles.com/fasttext/vectors-crawl"


def test(predictions: Iterable[Iterable[str]], labels: Iterable[Collection[str]], k: int = 1) -> tuple[float, float]:
    """The precision and the recall at k, from each line's predicted labels and its true ones."""
    lines = list(zip(predictions, labels))
    hits = len([label for predicted, truth in lines for label in predicted if label in truth])
    true_count = sum(len(truth) for _, truth in lines)
    return hits / (k * len(lines)), hits / true_count


def find_nearest_neighbor(query: Array, vectors: Array, ban_set: Collection[int], cossims: Array | None = None) -> int:
    """The row with the largest dot product, outside `ban_set`. `cossims` receives all the products."""
    products = np.matmul(vectors, query, out=cossims)
    allowed = np.flatnonzero(~np.isin(np.arange(len(products)), list(ban_set)))
    return int(allowed[products[allowed].argmax()])


def reduce_model(ft_model: _FastText, target_dim: int) -> _FastText:
    """Project both matrices of the model, in place, on the principal axes of its input rows."""
    if not 1 <= target_dim <= ft_model.get_dimension():
        raise ValueError(f"target_dim must be from 1 to {ft_model.get_dimension()}, the model's dimension")
    inputs = ft_model.get_input_matrix()
    covariance = np.atleast_2d(np.cov(inputs[:_PCA_ROWS], rowvar=False))
    _, rising_axes = np.linalg.eigh(covariance)
    axes = rising_axes[:, ::-1][:, :target_dim].astype(np.float32)
    ft_model.set_matrices(inputs @ axes, ft_model.get_output_matrix() @ axes)
    return ft_model


def download_model(lang_id: str, if_exists: str = "strict", dimension: int | None = None) -> str:
    """The name of a language's Common Crawl model, if it is in the current folder. It never uses the network.

    `dimension` changes nothing, as in fastText.
    """
    name = f"cc.{lang_id}.300.bin"
    if if_exists == "overwrite" or not os.path.isfile(name):
        raise FileNotFoundError(
            f"w2vcli does not download fastText's models; fetch {_DOWNLOADS}/{name}.gz, unpack it as {name} in the "
            "current folder, and pass if_exists='ignore'"
        )
    return name
