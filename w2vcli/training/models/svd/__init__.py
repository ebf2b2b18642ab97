"""The count-based baselines, by truncated singular value decomposition.

`--kind window` factorises the positive pointwise mutual information of a window matrix, with context counts smoothed to
the power 0.75; a word's vector is its row of U √S. `--kind bow` is latent semantic analysis: each document's tf-idf
row, scaled to length 1, is projected onto V, and a word's vector is its row of V S.
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from w2vcli.api.options import Options
from w2vcli.corpus.counts.documents import Bags
from w2vcli.formats.matrix import Cells
from w2vcli.runtime import machine
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.errors import DataError, import_extra
from w2vcli.runtime.resources import Resources
from w2vcli.training.model_type import Inferrer, ModelType, Traits
from w2vcli.training.settings import SvdSettings
from w2vcli.training.trainer import LossSum, Result, Trainer, TrainingData
from w2vcli.vectors.embedding import Embedding
from w2vcli.vectors.store import VectorStore
from w2vcli.vectors.vectors import Vectors

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix


def _sparse(batches: Iterable[Cells], shape: tuple[int, int]) -> "csr_matrix":
    parts, count = [], 0
    for rows, columns, values in batches:
        parts.append((rows.astype(np.int32), columns, values.astype(np.float32)))
        count += len(rows)
        machine.require_memory(
            40 * count, "the SVD of this matrix", "raise --min-count, or lower --window or --max-vocab"
        )
    if not count:
        raise DataError("the count matrix has no cells, so there is nothing to factorise")
    rows, columns, values = map(np.concatenate, zip(*parts))
    return import_extra("scipy.sparse", "analysis").csr_matrix((values, (rows, columns)), shape)


def _unit_tf_idf(bags: Bags, idf: Array) -> Bags:
    bags = bags.weighted(idf)
    lengths = np.sqrt(bags._replace(amounts=bags.amounts**2).totals())
    return bags._replace(amounts=(bags.amounts / np.maximum(lengths[bags.owners], 1e-30)).astype(np.float32))


class SvdTrainer(Trainer):
    """It has no epochs: all of its work is `finish`."""

    steps = units = 0

    def __init__(self, settings: SvdSettings, data: TrainingData) -> None:
        self.settings, self._data, self.state = settings, data, {}

    def step(self, epoch: int, index: int) -> LossSum:
        return 0.0, 0

    def _factorise(self, matrix: "csr_matrix") -> tuple[Array, Array, Array]:
        """U, S and V, with zeros for dimensions beyond the matrix's rank."""
        settings = self.settings
        machine.require_memory(24 * sum(matrix.shape) * (settings.dim + 20), "the SVD", "lower --dim or --max-vocab")
        rank = min(settings.dim, *matrix.shape)
        decompose = import_extra("sklearn.utils.extmath", "analysis").randomized_svd
        left, values, right = decompose(matrix, rank, n_oversamples=20, n_iter=5, random_state=settings.seed % 2**32)
        left, values, right = (
            np.pad(np.atleast_2d(part), ((0, 0), (0, settings.dim - rank))) for part in (left, values, right.T)
        )
        return left, values, right

    def finish(self) -> None:
        if matrix := self._data.matrix:
            vocabulary = matrix.vocabulary
            table = _sparse(matrix.cells(), (vocabulary.size, vocabulary.size))
            by_row, by_column = (np.asarray(table.sum(axis=axis, dtype=np.float64)).ravel() for axis in (1, 0))
            table.data /= np.repeat(by_row.astype(np.float32), np.diff(table.indptr))
            table.data /= (by_column**0.75 / (by_column**0.75).sum()).astype(np.float32)[table.indices]
            table.data = np.maximum(np.log(table.data), 0)
            table.eliminate_zeros()
            left, values, _ = self._factorise(table)
            self._result = Result(
                {"": Vectors(vocabulary.words, VectorStore(left * np.sqrt(values)), vocabulary.counts)}
            )
            return
        file = self._data.bags[""]
        vocabulary = file.vocabulary
        table = _sparse(file.cells(), (len(file), vocabulary.size))
        idf = (1 + np.log((1 + len(file)) / (1 + file.document_frequencies()))).astype(np.float32)
        table.data = _unit_tf_idf(Bags(table.indptr, table.indices, table.data), idf).amounts
        _, values, right = self._factorise(table)
        words = Vectors(vocabulary.words, VectorStore(right * values), vocabulary.counts)
        self._result = Result({"": words}, table @ right, {"projection": right, "idf": idf})

    def stored_floats(self) -> int:
        rows = (
            self._data.matrix.vocabulary.size
            if self._data.matrix
            else sum(2 * own.vocabulary.size + len(own) for own in self._data.bags.values())
        )
        return rows * self.settings.dim

    def result(self) -> Result:
        return self._result


class Svd(ModelType[SvdSettings]):
    name = "svd"

    def defaults(self, options: Options) -> SvdSettings:
        import_extra("sklearn.utils.extmath", "analysis")
        return SvdSettings(no_index=False) if options.text("kind") == "bow" else SvdSettings(window=5)

    def traits(self, settings: SvdSettings) -> Traits:
        if settings.kind == "bow":
            return Traits("bow", documents=True, index=not settings.no_index, blas=True)
        return Traits("window", window=settings.window, blas=True)

    def trainer(self, settings: SvdSettings, data: TrainingData, resources: Resources) -> Trainer:
        return SvdTrainer(settings, data)

    def inferrer(self, settings: SvdSettings, embedding: Embedding, language: str, light: bool) -> Inferrer:
        size = len(embedding.words[language])
        projection, idf = VectorStore(embedding.weight("projection", size, settings.dim)), embedding.weight("idf", size)
        return lambda tokens: _unit_tf_idf(Bags.of_tokens(tokens), idf).sums(projection)


MODEL = Svd()
