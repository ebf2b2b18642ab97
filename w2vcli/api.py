"""The Python interface: `load` and `train`, and the model that they return."""

import functools
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from w2vcli import report
from w2vcli.arrays import Array, all_finite
from w2vcli.errors import UsageError
from w2vcli.settings import Reading, checked
from w2vcli.vectors.embedding import Embedding, load_embedding
from w2vcli.vectors.queries import Lookup, Ranking
from w2vcli.vectors.ranking import Question, similarity
from w2vcli.vectors.table import VectorTable

Path = str | os.PathLike[str]


class Documents(Mapping[str, Array]):
    """Document vectors by id. Ids are strings."""

    def __init__(self, table: VectorTable) -> None:
        self._table = table

    @property
    def vectors(self) -> Array:
        return self._table.vectors

    def __getitem__(self, key: str) -> Array:
        return self._table.lookup(str(key))[1]

    def __iter__(self) -> Iterator[str]:
        return iter(self._table.keys)

    def __len__(self) -> int:
        return len(self._table)


class Model:
    """Word vectors, and document vectors if the model has them. An unknown key raises a `KeyError`."""

    def __init__(self, embedding: Embedding, lang: str | None = None) -> None:
        self._embedding, self._language = embedding, embedding.language(lang)
        self._words = embedding.words[self._language]

    @functools.cached_property
    def keys(self) -> list[str]:
        return list(self._words.keys)

    @property
    def vectors(self) -> Array:
        """float32, with a row for each of `keys`."""
        return self._words.vectors

    @property
    def docs(self) -> Documents:
        return Documents(self._embedding.require_documents())

    def __len__(self) -> int:
        return len(self._words)

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys)

    def __contains__(self, key: object) -> bool:
        return isinstance(key, str) and self._words.find(self._embedding.spelling(key, self._language)) >= 0

    def __getitem__(self, key: str) -> Array:
        return self._words.lookup(self._embedding.spelling(key, self._language))[1]

    def __repr__(self) -> str:
        return f"<w2vcli model: {len(self):,} words, {self._embedding.dimension} dimensions>"

    def nearest(
        self, key: str | Array | Sequence[float], k: int = 10, *, source: str = "words", to: str = "words",
        restrict: int | None = None, to_lang: str | None = None,
    ) -> Ranking:  # fmt: skip
        """The (key, cosine) pairs nearest a key or a vector. `source` and `to` are "words" or "docs"."""
        if not {source, to} <= {"words", "docs"}:
            raise UsageError("source and to must be 'words' or 'docs'")
        lookup = Lookup(self._embedding, source, to, self._language, to_lang)
        if isinstance(key, str):
            question = lookup.neighbours([key])
        elif (vector := np.asarray(key, np.float32)).shape == (self._embedding.dimension,) and all_finite(vector):
            question = Question(vector[None])
        else:
            raise UsageError(f"give a key as a string, or a vector of {self._embedding.dimension} finite numbers")
        return next(lookup.answer([question], checked("k", k), restrict=restrict and checked("restrict", restrict)))

    def analogy(self, a: str, b: str, c: str, k: int = 10, method: str = "3cosadd") -> Ranking:
        """a is to b as c is to these."""
        lookup = Lookup(self._embedding, lang=self._language)
        return next(lookup.answer([lookup.analogy(a, b, c, checked("method", method))], checked("k", k), method))

    def similarity(self, a: str, b: str, *, docs: bool = False) -> float:
        return similarity(self.docs[a], self.docs[b]) if docs else similarity(self[a], self[b])

    def infer(self, documents: Any, *, lang: str | None = None, threads: int | None = None, **reading: Any) -> Array:
        """A row for each document: a string, or a list of tokens. One string alone gives one vector.

        A `pathlib.Path` is read as a corpus.
        """
        from w2vcli.models.inference import infer_table, read_for
        from w2vcli.pipeline.options import given_options, resources_for, source_of

        if isinstance(documents, str):
            return self.infer([documents], lang=lang, threads=threads, **reading)[0]
        if isinstance(documents, (list, tuple)) and not documents:
            return np.zeros((0, self._embedding.dimension), np.float32)
        language = self._embedding.language(lang or self._language)
        resources = resources_for(given_options({"threads": threads}), None)
        corpus = read_for(self._embedding, language, source_of(documents), _reading_only(reading), resources)
        return infer_table(self._embedding, language, corpus, resources).vectors

    def save(self, path: Path, format: str | None = None) -> None:
        """The name selects the format, as on the command line."""
        from w2vcli.formats.atomic import check_outputs
        from w2vcli.formats.vector_files import vector_format

        check_outputs([path := os.fspath(path)], [])
        self._embedding.save(path, vector_format(path, format), self._words)


def _reading_only(options: dict[str, Any]) -> Reading:
    reading = Reading.take(options)
    if options:
        raise UsageError(f"there is no option {min(options)!r}")
    return reading


def load(path: Path, *, limit: int | None = None, lang: str | None = None, **reading: Any) -> Model:
    """Open a model or any vector file. `reading` takes `encoding`, `errors` and `tokenizer`."""
    limit = None if limit is None else checked("limit", limit)
    return Model(load_embedding(os.fspath(path), _reading_only(reading), limit), lang)


def train(
    corpus: Any = None, model: str = "sgns", *, output: Path | None = None, quiet: bool = True, **options: Any
) -> Model:
    """Train on a path, or on an iterable of documents: strings or lists of tokens. It is read once.

    The options are the flags of `w2vcli train`, such as `min_count=2`. With `output`, the model is also saved.
    """
    from w2vcli.formats.vector_files import vector_format
    from w2vcli.pipeline.options import source_of, training_request
    from w2vcli.pipeline.train import Training

    path, chosen = os.fspath(output) if output else None, options.pop("format", None)
    format = vector_format(path, chosen) if path else "w2v"
    with report.speaking(not quiet):
        request = training_request(None if corpus is None else source_of(corpus), model, options)
        embedding = Training(request, path, format).run()
    if path:
        embedding.save(path, format)
    return Model(embedding)
