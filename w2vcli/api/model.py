"""The model that `load` and `train` return. It checks its arguments, and hands them to the library.

A job's module is imported when the job is first asked for, so that loading a model and looking up words stay quick.
"""

import functools
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from w2vcli.api.arguments import CONVERTING, Corpus, Key, Path, optional_path, optional_source, options_of
from w2vcli.api.classifier import Classifier
from w2vcli.corpus.sources import source_of
from w2vcli.files.opening import AnyModel, documents_of, encoder_of, lookup_in, save_model
from w2vcli.runtime.arrays import Array, all_finite
from w2vcli.runtime.errors import UnknownKey, UsageError
from w2vcli.runtime.rules import checked
from w2vcli.search.collection import Collection
from w2vcli.vectors.encoder import Encoder
from w2vcli.vectors.mean_encoder import plain_encoder
from w2vcli.vectors.queries import Lookup, Ranking
from w2vcli.vectors.ranking import Question, similarity
from w2vcli.vectors.static.encoder import StaticEncoder
from w2vcli.vectors.vectors import Vectors

if TYPE_CHECKING:
    from w2vcli.search.duplicates import Member, Pair
    from w2vcli.search.hits import Hit, SectionHit
    from w2vcli.search.searcher import Searcher
    from w2vcli.studies.clustering import Topic
    from w2vcli.studies.comparison import Change
    from w2vcli.vectors.evaluation import Score

_KEY_TYPES = (str, int, np.integer)
_KEPT_SEARCHERS = 8  # one for each of the latest sets of options


def _keys(keys: Key | Iterable[Key]) -> list[str]:
    if isinstance(keys, _KEY_TYPES):
        return [str(keys)]
    return [str(key) for key in keys]


def _checked_if_given(name: str, value: object) -> Any:
    return None if value is None else checked(name, value)


class Documents(Mapping[str, Array]):
    """Document vectors by id. Ids are strings."""

    def __init__(self, documents: Vectors) -> None:
        self._documents = documents

    @property
    def vectors(self) -> Array:
        """float32, with a row for each id."""
        return self._documents.store.matrix()

    def __getitem__(self, key: str) -> Array:
        _, vector = self._documents.lookup(str(key))
        return vector

    def __iter__(self) -> Iterator[str]:
        return iter(self._documents.keys)

    def __len__(self) -> int:
        return len(self._documents)


