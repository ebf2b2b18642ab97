"""A supervised classifier's numbers, in the native format and in fastText's."""

import dataclasses
import os

import numpy as np

from w2vcli.formats.atomic import atomic_write, keep_private
from w2vcli.formats.fasttext import LOSSES, Arguments, FastTextFile, open_fasttext, write_fasttext
from w2vcli.formats.native import NativeFile, StoredForm, write_native
from w2vcli.formats.privacy import Privacy
from w2vcli.formats.quantised import CENTROIDS, AnyMatrix, Quantised, rows_of
from w2vcli.formats.strings import Strings
from w2vcli.formats.tokenizer_rules import TOKENIZER_NAMES
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.runtime import limits
from w2vcli.runtime.arrays import Array, all_finite, within
from w2vcli.runtime.errors import DataError, UsageError
from w2vcli.runtime.rules import LABEL_PREFIX, Scalar, checked_reading

METHOD = "supervised"
_LARGEST_EXPONENT = 1000  # far beyond what calibration finds


def _no_numbers() -> Array:
    return np.zeros(0, np.float32)


@dataclasses.dataclass
class LabelModel(FastTextFile):
    """With no `idf` and no `biases` it is fastText's model, whose hidden vector is the mean of its features' rows."""

    idf: Array = dataclasses.field(default_factory=_no_numbers)  # each input row's inverse document frequency
    biases: Array = dataclasses.field(default_factory=_no_numbers)  # one for each output row
    counts_missing: bool = False  # a bucket without a row counts in the mean, as a row of zeros
    tokenizer: str = "whitespace"  # its rule
    prefix: str = LABEL_PREFIX  # of a label in a line of text; `labels` are without it
    settings: dict[str, Scalar] = dataclasses.field(default_factory=dict)  # of its training, if w2vcli did that
    exponent: float = 1.0  # calibrates `hs`: the labels' probabilities are raised to it, and scaled to sum to 1
    fields: dict[str, Scalar] = dataclasses.field(default_factory=dict)  # how its training records were read
    privacy: Privacy = Privacy()  # of the files that it was made or loaded from

    @property
    def has_idf(self) -> bool:
        """Whether it weights features by tf-idf, and not as fastText does."""
        return len(self.idf) > 0

    @property
    def tokenizer_name(self) -> str:
        return TOKENIZER_NAMES[self.tokenizer]

    @property
    def has_biases(self) -> bool:
        return len(self.biases) > 0

    @classmethod
    def of_fasttext(cls, file: FastTextFile, name: str) -> "LabelModel":
        if file.arguments.model != METHOD or not file.labels.size:
            raise DataError(f"{name}: is a fastText model of words, and a classifier is needed here")
        labels = file.labels.words.encoded()
        prefix = _label_prefix(labels)
        bare_labels = Strings.of_bytes([label.removeprefix(prefix) for label in labels])
        model = cls(**vars(file), prefix=prefix.decode(errors="replace"))
        return dataclasses.replace(model, labels=file.labels._replace(words=bare_labels))

    def as_fasttext(self) -> FastTextFile:
        check_fasttext_form(is_tfidf=self.has_idf, tokenizer=self.tokenizer)
        prefix = self.prefix.encode()
        prefixed = Strings.of_bytes([prefix + label for label in self.labels.words.encoded()])
        labels = self.labels._replace(words=prefixed)
        return FastTextFile(
            self.arguments, self.words, labels, self.tokens, self.used, self.input, self.output, self.unchecked_file
        )

    def stored_form(self) -> StoredForm:
        self.check_numbers()
        metadata: dict[str, object] = {
            "method": METHOD,
            "arguments": self.arguments._asdict(),
            "tokens": self.tokens,
            "counts_missing": self.counts_missing,
            "tokenizer": self.tokenizer,
            "prefix": self.prefix,
            "settings": self.settings,
            "exponent": self.exponent,
            "fields": self.fields,
        }
        tensors = {"used": self.used, "rarities": self.idf, "biases": self.biases}
        tensors |= _vocabulary_tensors("words", self.words)
        tensors |= _vocabulary_tensors("labels", self.labels)
        tensors |= _matrix_tensors("input", self.input)
        tensors |= _matrix_tensors("output", self.output)
        return StoredForm(metadata, tensors)

    @classmethod
    def stored_in(cls, file: NativeFile) -> "LabelModel":
        file.verify()
        arguments = _stored_arguments(file)
        words = _stored_vocabulary(file, "words")
        labels = _stored_vocabulary(file, "labels")
        used = file.tensor("used", np.int32, None)
        rows = words.size + len(used)
        file.require(labels.size and within(used, 0, arguments.buckets), "its parts do not fit")
        file.require(file.value("tokenizer", str) in TOKENIZER_NAMES, "its tokenizer is unknown")
        file.require(0 < file.value("exponent", float) < _LARGEST_EXPONENT, "its calibration is out of range")
        return cls(
            arguments=arguments,
            words=words,
            labels=labels,
            tokens=file.value("tokens", int),
            used=used,
            input=_stored_matrix(file, "input", rows, arguments.dim),
            output=_stored_matrix(file, "output", labels.size, arguments.dim),
            idf=_all_or_none(file, "rarities", rows),
            biases=_all_or_none(file, "biases", labels.size),
            counts_missing=file.value("counts_missing", bool),
            tokenizer=file.value("tokenizer", str),
            prefix=file.value("prefix", str),
            settings=file.value("settings", dict),
            exponent=file.value("exponent", float),
            fields=stored_fields(file),
            privacy=file.privacy,
        )

    def save(self, path: str, format: str) -> None:
        keep_private([path], self.privacy)
        if format == "w2v":
            write_native(path, "classifier", *self.stored_form())
            return
        written = self.as_fasttext()
        with atomic_write(path) as file:
            write_fasttext(file, written)


