"""Everything that a caller asks of one training run."""

import dataclasses
import os
from typing import NamedTuple

from w2vcli.corpus.loading import WordFilter
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.sources import Source, paths_of
from w2vcli.corpus.tokenizers import Tokenizer
from w2vcli.formats.privacy import Input
from w2vcli.formats.streams import files_in
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.runtime.resources import Compute
from w2vcli.training.choices import Choices
from w2vcli.training.model_type import ModelType, Traits
from w2vcli.training.settings import Settings
from w2vcli.training.summary import CorpusSummary
from w2vcli.vectors.loading import EncoderSource

DEFAULT_CHECKPOINT_SECONDS = 600.0


class CheckpointRequest(NamedTuple):
    path: str
    every: float = DEFAULT_CHECKPOINT_SECONDS
    resume: bool = False


@dataclasses.dataclass(frozen=True, kw_only=True)
class TrainingRequest:
    """A string here is a path."""

    model: ModelType[Settings]
    choices: Choices = Choices()
    reading: Reading = Reading()
    compute: Compute = Compute()

    sources: dict[str, Source] = dataclasses.field(default_factory=dict)  # by language; empty with `cooc`
    cooc: str | None = None  # a matrix to train on, in place of text
    vocab: str | None = None
    vocabulary: Vocabulary | None = None  # to use in place of the one in `vocab`
    phrases: str | None = None
    stop_words: str | None = None
    init: EncoderSource | None = None
    testsets: tuple[str, ...] = ()  # to score each epoch on
    valid: Source | None = None
    checkpoint: CheckpointRequest | None = None
    imitates_tool: bool = False  # as word2vec and fastText do, it keeps words whose vectors stay random

    @property
    def typical_settings(self) -> Settings:
        """The settings for a typical corpus, which show what the model takes and needs before any is read."""
        return self.model.settings(self.choices, CorpusSummary())

    @property
    def traits(self) -> Traits:
        return self.model.traits(self.typical_settings)

    @property
    def tokenizer(self) -> Tokenizer | None:
        """The caller's, or else the model's own default. `--tokenizer auto` sets that aside, and gives None."""
        if self.reading.tokenizer or "tokenizer" in self.reading.given:
            return self.reading.tokenizer
        return self.model.tokenizer

    def word_filter(self) -> WordFilter:
        min_count = self.choices.min_count
        max_vocab = self.choices.max_vocab
        if self.vocabulary is not None:
            return WordFilter(self.vocabulary, min_count, max_vocab)
        # With a matrix there is no text, so --encoding describes the vocabulary file.
        decoding = self.reading if self.cooc else self.reading.for_side_file()
        return WordFilter.from_file(self.vocab, decoding, min_count=min_count, max_vocab=max_vocab)

    def inputs(self) -> list[Input]:
        """For `check_outputs`: what no output may replace, or be more open than."""
        inputs: list[Input] = [path for path in (self.cooc, self.vocab, self.phrases, self.stop_words) if path]
        for source in self.sources.values():
            inputs += paths_of(source)
        if self.valid is not None:
            inputs += paths_of(self.valid)
        if self.init is not None:
            inputs += self.init.inputs()
        for path in self.testsets:
            inputs.append(path)
            if os.path.isdir(path):
                inputs += files_in(path)
        return inputs
