"""The commands that turn files into files, as functions. Their options are the commands' flags, as in `min_count=2`."""

import os
from typing import Any

from w2vcli.api.arguments import CONVERTING, Corpus, Path, optional_path, options_of
from w2vcli.api.model import Model
from w2vcli.corpus.sources import source_of
from w2vcli.files.opening import AnyModel, open_model
from w2vcli.runtime import report, system
from w2vcli.runtime.errors import UsageError
from w2vcli.vectors.loading import ModelFile

_COUNTING = ("min_count", "max_vocab", "memory", "threads", "cluster", "workers")
_PHRASING = ("min_count", "threshold", "scoring", "connectors", "save", "apply")


def vocab(corpus: Corpus, output: Path | None = None, *, quiet: bool = True, **options: Any) -> dict[str, int]:
    """Each word's count, by falling count. With `output`, they are also written as `w2vcli vocab` writes them."""
    from w2vcli.api.counting import count_vocabulary

    checked = options_of(options, *_COUNTING, "encode")
    counts: dict[str, int] = {}
    with report.speaking(not quiet):
        count_vocabulary(source_of(corpus, checked.reading()), optional_path(output), checked, kept=counts)
    return counts


def cooc(
    corpus: Corpus,
    output: Path,
    kind: str = "window",
    *,
    weighting: str | None = None,
    quiet: bool = True,
    **options: Any,
) -> None:
    """Write a matrix of counts. A name that ends in .npz is for `scipy.sparse.load_npz`, and any for
    `train(cooc=...)`."""
    from w2vcli.api.counting import count_cooccurrences

    if kind not in ("window", "follow", "context", "ngram", "bow") or weighting not in (None, "harmonic", "flat"):
        raise UsageError("kind must be window, follow, context, ngram or bow, and weighting harmonic or flat")
    checked = options_of(options, *_COUNTING, "window", "order", "format", "vocab")
    with report.speaking(not quiet):
        count_cooccurrences(source_of(corpus, checked.reading()), os.fspath(output), kind, weighting, checked)


def phrases(corpus: Corpus, output: Path, *, quiet: bool = True, **options: Any) -> None:
    """Write the corpus with its phrases joined, as in new_york. `save` lists them in a file, and `apply` takes one."""
    from w2vcli.corpus.phrases import PhraseSettings, make_phrases

    checked = options_of(options, *_PHRASING, "memory", "threads")
    chosen: dict[str, Any] = {name: checked.value(name) for name in _PHRASING}
    settings = PhraseSettings(**chosen)
    with report.speaking(not quiet):
        make_phrases(
            source_of(corpus, checked.reading()), os.fspath(output), checked.reading(), checked.compute(), settings
        )


def convert(model: Model | Path, output: Path, *, quiet: bool = True, **options: Any) -> None:
    """Write a model, or a file's, in another format. It takes `format`, `lang` and the options of `Model.convert`."""
    from w2vcli.api.converting import conversion_of
    from w2vcli.files.convert import convert

    if isinstance(options.get("align_to"), Model):
        options["align_to"] = options["align_to"]._words_alone()
    if isinstance(model, Model):
        options.setdefault("lang", model._chosen_language)
    checked = options_of(options, "format", "lang", "align_to", *CONVERTING)
    source: AnyModel | ModelFile
    if isinstance(model, Model):
        source = model._model
    else:
        reading = checked.reading()
        source = ModelFile(os.fspath(model), reading, reading.tokenizer, checked.number("limit"))
    with report.speaking(not quiet):
        convert(source, os.fspath(output), conversion_of(checked), checked.text("format"))


def index(
    corpus: Corpus,
    output: Path | None = None,
    *,
    model: Model | Path | None = None,
    overwrite: bool = False,
    quiet: bool = True,
    **options: Any,
) -> Model:
    """A collection to search, which is also saved if there is an `output`. With no `model`, it trains one.

    Markdown, HTML and text files in a folder are cut into sections; with a `model`, a folder of only text files needs
    `split`. For sections, the same call again brings the output up to date. It takes `split`, `title_field`, `lang`
    and `threads`.
    """
    from w2vcli.api.indexing import index_request
    from w2vcli.files.indexing import index_file, requested_collection

    if overwrite and not output:
        raise UsageError("overwrite is for an output, and there is none; leave it out")
    with report.speaking(not quiet):
        request = index_request(corpus, (), options, model._language if isinstance(model, Model) else None)
        reading = request.settings.reading
        source: AnyModel | ModelFile | None = None
        if isinstance(model, Model):
            source = model._model
        elif model is not None:
            mapped = system.REPLACES_MAPPED_FILES
            source = ModelFile(os.fspath(model), reading.for_side_file(), reading.tokenizer, mapped=mapped)
        if output:
            collection = index_file(source, request, os.fspath(output), overwrite=overwrite)
        else:
            collection = requested_collection(None if source is None else open_model(source), request)
    return Model(collection, request.settings.lang)


def info(path: Path, *, verify: bool = False, **options: Any) -> dict[str, object]:
    """What `w2vcli info` says of a model, matrix, vocabulary or other file."""
    from w2vcli.files.describe import describe

    checked = options_of(options, "limit")
    return dict(describe(os.fspath(path), checked.reading(), checked.number("limit"), verify))
