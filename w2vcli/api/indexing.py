"""From the arguments of `w2vcli.index` and `Model.index` to a request."""

from collections.abc import Mapping, Sequence

from w2vcli.api.arguments import Corpus, optional_source, options_of, paths_in
from w2vcli.search.changes import IndexRequest
from w2vcli.search.indexing import IndexSettings


def index_request(
    corpus: Corpus | None, removed: Sequence[str], options: Mapping[str, object], language: str | None
) -> IndexRequest:
    """`language` is the one that the model was loaded with."""
    given = options_of(options, "split", "title_field", "threads", "lang")
    settings = IndexSettings(
        reading=given.reading(),
        compute=given.compute(),
        lang=given.text("lang") or language,
        title_field=given.text("title_field"),
    )
    return IndexRequest(
        source=optional_source(corpus, given, allow_empty=True),
        given_paths=paths_in(corpus),
        removed=removed,
        split=given.text("split"),
        settings=settings,
    )
