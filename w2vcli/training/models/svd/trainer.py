"""Weighting a matrix of counts, and factorising it."""

import abc
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from w2vcli.corpus.counts.documents import Bags
from w2vcli.formats.matrix import Cells
from w2vcli.runtime import machine
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.errors import DataError, import_extra
from w2vcli.training.data import TrainingData
from w2vcli.training.models.svd.encoder import unit_tf_idf
from w2vcli.training.settings import SvdSettings
from w2vcli.training.trainer import LossSum, Result, Trainer
from w2vcli.vectors.store import VectorStore
from w2vcli.vectors.vectors import Vectors

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

_CELL_BYTES = 40  # of memory, while the sparse matrix is built
_NUMBER_BYTES = 24  # of memory, for each number of the factors while they are found
_OVERSAMPLES = 20  # further dimensions that the randomised SVD works in, for accuracy
_POWER_ITERATIONS = 5
_CONTEXT_SMOOTHING = 0.75  # the power of the contexts' counts, which keeps rare contexts from dominating
_SEEDS = 2**32  # that scikit-learn takes


def _sparse(batches: Iterable[Cells], shape: tuple[int, int]) -> "csr_matrix":
    parts = []
    count = 0
    for rows, columns, values in batches:
        parts.append((rows.astype(np.int32), columns, values.astype(np.float32)))
        count += len(rows)
        mend = "raise --min-count, or lower --window or --max-vocab"
        machine.require_memory(_CELL_BYTES * count, "the SVD of this matrix", mend)
    if not count:
        raise DataError("the count matrix has no cells, so there is nothing to factorise")
    rows, columns, values = map(np.concatenate, zip(*parts))
    return import_extra("scipy.sparse", "analysis").csr_matrix((values, (rows, columns)), shape)


def _to_ppmi(table: "csr_matrix") -> None:
    """Turn counts, in place, into max(0, log(P(context | word) / P(context)))."""
    word_totals = np.asarray(table.sum(axis=1, dtype=np.float64)).ravel()
    context_totals = np.asarray(table.sum(axis=0, dtype=np.float64)).ravel()
    smoothed = context_totals**_CONTEXT_SMOOTHING
    context_shares = (smoothed / smoothed.sum()).astype(np.float32)
    table.data /= np.repeat(word_totals.astype(np.float32), np.diff(table.indptr))
    table.data /= context_shares[table.indices]
    table.data = np.maximum(np.log(table.data), 0)
    table.eliminate_zeros()


def _factorise(matrix: "csr_matrix", settings: SvdSettings) -> tuple[Array, Array, Array]:
    """U, S as one row, and V, with zeros for dimensions beyond the matrix's rank."""
    numbers = sum(matrix.shape) * (settings.dim + _OVERSAMPLES)
    machine.require_memory(_NUMBER_BYTES * numbers, "the SVD", "lower --dim or --max-vocab")
    rank = min(settings.dim, *matrix.shape)
    randomized_svd = import_extra("sklearn.utils.extmath", "analysis").randomized_svd
    left, values, right = randomized_svd(
        matrix, rank, n_oversamples=_OVERSAMPLES, n_iter=_POWER_ITERATIONS, random_state=settings.seed % _SEEDS
    )
    padding = ((0, 0), (0, settings.dim - rank))
    return np.pad(left, padding), np.pad(values[None, :], padding), np.pad(right.T, padding)


class SvdTrainer(Trainer):
    """It has no epochs: all of its work is `finish`."""

    steps = 0
    units = 0
    settings: SvdSettings

    def __init__(self, settings: SvdSettings, data: TrainingData) -> None:
        self.settings = settings
        self.state = {}
        self._data = data

    @abc.abstractmethod
    def _solve(self) -> Result: ...

    def _words(self, vectors: Array) -> dict[str, Vectors]:
        vocabulary = self._data.vocabulary
        return {"": Vectors(vocabulary.words, VectorStore(vectors), vocabulary.counts)}

    def step(self, epoch: int, index: int) -> LossSum:
        return 0.0, 0

    def finish(self) -> None:
        self._result = self._solve()

    def result(self) -> Result:
        return self._result


class PpmiTrainer(SvdTrainer):
    """`--kind window`: positive pointwise mutual information."""

    def _solve(self) -> Result:
        assert self._data.matrix is not None
        size = self._data.vocabulary.size
        table = _sparse(self._data.matrix.cells(), (size, size))
        _to_ppmi(table)
        left, values, _ = _factorise(table, self.settings)
        return Result(self._words(left * np.sqrt(values)))

    def stored_floats(self) -> int:
        return self._data.vocabulary.size * self.settings.dim


class LsaTrainer(SvdTrainer):
    """`--kind bow`: latent semantic analysis."""

    def _solve(self) -> Result:
        counts = self._data.bags[""]
        table = _sparse(counts.cells(), (len(counts), counts.vocabulary.size))
        idf = 1 + np.log((1 + len(counts)) / (1 + counts.document_frequencies()))
        idf = idf.astype(np.float32)
        table.data = unit_tf_idf(Bags(table.indptr, table.indices, table.data), idf).amounts
        _, values, right = _factorise(table, self.settings)
        return Result(self._words(right * values), table @ right, {"projection": right, "idf": idf})

    def stored_floats(self) -> int:
        word_rows = 2 * self._data.vocabulary.size  # the vectors, and the projection
        return (word_rows + len(self._data.bags[""])) * self.settings.dim
