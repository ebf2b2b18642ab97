"""Rotating one model onto another (orthogonal Procrustes), so that their vectors can be compared."""

import re
from collections.abc import Iterator

import numpy as np

from w2vcli.corpus.tokenizers import WHITESPACE
from w2vcli.formats.decoding import Decoding
from w2vcli.formats.delimited import split_line
from w2vcli.formats.streams import name_of, read_lines
from w2vcli.formats.strings import Strings
from w2vcli.runtime import report
from w2vcli.runtime.arrays import Array, centre_of, unit
from w2vcli.runtime.errors import DataError, shown
from w2vcli.vectors.encoder import Encoder
from w2vcli.vectors.vectors import Vectors

_MOST_ANCHORS = 20_000  # shared words; rarer ones would add mostly noise
_ENDS_WITH_DELIMITER = re.compile(r"\w[,;]$")


def shared_rows(first: Strings, second: Strings) -> tuple[Array, Array]:
    """The rows in each of the words that both have, in the first one's order."""
    row_in_second = {key: row for row, key in enumerate(second.encoded())}
    found = np.array([row_in_second.get(key, -1) for key in first.encoded()], np.int64)
    is_shared = found >= 0
    return np.flatnonzero(is_shared), found[is_shared]


def _cells(line: str, delimiter: str) -> list[str]:
    cells = [cell.strip() for cell in split_line(line, delimiter)]
    return [cell for cell in cells if cell]


def _pair_in(line: str) -> list[str] | None:
    """The two words of a dictionary's line, with a tab, spaces, a comma or a semicolon between them."""
    by_tabs = _cells(line, "\t")[:2]  # a score or a remark may follow
    by_spaces = WHITESPACE.split(line)
    by_commas = _cells(line, ",")
    by_semicolons = _cells(line, ";")
    if len(by_spaces) == 2 and _ENDS_WITH_DELIMITER.search(by_spaces[0]):  # as in `cat, Katze`
        splits = [by_tabs, by_commas, by_semicolons, by_spaces]
    else:
        splits = [by_tabs, by_spaces, by_commas, by_semicolons]
    return next((words for words in splits if len(words) == 2), None)


def _dictionary_pairs(path: str, decoding: Decoding) -> Iterator[list[str]]:
    for number, line in read_lines(path, decoding):
        if pair := _pair_in(line):
            yield pair
        elif line.strip(" \t,;"):
            raise DataError(
                f"{name_of(path)}, line {number}: expected a word and its translation, but found {shown(line)}"
            )


def _translated_anchors(vectors: Vectors, source: Encoder, target: Encoder, path: str, decoding: Decoding) -> Array:
    """(pairs, 2): the rows of the dictionary's words, and the target's rows of their translations."""
    source_language = source.language(None)
    target_language = target.language(None)
    anchors = []
    for word, translation in _dictionary_pairs(path, decoding):
        row = vectors.find(source.spelling(word, source_language))
        target_row = target.words[target_language].find(target.spelling(translation, target_language))
        if row >= 0 and target_row >= 0:
            anchors.append((row, target_row))
    if len(anchors) < 2:
        raise DataError(
            f"{name_of(path)}: fewer than two of its pairs are known; "
            f"a word of {source.name} comes first, and then one of {target.name}"
        )
    return np.array(anchors, np.int64)


def _shared_anchors(vectors: Vectors, source: Encoder, target: Encoder) -> Array:
    """(pairs, 2): the rows of the most frequent words that both have, here and in the target."""
    target_words = target.words[target.language(None)]
    anchors = np.column_stack(shared_rows(vectors.keys, target_words.keys))
    if len(anchors) < 2:
        raise DataError(
            f"{source.name} and {target.name} share fewer than two words; give pairs of words with --dictionary"
        )
    return anchors[:_MOST_ANCHORS]


def _check_enough(anchors: Array, dimension: int) -> None:
    distinct = len(np.unique(anchors, axis=0))
    if distinct < dimension:
        raise DataError(
            f"{report.counted(distinct, 'pair')} of words cannot fix a rotation in {dimension} dimensions; "
            f"give at least {dimension} known pairs with --dictionary, and thousands if you can"
        )


def _best_rotation(rows: Array, target_rows: Array) -> Array:
    """With U S V' the singular value decomposition of the rows' covariance with their targets, it is U V'."""
    covariance = (rows - centre_of(rows)).T.astype(np.float64) @ target_rows
    left, _, right = np.linalg.svd(covariance, full_matrices=False)
    return (left @ right).astype(np.float32)


def rotation_onto(
    vectors: Vectors, source: Encoder, target: Encoder, dictionary: str | None, decoding: Decoding
) -> Array:
    """Maps the `source`'s vectors into the target's space. With no fewer dimensions, they keep their cosines."""
    target_store = target.words[target.language(None)].store
    if dictionary:
        anchors = _translated_anchors(vectors, source, target, dictionary, decoding)
    else:
        anchors = _shared_anchors(vectors, source, target)
    _check_enough(anchors, min(vectors.store.dimension, target_store.dimension))
    rows = unit(vectors.store.select(anchors[:, 0]).finite_matrix())
    target_rows = unit(target_store.select(anchors[:, 1]).finite_matrix())
    rotation = _best_rotation(rows, target_rows)
    cosine = (unit(rows @ rotation) * target_rows).sum(axis=1).mean()
    report.notice(f"aligned on {report.counted(len(anchors), 'pair')} of words, whose mean cosine is now {cosine:.2f}")
    return rotation
