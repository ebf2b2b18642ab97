"""From a caller's options to a checked request, before any work is done."""

import dataclasses
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

from w2vcli import machine
from w2vcli.errors import UsageError
from w2vcli.formats.atomic import folder_of
from w2vcli.formats.vocabulary import read_vocabulary
from w2vcli.models import MODULES, model_module
from w2vcli.parallel import Pool
from w2vcli.settings import OTHER_RULES, RULES, Reading, Settings, checked, flag, memory_size
from w2vcli.text.encoding import Resources
from w2vcli.text.reading import Selection
from w2vcli.text.sources import Documents, Source, list_pieces

# The best vectors on English Wikipedia in less time than gensim's default skip-gram takes.
PRESETS = {"best": {"dim": 200, "window": 12, "epochs": 8, "subwords": "4-6", "vectors": "blend"}}
_OTHERS = ("vocab", "cooc", "init", "eval", "parallel", "memory", "checkpoint", "resume", "cluster", "preset")


def given_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Without those that were left unset, and with each value checked."""
    given = {name: value for name, value in options.items() if value is not None and value is not False and value != ()}
    for name, value in given.items():
        if name in RULES or name in OTHER_RULES:
            given[name] = checked(name, value)
        elif isinstance(value, os.PathLike):
            given[name] = os.fspath(value)
    return given


def resources_for(given: Mapping[str, Any], output: str | None) -> Resources:
    threads = given.get("threads") or machine.usable_cores()
    return Resources(Pool(threads), folder_of(output), memory_size(given.get("memory", "2G")))


def selection_of(given: Mapping[str, Any], reading: Reading) -> Selection:
    reading = reading if "cooc" in given else reading.for_side_file()
    vocabulary = read_vocabulary(given["vocab"], reading) if "vocab" in given else None
    return Selection(vocabulary, given.get("min_count"), given.get("max_vocab"))


def source_of(corpus: Any) -> Source:
    """A path, a list of `pathlib` paths, or any other iterable of documents."""
    if isinstance(corpus, (str, os.PathLike)):
        return list_pieces([os.fspath(corpus)])
    if isinstance(corpus, (list, tuple)) and corpus and all(isinstance(item, os.PathLike) for item in corpus):
        return list_pieces([os.fspath(item) for item in corpus])
    return Documents(corpus)


def _parallel_sources(parallel: Mapping[str, Any] | Sequence[str]) -> dict[str, Source]:
    pairs = (
        list(parallel.items()) if isinstance(parallel, Mapping) else [tuple(entry.split("=", 1)) for entry in parallel]
    )
    if not all(len(pair) == 2 and re.fullmatch(r"[\w-]{1,40}", pair[0]) and pair[1] for pair in pairs):
        raise UsageError("--parallel takes LANG=FILE, such as en=english.txt")
    if len({pair[0] for pair in pairs}) < max(len(pairs), 2):
        raise UsageError("give --parallel once for each of two or more different languages")
    return {pair[0]: source_of(pair[1]) for pair in pairs}


@dataclasses.dataclass
class Request:
    """A training run."""

    module: Any
    chosen: dict[str, Any]  # the model's settings
    given: dict[str, Any]
    reading: Reading
    sources: dict[str, Source]  # for each language; empty with --cooc

    @property
    def needs(self) -> str:
        return str(
            self.module.needs(Settings.of({name: value for name, value in self.chosen.items() if value is not None}))
        )

    @property
    def has_documents(self) -> bool:
        return "no_index" in self.chosen

    def input_paths(self) -> list[str]:
        pieces = [
            piece.path for source in self.sources.values() if not isinstance(source, Documents) for piece in source
        ]
        return (
            pieces
            + [self.given[name] for name in ("vocab", "cooc", "init") if name in self.given]
            + self.given.get("eval", [])
        )


def _refuse_unused(request: Request) -> None:
    chosen, given, model = request.chosen, request.given, request.chosen["model"]
    takes = {*chosen, "vocab", "min_count", "max_vocab", "memory", "threads", "eval", "preset", "cluster", "workers"}
    takes |= {"checkpoint", "checkpoint_every", "resume"} if "epochs" in chosen else set()
    takes |= {"init"} if "freeze" in chosen else set()
    takes |= {"cooc"} if request.needs != "corpus" else set()
    takes |= {"parallel"} if model == "docmodel" else set()
    unused = [name for name in given if name not in takes]
    if request.reading.tag_field and not request.has_documents:
        unused.append("tag_field")
    if unused:
        context = "".join(
            f" {flag(name)} {chosen[name]}" for name in ("loss", "kind") if name in given and name in chosen
        )
        raise UsageError(f"--model {model}{context} has no use for {flag(unused[0])}; leave it out")
    for name, needed in (("freeze", "init"), ("resume", "checkpoint"), ("checkpoint_every", "checkpoint")):
        if name in given and needed not in given:
            raise UsageError(f"{flag(name)} needs {flag(needed)}")
    clashes = [("cooc", name) for name in ("window", "min_count", "max_vocab", "parallel")] + [("parallel", "vocab")]
    for first, second in clashes:
        if first in given and second in given:
            raise UsageError(f"{flag(second)} has no effect with {flag(first)}; leave one of them out")
    if request.reading.tag_field and ("cooc" in given or "parallel" in given):
        raise UsageError("--tag-field needs a corpus of records, not --cooc or --parallel")


def training_request(source: Source | None, model: str, options: Mapping[str, Any]) -> Request:
    if model not in MODULES:
        raise UsageError(f"--model must be one of {', '.join(MODULES)}, not {model!r}")
    given = given_options(options)
    reading = Reading.take(given)
    if unknown := [name for name in given if name not in (*RULES, *_OTHERS, "threads", "workers", "checkpoint_every")]:
        raise UsageError(
            f"there is no option {unknown[0]!r}; the options have the names of the flags of `w2vcli train`"
        )
    if "eval" in given:
        given["eval"] = [
            os.fspath(path) for path in ([given["eval"]] if isinstance(given["eval"], str) else given["eval"])
        ]
    module, preset = model_module(model), {}
    if "preset" in given:
        if given["preset"] not in PRESETS or MODULES[model] != "sgns":
            raise UsageError("the only --preset is best, for --model sgns")
        preset = PRESETS[given["preset"]]
    defaults = module.defaults(preset | given)
    chosen = {name: (preset | given).get(name, value) for name, value in defaults.items()}
    chosen["model"] = next(name for name, file in MODULES.items() if file == MODULES[model])
    sources = _parallel_sources(given["parallel"]) if "parallel" in given else {} if source is None else {"": source}
    request = Request(module, chosen, given, reading, sources)
    _refuse_unused(request)
    if (source is not None) + ("cooc" in given) + ("parallel" in given) != 1:
        others = " or --cooc" * (request.needs != "corpus") + " or --parallel" * (model == "docmodel")
        raise UsageError(f"give a CORPUS{others}" + (", and only one of them" if others else " to train on"))
    return request