class Model:
    """Word vectors, and document vectors if the model has them.

    `model[word]` is a vector, and `model[words]` has a row for each. A whole number stands for its digits, and an
    unknown key raises a `KeyError`. A model can be pickled, and queried from several threads.
    """

    def __init__(self, model: AnyModel, lang: str | None = None, history: Sequence[float | None] = ()) -> None:
        self._model = model
        self._encoder = encoder_of(model)
        self._chosen_language = lang or None
        self._language = self._encoder.language(lang)
        self._history = list(history)

    @property
    def _words(self) -> Vectors:
        """A static model makes them only when they are first asked for."""
        return self._encoder.words[self._language]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).copy().items() if name != "_searcher"}

    def __repr__(self) -> str:
        return f"<w2vcli model: {len(self):,} words, {self._encoder.dimension} dimensions>"

    # What it holds.

    @functools.cached_property
    def keys(self) -> list[str]:
        """The words, most frequent first."""
        return list(self._words.keys)

    @functools.cached_property
    def counts(self) -> dict[str, int]:
        """How often each word occurred; empty if the file does not say."""
        if self._words.counts is None:
            return {}
        return dict(zip(self.keys, self._words.counts.tolist()))

    @property
    def settings(self) -> dict[str, Any]:
        """The options that it was trained with, defaults included; empty for another tool's word vectors."""
        settings = dict(self._encoder.settings)
        if isinstance(self._encoder, StaticEncoder):
            settings["model"] = self._encoder.kind
        if settings and self._encoder.tokenizer:
            settings["tokenizer"] = self._encoder.tokenizer.name
        return settings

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
        return Documents(documents_of(self._model))

    def __len__(self) -> int:
        return len(self._words)

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys)

    def __contains__(self, key: object) -> bool:
        if not isinstance(key, _KEY_TYPES):
            return False
        word = self._spelling(key)
        if self._words.find(word) >= 0:
            return True
        return self._words.composer is not None and self._words.compose(word) is not None

    def __getitem__(self, key: Key | Iterable[Key]) -> Array:
        if isinstance(key, _KEY_TYPES):
            _, vector = self._words.lookup(self._spelling(key))
            return vector
        rows = [self[word] for word in key]
        return np.array(rows, np.float32).reshape(-1, self._encoder.dimension)

    def _spelling(self, key: object) -> str:
        return self._encoder.spelling(str(key), self._language)

    def _lookup(self, source: str = "words", target: str = "words", to_lang: str | None = None) -> Lookup:
        return lookup_in(self._model, source, target, self._language, to_lang)

    def _words_alone(self) -> Encoder:
        return plain_encoder(self._words, self._encoder)

    # Questions about words.

    def nearest(
        self,
        key: Key | Array | Sequence[float] | None = None,
        k: int = 10,
        *,
        plus: Key | Iterable[Key] = (),
        minus: Key | Iterable[Key] = (),
        source: str = "words",
        to: str = "words",
        restrict: int | None = None,
        to_lang: str | None = None,
    ) -> Ranking:
        """The (key, cosine) pairs nearest a key, a vector, or the unit vectors of `plus` less those of `minus`.

        `source` and `to` are "words" or "docs".
        """
        if not {source, to} <= {"words", "docs"}:
            raise UsageError("source and to must be 'words' or 'docs'")
        lookup = self._lookup(source, to, to_lang)
        added = _keys(plus)
        subtracted = _keys(minus)
        if isinstance(key, _KEY_TYPES):
            question = lookup.neighbours([str(key), *added], subtracted)
        elif not added and not subtracted:
            question = Question(self._checked_vector(key)[None])
        elif key is None:
            question = lookup.neighbours(added, subtracted)
        else:
            raise UsageError("plus and minus take keys, and do not go with a vector")
        return next(lookup.answer([question], checked("k", k), restrict=_checked_if_given("restrict", restrict)))

    def _checked_vector(self, numbers: object) -> Array:
        vector = np.asarray(numbers, np.float32)
        if vector.shape != (self._encoder.dimension,) or not all_finite(vector):
            raise UsageError(f"give a key as a string, or a vector of {self._encoder.dimension} finite numbers")
        return vector

    def analogy(self, a: Key, b: Key, c: Key, k: int = 10, method: str = "3cosadd") -> Ranking:
        """a is to b as c is to these."""
        lookup = self._lookup()
        question = lookup.analogy(str(a), str(b), str(c), checked("method", method))
        return next(lookup.answer([question], checked("k", k), method))

    def similarity(self, a: Key, b: Key, *, docs: bool = False) -> float:
        """The cosine of two words, or of two documents."""
        side = "docs" if docs else "words"
        lookup = self._lookup(side, side)
        _, first = lookup.find(str(a))
        _, second = lookup.find(str(b))
        return similarity(first, second)

    def axis(
        self,
        words: Key | Iterable[Key] = (),
        *,
        plus: Key | Iterable[Key],
        minus: Key | Iterable[Key],
        k: int = 10,
        restrict: int | None = None,
    ) -> Ranking:
        """Each word's cosine with the direction from `minus` to `plus`. With no words, k at each end of it."""
        lookup = self._lookup()
        axis = lookup.axis(_keys(plus), _keys(minus))
        if keys := _keys(words):
            return [lookup.along(axis, key) for key in keys]
        return lookup.both_ends(axis, checked("k", k), _checked_if_given("restrict", restrict))

    def odd(self, words: Iterable[Key]) -> Ranking:
        """Each word's cosine with the mean of them all. The one that belongs least comes first."""
        return self._lookup().odd(_keys(words))

    def expand(self, text: str, k: int = 10, *, to_lang: str | None = None) -> Ranking:
        """Words to add to a search query."""
        lookup = self._lookup(to_lang=to_lang)
        return next(lookup.answer([lookup.expansion(text)], checked("k", k)))

    # Documents.

    def infer(self, documents: Corpus, *, lang: str | None = None, threads: int | None = None, **reading: Any) -> Array:
        """A row for each document: a string, a list of tokens, or a record. One string alone gives one vector.

        A `pathlib.Path` or a data frame is read as a corpus. With files it also takes `cluster` and `workers`.
        """
        from w2vcli.training.inference import infer

        if isinstance(documents, str):
            return self.infer([documents], lang=lang, threads=threads, **reading)[0]
        if isinstance(documents, (list, tuple)) and not documents:
            return np.zeros((0, self._encoder.dimension), np.float32)
        given = options_of(reading, "cluster", "workers", threads=threads)
        vectors = infer(
            self._encoder,
            source_of(documents, given.reading()),
            given.reading(),
            given.compute(),
            lang or self._language,
        )
        return vectors.store.matrix()

    @functools.cached_property
    def _searcher(self) -> "Callable[..., Searcher]":
        """Takes the options of a search, and builds a searcher only for those that it has not met lately."""
        from w2vcli.files.collections import collection_to_search
        from w2vcli.search.searcher import Searcher

        build = functools.partial(Searcher, collection_to_search(self._model), lang=self._language)
        return functools.lru_cache(_KEPT_SEARCHERS)(build)

    def search(
        self,
        text: str,
        k: int = 10,
        *,
        lexical: float | None = None,
        feedback: int | None = None,
        to_lang: str | None = None,
        where: Mapping[str, object] | str | Sequence[str] | None = None,
    ) -> "list[Hit | SectionHit]":
        """The documents that best match a text, each as its `key`, `score` and `text`, which in a collection is
        the passage that matched. `where` has the values that a collection's fields must have, or conditions
        such as "year>=1969". A text that matches nothing gives an empty list."""
        from w2vcli.search.conditions import conditions_of

        searcher = self._searcher(
            to_lang=to_lang,
            lexical=_checked_if_given("lexical", lexical),
            feedback=_checked_if_given("feedback", feedback),
            where=tuple(conditions_of(where)),
        )
        try:
            return searcher.search(text, checked("k", k))
        except UnknownKey:
            return []

    def index(self, corpus: Corpus | None = None, *, remove: Key | Iterable[Key] = (), **options: Any) -> "Model":
        """A new collection of these documents, to search and to save. If this model is one, the new one also has its
        documents, but for those that the corpus replaces or `remove` lists. It takes `split`, `title_field` and
        `threads`."""
        from w2vcli.api.indexing import index_request
        from w2vcli.files.indexing import requested_collection

        request = index_request(corpus, _keys(remove), options, self._language)
        return Model(requested_collection(self._model, request), self._language)

    def record(self, key: Key) -> dict[str, str | list[str]]:
        """The `text` and the other fields of a collection's document."""
        if not isinstance(self._model, Collection):
            raise UsageError("only a collection stores its documents; make one with `index`")
        return self._model.record(str(key))

    def duplicates(self, min_score: float = 0.9, *, groups: bool = False) -> "list[Pair] | list[Member]":
        """The pairs of documents that are nearly the same, best first, each as `a`, `b` and `score`. An exact copy is
        paired only with its earliest copy. With `groups`, the documents that pairs link, each as `group` and `key`; a
        group starts with its earliest document."""
        from w2vcli.files.collections import collection_of
        from w2vcli.search.duplicates import duplicate_groups, duplicates

        collection = collection_of(self._model)
        min_score = checked("min_score", min_score)
        return duplicate_groups(collection, min_score) if groups else duplicates(collection, min_score)

    def classify(
        self, corpus: Corpus, method: str = "linear", *, output: Path | None = None, **options: Any
    ) -> Classifier:
        """Fit a classifier on these vectors, as `w2vcli classify fit` does. It takes `seed`, `epochs` and `threads`."""
        from w2vcli.classify.fitting import fit_classifier

        given = options_of(options, "seed", "epochs", "threads", "lang")
        classifier = fit_classifier(
            self._encoder,
            source_of(corpus, given.reading()),
            given.reading(),
            given.compute(),
            output=optional_path(output),
            method=method,
            language=given.get("lang", self._language),
            seed=given.get("seed", 1),
            epochs=given.number("epochs"),
        )
        return Classifier(classifier)

    # Studies.

    def compare(
        self, other: "Model", words: Key | Iterable[Key] = (), *, k: int = 20, baseline: "Model | None" = None
    ) -> "list[Change]":
        """These words, or the k whose use differs most in the other model's corpus, each as its `key`, `change`,
        `count_a`, `count_b`, `near_a` and `near_b`. `baseline` is a second run on this model's corpus."""
        from w2vcli.studies.comparison import Comparison

        if not isinstance(other, Model) or not isinstance(baseline, Model | None):
            raise UsageError("compare takes models; open a file with `w2vcli.load`")
        second_run = None if baseline is None else baseline._words_alone()
        comparison = Comparison(self._words_alone(), other._words_alone(), second_run)
        places = [comparison.place(word) for word in _keys(words)]
        return comparison.changes(places or None, checked("k", k))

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
        from w2vcli.studies.clustering import TopicSettings
        from w2vcli.studies.topics import find_topics

        settings = TopicSettings(
            count=checked("k", k),
            words=checked("words", words),
            seed=checked("seed", seed),
            lang=lang or self._chosen_language,
        )
        found = find_topics(
            self._model,
            settings,
            of=checked("of", of),
            assignments=optional_path(assignments),
            html=optional_path(html),
        )
        return found.topics

    def explore(self, output: Path, corpus: Corpus | None = None, **options: Any) -> None:
        """Write a page for exploring the model. `corpus` has its documents' whole texts. It takes `k`, `words`, `seed`,
        `title_field` and `threads`."""
        from w2vcli.studies.clustering import TopicSettings
        from w2vcli.studies.page import explore
        from w2vcli.studies.page.settings import PageSettings

        given = options_of(options, "k", "words", "seed", "title_field", "threads")
        topics = TopicSettings(
            count=given.number("k"), words=given.get("words", 10), seed=given.get("seed", 1), lang=self._language
        )
        settings = PageSettings(
            topics=topics, reading=given.reading(), title_field=given.text("title_field"), compute=given.compute()
        )
        explore(self._model, optional_source(corpus, given), os.fspath(output), settings)

    def evaluate(self, testset: Path, *, restrict: int | None = None, **reading: Any) -> "list[Score]":
        """Each section of a test set, and last `all`, as its `section`, `score`, `answered` and `skipped`."""
        from w2vcli.studies.evaluate import EvaluationSettings, evaluate
        from w2vcli.vectors.evaluation import DEFAULT_RESTRICT

        given = options_of(reading, "lexical", "feedback", restrict=restrict)
        settings = EvaluationSettings(
            restrict=given.get("restrict", DEFAULT_RESTRICT),
            lang=self._language,
            lexical=given.number("lexical"),
            feedback=given.number("feedback"),
            reading=given.reading(),
        )
        return [score for _, score in evaluate(self._model, [os.fspath(testset)], settings)]

    def plot(self, output: Path, keys: Iterable[Key] = (), *, docs: bool = False, seed: int = 1) -> None:
        """Draw these words or documents, or else the most frequent, in a .png or .svg file."""
        from w2vcli.studies.plot import draw

        draw(os.fspath(output), self._model, _keys(keys), docs=docs, seed=checked("seed", seed), lang=self._language)

    # Files.

    def convert(self, *, align_to: "Model | Path | None" = None, **options: Any) -> "Model":
        """A new model, as `w2vcli convert` would write it. It also takes `dictionary`, `dim`, `dtype`, `max_size`,
        `limit`, `keep`, `normalize`, `subwords` and `docs`."""
        from w2vcli.api.converting import conversion_of
        from w2vcli.files.convert import converted

        target = align_to._words_alone() if isinstance(align_to, Model) else align_to
        lang = self._language if len(self._encoder.words) > 1 else None
        given = options_of(options, *CONVERTING, align_to=target, lang=lang)
        return Model(converted(self._model, conversion_of(given)))

    def save(self, path: Path, format: str | None = None) -> None:
        """The name selects the format, as on the command line."""
        from w2vcli.formats.model_output import check_model_output, model_format

        path = os.fspath(path)
        format = model_format(path, format)
        keeps_documents = isinstance(self._model, Collection) and self._model.records is not None and format == "w2v"
        check_model_output(path, format, [], replaces_collection=keeps_documents)
        save_model(self._model, path, format, self._language)
