"""The file of `convert --keep`, which lists keys one a line."""

import numpy as np

from w2vcli.corpus.tokenizers import SEPARATORS, WHITESPACE
from w2vcli.formats.decoding import Decoding
from w2vcli.formats.streams import name_of, read_lines
from w2vcli.runtime import report
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.errors import DataError, shown
from w2vcli.vectors.vectors import Vectors


def _row_of_line(vectors: Vectors, line: str) -> int:
    """The key is the whole line, or what stands before a tab, or a word that a count follows, as in a vocabulary."""
    candidates = [line.strip(SEPARATORS), line.split("\t")[0]]
    words = WHITESPACE.split(line)
    if words[-1].isdigit():
        candidates.append(words[0])
    for key in filter(None, candidates):
        row = vectors.find(key)
        if row >= 0:
            return row
    return -1


def listed_rows(vectors: Vectors, path: str, decoding: Decoding) -> Array:
    """The rows of the keys that the file lists, in rising order."""
    rows = set()
    missing = []
    for _, line in read_lines(path, decoding):
        if not WHITESPACE.split(line):
            continue
        row = _row_of_line(vectors, line)
        if row >= 0:
            rows.add(row)
        else:
            missing.append(line.strip(SEPARATORS))
    if not rows:
        raise DataError(f"{name_of(path)}: lists no key that the model has; give one a line")
    if missing:
        keys = report.counted(len(missing), "key")
        report.notice(f"the model lacks {keys} of {name_of(path)}, such as {shown(missing[0])}")
    return np.array(sorted(rows))
