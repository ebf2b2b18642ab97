"""A supervised classifier's numbers, in the native format and in fastText's."""

import dataclasses
import os
from typing import Any

import numpy as np

from w2vcli.formats.atomic import atomic_write, keep_private
from w2vcli.formats.fasttext import LABEL_PREFIX, LOSSES, Arguments, FastTextFile, open_fasttext, write_fasttext
from w2vcli.formats.native import NativeFile, write_native
from w2vcli.formats.privacy import Privacy
from w2vcli.formats.quantised import CENTROIDS, Quantised
from w2vcli.formats.strings import Strings
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.runtime import limits
from w2vcli.runtime.arrays import Array, all_finite, within
from w2vcli.runtime.errors import DataError, UsageError
from w2vcli.runtime.rules import Scalar, checked_reading

METHOD = "supervised"
_LARGEST_EXPONENT = 1000  # far beyond what calibration finds


def _nothing() -> Array:
    return np.zeros(0, np.float32)


@dataclasses.dataclass
class LabelModel(FastTextFile):
    """With no `rarities` and no `biases` it is fastText's model, whose hidden vector is the mean of its rows."""

    rarities: Array = dataclasses.field(default_factory=_nothing)  # each input row's inverse document frequency
    biases: Array = dataclasses.field(default_factory=_nothing)  # one for each output row
    counts_missing: bool = False  # a bucket without a row counts in the mean, as a row of zeros
    tokenizer: str = "whitespace"
    prefix: str = LABEL_PREFIX  # of a label in a line of text; `labels` are without it
    settings: dict[str, Scalar] = dataclasses.field(default_factory=dict)  # of its training, if w2vcli did that
    exponent: float = 1.0  # calibrates `hs`: the labels' probabilities are raised to it, and scaled to sum to 1
    fields: dict[str, Scalar] = dataclasses.field(default_factory=dict)  # how its training records were read
    privacy: Privacy = Privacy()  # of the files that it was made or loaded from

    @classmethod
    def of_fasttext(cls, file: FastTextFile, name: str) -> "LabelModel":
        if file.arguments.model != METHOD or not file.labels.size:
            raise DataError(f"{name}: is a fastText model of words, and a classifier is needed here")
        labels = file.labels.words.encoded()
        prefix = os.path.commonprefix([label[:-1] for label in labels]) or b""
        prefix = LABEL_PREFIX.encode() if prefix.startswith(LABEL_PREFIX.encode()) else prefix
        bare = file.labels._replace(words=Strings.of_bytes([label[len(prefix) :] for label in labels]))
        return dataclasses.replace(cls(**vars(file)), labels=bare, prefix=prefix.decode(errors="replace"))

    def as_fasttext(self) -> FastTextFile:
        obstacles = ["--weighting tfidf"] * bool(len(self.rarities)) + ["--tokenizer words"] * (
            self.tokenizer == "words"
        )
        if obstacles:
            raise UsageError(no_fasttext_form(obstacles))
        labels = self.labels._replace(
            words=Strings.of_bytes([self.prefix.encode() + own for own in self.labels.words.encoded()])
        )
        return FastTextFile(self.arguments, self.words, labels, self.tokens, self.used, self.input, self.output)

    def stored_form(self) -> tuple[dict[str, object], dict[str, Array]]:
        tensors = {"used": self.used, "rarities": self.rarities, "biases": self.biases}
        for name, entries in (("words", self.words), ("labels", self.labels)):
            tensors |= entries.words.tensors(name) | {f"{name}.counts": entries.counts}
        for name, matrix in (("input", self.input), ("output", self.output)):
            if isinstance(matrix, Quantised):
                tensors |= {
                    f"{name}.{part}": getattr(matrix, part) for part in ("codes", "centroids", "norm_codes", "norms")
                }
            else:
                tensors[name] = matrix
        plain = {
            name: getattr(self, name)
            for name in ("tokens", "counts_missing", "tokenizer", "prefix", "settings", "exponent", "fields")
        }
        return plain | {"method": METHOD, "arguments": self.arguments._asdict()}, tensors

    @classmethod
    def stored_in(cls, file: NativeFile) -> "LabelModel":
        file.verify()
        values, kinds = file.value("arguments", dict), Arguments.__annotations__
        file.require({name: type(value) for name, value in values.items()} == kinds, "its settings are wrong")
        given = Arguments(**values)
        sound = (
            0 < given.dim <= limits.DIMENSION and 0 <= given.buckets <= limits.BUCKETS and given.loss in LOSSES.values()
        )
        file.require(
            sound and 0 <= given.longest <= limits.SUBWORD_LENGTH and given.word_ngrams <= limits.WINDOW,
            "its settings are out of range",
        )
        words, labels = (
            Vocabulary(file.strings(name), file.tensor(f"{name}.counts", np.int64, len(file.strings(name))))
            for name in ("words", "labels")
        )
        used, rarities, biases = file.tensor("used", np.int32, None), file.floats("rarities"), file.floats("biases")
        rows = words.size + len(used)
        fits = rarities.shape in ((0,), (rows,)) and biases.shape in ((0,), (labels.size,)) and labels.size
        file.require(
            fits and within(used, 0, given.buckets) and all_finite(rarities) and all_finite(biases),
            "its parts do not fit",
        )
        file.require(file.value("tokenizer", str) in ("whitespace", "words"), "its tokenizer is unknown")
        exponent = file.value("exponent", float) if "exponent" in file.metadata else 1.0
        file.require(0 < exponent < _LARGEST_EXPONENT, "its calibration is out of range")
        return cls(
            given, words, labels, file.value("tokens", int), used, _stored_matrix(file, "input", rows, given.dim),
            _stored_matrix(file, "output", labels.size, given.dim), rarities, biases,
            file.value("counts_missing", bool), file.value("tokenizer", str),
            file.value("prefix", str), file.value("settings", dict), exponent, _stored_fields(file), file.privacy,
        )  # fmt: skip

    def save(self, path: str, format: str) -> None:
        keep_private([path], self.privacy)
        if format == "w2v":
            write_native(path, "classifier", *self.stored_form())
        else:
            written = self.as_fasttext()
            with atomic_write(path) as file:
                write_fasttext(file, written)


