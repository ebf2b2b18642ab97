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
from w2vcli.vectors.embedding import Embedding
from w2vcli.vectors.vectors import Vectors

_ANCHORS = 20_000  # shared words; rarer ones would add mostly noise


def shared_rows(first: Strings, second: Strings) -> tuple[Array, Array]:
    """The rows of the words that both have, in the first one's order."""
    rows = {key: row for row, key in enumerate(second.encoded())}
    found = np.array([rows.get(key, -1) for key in first.encoded()], np.int64)
    return np.flatnonzero(found >= 0), found[found >= 0]


def _pairs(path: str, reading: Decoding) -> Iterator[list[str]]:
    for number, line in read_lines(path, reading):
        spaced = WHITESPACE.split(line)
        readings = [[cell.strip() for cell in split_line(line, mark) if cell.strip()] for mark in "\t,;"]
        readings[0] = readings[0][:2]  # between tabs, a score or a remark may follow
        readings.insert(3 if len(spaced) == 2 and re.search(r"\w[,;]$", spaced[0]) else 1, spaced)
        if pair := next((words for words in readings if len(words) == 2), None):
            yield pair
        elif line.strip(" \t,;"):
            raise DataError(
                f"{name_of(path)}, line {number}: expected a word and its translation, but found {shown(line)}"
            )


def aligned(table: Vectors, source: Embedding, target: Embedding, dictionary: str | None, reading: Decoding) -> Vectors:
    """`table` is the `source`'s. It gets the target's dimension and, unless that is lower, keeps all its cosines."""
    language = target.language(None)
    theirs = target.words[language]
    if dictionary:
        own_language = source.language(None)
        found = [
            (table.find(source.spelling(a, own_language)), theirs.find(target.spelling(b, language)))
            for a, b in _pairs(dictionary, reading)
        ]
        rows, their_rows = np.array([pair for pair in found if min(pair) >= 0], np.int64).reshape(-1, 2).T
    else:
        rows, their_rows = (own[:_ANCHORS] for own in shared_rows(table.keys, theirs.keys))
    if len(rows) < 2:
        raise DataError(
            f"{name_of(dictionary)}: fewer than two of its pairs are known; "
            f"a word of {source.name} comes first, and then one of {target.name}"
            if dictionary
            else f"{source.name} and {target.name} share fewer than two words; give pairs of words with --dictionary"
        )
    needed = min(table.store.dimension, theirs.store.dimension)
    if (pairs := len(np.unique(np.column_stack([rows, their_rows]), axis=0))) < needed:
        raise DataError(
            f"{report.counted(pairs, 'pair')} of words cannot fix a rotation in {needed} dimensions; "
            f"give at least {needed} known pairs with --dictionary, and thousands if you can"
        )
    first, second = (
        unit(own.store.select(which).finite_matrix()) for own, which in ((table, rows), (theirs, their_rows))
    )
    left, _, right = np.linalg.svd((first - centre_of(first)).T.astype(np.float64) @ second, full_matrices=False)
    rotation = (left @ right).astype(np.float32)
    cosine = (unit(first @ rotation) * second).sum(axis=1).mean()
    report.notice(f"aligned on {report.counted(len(rows), 'pair')} of words, whose mean cosine is now {cosine:.2f}")
    return table.mapped(rotation)
