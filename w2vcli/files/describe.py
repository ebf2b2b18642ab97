"""What `w2vcli info` says of any file that a command reads or writes."""

import os

import numpy as np

from w2vcli.corpus.corpus import Corpus
from w2vcli.corpus.reading import Reading
from w2vcli.files.model_facts import Facts, model_facts, printable_facts, supervised_facts
from w2vcli.files.opening import open_model, stored_model
from w2vcli.formats.atomic import suffix_of
from w2vcli.formats.decoding import UTF8, Decoding
from w2vcli.formats.gensim_objects import is_pickle_file
from w2vcli.formats.label_model import METHOD, LabelModel, open_fasttext_classifier
from w2vcli.formats.matrix import read_native_matrix
from w2vcli.formats.matrix_export import name_paths
from w2vcli.formats.matrix_listing import list_matrix, looks_like_records
from w2vcli.formats.native import NativeFile, is_native
from w2vcli.formats.static_folder import is_model_folder
from w2vcli.formats.streams import read_lines
from w2vcli.formats.tokenizer_rules import TOKENIZER_NAMES
from w2vcli.training import distillation
from w2vcli.vectors.encoder import Encoder
from w2vcli.vectors.loading import ModelFile, is_classifier

_CELL_FIELDS = 3  # row, column and value


def _size_facts(rows: int, columns: int, cells: int) -> Facts:
    return {"rows": rows, "columns": columns, "cells": cells, "density": cells / max(rows * columns, 1)}


# Native files.


def _matrix_facts(file: NativeFile) -> Facts:
    matrix = read_native_matrix(file)
    size = _size_facts(matrix.row_count(), matrix.vocabulary.size, matrix.cell_count or 0)
    details = dict(matrix.details)
    details["tokenizer"] = TOKENIZER_NAMES[str(details["tokenizer"])]
    return {"matrix": matrix.kind, **size, **printable_facts(details)}


def _corpus_facts(file: NativeFile) -> Facts:
    corpus = Corpus.stored_in(file)
    documents = corpus.catalog.count
    return {
        "tokens": len(corpus.tokens) - documents,  # a mark ends each document
        "documents": documents,
        "words": corpus.vocabulary.size,
        "tokenizer": corpus.tokenizer.name,
    }


def _phrases_facts(file: NativeFile) -> Facts:
    return {"entries": len(file.strings("tokens")), **printable_facts(file.value("attributes", dict))}


def _checkpoint_facts(file: NativeFile) -> Facts:
    identity = file.value("identity", dict)
    progress: Facts
    if identity.get("model") == distillation.MODEL_NAME:
        progress = {"seconds": round(file.value("seconds", float), 0)}
    else:
        progress = {name: file.value(name, int) for name in ("epoch", "step", "steps")}
    return {**progress, "finished": file.value("finished", bool), **printable_facts(identity)}


def _classifier_facts(file: NativeFile, limit: int | None) -> Facts:
    method = file.value("method", str)
    if method == METHOD:
        return supervised_facts(LabelModel.stored_in(file))
    return {"method": method, "labels": len(file.strings("labels")), **model_facts(stored_model(file, limit))}


def _content_facts(file: NativeFile, limit: int | None) -> Facts:
    match file.kind:
        case "matrix":
            return _matrix_facts(file)
        case "corpus":
            return _corpus_facts(file)
        case "phrases":
            return _phrases_facts(file)
        case "checkpoint":
            return _checkpoint_facts(file)
        case "classifier":
            return _classifier_facts(file, limit)
    return model_facts(stored_model(file, limit))


def _stored_text(file: NativeFile) -> str:
    """What a reader of the file learns of the documents' wording."""
    if file.names("texts."):
        return "whole documents"
    parts = []
    if file.kind == "corpus":
        parts.append("tokens")
    if file.names("openings"):
        parts.append("opening words")
    return " and ".join(parts) or "none"


def _describe_native(path: str, limit: int | None, verify: bool) -> Facts:
    file = NativeFile(path)
    if verify:
        file.verify()
    facts: Facts = {"kind": file.kind, "format": "w2v", "version": file.metadata["version"]}
    facts |= _content_facts(file, limit)
    facts["text"] = _stored_text(file)
    if verify:
        facts["checksums"] = "verified" if file.has_checksums else "none"
    return facts


# Other tools' files.


def _is_matrix(path: str, decoding: Decoding) -> bool:
    suffix = suffix_of(path)
    if suffix == ".tsv" and os.path.isfile(path):  # which may also be vectors, with tabs between their numbers
        _, first_line = next(read_lines(path, decoding), (0, ""))
        return len(first_line.rstrip().split("\t")) == _CELL_FIELDS
    return suffix in (".mtx", ".npz") or looks_like_records(path)


def _count_lines(path: str) -> int:
    if not os.path.exists(path):
        return 0
    return sum(1 for _ in read_lines(path, UTF8))


def _describe_matrix(path: str, decoding: Decoding) -> Facts:
    listing = list_matrix(path, decoding)
    rows, columns = listing.shape
    cells = listing.cell_count
    if listing.format == "glove":  # its records do not say how many rows and columns have no cell
        column_names, row_names = name_paths(path)
        rows = max(rows, _count_lines(row_names))
        columns = max(columns, _count_lines(column_names))
    if listing.format == "mtx":  # a symmetric one lists only half of its cells
        cells = sum(len(batch.rows) for batch in listing.cells())
    return {"kind": "matrix", "format": listing.format, **_size_facts(rows, columns, cells)}


def _is_vocabulary(encoder: Encoder) -> bool:
    """Lines of a word and its count read as GloVe's vectors of one dimension."""
    if encoder.origin.format != "glove" or encoder.dimension != 1:
        return False
    numbers = encoder.words[""].store.matrix()
    return bool((numbers == np.abs(numbers).round()).all())


def _describe_other(path: str, reading: Reading, limit: int | None) -> Facts:
    if is_pickle_file(path):
        model = open_model(ModelFile(path, reading, reading.tokenizer, limit))
        return {"kind": "model", "format": "gensim", **model_facts(model), "text": "none"}
    if not is_model_folder(path) and _is_matrix(path, reading):
        return _describe_matrix(path, reading)
    if is_classifier(path):
        facts = supervised_facts(open_fasttext_classifier(path))
        return {"kind": "classifier", "format": "fasttext", **facts, "text": "none"}
    encoder = ModelFile(path, reading, reading.tokenizer, limit).encoder()
    if _is_vocabulary(encoder):
        return {"kind": "vocabulary", "format": "text", "words": len(encoder.words[""])}
    return {"kind": "model", "format": encoder.origin.format, **model_facts(encoder), "text": "none"}


def describe(path: str, reading: Reading, limit: int | None, verify: bool = False) -> Facts:
    """With `verify`, a native file's checksums are tested. Any other file is read in full, and has none."""
    if is_native(path):
        return _describe_native(path, limit, verify)
    facts = _describe_other(path, reading, limit)
    if verify:
        facts["checksums"] = "none"
    return facts
