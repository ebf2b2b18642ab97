"""The whole job of `w2vcli convert`: choose some vectors, perhaps change them, and write them in another format."""

import dataclasses

from w2vcli.files.opening import AnyModel, documents_of, encoder_of, open_model, save_model, stored_model
from w2vcli.files.small_files import stored_as, within_size
from w2vcli.formats.decoding import UTF8, Decoding
from w2vcli.formats.model_output import MODEL2VEC, check_model_output, model_format
from w2vcli.formats.privacy import Input, Privacy
from w2vcli.runtime import machine, report
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.errors import UsageError
from w2vcli.runtime.parallel import Pool
from w2vcli.runtime.rules import flag, subword_lengths
from w2vcli.search.collection import Collection
from w2vcli.vectors.alignment import rotation_onto
from w2vcli.vectors.encoder import Encoder
from w2vcli.vectors.inferred import InferredVectors
from w2vcli.vectors.key_list import listed_rows
from w2vcli.vectors.loading import EncoderSource, ModelFile, is_classifier
from w2vcli.vectors.mean_encoder import MeanEncoder
from w2vcli.vectors.shrinking import reduced, reduced_static
from w2vcli.vectors.static.encoder import StaticEncoder
from w2vcli.vectors.store import VectorStore
from w2vcli.vectors.vectors import Vectors

_CLASSIFIER_FORMATS = ("w2v", "fasttext")
_SUBWORD_FORMATS = ("w2v", "fasttext")
_PART_HELD_BY_FORMAT = {"fasttext": "subwords", MODEL2VEC: "tokens"}
_STATIC_FLAGS = {"--limit", "--align-to", "--dim", "--normalize"}  # under which a static model stays one


@dataclasses.dataclass(frozen=True, kw_only=True)
class Conversion:
    """A field has the name of its flag."""

    docs: bool = False
    lang: str | None = None
    limit: int | None = None
    keep: str | None = None
    normalize: bool = False
    align_to: EncoderSource | None = None
    dictionary: str | None = None
    dim: int | None = None
    subwords: str | None = None
    dtype: str | None = None
    max_size: int | None = None  # bytes
    threads: int | None = None
    decoding: Decoding = UTF8

    def __post_init__(self) -> None:
        if self.dictionary and not self.align_to:
            raise UsageError("--dictionary needs --align-to")
        if self.dim and self.align_to:
            raise UsageError("--dim would undo --align-to; lower the other model's dimension first, and align to that")
        if self.subwords == "":
            raise UsageError("--subwords takes the lengths of the n-grams to fit, such as 3-6")
        if self.subwords and self.docs:
            raise UsageError("--subwords is for words, and --docs writes documents; leave one of them out")

    def cutting_flags(self) -> list[str]:
        """The flags given that choose or change vectors, and so leave the rest of a model behind."""
        names = ("docs", "lang", "keep", "normalize", "limit", "dim", "align_to", "subwords")
        return [flag(name) for name in names if getattr(self, name)]

    def storage_flag(self) -> str:
        """The flag that decides how numbers are stored."""
        return "--max-size" if self.max_size else "--dtype"

    def inputs(self) -> list[Input]:
        """What is read beside the model."""
        inputs: list[Input] = [self.keep, self.dictionary]
        if self.align_to:
            inputs += self.align_to.inputs()
        return inputs


def _rotation(vectors: Vectors, encoder: Encoder, align_to: EncoderSource, conversion: Conversion) -> Array:
    target = align_to.encoder()
    target.origin.verify()
    decoding = encoder.origin.decoding_of_text(conversion.decoding)
    return rotation_onto(vectors, encoder, target, conversion.dictionary, decoding)


def _changed_static(encoder: StaticEncoder, conversion: Conversion) -> StaticEncoder:
    """Its tokens' rows are changed, so that every word and text still has a vector."""
    if conversion.limit:
        encoder = encoder.first(conversion.limit)
    if conversion.align_to:
        rotation = _rotation(encoder.words[""], encoder, conversion.align_to, conversion)
        encoder = dataclasses.replace(encoder, table=VectorStore(encoder.table.dots(rotation)), settings={})
    if conversion.dim:
        encoder = reduced_static(encoder, conversion.dim)
    if conversion.normalize:
        encoder = dataclasses.replace(encoder, pooling=dataclasses.replace(encoder.pooling, normalise=True))
    return dataclasses.replace(encoder, origin=encoder.origin.also_from(Privacy.of(conversion.inputs())))


def _changed(vectors: Vectors, encoder: Encoder, conversion: Conversion) -> Vectors:
    decoding = encoder.origin.decoding_of_text(conversion.decoding)
    vectors = vectors.first(conversion.limit)
    if conversion.align_to:
        vectors = vectors.mapped(_rotation(vectors, encoder, conversion.align_to, conversion))
    if conversion.dim:
        vectors = reduced(vectors, conversion.dim, encoder.name)
    if conversion.keep:
        vectors = vectors.take(listed_rows(vectors, conversion.keep, decoding))
    if conversion.normalize:
        vectors = vectors.normalised()
    if conversion.subwords:
        from w2vcli.vectors.fitted_subwords import with_fitted_ngrams  # which loads the kernels

        pool = Pool(conversion.threads or machine.usable_cores())
        vectors = with_fitted_ngrams(vectors, subword_lengths(conversion.subwords), pool, encoder.name)
    return vectors


