"""The Embedding Projector's pair of files: tab-separated numbers, and a file of metadata with a key on each line."""

import os
import re
from collections.abc import Iterator
from typing import IO

import numpy as np

from w2vcli.formats.atomic import stem_of, suffix_of
from w2vcli.formats.decoding import Decoding
from w2vcli.formats.keyed import KeyedRows, check_dimension
from w2vcli.formats.streams import read_lines
from w2vcli.formats.tables import as_text, from_text
from w2vcli.formats.vector_text import EXACT
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.errors import DataError

_BLANK = re.compile(r"[\s\ufeff]+")
_SPELT_OUT = re.compile(r"(?:\\u[0-9a-f]{4})+")


def metadata_path(path: str) -> str:
    return stem_of(path) + ".metadata.tsv"


def metadata_beside(path: str) -> str | None:
    """The file of metadata, if it exists under our name for it, gensim's, or TensorBoard's."""
    if suffix_of(path) != ".tsv":
        return None
    gensim_name = stem_of(path).removesuffix("_tensor") + "_metadata.tsv"
    tensorboard_name = os.path.join(os.path.dirname(path), "metadata.tsv")
    return next(filter(os.path.isfile, [metadata_path(path), gensim_name, tensorboard_name]), None)


def label_of(key: str) -> str:
    """The Projector skips a blank line, which would shift every later label, so a blank key is spelt out."""
    return "".join(f"\\u{ord(each):04x}" for each in key) if _BLANK.fullmatch(key) else as_text(key)


def _key_of(label: str) -> str:
    key = label.encode().decode("unicode_escape") if _SPELT_OUT.fullmatch(label) else ""
    return key if _BLANK.fullmatch(key) else from_text(label)


def read_projector(
    lines: Iterator[tuple[int, str]], path: str, metadata: str, decoding: Decoding, limit: int | None
) -> KeyedRows:
    labels = [line for _, line in read_lines(metadata, decoding) if line.strip()]
    if labels and "\t" in labels[0]:  # several columns have a header, and the first one holds the keys
        labels = [line.split("\t")[0] for line in labels[1:]]
    rows: list[Array] = []
    for number, line in lines:
        fields = line.split()
        if not fields:
            continue
        dimension = len(rows[0]) if rows else len(fields)
        try:
            with np.errstate(over="ignore"):
                rows.append(np.fromiter(map(float, fields), np.float32).reshape(dimension))
        except ValueError:
            raise DataError(f"{path}, line {number}: expected as many numbers as on the first line") from None
    if len(rows) != len(labels):
        raise DataError(f"{path}: has {len(rows):,} rows, but {metadata} has {len(labels):,} keys; they must match")
    check_dimension(path, len(rows[0]))
    return KeyedRows([_key_of(label) for label in labels[:limit]], np.array(rows[:limit]))


def write_projector(file: IO[bytes], vectors: Array) -> None:
    layout = b"\t".join([EXACT.strip()] * vectors.shape[1]) + b"\n"
    file.writelines(layout % tuple(vector.tolist()) for vector in vectors)
