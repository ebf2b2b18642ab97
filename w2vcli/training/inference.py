"""Vectors for new documents, from any encoder, on this machine or on a cluster."""

import copy
import functools
from collections.abc import Callable, Iterator

import numpy as np

from w2vcli.corpus.catalog import Catalog
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.sources import Source, paths_of, source_name
from w2vcli.formats.atomic import atomic_write, check_outputs, keep_private
from w2vcli.formats.npy import write_header
from w2vcli.formats.vector_files import check_keys, companion_path, vector_format, write_names
from w2vcli.formats.write_behind import write_behind
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.errors import NoDocuments
from w2vcli.runtime.resources import Compute
from w2vcli.training.executors import on_cluster
from w2vcli.vectors.encoder import Encoder
from w2vcli.vectors.export import save_vectors
from w2vcli.vectors.inferred import InferredVectors
from w2vcli.vectors.loading import EncoderSource
from w2vcli.vectors.store import VectorStore
from w2vcli.vectors.texts import Texts, is_zero, report_empty, report_zeros
from w2vcli.vectors.vectors import Vectors

Check = Callable[[Catalog], object]  # sees the documents' ids as early as it can, and may refuse them


def _keyed(vectors: Array, catalog: Catalog) -> Vectors:
    """Under the documents' ids. With tags, each tag has the mean of its documents' vectors."""
    keys, rows = catalog.vector_rows()
    if rows is not None:
        sums = np.zeros((len(keys), vectors.shape[1]), np.float32)
        np.add.at(sums, rows, vectors)
        vectors = sums / np.bincount(rows).astype(np.float32)[:, None]
    report_empty(vectors, keys)
    return Vectors(keys, VectorStore(vectors), noun="document id")


def _infer_part(
    encoder: Encoder, language: str, part: Source, reading: Reading, compute: Compute
) -> tuple[Array, Catalog]:
    """A worker's job."""
    try:
        texts = Texts.read(encoder, part, reading, compute.resources(), language)
    except NoDocuments:
        return np.zeros((0, encoder.dimension), np.float32), Catalog()
    return texts.vectors(), texts.corpus.catalog


def _infer_on_cluster(
    encoder: Encoder, source: Source, reading: Reading, compute: Compute, language: str, check: Check
) -> Vectors:
    job = functools.partial(_infer_part, encoder.for_inference(), language)
    blocks = []
    catalogs = []
    for vectors, catalog in on_cluster(job, source, reading, compute):
        check(catalog)
        # These are copied, since Ray's own memory ends with the connection.
        blocks.append(np.array(vectors))
        catalogs.append(copy.deepcopy(catalog))
    catalog = Catalog.joined(catalogs)
    if not catalog.count:
        raise NoDocuments(f"{source_name(source)}: the corpus is empty; it has no documents")
    catalog.check_ids()
    return _keyed(np.concatenate(blocks), catalog)


def infer(
    encoder: Encoder,
    source: Source,
    reading: Reading,
    compute: Compute,
    language: str | None = None,
    *,
    output: str | None = None,
    check: Check = lambda catalog: None,
) -> Vectors:
    """A vector for each document, in input order. Scratch files go beside `output`."""
    language = encoder.language(language)
    if compute.cluster:
        return _infer_on_cluster(encoder, source, reading, compute, language, check)
    texts = Texts.read(encoder, source, reading, compute.resources(output), language)
    check(texts.corpus.catalog)
    return _keyed(texts.vectors(), texts.corpus.catalog)


def _save_npy(output: str, texts: Texts) -> None:
    """Rows are written as they are inferred, so they need not fit in memory, unless tags make documents share them."""
    catalog = texts.corpus.catalog
    keys, rows = catalog.vector_rows()
    check_keys(output, keys, "npy")
    if rows is not None:
        save_vectors(output, "npy", _keyed(texts.vectors(), catalog), texts.encoder)
        return
    keys_path = companion_path(output, "npy")
    texts.encoder.origin.verify()
    keep_private([output, keys_path], texts.encoder.origin.privacy)
    is_empty = []

    def blocks() -> Iterator[memoryview]:
        for batch in texts.vector_batches():
            is_empty.append(is_zero(batch))
            yield np.ascontiguousarray(batch, np.float32).reshape(-1).view(np.uint8).data

    with atomic_write(output) as file:
        write_header(file, np.dtype(np.float32), (catalog.count, texts.encoder.dimension))
        write_behind(file, blocks())
        if keys_path:
            file.flush()  # a full disk must show before either file is replaced
            write_names(keys_path, keys)
    report_zeros(np.concatenate(is_empty), keys)


def infer_file(
    model: EncoderSource,
    source: Source,
    output: str,
    reading: Reading,
    compute: Compute,
    *,
    language: str | None = None,
    format: str | None = None,
) -> None:
    """The whole job of `w2vcli infer`."""
    chosen_format = vector_format(output, format)
    check_outputs([output, companion_path(output, chosen_format)], [*model.inputs(), *paths_of(source)])

    def check_ids(catalog: Catalog) -> None:
        keys, _ = catalog.vector_rows()
        check_keys(output, keys, chosen_format)

    encoder = model.encoder()
    if chosen_format == "npy" and not compute.cluster:
        texts = Texts.read(encoder, source, reading, compute.resources(output), encoder.language(language))
        _save_npy(output, texts)
        return
    vectors = infer(encoder, source, reading, compute, language, output=output, check=check_ids)
    if chosen_format == "w2v":
        InferredVectors(vectors, encoder.fingerprint(), encoder.origin).save(output)
    else:
        save_vectors(output, chosen_format, vectors, encoder)
