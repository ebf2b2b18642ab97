"""The model that `load` and `train` return."""

import functools
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from w2vcli.api.arguments import CONVERTING, Corpus, Key, Path, options_of
from w2vcli.api.classifier import Classifier
from w2vcli.api.options import Options
from w2vcli.corpus.tokenizers import WHITESPACE
from w2vcli.runtime.arrays import Array, all_finite
from w2vcli.runtime.errors import UsageError
from w2vcli.runtime.rules import checked
from w2vcli.vectors.embedding import Embedding
from w2vcli.vectors.queries import Lookup, Ranking
from w2vcli.vectors.ranking import Question, similarity
from w2vcli.vectors.vectors import Vectors

if TYPE_CHECKING:
    from w2vcli.search.duplicates import Member, Pair
    from w2vcli.search.searcher import Hit
    from w2vcli.studies.clustering import Topic
    from w2vcli.studies.comparison import Change
    from w2vcli.vectors.evaluation import Score


_KEYS = (str, int, np.integer)


def _keys(keys: Key | Iterable[Key]) -> list[str]:
    return [str(keys)] if isinstance(keys, _KEYS) else list(map(str, keys))


class Documents(Mapping[str, Array]):
    """Document vectors by id. Ids are strings."""

    def __init__(self, table: Vectors) -> None:
        self._table = table

    @property
    def vectors(self) -> Array:
        """float32, with a row for each id."""
        return self._table.store.matrix()

    def __getitem__(self, key: str) -> Array:
        return self._table.lookup(str(key))[1]

    def __iter__(self) -> Iterator[str]:
        return iter(self._table.keys)

    def __len__(self) -> int:
        return len(self._table)


