"""The whole job of `w2vcli convert`: choose some vectors, perhaps scale them, and write them in another format."""

import dataclasses

import numpy as np

from w2vcli import report
from w2vcli.arrays import Array, unit
from w2vcli.errors import DataError, UsageError, shown
from w2vcli.formats.atomic import check_outputs, suffix_of
from w2vcli.formats.label_model import LabelModel
from w2vcli.formats.streams import name_of, read_lines
from w2vcli.formats.vector_files import companion_path, vector_format
from w2vcli.settings.options import Options
from w2vcli.settings.reading import Reading
from w2vcli.settings.rules import flag, memory_size
from w2vcli.text.tokenizers import SEPARATORS, tokenize
from w2vcli.vectors.embedding import Embedding
from w2vcli.vectors.loading import ModelSource, is_classifier
from w2vcli.vectors.store import VectorStore
from w2vcli.vectors.table import VectorTable


def _listed_rows(table: VectorTable, path: str, reading: Reading) -> Array:
    """The rows of a file's keys, in the table's order. A line may go on after its key, as a vocabulary's does."""
    rows, missing = set(), []
    for _, line in read_lines(path, reading):
        if words := tokenize(line, "whitespace"):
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


def _normalised(table: VectorTable) -> VectorTable:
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
    if format == "fasttext":
        model.as_fasttext()  # a refusal comes before the work
    if size or (format == "fasttext" and suffix_of(output) == ".ftz"):
        from w2vcli.tasks.shrink import for_ftz, within_size

        model = within_size(model, size) if size else for_ftz(model)
    model.save(output, format)


def convert(model: ModelSource, output: str, options: Options) -> None:
    is_labeller = any(map(is_classifier, model.paths()[:1])) or bool(getattr(model, "classifier", None))
    reading, format = Reading.of(options), vector_format(output, options.text("format"), is_labeller)
    size = memory_size(options.get("max_size", ""), "max_size") if "max_size" in options else None
    cut = [flag(name) for name in ("docs", "lang", "keep", "normalize", "limit") if name in options]
    if size and (cut or not is_labeller or format not in ("w2v", "fasttext")):
        raise UsageError(
            f"--max-size makes a classifier into a small .w2v or .ftz file{', and takes no ' + cut[0] if cut else ''}"
        )
    keep, lang, docs = options.text("keep"), options.text("lang"), "docs" in options
    check_outputs([output, companion_path(output, format)], [*model.paths(), keep])
    embedding = model.open()
    embedding.verify()
    if embedding.classifier and not cut and format in ("w2v", "fasttext"):
        return save_classifier(embedding.classifier, output, format, size)
    whole = embedding.require_documents() if docs else embedding.words[embedding.language(lang)]
    table = whole.first(options.number("limit"))
    if keep:
        table = table.take(_listed_rows(table, keep, reading if embedding.format == "w2v" else reading.for_side_file()))
    if "normalize" in options:
        table = _normalised(table)
    written = embedding.only(table) if docs or lang or table is not whole else embedding
    written.save(output, format)
    if format == "w2v" and "limit" in options and embedding.file and written is embedding:
        embedding = Embedding.stored_in(embedding.file)  # as it was before --limit cut it
    if format == "w2v" and (lost := [part for part in _parts(embedding) if part not in _parts(written)]):
        cause = next(flag(name) for name in ("docs", "lang", "keep", "normalize", "limit") if name in options)
        report.notice(f"{output}: with {cause} it holds plain vectors, without the model's {', '.join(lost)}")
    elif (
        format != "w2v"
        and not docs
        and (lost := [part for part in _parts(embedding) if part in ("documents", "subwords")])
    ):
        report.notice(f"{output}: holds the words' vectors, without the model's {' and '.join(lost)}")
