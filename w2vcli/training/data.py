"""What a model is trained on."""

import dataclasses
import functools
from typing import Protocol

from w2vcli.corpus.catalog import Catalog
from w2vcli.corpus.corpus import Corpus
from w2vcli.corpus.counts.cooccurrence import CountSettings
from w2vcli.corpus.counts.documents import BagFile
from w2vcli.corpus.loading import WordFilter
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.tokenizers import Tokenizer
from w2vcli.formats.matrix import Matrix
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.runtime.arrays import Array
from w2vcli.training.choices import Choices
from w2vcli.training.summary import CorpusSummary
from w2vcli.vectors.encoder import Encoder


class TrainingText(Protocol):
    """A corpus that has been read. Its tokens lie on this machine, or on the workers of a cluster."""

    name: str
    vocabulary: Vocabulary
    catalog: Catalog
    tokenizer: Tokenizer

    def corpus(self) -> Corpus:
        """Its tokens, brought to this machine."""

    def matrix(self, settings: CountSettings) -> Matrix:
        """Count which of its words occur together."""

    def fingerprint(self) -> str:
        """A checksum of its words and tokens, by which a checkpoint knows it again."""

    def neighboured(self) -> Array:
        """For each word, whether it ever shares a line with another known token."""

    def keep_words(self, kept: Array) -> None:
        """Leave all but the words of these ids out of the vocabulary."""


@dataclasses.dataclass(kw_only=True)
class TrainingData:
    """A model trains on `corpus`, `matrix` or `bags`, as its `Traits.data` says."""

    vocabulary: Vocabulary  # of the first language
    catalog: Catalog
    tokenizer: Tokenizer
    summary: CorpusSummary
    folder: str  # for scratch files

    texts: dict[str, TrainingText] = dataclasses.field(default_factory=dict)  # by language; none with --cooc
    matrix: Matrix | None = None
    bags: dict[str, BagFile] = dataclasses.field(default_factory=dict)  # by language
    start: Encoder | None = None  # from --init
    valid: Corpus | None = None  # from --valid

    # What the caller asked for, since a classifier chooses its own words and can search for its own settings.
    choices: Choices
    reading: Reading
    word_filter: WordFilter
    imitates_tool: bool = False  # the request came through another tool's interface

    @property
    def text(self) -> TrainingText:
        """That of the first language."""
        return next(iter(self.texts.values()))

    @functools.cached_property
    def corpus(self) -> Corpus:
        return self.text.corpus()

    def word_counts(self) -> dict[str, BagFile]:
        """How often each document has each word, by language. They are counted at the first call."""
        for language, text in self.texts.items():
            if language not in self.bags:
                matrix = text.matrix(CountSettings("bow"))
                self.bags[language] = BagFile.of(matrix, self.folder, self.catalog.shared_rows())
        return self.bags
