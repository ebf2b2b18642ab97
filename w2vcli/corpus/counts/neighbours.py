"""A window matrix without the words that have no cell in it."""

import dataclasses
from collections.abc import Iterator

import numpy as np

from w2vcli.formats.matrix import Cells, Matrix, names_in
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.runtime.arrays import Array


def neighboured(matrix: Matrix) -> Array:
    """For each word, whether its row or its column has a cell."""
    marks = np.zeros(matrix.vocabulary.size, np.bool_)
    for cells in matrix.cells():
        marks[cells.rows] = True
        marks[cells.columns] = True
    return marks


def narrowed_matrix(matrix: Matrix, marks: Array) -> Matrix:
    """The matrix with only the marked words, numbered afresh. `marks` is what `neighboured` gives."""
    kept = np.flatnonzero(marks)
    new_ids = np.cumsum(marks) - 1
    vocabulary = Vocabulary(matrix.vocabulary.words.take(kept), matrix.vocabulary.counts[kept])

    def renumbered() -> Iterator[Cells]:
        for cells in matrix.cells():
            yield Cells(new_ids[cells.rows], new_ids[cells.columns].astype(np.int32), cells.values)

    return dataclasses.replace(
        matrix,
        vocabulary=vocabulary,
        cells=renumbered,
        row_count=lambda: vocabulary.size,
        row_names=names_in(vocabulary.words),
    )
