"""From a caller's options to a checked request for training, before any work is done."""

import dataclasses
import os
import re
from collections.abc import Iterable, Mapping
from typing import cast

from w2vcli.api.options import Options, Preset
from w2vcli.corpus.loading import WordFilter
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.sources import Source, paths_of, source_of
from w2vcli.corpus.tokenizers import TOKENIZERS
from w2vcli.formats.streams import files_in
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.runtime.errors import UsageError
from w2vcli.runtime.rules import READING_RULES, RULES, flag
from w2vcli.training.model_type import ModelType, Traits
from w2vcli.training.models import MODULES, model_type
from w2vcli.training.settings import EpochSettings, Settings

_OF_EVERY_RUN = {
    "vocab",
    "min_count",
    "max_vocab",
    "memory",
    "threads",
    "eval",
    "preset",
    "cluster",
    "workers",
    "format",
}
_OF_CHECKPOINTS = {"checkpoint", "checkpoint_every", "resume"}
_OF_LABELS = {"valid", "tune", "tune_k", "tune_label"}
_OF_WORDS = {"phrases", "stop_words"}
_KNOWN = {*_OF_WORDS, *RULES, *READING_RULES, *_OF_EVERY_RUN, *_OF_CHECKPOINTS, *_OF_LABELS, "cooc", "init", "parallel"}
_NEEDS = (
    ("freeze", "init"),
    ("resume", "checkpoint"),
    ("checkpoint_every", "checkpoint"),
    ("tune_k", "tune"),
    ("tune_label", "tune"),
)
_CLASHES = (
    *(("cooc", name) for name in ("window", "min_count", "max_vocab", "parallel", "phrases", "stop_words", "group_by")),
    ("parallel", "group_by"),
    ("parallel", "vocab"),
    ("tune", "checkpoint"),
    ("cluster", "tune"),
)


@dataclasses.dataclass(frozen=True)
class TrainingRequest:
    model: ModelType[Settings]
    settings: Settings
    options: Options  # for what is no setting of the model: files, threads and the cluster
    reading: Reading
    sources: dict[str, Source]  # for each language; empty with --cooc
    vocabulary: Vocabulary | None = None  # in place of the one that --vocab names
    imitates_tool: bool = False  # as word2vec and fastText do, it keeps words whose vectors stay random

    def word_filter(self) -> WordFilter:
        word_filter = WordFilter.of(self.options, self.reading)
        return dataclasses.replace(word_filter, vocabulary=self.vocabulary or word_filter.vocabulary)

    @property
    def traits(self) -> Traits:
        return self.model.traits(self.settings)

    def input_paths(self) -> list[str]:
        texts = [path for source in self.sources.values() for path in paths_of(source)]
        texts += [file for path in self.options.paths("eval") if os.path.isdir(path) for file in files_in(path)]
        return (
            texts
            + [path for name in ("vocab", "cooc", "init", "eval", *_OF_WORDS) for path in self.options.paths(name)]
            + ([os.fspath(valid)] if isinstance(valid := self.options.value("valid"), str) else [])
        )


def _parallel_sources(parallel: object) -> dict[str, Source]:
    """From LANG=FILE strings, or from a mapping of languages to corpora."""
    entries = cast(Iterable[str], parallel)
    pairs = list(parallel.items()) if isinstance(parallel, Mapping) else [tuple(own.split("=", 1)) for own in entries]
    if not all(len(pair) == 2 and re.fullmatch(r"[\w-]{1,40}", pair[0]) and pair[1] for pair in pairs):
        raise UsageError("--parallel takes LANG=FILE, such as en=english.txt")
    if len({pair[0] for pair in pairs}) < max(len(pairs), 2):
        raise UsageError("give --parallel once for each of two or more different languages")
    return {pair[0]: source_of(pair[1]) for pair in pairs}


def _refuse_unused(request: TrainingRequest) -> None:
    settings, options, traits = request.settings, request.options, request.traits
    takes = settings.flags() | _OF_EVERY_RUN | READING_RULES.keys() - {"tag_field"}
    takes |= _OF_CHECKPOINTS if isinstance(settings, EpochSettings) else set()
    takes |= _OF_LABELS if traits.labels else _OF_WORDS
    abilities = {
        "init": traits.warm_start,
        "cooc": traits.data != "corpus",
        "parallel": traits.languages,
        "tag_field": traits.documents,
    }
    takes |= {name for name, able in abilities.items() if able}
    if unused := [name for name in options if name not in takes]:
        context = "".join(f" {options.blame(name)}" for name in ("loss", "kind") if name in options and name in takes)
        raise UsageError(f"--model {settings.model}{context} has no use for {flag(unused[0])}; leave it out")
    for name, needed in _NEEDS:
        if name in options and needed not in options:
            raise UsageError(f"{flag(name)} needs {flag(needed)}")
    for first, second in _CLASHES:
        if first in options and second in options:
            raise UsageError(f"{flag(second)} has no effect with {flag(first)}; leave one of them out")
    if "tag_field" in options and ("cooc" in options or "parallel" in options):
        raise UsageError("--tag-field needs a corpus of records, not --cooc or --parallel")


def _with_preset(model: ModelType[Settings], options: Options) -> Options:
    if (name := options.text("preset")) is None:
        return options.with_preset(Preset("", model.implied))
    if name not in model.presets:
        others = f"only {' and '.join(model.presets)}" if model.presets else "nor any other; --model sgns has presets"
        raise UsageError(f"--model {model.name} has no --preset {name}, {others}")
    return options.with_preset(Preset(name, model.presets[name]))


def training_request(source: Source | None, name: str, options: Options) -> TrainingRequest:
    if name not in MODULES:
        raise UsageError(f"--model must be one of {', '.join(MODULES)}, not {name!r}")
    reading, model = options.reading(), model_type(name)
    if unknown := [option for option in options if option not in _KNOWN]:
        raise UsageError(
            f"there is no option {unknown[0]!r}; the options have the names of the flags of `w2vcli train`"
        )
    options = _with_preset(model, options)
    settings = model.settings(options)
    if model.traits(settings).labels:
        reading = dataclasses.replace(reading, tokenizer=TOKENIZERS.get(options.get("tokenizer", "")), labelled=True)
    sources = (
        _parallel_sources(options.value("parallel"))
        if "parallel" in options
        else {}
        if source is None
        else {"": source}
    )
    request = TrainingRequest(model, settings, options, reading, sources)
    _refuse_unused(request)
    if (source is not None) + ("cooc" in options) + ("parallel" in options) != 1:
        others = " or --cooc" * (request.traits.data != "corpus") + " or --parallel" * request.traits.languages
        raise UsageError(f"give a CORPUS{others}" + (", and only one of them" if others else " to train on"))
    return request