class Model:
    """Word vectors, and document vectors if the model has them.

    `model[word]` is a vector, and `model[words]` has a row for each. A whole number stands for its digits, and an
    unknown key raises a `KeyError`. A model can be pickled, and queried from several threads.
    """

    def __init__(self, embedding: Embedding, lang: str | None = None, history: Sequence[float | None] = ()) -> None:
        self._history = list(history)
        self._embedding, self._language = embedding, embedding.language(lang)
        self._words = embedding.words[self._language]

    @functools.cached_property
    def keys(self) -> list[str]:
        """The words, most frequent first."""
        return list(self._words.keys)

    @functools.cached_property
    def counts(self) -> dict[str, int]:
        """How often each word occurred; empty if the file does not say."""
        return {} if self._words.counts is None else dict(zip(self.keys, self._words.counts.tolist()))

    @property
    def settings(self) -> dict[str, Any]:
        """The options that it was trained with, defaults included; empty for another tool's vectors."""
        settings = self._embedding.settings
        return settings.record() | {"tokenizer": (self._embedding.tokenizer or WHITESPACE).name} if settings else {}

    @property
    def history(self) -> list[float | None]:
        """Each epoch's mean loss, if `train` has just made it."""
        return self._history

    @property
    def vectors(self) -> Array:
        """float32, with a row for each of `keys`."""
        return self._words.store.matrix()

    @property
    def docs(self) -> Documents:
        """The documents' vectors."""
        return Documents(self._embedding.require_documents())

    def __len__(self) -> int:
        return len(self._words)

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys)

    def __contains__(self, key: object) -> bool:
        return isinstance(key, _KEYS) and self._words.find(self._embedding.spelling(str(key), self._language)) >= 0

    def __getitem__(self, key: Key | Iterable[Key]) -> Array:
        if isinstance(key, _KEYS):
            return self._words.lookup(self._embedding.spelling(str(key), self._language))[1]
        return np.array([self[own] for own in key], np.float32).reshape(-1, self._embedding.dimension)

    def __repr__(self) -> str:
        return f"<w2vcli model: {len(self):,} words, {self._embedding.dimension} dimensions>"

    def nearest(
        self, key: Key | Array | Sequence[float] | None = None, k: int = 10, *, plus: Key | Iterable[Key] = (),
        minus: Key | Iterable[Key] = (), source: str = "words", to: str = "words",
        restrict: int | None = None, to_lang: str | None = None,
    ) -> Ranking:  # fmt: skip
        """The (key, cosine) pairs nearest a key, a vector, or the unit vectors of `plus` less those of `minus`.

        `source` and `to` are "words" or "docs".
        """
        if not {source, to} <= {"words", "docs"}:
            raise UsageError("source and to must be 'words' or 'docs'")
        lookup = Lookup(self._embedding, source, to, self._language, to_lang)
        added, taken = _keys(key if isinstance(key, _KEYS) else ()) + _keys(plus), _keys(minus)
        if (added or taken) and (key is None or isinstance(key, _KEYS)):
            question = lookup.neighbours(added, taken)
        elif added or taken:
            raise UsageError("plus and minus take keys, and do not go with a vector")
        elif (vector := np.asarray(key, np.float32)).shape == (self._embedding.dimension,) and all_finite(vector):
            question = Question(vector[None])
        else:
            raise UsageError(f"give a key as a string, or a vector of {self._embedding.dimension} finite numbers")
        return next(lookup.answer([question], checked("k", k), restrict=restrict and checked("restrict", restrict)))

    def analogy(self, a: Key, b: Key, c: Key, k: int = 10, method: str = "3cosadd") -> Ranking:
        """a is to b as c is to these."""
        lookup = Lookup(self._embedding, lang=self._language)
        return next(
            lookup.answer([lookup.analogy(str(a), str(b), str(c), checked("method", method))], checked("k", k), method)
        )

    def similarity(self, a: Key, b: Key, *, docs: bool = False) -> float:
        """The cosine of two words, or of two documents."""
        side = "docs" if docs else "words"
        lookup = Lookup(self._embedding, side, side, self._language)
        return similarity(lookup.find(str(a))[1], lookup.find(str(b))[1])

    def axis(
        self, words: Key | Iterable[Key] = (), *, plus: Key | Iterable[Key], minus: Key | Iterable[Key], k: int = 10,
        restrict: int | None = None,
    ) -> Ranking:  # fmt: skip
        """Each word's cosine with the direction from `minus` to `plus`. With no words, k at each end of it."""
        lookup = Lookup(self._embedding, lang=self._language)
        axis = lookup.axis(_keys(plus), _keys(minus))
        if keys := _keys(words):
            return [lookup.along(axis, key) for key in keys]
        return lookup.both_ends(axis, checked("k", k), restrict and checked("restrict", restrict))

    def odd(self, words: Iterable[Key]) -> Ranking:
        """Each word's cosine with the mean of them all. The one that belongs least comes first."""
        return Lookup(self._embedding, lang=self._language).odd(_keys(words))

    def compare(
        self, other: "Model", words: Key | Iterable[Key] = (), *, k: int = 20, baseline: "Model | None" = None
    ) -> "list[Change]":
        """These words, or the k whose use differs most in the other model's corpus, each as its `key`, `change`,
        `count_a`, `count_b`, `near_a` and `near_b`. `baseline` is a second run on this model's corpus."""
        from w2vcli.studies.comparison import Comparison

        if not all(isinstance(own, Model) for own in (other, self if baseline is None else baseline)):
            raise UsageError("compare takes models; open a file with `w2vcli.load`")
        a, b, *again = (own._words_alone() for own in (self, other, baseline) if own is not None)
        comparison = Comparison(a, b, again[0] if again else None)
        return comparison.changes(list(map(comparison.place, _keys(words))) or None, checked("k", k))

    def convert(self, *, align_to: "Model | Path | None" = None, **options: Any) -> "Model":
        """A new model, as `w2vcli convert` would write it. It also takes `dictionary`, `dim`, `dtype`, `max_size`,
        `limit`, `keep`, `normalize` and `docs`."""
        from w2vcli.files.convert import converted

        lang = self._language if len(self._embedding.words) > 1 else None
        given = options_of(
            options,
            *CONVERTING,
            align_to=align_to._words_alone() if isinstance(align_to, Model) else align_to,
            lang=lang,
        )
        return Model(converted(self._embedding, given))

    def _words_alone(self) -> Embedding:
        return self._embedding.only(self._words)

    def infer(self, documents: Corpus, *, lang: str | None = None, threads: int | None = None, **reading: Any) -> Array:
        """A row for each document: a string, a list of tokens, or a record. One string alone gives one vector.

        A `pathlib.Path` or a data frame is read as a corpus. With files it also takes `cluster` and `workers`.
        """
        from w2vcli.corpus.sources import source_of
        from w2vcli.training.inference import inferred

        if isinstance(documents, str):
            return self.infer([documents], lang=lang, threads=threads, **reading)[0]
        if isinstance(documents, (list, tuple)) and not documents:
            return np.zeros((0, self._embedding.dimension), np.float32)
        options = options_of(reading, "cluster", "workers", lang=lang or self._language, threads=threads)
        return inferred(self._embedding, source_of(documents), options).store.matrix()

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
        where: Mapping[str, object] | None = None,
    ) -> "list[Hit]":
        """The documents that best match a text, each as its `key`, `score` and `text`, which in a collection is
        the passage that matched. `where` has the values that a collection's fields must have."""
        from w2vcli.search.searcher import Searcher

        lookup = Lookup(self._embedding, lang=self._language, to_lang=to_lang)
        conditions = tuple(
            f"{name}={str(value).lower() if isinstance(value, bool) else value}"
            for name, value in (where or {}).items()
        )
        return Searcher(lookup, Options({"lexical": lexical, "feedback": feedback, "where": conditions})).search(
            text, checked("k", k)
        )

    def index(self, corpus: Corpus | None = None, *, remove: Key | Iterable[Key] = (), **options: Any) -> "Model":
        """A new collection of these documents, to search and to save. If this model is one, the new one also has its
        documents, but for those that the corpus replaces or `remove` lists. It takes `title_field` and `threads`."""
        from w2vcli.corpus.sources import source_of
        from w2vcli.search.indexing import indexed

        given = options_of({"lang": self._language} | options, "title_field", "threads", "lang")
        return Model(
            indexed(self._embedding, None if corpus is None else source_of(corpus), _keys(remove), given),
            self._language,
        )

    def record(self, key: Key) -> dict[str, str | list[str]]:
        """The `text` and the other fields of a collection's document."""
        if not (collection := self._embedding.collection):
            raise UsageError("only a collection stores its documents; make one with `index`")
        row = self._embedding.require_documents().lookup(str(key))[0]
        values = {name: column[row].split("\0") for name, column in collection.fields.items() if column[row]}
        return {name: own if len(own) > 1 else own[0] for name, own in values.items()} | {"text": collection.texts[row]}

    def duplicates(self, min_score: float = 0.9, *, groups: bool = False) -> "list[Pair] | list[Member]":
        """The pairs of documents that are nearly the same, best first, each as `a`, `b` and `score`. An exact copy is
        paired only with its earliest copy. With `groups`, the documents that pairs link, each as `group` and `key`; a
        group starts with its earliest document."""
        from w2vcli.search.duplicates import duplicate_groups, duplicates

        least = checked("min_score", min_score)
        return duplicate_groups(self._embedding, least) if groups else duplicates(self._embedding, least)

    def topics(
        self,
        k: int = 20,
        *,
        of: str = "docs",
        words: int = 10,
        seed: int = 1,
        lang: str | None = None,
        assignments: Path | None = None,
        html: Path | None = None,
    ) -> "list[Topic]":
        """Clusters of the "docs" or the "words", each as its `number`, its `size`, and its `words` in each language."""
        from w2vcli.studies.topics import find_topics

        return find_topics(
            self._embedding,
            Options(
                {"of": of, "k": k, "words": words, "seed": seed, "lang": lang, "assignments": assignments, "html": html}
            ),
        )

    def explore(self, output: Path, corpus: Corpus | None = None, **options: Any) -> None:
        """Write a page for exploring the model. `corpus` has its documents' whole texts. It takes `k`, `words`, `seed`,
        `title_field` and `threads`."""
        from w2vcli.corpus.sources import source_of
        from w2vcli.studies.page import explore

        given = options_of(options, "k", "words", "seed", "title_field", "threads", lang=self._language)
        explore(self._embedding, None if corpus is None else source_of(corpus), os.fspath(output), given)

    def evaluate(self, testset: Path, *, restrict: int | None = None, **reading: Any) -> "list[Score]":
        """Each section of a test set, and last `all`, as its `section`, `score`, `answered` and `skipped`."""
        from w2vcli.studies.evaluate import evaluate

        options = options_of(reading, "lexical", "feedback", lang=self._language, restrict=restrict)
        return [score for _, score in evaluate(self._embedding, [os.fspath(testset)], options)]

    def classify(
        self, corpus: Corpus, method: str = "linear", *, output: Path | None = None, **options: Any
    ) -> Classifier:
        """Fit a classifier on these vectors, as `w2vcli classify fit` does. It takes `seed`, `epochs` and `threads`."""
        from w2vcli.classify.fitted import METHODS, fit_classifier
        from w2vcli.corpus.sources import source_of

        if method not in METHODS:
            raise UsageError(f"method must be {' or '.join(METHODS)}, not {method!r}")
        given, path = (
            options_of({"lang": self._language} | options, "seed", "epochs", "threads", "lang"),
            os.fspath(output) if output else None,
        )
        return Classifier(fit_classifier(self._embedding, source_of(corpus), path, method, given))

    def plot(self, output: Path, keys: Iterable[Key] = (), *, docs: bool = False, seed: int = 1) -> None:
        """Draw these words or documents, or else the most frequent, in a .png or .svg file."""
        from w2vcli.studies.plot import draw

        draw(
            os.fspath(output),
            self._embedding,
            _keys(keys),
            Options({"docs": docs, "seed": seed, "lang": self._language}),
        )

    def save(self, path: Path, format: str | None = None) -> None:
        """The name selects the format, as on the command line."""
        from w2vcli.formats.atomic import check_outputs
        from w2vcli.formats.vector_files import vector_format

        path = os.fspath(path)
        format = vector_format(path, format)
        check_outputs([path], [], replaces_collection=self._embedding.collection is not None and format == "w2v")
        self._embedding.save(path, format, self._words)
