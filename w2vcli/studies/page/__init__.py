"""The whole job of `w2vcli explore`: one HTML file that holds its data, its styles and its script."""

import base64
import functools
import hashlib
import json
import os
import re
import unicodedata
from collections.abc import Mapping
from importlib import resources
from string import Template

from w2vcli.corpus.sources import Source, paths_of
from w2vcli.files.collections import has_words
from w2vcli.files.opening import AnyModel, documents_in, open_model
from w2vcli.formats.atomic import atomic_write, check_outputs
from w2vcli.formats.names import check_name
from w2vcli.runtime import report
from w2vcli.runtime.errors import DataError, UsageError, import_extra
from w2vcli.runtime.rules import flag
from w2vcli.search.folding import folded
from w2vcli.studies.clustering import Clusters
from w2vcli.studies.page.content import document_view, word_view
from w2vcli.studies.page.settings import PageSettings
from w2vcli.vectors.loading import ModelFile

_MODULES = (
    "data",
    "folding",
    "spelling",
    "search",
    "route",
    "anchors",
    "symbols",
    "camera",
    "labels",
    "map",
    "gestures",
    "elements",
    "reader",
    "visits",
    "panel",
    "main",
)  # each after those that it imports
_IMPORTS_AND_EXPORTS = re.compile(r"^import [^;]*;\n|^export ", re.MULTILINE)
_BASIC_PLANE = range(0x10000)  # of Unicode, which has the scripts that folding knows
_ALSO_OF_MODELS = {"tokenizer", "encoding", "errors"}  # reading options that have a use without a corpus


def _asset(name: str) -> str:
    return resources.files(__name__).joinpath(name).read_text("utf-8")


def _allowed(code: str) -> str:
    """For the page's security policy, which lets nothing run or load but this."""
    digest = hashlib.sha256(code.encode()).digest()
    return f"'sha256-{base64.b64encode(digest).decode()}'"


@functools.cache
def _plain_characters() -> dict[str, str]:
    """What `search` makes of the characters that a browser's own decomposition and lower case leave alone."""
    characters = map(chr, _BASIC_PLANE)
    left_alone = (letter for letter in characters if unicodedata.normalize("NFKD", letter).lower() == letter)
    return {letter: plain for letter in left_alone if (plain := folded(letter)) != letter}


def _html(data: Mapping[str, object]) -> str:
    """The modules become one script, since a page that is opened as a file cannot import any."""
    style = _asset("page.css")
    script = _IMPORTS_AND_EXPORTS.sub("", "".join(_asset(f"{name}.js") for name in _MODULES))
    stored = {**data, "plainCharacters": _plain_characters()}
    return Template(_asset("page.html")).substitute(
        policy=f"default-src 'none'; img-src data:; style-src {_allowed(style)}; script-src {_allowed(script)}",
        style=style,
        script=script,
        data=json.dumps(stored, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c"),
    )


def check_page_name(path: str | None) -> None:
    check_name(path, "a page", (".html", ".htm"))


def write_page(
    path: str,
    model: AnyModel,
    corpus: Source | None,
    settings: PageSettings,
    *,
    first: str = "docs",
    found: Clusters | None = None,
) -> None:
    """The page opens on the view `first`, "docs" or "words". `found` are that view's topics, if the caller has them."""
    import_extra("sklearn", "analysis")
    model.origin.verify()
    name = model.origin.name
    views = {}
    if documents_in(model) is not None:
        views["docs"] = document_view(model, corpus, settings, found if first == "docs" else None)
    elif corpus is not None:
        raise DataError(f"{name}: has no documents for --corpus to fill; first make a collection with `w2vcli index`")
    if has_words(model):
        views["words"] = word_view(model, settings, found if first == "words" else None)
    page = _html({"title": os.path.basename(name), "first": first, "views": views})
    with atomic_write(path) as file:
        file.write(page.encode(errors="replace"))
    if "docs" in views and views["docs"]["texts"]:
        report.notice(f"{path}: holds text of the documents, which anyone who gets the page can read")


def _refuse_reading_options(settings: PageSettings) -> None:
    unused = sorted(settings.reading.given - _ALSO_OF_MODELS)
    if settings.title_field is not None:
        unused.append("title_field")
    if unused:
        raise UsageError(f"{flag(unused[0])} says how to read --corpus; give that, or leave it out")


def explore(model: ModelFile | AnyModel, corpus: Source | None, output: str, settings: PageSettings) -> None:
    if corpus is None:
        _refuse_reading_options(settings)
    check_page_name(output)
    check_outputs([output], [*model.inputs(), *paths_of(corpus or [])])
    write_page(output, open_model(model), corpus, settings)