def _chosen(model: AnyModel, conversion: Conversion) -> AnyModel:
    """The model itself if nothing is chosen or changed, and otherwise plain vectors or a static model."""
    if isinstance(model, StaticEncoder) and _STATIC_FLAGS.issuperset(conversion.cutting_flags()):
        return _changed_static(model, conversion)
    encoder = encoder_of(model)
    whole = documents_of(model) if conversion.docs else encoder.words[encoder.language(conversion.lang)]
    vectors = _changed(whole, encoder, conversion)
    if vectors is whole and not conversion.docs and not conversion.lang:
        return model
    tokenizer = None if conversion.docs else encoder.tokenizer
    origin = encoder.origin.also_from(Privacy.of(conversion.inputs()))
    return MeanEncoder({"": vectors}, tokenizer, origin=origin)


def converted(model: AnyModel, conversion: Conversion) -> AnyModel:
    """With the vectors that the conversion chooses, changed and stored as it says."""
    model = _chosen(model, conversion)
    if conversion.max_size:
        return within_size(model, conversion.max_size, conversion.dtype)
    if conversion.dtype:
        return stored_as(model, conversion.dtype)
    return model


def _parts(model: AnyModel) -> list[str]:
    """What a model has beside its words' vectors."""
    encoder = encoder_of(model)
    is_static = isinstance(encoder, StaticEncoder)
    is_there = {
        "documents": isinstance(model, Collection),
        "fingerprint": isinstance(model, InferredVectors),
        "subwords": not is_static and any(words.ngrams for words in encoder.words.values()),
        "tokens": is_static,
        "search index": isinstance(model, Collection) and bool(model.indexes) and not model.has_text,
        "weights for inference and --init": bool(encoder.weights),
    }
    return [part for part in is_there if is_there[part]]


def _report_native_losses(output: str, parts: list[str], written: AnyModel, conversion: Conversion) -> None:
    lost = [part for part in parts if part not in _parts(written)]
    if lost:
        causes = [*conversion.cutting_flags(), conversion.storage_flag()]
        report.notice(f"{output}: with {causes[0]} it holds plain vectors, without the model's {', '.join(lost)}")


def _report_export_losses(output: str, format: str, parts: list[str], written: AnyModel) -> None:
    """Nobody expects weights or an index in another tool's format, so those are not named."""
    lost = [part for part in ("documents", "subwords", "tokens") if part in parts]
    held = _PART_HELD_BY_FORMAT.get(format)
    if held in lost and held in _parts(written):
        lost.remove(held)
    if lost:
        report.notice(f"{output}: holds the words' vectors, without the model's {' and '.join(lost)}")


def _convert_vectors(
    source: ModelFile | AnyModel, output: str, format: str, conversion: Conversion, has_labels: bool
) -> None:
    model = open_model(source)
    model.origin.verify()
    written = converted(model, conversion)
    if conversion.limit and format == MODEL2VEC and isinstance(written, StaticEncoder):
        raise UsageError(f"{output}: a static model's folder holds all its tokens, whatever --limit says; leave it out")
    save_model(written, output, format)
    if conversion.limit and model.origin.file:
        model = stored_model(model.origin.file)  # as it was before --limit cut it
    parts = ["labels", *_parts(model)] if has_labels else _parts(model)
    if format == "w2v":
        _report_native_losses(output, parts, written, conversion)
    elif not conversion.docs:
        _report_export_losses(output, format, parts, written)


def _check_classifier_flags(conversion: Conversion, stays_whole: bool) -> None:
    """A classifier is made smaller only by --max-size, and only as a whole."""
    is_refused = conversion.dtype if stays_whole else conversion.max_size
    if not is_refused:
        return
    message = "--max-size makes a classifier into a small .w2v or .ftz file"
    unwanted = conversion.cutting_flags()
    if conversion.dtype:
        unwanted.append("--dtype")
    raise UsageError(f"{message}, and takes no {unwanted[0]}" if unwanted else message)


def _check_storage_flags(output: str, format: str, conversion: Conversion) -> None:
    is_made_smaller = conversion.max_size or conversion.dtype not in (None, "float32")
    if is_made_smaller and format != "w2v":
        raise UsageError(f"{output}: only the native format has {conversion.storage_flag()}; name a .w2v file")
    if conversion.docs and format == MODEL2VEC:
        raise UsageError(f"{output}: a model2vec folder holds the vectors of words, not of --docs; name another format")
    if conversion.subwords and format not in _SUBWORD_FORMATS:
        raise UsageError(
            f"{output}: the {format} format cannot hold --subwords; name a .w2v file, or add --format fasttext"
        )


def convert(source: ModelFile | AnyModel, output: str, conversion: Conversion, format: str | None = None) -> None:
    """A classifier stays one if the format can hold it and no flag cuts it. Otherwise its word vectors are written."""
    has_labels = isinstance(source, ModelFile) and is_classifier(source.path)
    format = model_format(output, format, has_labels)
    stays_classifier = has_labels and format in _CLASSIFIER_FORMATS and not conversion.cutting_flags()
    if has_labels:
        _check_classifier_flags(conversion, stays_classifier)
    if not stays_classifier:
        _check_storage_flags(output, format, conversion)
    check_model_output(output, format, [*source.inputs(), *conversion.inputs()])
    if stays_classifier and isinstance(source, ModelFile):
        from w2vcli.classify.classifier import TextClassifier  # which loads the kernels

        TextClassifier.load(source.path).save(output, format, conversion.max_size)
    else:
        _convert_vectors(source, output, format, conversion, has_labels)