def open_fasttext_classifier(path: str) -> LabelModel:
    model = LabelModel.of_fasttext(open_fasttext(path), path)
    return dataclasses.replace(model, privacy=Privacy.of([path]))


def _label_prefix(labels: list[bytes]) -> bytes:
    """fastText does not store the prefix, so it is what all labels start with. Each keeps a byte at least."""
    common = os.path.commonprefix([label[:-1] for label in labels]) or b""
    usual = LABEL_PREFIX.encode()
    return usual if common.startswith(usual) else common


def check_fasttext_form(*, is_tfidf: bool, tokenizer: str) -> None:
    """Refuse a classifier that would give other answers in fastText."""
    obstacles = []
    if is_tfidf:
        obstacles.append("--weighting tfidf")
    if TOKENIZER_NAMES[tokenizer] == "words":
        obstacles.append("--tokenizer words")
    if obstacles:
        raise UsageError(no_fasttext_form(obstacles))


def no_fasttext_form(obstacles: list[str]) -> str:
    return (
        f"a classifier with {' and '.join(obstacles)} has no exact form in fastText's files; write a .w2v file, or "
        "train with --weighting counts --tokenizer whitespace"
    )


def _vocabulary_tensors(name: str, vocabulary: Vocabulary) -> dict[str, Array]:
    return vocabulary.words.tensors(name) | {f"{name}.counts": vocabulary.counts}


def _matrix_tensors(name: str, matrix: AnyMatrix) -> dict[str, Array]:
    if not isinstance(matrix, Quantised):
        return {name: rows_of(matrix)}
    return {
        f"{name}.codes": matrix.codes,
        f"{name}.centroids": matrix.centroids,
        f"{name}.norm_codes": matrix.norm_codes,
        f"{name}.norms": matrix.norms,
    }


def stored_fields(file: NativeFile) -> dict[str, Scalar]:
    """How the training records of a classifier of any kind were read."""
    try:
        return checked_reading(file.value("fields", dict))
    except UsageError as error:
        raise file.damaged(f"the names of its fields: {error}") from None


def _stored_arguments(file: NativeFile) -> Arguments:
    values = file.value("arguments", dict)
    types = {name: type(value) for name, value in values.items()}
    file.require(types == Arguments.__annotations__, "its settings are wrong")
    arguments = Arguments(**values)
    in_range = (
        0 < arguments.dim <= limits.DIMENSION
        and 0 <= arguments.buckets <= limits.BUCKETS
        and 0 <= arguments.longest <= limits.SUBWORD_LENGTH
        and arguments.word_ngrams <= limits.WINDOW
        and arguments.loss in LOSSES.values()
    )
    file.require(in_range, "its settings are out of range")
    return arguments


def _stored_vocabulary(file: NativeFile, name: str) -> Vocabulary:
    words = file.strings(name)
    return Vocabulary(words, file.tensor(f"{name}.counts", np.int64, len(words)))


def _all_or_none(file: NativeFile, name: str, count: int) -> Array:
    """A tensor of `count` numbers, which fastText's kind of model leaves empty."""
    numbers = file.floats(name)
    file.require(numbers.shape in ((0,), (count,)) and all_finite(numbers), "its parts do not fit")
    return numbers


def _stored_matrix(file: NativeFile, name: str, rows: int, dimension: int) -> Array | Quantised:
    if name in file:
        matrix = file.tensor(name, np.float32, rows, dimension)
        file.require(all_finite(matrix), f"{name} holds NaN")
        return matrix
    centroids = file.tensor(f"{name}.centroids", np.float32, None, CENTROIDS, None)
    norms = file.tensor(f"{name}.norms", np.float32, CENTROIDS)
    norm_codes = file.tensor(f"{name}.norm_codes", np.uint8, None)
    parts, _, width = centroids.shape
    fits = (parts - 1) * width < dimension <= parts * width and width <= dimension and len(norm_codes) in (0, rows)
    file.require(fits and all_finite(centroids) and all_finite(norms), f"the centroids of {name} do not fit")
    codes = file.tensor(f"{name}.codes", np.uint8, rows, parts)
    return Quantised(codes, centroids, dimension, norm_codes, norms)
