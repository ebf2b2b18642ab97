"""Reading a count matrix in any of its formats, and matching it to a vocabulary."""

import os
from collections.abc import Iterator

import numpy as np

from w2vcli.formats.decoding import UTF8, Decoding
from w2vcli.formats.matrix import Cells, Matrix, checked_cells, names_in, numbered, read_native_matrix
from w2vcli.formats.matrix_export import name_paths
from w2vcli.formats.matrix_listing import Listing, by_row, list_matrix
from w2vcli.formats.native import NativeFile, is_native
from w2vcli.formats.streams import read_lines
from w2vcli.formats.strings import Strings
from w2vcli.formats.vocabulary import Vocabulary, read_vocabulary
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.errors import DataError, UsageError

# Stanford's records do not say how many words there are, and the rarest words may have no cell.
_LEAST_SHARE_OF_WORDS = 0.9


def _other_vocabulary(path: str, evidence: str) -> DataError:
    return DataError(
        f"{path}: was made with another vocabulary ({evidence}); give the --vocab that it was counted with"
    )


def _wrong_kind(path: str, found: str, wanted: str) -> DataError:
    return DataError(
        f"{path}: is a {found} matrix, and this model needs a {wanted} one; count it with cooc --kind {wanted}"
    )


def _read_native(path: str, wanted: str, vocabulary: Vocabulary | None) -> Matrix:
    matrix = read_native_matrix(NativeFile(path, "matrix"))
    if matrix.kind != wanted:
        raise _wrong_kind(path, matrix.kind, wanted)
    if vocabulary and vocabulary.hash != matrix.vocabulary.hash:
        raise _other_vocabulary(path, "the words or their order differ")
    return matrix


def _column_vocabulary(path: str, listing: Listing, given: Vocabulary | None) -> Vocabulary:
    """The vocabulary that lies beside the file, or else the given one."""
    column_file, _ = name_paths(path)
    if listing.format != "tsv" and os.path.exists(column_file):
        beside = read_vocabulary(column_file, UTF8)
        if given and given.hash != beside.hash:
            raise _other_vocabulary(path, f"the one in {column_file}")
        return beside
    if given is None:
        raise UsageError(f"{path}: does not hold its vocabulary; give it with --vocab")
    return given


def _row_names(path: str, listing: Listing, wanted: str) -> Strings | None:
    """The names that the file holds, or that lie beside it."""
    _, row_file = name_paths(path)
    if listing.rows is not None or not os.path.exists(row_file):
        return listing.rows
    names = Strings.of(line for _, line in read_lines(row_file, UTF8))
    height, width = listing.shape
    if wanted == "window" and height != width:
        raise _wrong_kind(path, "bow or ngram", wanted)
    return names


def _check_shape(path: str, listing: Listing, wanted: str, word_count: int) -> None:
    """Of a file that only numbers its words, the shape is all that can show a wrong vocabulary or kind."""
    height, width = listing.shape
    column_file, _ = name_paths(path)
    if listing.format != "glove":
        least_width: float = word_count
    elif os.path.exists(column_file):
        least_width = 1
    else:
        least_width = _LEAST_SHARE_OF_WORDS * word_count - 1
    if not least_width <= width <= word_count:
        raise _other_vocabulary(path, f"it has {width:,} words, not {word_count:,}")
    if wanted == "window" and listing.format != "glove" and height != width:
        raise _wrong_kind(path, f"{height:,} x {width:,}", wanted)


def _ids_of(names: Strings | None, vocabulary: Vocabulary) -> Array | None:
    """Each name's place in the vocabulary, or -1 if it has none."""
    if names is None:
        return None
    ids = {word: index for index, word in enumerate(vocabulary.words)}
    return np.array([ids.get(name, -1) for name in names], np.int64)


def _renumbered_cells(
    path: str, listing: Listing, shape: tuple[int, int], row_ids: Array | None, column_ids: Array | None
) -> Iterator[Cells]:
    done = 0
    for rows, columns, values in listing.cells():
        if row_ids is not None:
            rows = row_ids[rows]
        if column_ids is not None:
            columns = column_ids[columns]
        kept = checked_cells(path, Cells(rows, columns, values), shape, done)
        if len(kept.rows):
            yield kept
        done += len(rows)


def read_matrix(path: str, wanted: str, vocabulary: Vocabulary | None, decoding: Decoding) -> Matrix:
    """A `window` or `bow` matrix to train on."""
    if is_native(path):
        return _read_native(path, wanted, vocabulary)
    listing = list_matrix(path, decoding)
    vocabulary = _column_vocabulary(path, listing, vocabulary)
    names = _row_names(path, listing, wanted)
    if listing.columns is None:
        _check_shape(path, listing, wanted, vocabulary.size)
    column_ids = _ids_of(listing.columns, vocabulary)
    if wanted == "window":
        names = vocabulary.words
        row_ids = _ids_of(listing.rows, vocabulary)
    else:
        listing = by_row(listing)
        row_ids = None
    height = listing.shape[0] if names is None else len(names)
    shape = (height, vocabulary.size)
    return Matrix(
        name=path,
        kind=wanted,
        vocabulary=vocabulary,
        cells=lambda: _renumbered_cells(path, listing, shape, row_ids, column_ids),
        row_count=lambda: height,
        row_names=names_in(names) if names else numbered,
        details={"tokenizer": ""},
        cell_count=listing.cell_count,
    )
