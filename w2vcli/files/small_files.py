"""Making a model's native file smaller, for `convert --dtype` and `--max-size`."""

import dataclasses
import math

import numpy as np

from w2vcli.files.opening import AnyModel
from w2vcli.formats.native import size_at_most
from w2vcli.runtime import report
from w2vcli.runtime.errors import DataError
from w2vcli.runtime.machine import readable_size
from w2vcli.vectors.encoder import Encoder
from w2vcli.vectors.mean_encoder import MeanEncoder
from w2vcli.vectors.shrinking import pruned, reduced_static
from w2vcli.vectors.static.encoder import StaticEncoder
from w2vcli.vectors.store import DTYPES
from w2vcli.vectors.vectors import Vectors


def stored_as(model: AnyModel, dtype: str) -> AnyModel:
    """A model of words also loses the output weights that only --init uses. What inference needs stays as it is."""
    if isinstance(model, Encoder):
        model = model.for_inference()
    return model.stored_as(dtype)


def _with_fewer_dimensions(encoder: StaticEncoder, size: int, excess: int, dtype: str) -> StaticEncoder:
    """Any text may need any token, so a static model keeps them all. `excess` is the bytes to save, as `dtype`."""
    bytes_per_dimension = len(encoder.table) * np.dtype(dtype).itemsize
    dimension = encoder.dimension - math.ceil(excess / bytes_per_dimension)
    if dimension < 1:
        raise DataError(f"{encoder.name}: its tokens do not fit in {readable_size(size)}; raise --max-size")
    small = reduced_static(encoder.for_inference(), dimension).stored_as(dtype)
    report.notice(f"kept every token, with {dimension} of {encoder.dimension} dimensions, as {dtype}")
    return small


def within_size(model: AnyModel, size: int, dtype: str | None) -> AnyModel:
    """Shorten the numbers unless `dtype` is given, then drop the least useful n-grams, and last the rarest words.

    A static model loses dimensions instead.
    """
    dtypes = [dtype] if dtype else DTYPES
    for dtype in dtypes:
        small = stored_as(model, dtype)
        needed = size_at_most(*small.stored_form())
        if needed <= size:
            report.notice(f"kept every vector, as {dtype}")
            return small
    if isinstance(model, StaticEncoder):
        return _with_fewer_dimensions(model, size, needed - size, dtypes[-1])
    name = model.origin.name
    if not isinstance(small, MeanEncoder) or len(small.words) > 1:
        raise DataError(
            f"{name}: needs {readable_size(needed)} as {dtype}, since documents and their words are never "
            "dropped; raise --max-size, or write only the words, with --limit"
        )
    language = small.language(None)
    words = small.words[language]
    kept = pruned(words, excess=needed - size)
    if kept is None:
        raise DataError(f"{name}: not even one word fits in {readable_size(size)}; raise --max-size")
    report.notice(f"kept {_shares_kept(kept, words)}, as {dtype}")
    return dataclasses.replace(small, words={language: kept})


def _shares_kept(kept: Vectors, whole: Vectors) -> str:
    words = f"{len(kept):,} of {report.counted(len(whole), 'word')}"
    if not whole.ngram_count:
        return words
    return f"{words}, and {kept.ngram_count:,} of {whole.ngram_count:,} n-grams"
