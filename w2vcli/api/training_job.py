"""From the options of `train` to a checked `TrainingRequest`, and from its product to a saved model."""

import dataclasses
import re
from collections.abc import Iterable, Mapping
from typing import Any, cast

from w2vcli.api.options import Options
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.sources import Source, source_of
from w2vcli.corpus.tokenizers import WORDS
from w2vcli.files.opening import save_model
from w2vcli.formats.atomic import suffix_of
from w2vcli.formats.label_model import check_fasttext_form
from w2vcli.formats.vector_files import vector_format
from w2vcli.runtime.errors import UsageError
from w2vcli.runtime.rules import READING_RULES, flag
from w2vcli.search.collection import Collection
from w2vcli.training.choices import Choices
from w2vcli.training.job import OnEpoch, Training
from w2vcli.training.model_type import ModelType, Product, TrainedDocuments
from w2vcli.training.models import MODULES, model_type
from w2vcli.training.request import DEFAULT_CHECKPOINT_SECONDS, CheckpointRequest, TrainingRequest
from w2vcli.training.settings import EpochSettings, Settings
from w2vcli.vectors.encoder import Encoder
from w2vcli.vectors.loading import EncoderSource, ModelFile

_OF_COMPUTE = {"memory", "threads", "cluster", "workers"}
_OF_EVERY_RUN = _OF_COMPUTE | {"vocab", "min_count", "max_vocab", "eval", "preset", "format"}
_OF_CHECKPOINTS = {"checkpoint", "checkpoint_every", "resume"}
_OF_LABELS = {"valid", "tune", "tune_k", "tune_label"}
_OF_WORDS = {"phrases", "stop_words"}
_OF_SOME_MODELS = _OF_CHECKPOINTS | _OF_LABELS | _OF_WORDS | {"cooc", "init", "parallel"}
_KNOWN = {*Choices.names(), *READING_RULES, *_OF_EVERY_RUN, *_OF_SOME_MODELS}

_NEEDS = {
    "freeze": "init",
    "resume": "checkpoint",
    "checkpoint_every": "checkpoint",
    "tune_k": "tune",
    "tune_label": "tune",
}
_OVERRIDES = {  # an option, and those that have no effect beside it
    "cooc": ("window", "min_count", "max_vocab", "parallel", "phrases", "stop_words", "group_by"),
    "parallel": ("group_by", "vocab"),
    "tune": ("checkpoint",),
    "cluster": ("tune",),
}
_LANGUAGE_NAME = re.compile(r"[\w-]{1,40}")


# The parts of a request.


def _choices(model: ModelType[Settings], options: Options) -> Choices:
    """The caller's, and those of --preset."""
    values: dict[str, Any] = {name: options.value(name) for name in Choices.names()}
    preset = options.text("preset")
    choices = Choices(**values, has_init="init" in options, preset=preset)
    if preset is None:
        return choices.filled_from(model.implied)
    if preset not in model.presets:
        others = f"only {' and '.join(model.presets)}" if model.presets else "nor any other; --model sgns has presets"
        raise UsageError(f"--model {model.name} has no --preset {preset}, {others}")
    return choices.filled_from(model.presets[preset])


def _parallel_sources(parallel: object, reading: Reading) -> dict[str, Source]:
    """From LANG=FILE strings, or from a mapping of languages to corpora."""
    if isinstance(parallel, Mapping):
        corpora = list(parallel.items())
    else:
        entries = [entry.partition("=") for entry in cast(Iterable[str], parallel)]
        corpora = [(language, path) for language, _, path in entries]
    if not all(_LANGUAGE_NAME.fullmatch(language) and corpus for language, corpus in corpora):
        raise UsageError("--parallel takes LANG=FILE, such as en=english.txt")
    languages = {language for language, _ in corpora}
    if len(languages) < 2 or len(languages) < len(corpora):
        raise UsageError("give --parallel once for each of two or more different languages")
    return {language: source_of(corpus, reading) for language, corpus in corpora}


def _sources(source: Source | None, options: Options) -> dict[str, Source]:
    if "parallel" in options:
        return _parallel_sources(options.value("parallel"), options.reading())
    return {} if source is None else {"": source}


def _validation_source(options: Options) -> Source | None:
    """--include chooses among the files of the corpus only."""
    if "valid" not in options:
        return None
    return source_of(options.value("valid"), dataclasses.replace(options.reading(), include=()))


def _init(options: Options) -> EncoderSource | None:
    init = options.value("init")
    if isinstance(init, Encoder):
        return init
    path = options.text("init")
    if not path:
        return None
    reading = options.reading()
    return ModelFile(path, reading.for_side_file(), reading.tokenizer)


def _checkpoint(options: Options) -> CheckpointRequest | None:
    path = options.text("checkpoint")
    if not path:
        return None
    return CheckpointRequest(path, options.get("checkpoint_every", DEFAULT_CHECKPOINT_SECONDS), "resume" in options)


# Options that would do nothing are refused.


