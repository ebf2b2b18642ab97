"""The classifier that `load`, `train` and `Model.classify` return."""

import os
from typing import TYPE_CHECKING, Any

from w2vcli.api.arguments import Corpus, Path, options_of

if TYPE_CHECKING:
    from w2vcli.classify.predictions import Labeller


class Classifier:
    """Gives texts their labels. It can be pickled, and used from several threads."""

    def __init__(self, labeller: "Labeller", history: "list[float | None] | None" = None) -> None:
        self._labeller, self._history = labeller, history or []

    def __repr__(self) -> str:
        return f"<w2vcli classifier: {len(self.labels):,} labels>"

    @property
    def labels(self) -> list[str]:
        """All that it can give."""
        return self._labeller.labels

    @property
    def history(self) -> list[float | None]:
        """Each epoch's mean loss, if `train` has just made it."""
        return self._history

    def predict(self, documents: Corpus, k: int = 1, threshold: float = 0.0, **options: Any) -> list[Any]:
        """For each document, up to `k` (label, probability) pairs, likeliest first. One string alone gives one such
        list.

        A text with no known feature gets none. The options are `threads`, `lang`, `cluster`, `workers`, and those on
        how to read text.
        """
        from w2vcli.classify.predictions import all_answers
        from w2vcli.corpus.sources import source_of

        if isinstance(documents, str):
            return self.predict([documents], k, threshold, **options)[0]
        if isinstance(documents, (list, tuple)) and not documents:
            return []
        checked = options_of(options, "threads", "lang", "cluster", "workers", k=k, threshold=threshold)
        return [
            row
            for part in all_answers(self._labeller, source_of(documents), checked)
            for row in part.named(self.labels)
        ]

    def test(self, corpus: Corpus, k: int = 1, threshold: float = 0.0, **options: Any) -> dict[str, float]:
        """The rows of `w2vcli classify test`, such as `accuracy`, on labelled documents. It also takes `confusion`."""
        from w2vcli.classify.predictions import report_card
        from w2vcli.corpus.sources import source_of

        checked = options_of(options, "threads", "lang", "confusion", k=k, threshold=threshold)
        return dict(report_card(self._labeller, source_of(corpus), checked))

    def save(self, path: Path, format: str | None = None, *, max_size: str | int | None = None) -> None:
        """The names .bin and .ftz select fastText's formats. `max_size`, such as "2M", prunes and quantises."""
        from w2vcli.classify.supervised.classifier import SupervisedClassifier
        from w2vcli.files.convert import save_classifier
        from w2vcli.formats.atomic import check_outputs
        from w2vcli.formats.vector_files import vector_format
        from w2vcli.runtime.errors import UsageError
        from w2vcli.runtime.rules import memory_size

        check_outputs([path := os.fspath(path)], [])
        is_supervised = isinstance(self._labeller, SupervisedClassifier)
        if (format := vector_format(path, format, is_supervised)) not in ("w2v", "fasttext") or (
            max_size and not is_supervised
        ):
            raise UsageError(
                f"{path}: a classifier is saved as .w2v; a supervised one also as .bin or .ftz, or with max_size"
            )
        if isinstance(self._labeller, SupervisedClassifier):
            save_classifier(self._labeller.model, path, format, memory_size(max_size, "max_size") if max_size else None)
        else:
            self._labeller.save(path, format)
