"""Writing vectors in other tools' formats, each of which holds one set of keys and nothing else of a model."""

from w2vcli.formats.atomic import atomic_write, keep_private
from w2vcli.formats.fasttext import write_fasttext
from w2vcli.formats.vector_files import companion_path, write_vector_file
from w2vcli.vectors.encoder import Encoder
from w2vcli.vectors.fasttext_form import as_fasttext
from w2vcli.vectors.vectors import Vectors


def save_vectors(path: str, format: str, vectors: Vectors, encoder: Encoder) -> None:
    """Write `vectors`, which came from `encoder`, in any format but the native one.

    The file is as private as the encoder's sources. fastText's format also takes its settings and output weights.
    """
    encoder.origin.verify()
    keep_private([path, companion_path(path, format)], encoder.origin.privacy)
    if format == "fasttext":
        model = as_fasttext(vectors, encoder.settings, encoder.weights.get("output"))
        with atomic_write(path) as file:
            write_fasttext(file, model)
    else:
        write_vector_file(path, format, vectors.keys, vectors.store.finite_matrix())
