"""The classifier that `load`, `train` and `Model.classify` return: a thin front for `classify.TextClassifier`."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from w2vcli.api.arguments import Corpus, Path, options_of, paths_in
from w2vcli.api.options import Options
from w2vcli.corpus.sources import source_of
from w2vcli.formats.atomic import check_outputs
from w2vcli.runtime.rules import checked, memory_size

if TYPE_CHECKING:
    from w2vcli.classify.classifier import TextClassifier
    from w2vcli.classify.scorer import LabelQuery


def label_query(options: Options) -> "LabelQuery":
    """From -k, --threshold, --lang and --explain."""
    from w2vcli.classify.scorer import LabelQuery

    return LabelQuery(
        options.get("k", 1), options.get("threshold", 0.0), options.text("lang"), options.get("explain", 0)
    )


class Classifier:
    """Gives texts their labels. It can be pickled, and used from several threads."""

    def __init__(self, classifier: "TextClassifier", history: Sequence[float | None] = ()) -> None:
        self._classifier = classifier
        self._history = list(history)

    def __repr__(self) -> str:
        return f"<w2vcli classifier: {len(self.labels):,} labels>"

    @property
    def labels(self) -> list[str]:
        """All that it can give."""
        return self._classifier.labels

    @property
    def history(self) -> list[float | None]:
        """Each epoch's mean loss, if `train` has just made it."""
        return self._history

    def predict(
        self, documents: Corpus, k: int = 1, threshold: float = 0.0, *, output: Path | None = None, **options: Any
    ) -> list[Any]:
        """For each document, a list of up to `k` (label, probability) pairs, likeliest first.

        One string alone gives one such list. A text with no known feature gets an empty one. The options are `threads`,
        `lang`, `cluster`, `workers`, and those on how to read text.

        With `output`, the records are written there instead, as by `classify predict -o`, and the list is empty. A
        string is then a path, and `explain` is an option too.
        """
        if output is not None:
            given = options_of(options, "threads", "lang", "cluster", "workers", "explain", k=k, threshold=threshold)
            self._write_predictions(documents, os.fspath(output), given)
            return []
        if isinstance(documents, str):
            options.setdefault("threads", 1)  # counting the usable cores would take longer than one text does
            return self.predict([documents], k, threshold, **options)[0]
        given = options_of(options, "threads", "lang", "cluster", "workers", k=k, threshold=threshold)
        source = source_of(documents, given.reading())
        answers = []
        for predictions in self._classifier.predict(source, given.reading(), given.compute(), label_query(given)):
            answers += predictions.named(self.labels)
        return answers

    def _write_predictions(self, corpus: Corpus, output: str, given: Options) -> None:
        from w2vcli.classify.predicted_records import write_predictions

        source = source_of(corpus, given.reading())
        write_predictions(
            self._classifier,
            source,
            given.reading(),
            given.compute(),
            label_query(given),
            output=output,
            given_paths=paths_in(corpus),
        )

    def explain(
        self, documents: Corpus, words: int = 5, *, k: int = 1, threshold: float = 0.0, **options: Any
    ) -> list[Any]:
        """As `predict`, with (label, probability, because) in place of each pair.

        `because` has a (word, share) pair for up to `words` words that counted most for that label, the largest first.
        """
        if isinstance(documents, str):
            options.setdefault("threads", 1)
            return self.explain([documents], words, k=k, threshold=threshold, **options)[0]
        count = checked("words", words)
        given = options_of(options, "threads", "lang", "cluster", "workers", k=k, threshold=threshold, explain=count)
        source = source_of(documents, given.reading())
        answers = []
        for predictions in self._classifier.predict(source, given.reading(), given.compute(), label_query(given)):
            answers += predictions.explained(self.labels)
        return answers

    def test(
        self, corpus: Corpus, k: int = 1, threshold: float = 0.0, *, by_label: bool = False, **options: Any
    ) -> Any:
        """The rows of `w2vcli classify test` on labelled documents, as a dictionary with keys such as `accuracy`.

        With `by_label`, it is a list of named tuples of `label`, `precision`, `recall`, `f1` and `support`, whose last
        is `macro`. It also takes `confusion`.
        """
        from w2vcli.classify.testing import tally_on

        given = options_of(options, "threads", "lang", "confusion", k=k, threshold=threshold)
        tally = tally_on(
            self._classifier,
            source_of(corpus, given.reading()),
            given.reading(),
            given.compute(),
            label_query(given),
            confusion=given.text("confusion"),
        )
        return tally.rows_by_label() if by_label else dict(tally.rows(k))

    def save(self, path: Path, format: str | None = None, *, max_size: str | int | None = None) -> None:
        """The names .bin and .ftz select fastText's formats. `max_size`, such as "2M", prunes and quantises."""
        from w2vcli.formats.vector_files import vector_format

        path = os.fspath(path)
        check_outputs([path], [])
        format = vector_format(path, format, self._classifier.is_supervised)
        self._classifier.save(path, format, memory_size(max_size, "max_size") if max_size else None)
