"""The whole job of `w2vcli explore`: one HTML file that holds its data, its styles and its script."""

import base64
import hashlib
import json
import os
import re
from importlib import resources
from string import Template

from w2vcli.api.options import Options
from w2vcli.corpus.sources import Source, paths_of
from w2vcli.formats.atomic import atomic_write, check_outputs
from w2vcli.formats.names import check_name
from w2vcli.runtime import report
from w2vcli.runtime.errors import DataError, UsageError, import_extra
from w2vcli.runtime.rules import READING_RULES, flag
from w2vcli.studies.clustering import Clusters
from w2vcli.studies.page.content import document_view, word_view
from w2vcli.vectors.embedding import Embedding
from w2vcli.vectors.embedding_file import ModelSource

_MODULES = ("data", "route", "symbols", "map", "elements", "panel", "main")  # each after those that it imports
_OF_RECORDS = {*READING_RULES, "title_field"} - {"tokenizer", "encoding", "errors"}


def _asset(name: str) -> str:
    return resources.files(__name__).joinpath(name).read_text("utf-8")


def _allowed(code: str) -> str:
    """For the page's security policy, which lets nothing run or load but this."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()}'"


def check_page_name(path: str | None) -> None:
    check_name(path, "a page", (".html", ".htm"))


def write_page(
    path: str, embedding: Embedding, corpus: Source | None, options: Options, found: Clusters | None = None
) -> None:
    """`found` are topics that the caller has already, of what `options` has as `of`."""
    import_extra("sklearn", "analysis")
    embedding.verify()
    if corpus is not None and embedding.documents is None:
        raise DataError(
            f"{embedding.name}: has no documents for --corpus to fill; first make a collection with `w2vcli index`"
        )
    views, first = {}, options.get("of", "docs")
    if embedding.documents is not None:
        views["docs"] = document_view(embedding, corpus, options, found if first == "docs" else None)
    if not embedding.only_documents:
        views["words"] = word_view(embedding, options, found if first == "words" else None)
    data = {"title": os.path.basename(embedding.name), "first": first, "views": views}
    style, script = _asset("page.css"), "".join(_asset(f"{name}.js") for name in _MODULES)
    script = re.sub(r"^import [^;]*;\n|^export ", "", script, flags=re.MULTILINE)
    page = Template(_asset("page.html")).substitute(
        policy=f"default-src 'none'; img-src data:; style-src {_allowed(style)}; script-src {_allowed(script)}",
        style=style,
        script=script,
        data=json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c"),
    )
    with atomic_write(path) as file:
        file.write(page.encode(errors="replace"))
    if "docs" in views and views["docs"]["texts"]:
        report.notice(f"{path}: holds text of the documents, which anyone who gets the page can read")


def explore(model: ModelSource, corpus: Source | None, output: str, options: Options) -> None:
    if corpus is None and (unused := [name for name in options if name in _OF_RECORDS]):
        raise UsageError(f"{flag(unused[0])} says how to read --corpus; give that, or leave it out")
    check_page_name(output)
    check_outputs([output], [*model.paths(), *paths_of(corpus or [])])
    write_page(output, model.open(), corpus, options)
