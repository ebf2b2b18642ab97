"""The model that `load` and `train` return."""

import functools
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from w2vcli.arrays import Array, all_finite
from w2vcli.errors import UsageError
from w2vcli.settings.options import Options
from w2vcli.settings.rules import READING_RULES, checked
from w2vcli.vectors.embedding import Embedding
from w2vcli.vectors.queries import Lookup, Ranking
from w2vcli.vectors.ranking import Question, similarity
from w2vcli.vectors.table import VectorTable

if TYPE_CHECKING:
    from w2vcli.tasks.clustering import Topic
    from w2vcli.tasks.search import Hit
    from w2vcli.vectors.evaluation import Score

Path = str | os.PathLike[str]
Corpus = Path | Iterable[str | Iterable[str] | Mapping[str, object] | os.PathLike[str]]


class Documents(Mapping[str, Array]):
    """Document vectors by id. Ids are strings."""

    def __init__(self, table: VectorTable) -> None:
        self._table = table

    @property
    def vectors(self) -> Array:
        return self._table.store.matrix()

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
        return self._words.store.matrix()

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
        side = "docs" if docs else "words"
        lookup = Lookup(self._embedding, side, side, self._language)
        return similarity(lookup.find(str(a))[1], lookup.find(str(b))[1])

    def infer(self, documents: Corpus, *, lang: str | None = None, threads: int | None = None, **reading: str) -> Array:
        """A row for each document: a string, a list of tokens, or a record. One string alone gives one vector.

        A `pathlib.Path` or a data frame is read as a corpus.
        """
        from w2vcli.pipeline.inference import Texts
        from w2vcli.text.sources import source_of

        if isinstance(documents, str):
            return self.infer([documents], lang=lang, threads=threads, **reading)[0]
        if isinstance(documents, (list, tuple)) and not documents:
            return np.zeros((0, self._embedding.dimension), np.float32)
        options = options_of(reading, lang=lang or self._language, threads=threads)
        return Texts.read(self._embedding, source_of(documents), options).infer_table().store.matrix()

    def expand(self, text: str, k: int = 10, *, to_lang: str | None = None) -> Ranking:
        """Words to add to a search query."""
        lookup = Lookup(self._embedding, lang=self._language, to_lang=to_lang)
        return next(lookup.answer([lookup.expansion(text)], checked("k", k)))

    def search(
        self,
        text: str,
        k: int = 10,
        *,
        lexical: float | None = None,
        feedback: int | None = None,
        to_lang: str | None = None,
    ) -> "list[Hit]":
        """The documents that best match a text, each as its `key`, `score` and opening `text`."""
        from w2vcli.tasks.search import Searcher

        lookup = Lookup(self._embedding, lang=self._language, to_lang=to_lang)
        return Searcher(lookup, Options({"lexical": lexical, "feedback": feedback})).search(text, checked("k", k))

    def topics(self, k: int = 20, *, words: int = 10, seed: int = 1, lang: str | None = None) -> "list[Topic]":
        """Clusters of the documents, each as its `number`, its `size`, and its `words` in each language."""
        from w2vcli.tasks.topics import find_topics

        return find_topics(self._embedding, Options({"k": k, "words": words, "seed": seed, "lang": lang}))

    def evaluate(self, testset: Path, *, restrict: int | None = None, **reading: str) -> "list[Score]":
        """Each section of a test set, and last `all`, as its `section`, `score`, `answered` and `skipped`."""
        from w2vcli.tasks.evaluate import evaluate

        options = options_of(reading, lang=self._language, restrict=restrict)
        return [score for _, score in evaluate(self._embedding, [os.fspath(testset)], options)]

    def save(self, path: Path, format: str | None = None) -> None:
        """The name selects the format, as on the command line."""
        from w2vcli.formats.atomic import check_outputs
        from w2vcli.formats.vector_files import vector_format

        check_outputs([path := os.fspath(path)], [])
        self._embedding.save(path, vector_format(path, format), self._words)


def options_of(values: Mapping[str, object], **more: object) -> Options:
    """`values` are a caller's keyword arguments, which may only say how to read text."""
    if unknown := values.keys() - READING_RULES.keys():
        raise UsageError(f"there is no option {min(unknown)!r}")
    return Options({**values, **more})
