"""The facts of any file that a command reads or writes."""

import os
from collections.abc import Mapping

import numpy as np

from w2vcli.corpus.corpus import Corpus
from w2vcli.corpus.reading import Reading
from w2vcli.formats.atomic import suffix_of
from w2vcli.formats.label_model import METHOD, LabelModel
from w2vcli.formats.matrix import read_native_matrix
from w2vcli.formats.matrix_export import name_paths
from w2vcli.formats.matrix_import import list_matrix, looks_like_records
from w2vcli.formats.native import NativeFile, is_native
from w2vcli.formats.quantised import Quantised
from w2vcli.formats.streams import read_lines
from w2vcli.vectors.embedding import Embedding, tagged
from w2vcli.vectors.embedding_file import ModelFile

Facts = dict[str, object]


def _scalars(values: Mapping[str, object]) -> Facts:
    return {
        name: value
        for name, value in values.items()
        if isinstance(value, (str, int, float)) and value != "" and value == value
    }


def _stored_text(file: NativeFile) -> str:
    """What a reader of the file learns of the documents' wording."""
    if file.names("texts."):
        return "whole documents"
    parts = {"tokens": file.kind == "corpus", "opening words": bool(file.names("openings"))}
    return " and ".join(name for name, is_there in parts.items() if is_there) or "none"


def _model(embedding: Embedding) -> Facts:
    settings = embedding.settings_record()
    facts: Facts = {"words": sum(map(len, embedding.words.values())), "dim": embedding.dimension}
    if "" not in embedding.words:
        facts["languages"] = " ".join(embedding.words)
        facts |= {tagged("words", language): len(table) for language, table in embedding.words.items()}
    if embedding.documents is not None:
        facts["documents"] = len(embedding.documents)
    if embedding.only_documents:
        del facts["words"]
    if embedding.collection:
        facts |= {"indexed words": len(embedding.collection.terms), "fields": " ".join(embedding.collection.fields)}
    if ngrams := next(iter(embedding.words.values())).ngrams:
        facts |= {"subwords": f"{ngrams.shortest}-{ngrams.longest}", "ngrams": len(ngrams.used)}
    if joining := embedding.tokenizer and embedding.tokenizer.joining:
        facts |= {name: len(listed) for name, listed in vars(joining).items() if listed}
    if (dtype := next(iter(embedding.words.values())).store.dtype) != "float32":
        facts["dtype"] = dtype
    return _scalars(
        {
            "model": settings.get("model"),
            **facts,
            "tokenizer": embedding.tokenizer and embedding.tokenizer.name,
            **settings,
        }
    )


def _classifier(model: LabelModel) -> Facts:
    given = model.arguments
    facts: Facts = {"method": METHOD, "labels": model.labels.size, "words": model.words.size, "ngrams": len(model.used)}
    facts |= {"quantised": isinstance(model.input, Quantised), "tokenizer": model.tokenizer}
    facts |= {name: getattr(given, name) for name in ("dim", "loss", "word_ngrams", "buckets", "epochs")}
    return _scalars(facts | {"subwords": f"{given.shortest}-{given.longest}" if given.longest else ""} | model.settings)


def _shape(rows: int, columns: int, cells: int) -> Facts:
    return {"rows": rows, "columns": columns, "cells": cells, "density": cells / max(rows * columns, 1)}


def _native(file: NativeFile, limit: int | None) -> Facts:
    if file.kind == "matrix":
        matrix = read_native_matrix(file)
        return (
            {"matrix": matrix.kind}
            | _shape(matrix.row_count(), matrix.vocabulary.size, matrix.cell_count or 0)
            | _scalars(matrix.details)
        )
    if file.kind == "corpus":
        corpus = Corpus.stored_in(file)
        documents = corpus.catalog.count
        return {
            "tokens": len(corpus.tokens) - documents,
            "documents": documents,
            "words": corpus.vocabulary.size,
            "tokenizer": corpus.tokenizer.name,
        }
    if file.kind == "phrases":
        return {"entries": len(file.strings("tokens"))} | _scalars(file.value("attributes", dict))
    if file.kind == "checkpoint":
        place = {
            name: file.value(name, kind)
            for name, kind in (("epoch", int), ("step", int), ("steps", int), ("finished", bool))
        }
        return place | _scalars(file.value("identity", dict))
    if file.metadata.get("method") == METHOD:
        return _classifier(LabelModel.stored_in(file))
    facts = _model(Embedding.stored_in(file).limited(limit))
    return (
        {"method": file.value("method", str), "labels": len(file.strings("labels"))} | facts
        if file.kind == "classifier"
        else facts
    )


def _is_matrix(path: str, reading: Reading) -> bool:
    if suffix_of(path) == ".tsv" and os.path.isfile(path):  # or else vectors, with tabs between their numbers
        return next(read_lines(path, reading), (0, ""))[1].rstrip().count("\t") == 2
    return suffix_of(path) in (".mtx", ".npz") or looks_like_records(path)


def describe(path: str, reading: Reading, limit: int | None, verify: bool = False) -> Facts:
    """With `verify`, a native file's checksums are tested. Any other file is read in full, and has none."""
    if verify:
        file = NativeFile(path) if is_native(path) else None
        if file:
            file.verify()
        return describe(path, reading, limit) | {"checksums": "verified" if file and file.has_checksums else "none"}
    if is_native(path):
        file = NativeFile(path)
        return (
            {"kind": file.kind, "format": "w2v", "version": file.metadata["version"]}
            | _native(file, limit)
            | {"text": _stored_text(file)}
        )
    if _is_matrix(path, reading):
        listing = list_matrix(path, reading)
        shape = listing.shape
        if listing.format == "glove":  # its records do not say how many rows and columns have no cell
            columns, rows = (
                sum(1 for _ in read_lines(names, Reading())) if os.path.exists(names) else 0
                for names in name_paths(path)
            )
            shape = max(shape[0], rows), max(shape[1], columns)
        cells = sum(len(batch.rows) for batch in listing.cells()) if listing.format == "mtx" else listing.cell_count
        return {"kind": "matrix", "format": listing.format} | _shape(*shape, cells)
    embedding = ModelFile(path, reading, limit).open()
    if embedding.classifier:
        return {"kind": "classifier", "format": embedding.format} | _classifier(embedding.classifier) | {"text": "none"}
    numbers = embedding.words[""].store.matrix()
    if embedding.format == "glove" and embedding.dimension == 1 and (numbers == np.abs(numbers).round()).all():
        return {"kind": "vocabulary", "format": "text", "words": len(numbers)}
    return {"kind": "model", "format": embedding.format} | _model(embedding) | {"text": "none"}
