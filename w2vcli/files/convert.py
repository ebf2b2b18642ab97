"""The whole job of `w2vcli convert`: choose some vectors, perhaps change them, and write them in another format."""

import dataclasses

import numpy as np

from w2vcli.api.options import Options
from w2vcli.corpus.tokenizers import SEPARATORS, WHITESPACE
from w2vcli.formats.atomic import check_outputs, keep_private, suffix_of
from w2vcli.formats.decoding import Decoding
from w2vcli.formats.label_model import LabelModel
from w2vcli.formats.privacy import Privacy
from w2vcli.formats.streams import name_of, read_lines
from w2vcli.formats.vector_files import companion_path, vector_format
from w2vcli.runtime import report
from w2vcli.runtime.arrays import Array, unit
from w2vcli.runtime.errors import DataError, UsageError, shown
from w2vcli.runtime.rules import flag, memory_size
from w2vcli.vectors.alignment import aligned
from w2vcli.vectors.embedding import Embedding
from w2vcli.vectors.embedding_file import ModelFile, ModelSource, is_classifier
from w2vcli.vectors.shrinking import reduced, stored_as, within_size
from w2vcli.vectors.store import VectorStore
from w2vcli.vectors.vectors import Vectors

_CUTTING = ("docs", "lang", "keep", "normalize", "limit", "dim", "align_to")  # options that leave plain vectors


def _listed_rows(table: Vectors, path: str, reading: Decoding) -> Array:
    """The rows of a file's keys, in the table's order. A line may go on after its key, as a vocabulary's does."""
    rows, missing = set(), []
    for _, line in read_lines(path, reading):
        if words := WHITESPACE.split(line):
            keys = (line.strip(SEPARATORS), line.split("\t")[0], words[0] if words[-1].isdigit() else "")
            if (row := next((row for key in keys if key and (row := table.find(key)) >= 0), -1)) >= 0:
                rows.add(row)
            else:
                missing.append(keys[0])
    if not rows:
        raise DataError(f"{name_of(path)}: lists no key that the model has; give one a line")
    if missing:
        report.notice(
            f"the model lacks {report.counted(len(missing), 'key')} of {name_of(path)}, such as {shown(missing[0])}"
        )
    return np.array(sorted(rows))


def _normalised(table: Vectors) -> Vectors:
    """N-grams are left out: their means would not be unit vectors."""
    with np.errstate(all="ignore"):
        return dataclasses.replace(table, store=VectorStore(unit(table.store.matrix())), ngrams=None)


def _parts(embedding: Embedding) -> list[str]:
    """What a model has beside its words' vectors."""
    present = {
        "labels": embedding.classifier is not None,
        "documents": embedding.documents is not None,
        "subwords": any(table.ngrams for table in embedding.words.values()),
        "search index": bool(embedding.indexes),
        "weights for inference and --init": bool(embedding.weights),
    }
    return [name for name, is_there in present.items() if is_there]


def save_classifier(model: LabelModel, output: str, format: str, size: int | None = None) -> None:
    """A .ftz file, and one of at most `size` bytes, is quantised."""
    keep_private([output], model.privacy)
    if format == "fasttext":
        model.as_fasttext()  # a refusal comes before the work
    if size or (format == "fasttext" and suffix_of(output) == ".ftz"):
        from w2vcli.classify.supervised import shrinking as shrink

        model = shrink.within_size(model, size) if size else shrink.for_ftz(model)
    model.save(output, format)


def _changed(table: Vectors, embedding: Embedding, options: Options) -> Vectors:
    reading = options.reading() if embedding.format == "w2v" else options.reading().for_side_file()
    table = table.first(options.number("limit"))
    if target := options.value("align_to"):
        target = target if isinstance(target, Embedding) else ModelFile(str(target), reading.for_side_file()).open()
        target.verify()
        table = aligned(table, embedding, target, options.text("dictionary"), reading)
    if dimension := options.number("dim"):
        table = reduced(table, dimension, embedding.name)
    if keep := options.text("keep"):
        table = table.take(_listed_rows(table, keep, reading))
    return _normalised(table) if "normalize" in options else table


def _size(options: Options) -> int | None:
    return memory_size(options.get("max_size", ""), "max_size") if "max_size" in options else None


def _side_files(options: Options) -> list[str]:
    return [path for name in ("keep", "align_to", "dictionary") for path in options.paths(name)]


def _check(options: Options) -> None:
    if "dictionary" in options and "align_to" not in options:
        raise UsageError("--dictionary needs --align-to")
    if "dim" in options and "align_to" in options:
        raise UsageError("--dim would undo --align-to; lower the other model's dimension first, and align to that")


def converted(embedding: Embedding, options: Options) -> Embedding:
    """With the vectors that the options choose, changed and stored as they say."""
    _check(options)
    docs, lang = "docs" in options, options.text("lang")
    whole = embedding.require_documents() if docs else embedding.words[embedding.language(lang)]
    table = _changed(whole, embedding, options)
    result = embedding.only(table) if docs or lang or table is not whole else embedding
    result.privacy |= Privacy.of(_side_files(options))
    if size := _size(options):
        return within_size(result, size, options.text("dtype"))
    return stored_as(result, dtype) if (dtype := options.text("dtype")) else result


def convert(model: ModelSource, output: str, options: Options) -> None:
    _check(options)
    is_labeller = is_classifier(model.path) if isinstance(model, ModelFile) else bool(model.open().classifier)
    format, size = vector_format(output, options.text("format"), is_labeller), _size(options)
    cut = [flag(name) for name in _CUTTING if name in options]
    whole_classifier = is_labeller and not cut and format in ("w2v", "fasttext")
    if is_labeller and (size and not whole_classifier or whole_classifier and "dtype" in options):
        raise UsageError(
            "--max-size makes a classifier into a small .w2v or .ftz file"
            + "".join(f", and takes no {own}" for own in (cut + ["--dtype"] * ("dtype" in options))[:1])
        )
    if format != "w2v" and not whole_classifier and (size or options.get("dtype", "float32") != "float32"):
        raise UsageError(
            f"{output}: only the native format has {'--max-size' if size else '--dtype'}; name a .w2v file"
        )
    check_outputs([output, companion_path(output, format)], [*model.paths(), *_side_files(options)])
    embedding = model.open()
    embedding.verify()
    if embedding.classifier and whole_classifier:
        return save_classifier(embedding.classifier, output, format, size)
    (written := converted(embedding, options)).save(output, format)
    if format == "w2v" and "limit" in options and embedding.file and not is_labeller:
        embedding = Embedding.stored_in(embedding.file)  # as it was before --limit cut it
    if format == "w2v" and (lost := [part for part in _parts(embedding) if part not in _parts(written)]):
        cause = [*cut, "--max-size" if size else "--dtype"][0]
        report.notice(f"{output}: with {cause} it holds plain vectors, without the model's {', '.join(lost)}")
    elif (
        format != "w2v"
        and "docs" not in options
        and (lost := [part for part in _parts(embedding) if part in ("documents", "subwords")])
    ):
        report.notice(f"{output}: holds the words' vectors, without the model's {' and '.join(lost)}")
