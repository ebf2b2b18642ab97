"""The vectors of gensim's saved models as `Vectors`."""

import numpy as np

from w2vcli.formats.gensim_models import GensimVectors
from w2vcli.formats.keyed import KeyedRows, cleaned
from w2vcli.formats.strings import Strings
from w2vcli.runtime import system
from w2vcli.runtime.arrays import Array
from w2vcli.vectors.store import VectorStore
from w2vcli.vectors.vectors import Vectors


def _floats(rows: Array) -> Array:
    """A mapped file's rows are copied only on a system where the mapping would keep the file from being replaced."""
    with np.errstate(all="ignore"):
        if system.REPLACES_MAPPED_FILES:
            return np.require(rows, np.float32, ["C", "A"])
        return np.array(rows, np.float32, order="C")


def vectors_of(stored: GensimVectors) -> Vectors:
    """A number as a key becomes its digits. Rows that were never filled are left out."""
    filled = [row for row, key in enumerate(stored.keys) if key is not None]
    chosen = slice(None) if len(filled) == len(stored.keys) else filled
    keys = [str(stored.keys[row]).encode(errors="backslashreplace").decode() for row in filled]
    counts = stored.expandos["count"][chosen].astype(np.int64) if "count" in stored.expandos else None
    ngrams = stored.ngrams._replace(rows=_floats(stored.ngrams.rows)) if stored.ngrams else None
    rows = cleaned(stored.source.path, KeyedRows(keys, _floats(stored.vectors[chosen]), counts, ngrams))
    return Vectors(Strings.of(rows.keys), VectorStore(rows.vectors), rows.counts, rows.ngrams)