def _stored_fields(file: NativeFile) -> dict[str, Scalar]:
    try:
        return checked_reading(file.value("fields", dict)) if "fields" in file.metadata else {}
    except UsageError:
        raise DataError(f"{file.path}: the names of its fields are damaged; copy it again") from None


def _stored_matrix(file: NativeFile, name: str, rows: int, dimension: int) -> Any:
    if name in file:
        file.require(all_finite(matrix := file.tensor(name, np.float32, rows, dimension)), f"{name} holds NaN")
        return matrix
    centroids = file.tensor(f"{name}.centroids", np.float32, None, CENTROIDS, None)
    (parts, _, width), norms = centroids.shape, file.tensor(f"{name}.norms", np.float32, CENTROIDS)
    norm_codes = file.tensor(f"{name}.norm_codes", np.uint8, None)
    fits = (parts - 1) * width < dimension <= parts * width and width <= dimension and len(norm_codes) in (0, rows)
    file.require(fits and all_finite(centroids) and all_finite(norms), f"the centroids of {name} do not fit")
    return Quantised(file.tensor(f"{name}.codes", np.uint8, rows, parts), centroids, dimension, norm_codes, norms)


def no_fasttext_form(obstacles: list[str]) -> str:
    return (
        f"a classifier with {' and '.join(obstacles)} has no exact form in fastText's files; write a .w2v file, or "
        "train with --weighting counts --tokenizer whitespace"
    )


def open_fasttext_classifier(path: str) -> LabelModel:
    return dataclasses.replace(LabelModel.of_fasttext(open_fasttext(path), path), privacy=Privacy.of([path]))
