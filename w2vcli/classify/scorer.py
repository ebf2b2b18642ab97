"""What each kind of classifier provides: the way from a batch of texts to their best labels."""

import abc
import dataclasses
from collections.abc import Sequence

from w2vcli.classify.ranking import BestLabels
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.records import RecordBatch
from w2vcli.corpus.sources import Source
from w2vcli.corpus.tokenizers import Tokenizer
from w2vcli.formats.privacy import Privacy
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.errors import UsageError
from w2vcli.runtime.resources import Resources
from w2vcli.runtime.rules import Scalar


@dataclasses.dataclass(frozen=True)
class LabelQuery:
    """Which labels a caller wants for each document."""

    k: int = 1  # at most so many
    threshold: float = 0.0  # of at least this probability
    language: str | None = None  # of the documents, for a classifier on a model of several languages
    explain: int = 0  # how many of the words that count most for each label

    def __post_init__(self) -> None:
        if self.threshold > 1:
            raise UsageError(f"--threshold is a probability, so it must be from 0 to 1, not {self.threshold:g}")


class Scorer(abc.ABC):
    labels: list[str]
    fields: dict[str, Scalar]  # how its training records were read
    privacy: Privacy  # of the files that it was made or loaded from

    @abc.abstractmethod
    def reading_for(self, source: Source, reading: Reading, query: LabelQuery, with_labels: bool) -> Reading:
        """How this source has to be read. Refuses a tokenizer or a language that the scorer does not have.

        Without `with_labels`, nobody will look at the documents' own labels.
        """

    @abc.abstractmethod
    def batch_size(self, query: LabelQuery, threads: int) -> int:
        """How many characters of text it likes to get at once."""

    @abc.abstractmethod
    def best_labels(self, batch: RecordBatch, query: LabelQuery, resources: Resources) -> BestLabels:
        """On all threads. A text of which it knows nothing gets no label."""

    @abc.abstractmethod
    def log_odds(self, texts: Sequence[str], labels: Array, query: LabelQuery, resources: Resources) -> Array:
        """Of one label for each text, before any doubt about unknown text is taken off."""

    @abc.abstractmethod
    def word_tokenizer(self, query: LabelQuery) -> Tokenizer:
        """What cuts a text into the whole words that explain its label."""

    def without_label_tokens(self, text: str) -> str:
        """For a scorer whose `reading_for` may leave those in the text."""
        return text

    @abc.abstractmethod
    def save(self, path: str, format: str, max_size: int | None) -> None:
        """Refuses a format or a size in which it has no form."""
