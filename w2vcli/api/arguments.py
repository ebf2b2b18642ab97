"""What the public functions take."""

import os
from collections.abc import Iterable, Mapping

from w2vcli.api.options import Options
from w2vcli.corpus.sources import Source, source_of
from w2vcli.runtime.errors import UsageError
from w2vcli.runtime.rules import READING_RULES

Path = str | os.PathLike[str]
Key = str | int
Corpus = Path | Iterable[str | Iterable[Key] | Mapping[str, object] | os.PathLike[str]]
CONVERTING = ("docs", "limit", "keep", "normalize", "dictionary", "dim", "subwords", "dtype", "max_size")


def options_of(values: Mapping[str, object], *allowed: str, **more: object) -> Options:
    """`values` are a caller's keyword arguments, which may only be `allowed` or say how to read text."""
    if unknown := values.keys() - READING_RULES.keys() - set(allowed):
        raise UsageError(f"there is no option {min(unknown)!r}")
    return Options({**values, **more})


def optional_path(path: Path | None) -> str | None:
    return os.fspath(path) if path else None


def paths_in(corpus: Corpus | None) -> list[str]:
    """There are none if the corpus is documents, or an iterator that can be read only once."""
    if isinstance(corpus, str | os.PathLike):
        return [os.fspath(corpus)]
    if isinstance(corpus, list | tuple) and corpus and isinstance(corpus[0], os.PathLike):
        return [os.fspath(path) for path in corpus]
    return []


def optional_source(corpus: Corpus | None, options: Options, *, allow_empty: bool = False) -> Source | None:
    if corpus is not None:
        return source_of(corpus, options.reading(), allow_empty=allow_empty)
    options.refuse_include()
    return None
