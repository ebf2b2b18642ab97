"""Predicting and testing with fastText's conventions, where those differ from ours."""

import os
from collections.abc import Iterator

from w2vcli.classify.classifier import Predictions, TextClassifier
from w2vcli.classify.evaluation import Tally
from w2vcli.classify.ranking import BestLabels
from w2vcli.classify.scorer import LabelQuery
from w2vcli.classify.supervised.as_fasttext import ScorerAsFastText, as_fasttext_reads
from w2vcli.classify.supervised.scorer import BLOCK_BYTES
from w2vcli.corpus.blocks import TextBlock
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.sources import list_pieces
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.resources import Compute

Path = str | os.PathLike[str]
ALL_LABELS = -1  # as a k
READING = Reading(input_format="fasttext", errors="replace", cr_is_space=True, has_end_token=True, exact_labels=True)


class FastTextScorer(ScorerAsFastText):
    """With the calls of fastText's module and commands."""

    def predict_lines(self, lines: str, k: int, threshold: float) -> BestLabels:
        """On the caller's thread, as in fastText."""
        most = self.most_labels(k)
        whole = TextBlock(as_fasttext_reads(lines.encode()), self.tokenizer)
        blocks = list(whole.split(BLOCK_BYTES)) or [whole]
        parts = [self.predictor.predict_as_fasttext(block.text, block.tokenizer, most, threshold) for block in blocks]
        return BestLabels.joined(parts)

    def predict_file(self, path: Path, k: int, threshold: float, with_labels: bool = False) -> Iterator[Predictions]:
        source = list_pieces([os.fspath(path)])
        query = LabelQuery(self.most_labels(k), min(max(threshold, 0.0), 1.0))
        return TextClassifier(self).stream(source, READING, Compute(), query, with_labels)

    def labelled_lines(
        self, path: Path, k: int, threshold: float
    ) -> Iterator[tuple[set[str], list[tuple[str, float]]]]:
        """Each line's true labels and its predictions. Unknown labels are left out, and so are lines with no other."""
        known = set(self.labels)
        for predictions in self.predict_file(path, k, threshold, with_labels=True):
            for truth, pairs in zip(predictions.records.labels, predictions.named(self.labels)):
                wanted = known.intersection(truth)
                if wanted:
                    yield wanted, pairs

    def test_file(self, path: Path, k: int, threshold: float) -> Tally:
        tally = Tally()
        for truth, pairs in self.labelled_lines(path, k, threshold):
            tally.add(truth, [label for label, _ in pairs])
        return tally

    def hidden_vector(self, line: str) -> Array:
        hidden = self.predictor.hidden_of_text(as_fasttext_reads(line.encode()), self.tokenizer)
        return hidden.vectors[0, : self.model.arguments.dim]

    def most_labels(self, k: int) -> int:
        if k < 1 and k != ALL_LABELS:
            raise ValueError("k needs to be 1 or higher!")
        return len(self.labels) if k == ALL_LABELS else k
