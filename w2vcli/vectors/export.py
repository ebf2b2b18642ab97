"""Writing vectors in other tools' formats, each of which holds one set of keys."""

import functools
from collections.abc import Iterator

from w2vcli.formats.atomic import atomic_write, keep_private
from w2vcli.formats.fasttext import write_fasttext
from w2vcli.formats.model_output import MODEL2VEC
from w2vcli.formats.strings import Strings
from w2vcli.formats.vector_files import companion_path, write_vector_file
from w2vcli.formats.vector_text import text_lines
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.parallel import Pool, spans
from w2vcli.vectors.encoder import Encoder
from w2vcli.vectors.fasttext_form import as_fasttext
from w2vcli.vectors.static.to_folder import save_model2vec
from w2vcli.vectors.vectors import Vectors

_LEAST_COMPILED = 1 << 22  # numbers; Python spells fewer in less time than the kernel takes to compile
_NUMBERS_AT_ONCE = 1 << 16  # that a thread spells as one task


def _lines_on_threads(pool: Pool, keys: Strings, vectors: Array) -> Iterator[bytes]:
    """The same bytes as `text_lines` gives, for finite float32 vectors."""
    from w2vcli.kernels.numbers import exact_rows

    def spell(span: tuple[int, int]) -> bytes:
        start, stop = span
        lines = exact_rows(keys.text, keys.offsets[start : stop + 1], vectors[start:stop])
        return lines or b"".join(text_lines(keys[start:stop], vectors[start:stop]))

    return pool.stream(spell, spans(len(vectors), max(_NUMBERS_AT_ONCE // vectors.shape[1], 1)))


def save_vectors(path: str, format: str, vectors: Vectors, encoder: Encoder, threads: int = 1) -> None:
    """Write `vectors`, which came from `encoder`, in any format but the native one.

    The file is as private as the encoder's sources. fastText's format also takes its settings and output weights.
    """
    encoder.origin.verify()
    keep_private([path, companion_path(path, format)], encoder.origin.privacy)
    if format == "fasttext":
        model = as_fasttext(vectors, encoder.settings, encoder.weights.get("output"))
        with atomic_write(path) as file:
            write_fasttext(file, model)
        return
    matrix = vectors.store.finite_matrix()
    spell = functools.partial(_lines_on_threads, Pool(threads)) if matrix.size >= _LEAST_COMPILED else text_lines
    write_vector_file(path, format, vectors.keys, matrix, spell)


def save_encoder(path: str, format: str, encoder: Encoder, language: str, threads: int = 1) -> None:
    """A model2vec folder holds the encoder's way from text to a vector. The other formats hold only its words."""
    if format == MODEL2VEC:
        save_model2vec(path, encoder, language)
    else:
        save_vectors(path, format, encoder.words[language], encoder, threads)