def _options_taken(request: TrainingRequest) -> set[str]:
    settings = request.typical_settings
    traits = request.traits
    taken = settings.flags() | _OF_EVERY_RUN | (READING_RULES.keys() - {"tag_field"})
    taken |= _OF_LABELS if traits.labels else _OF_WORDS
    if isinstance(settings, EpochSettings):
        taken |= _OF_CHECKPOINTS
    abilities = {
        "init": traits.warm_start,
        "cooc": traits.data != "corpus",
        "parallel": traits.languages,
        "tag_field": traits.documents,
    }
    return taken | {name for name, is_able in abilities.items() if is_able}


def _refuse_unused(request: TrainingRequest, options: Options) -> None:
    taken = _options_taken(request)
    unused = [name for name in options if name not in taken]
    if not unused:
        return
    # These two change which other options a model takes, so the message repeats them.
    variants = [request.choices.blame(name) for name in ("loss", "kind") if name in options and name in taken]
    model = " ".join([f"--model {request.model.name}", *variants])
    raise UsageError(f"{model} has no use for {flag(unused[0])}; leave it out")


def _refuse_clashes(options: Options) -> None:
    for name, needed in _NEEDS.items():
        if name in options and needed not in options:
            raise UsageError(f"{flag(name)} needs {flag(needed)}")
    for name, overridden in _OVERRIDES.items():
        for other in overridden:
            if name in options and other in options:
                raise UsageError(f"{flag(other)} has no effect with {flag(name)}; leave one of them out")
    if "tag_field" in options and ("cooc" in options or "parallel" in options):
        raise UsageError("--tag-field needs a corpus of records, not --cooc or --parallel")


def _require_one_input(request: TrainingRequest, source: Source | None, options: Options) -> None:
    is_given = [source is not None, "cooc" in options, "parallel" in options]
    if is_given.count(True) == 1:
        return
    inputs = ["a CORPUS"]
    if request.traits.data != "corpus":
        inputs.append("--cooc")
    if request.traits.languages:
        inputs.append("--parallel")
    if len(inputs) == 1:
        raise UsageError("give a CORPUS to train on")
    raise UsageError(f"give {' or '.join(inputs)}, and only one of them")


def _refuse_no_fasttext_form(request: TrainingRequest, output: str) -> None:
    """A classifier that fastText's format cannot hold is refused before it is trained."""
    if suffix_of(output) == ".ftz":
        raise UsageError(
            f"{output}: a .ftz file is quantised after training; write a .w2v file, and `w2vcli convert` that"
        )
    tokenizer = request.tokenizer or WORDS  # which `auto` may choose
    check_fasttext_form(is_tfidf=request.choices.weighting != "counts", tokenizer=tokenizer.name)


# The job.


def training_request(source: Source | None, model: str, options: Options) -> TrainingRequest:
    """Every mistake in the options is a `UsageError` here, before any work is done."""
    if model not in MODULES:
        raise UsageError(f"--model must be one of {', '.join(MODULES)}, not {model!r}")
    unknown = [name for name in options if name not in _KNOWN]
    if unknown:
        raise UsageError(
            f"there is no option {unknown[0]!r}; the options have the names of the flags of `w2vcli train`"
        )
    chosen_type = model_type(model)
    request = TrainingRequest(
        model=chosen_type,
        reading=options.reading(),
        choices=_choices(chosen_type, options),
        compute=options.compute(),
        sources=_sources(source, options),
        cooc=options.text("cooc"),
        vocab=options.text("vocab"),
        phrases=options.text("phrases"),
        stop_words=options.text("stop_words"),
        init=_init(options),
        testsets=tuple(options.strings("eval")),
        valid=_validation_source(options),
        checkpoint=_checkpoint(options),
    )
    _refuse_unused(request, options)
    _refuse_clashes(options)
    _require_one_input(request, source, options)
    return request


def training_for(source: Source | None, model: str, output: str | None, options: Options) -> Training:
    """A run that has yet to start."""
    request = training_request(source, model, options)
    if not output:
        return Training(request)
    format = vector_format(output, options.text("format"), request.traits.labels)
    if format == "fasttext" and request.traits.labels:
        _refuse_no_fasttext_form(request, output)
    return Training(request, output, format)


def model_of(product: Product) -> Product:
    """A model of documents becomes a collection, so that it can be searched."""
    if isinstance(product, TrainedDocuments):
        return Collection.of_trained(product.encoder, product.documents, product.word_counts)
    return product


def run_and_save(training: Training, on_epoch: OnEpoch | None = None) -> Product:
    """Returns an encoder, a collection or a classifier, which is saved if the run has an output."""
    model = model_of(training.run(on_epoch))
    if not training.output:
        return model
    if isinstance(model, Encoder | Collection):
        save_model(model, training.output, training.format, threads=training.threads)
    else:
        model.save(training.output, training.format)
    return model


def train_model(source: Source | None, model: str, output: str | None, options: Options) -> Product:
    """The whole job of `w2vcli train`."""
    return run_and_save(training_for(source, model, output, options))
