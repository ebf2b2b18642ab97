"""The `ModelType` of every model that predicts words from inputs. Such a model only chooses its examples."""

import abc
import dataclasses
from typing import TYPE_CHECKING, TypeVar, cast

import numpy as np

from w2vcli.formats.ngrams import BUCKETS
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.runtime.errors import DataError, UsageError
from w2vcli.runtime.resources import Resources
from w2vcli.training.choices import Choices
from w2vcli.training.data import TrainingData
from w2vcli.training.model_type import ModelType, Traits
from w2vcli.training.prediction.deterministic import DeterministicTrainer
from w2vcli.training.prediction.encoder import ParagraphEncoder
from w2vcli.training.prediction.examples import Inputs, paragraph_inputs
from w2vcli.training.prediction.network import Network
from w2vcli.training.prediction.trainer import HogwildTrainer
from w2vcli.training.prediction.warm_start import WarmStart, can_continue, reusable_ngrams
from w2vcli.training.settings import ParagraphSettings, PredictionSettings, WordSettings
from w2vcli.training.summary import CorpusSummary
from w2vcli.training.trainer import OUTPUT_SHARES, Trainer
from w2vcli.vectors.encoder import Encoder

if TYPE_CHECKING:
    from w2vcli.training.cluster.workers import WorkerPool

Family = TypeVar("Family", bound=PredictionSettings)

# The default of --sample thins out the words that occur more often than this, within the limits below.
_THINNED_COUNT = 1500
_WEAKEST_SAMPLE = 1e-3
_STRONGEST_SAMPLE = 1e-4
_STRONGEST_DIVIDED_SAMPLE = 2e-5
# In a tiny corpus every word has a large share. One that occurs no more often than this is never thinned out.
_SPARED_COUNT = 10
_TINY_CORPUS_SAMPLE = 0.1  # thins out hardly any word

_POSITIONAL_NEEDS = "--combine positional needs --model cbow, with --loss ns and --negatives-per block"


def default_sample(corpus: CorpusSummary, divisor: float = 1.0) -> float:
    """Stronger subsampling is faster and better, if enough text is left. A `divisor` makes it stronger still."""
    sample = max(_THINNED_COUNT / max(corpus.known_tokens, 1), _STRONGEST_SAMPLE) / divisor
    sample = min(max(sample, _STRONGEST_DIVIDED_SAMPLE), _WEAKEST_SAMPLE)
    sparing_sample = min(_SPARED_COUNT / max(corpus.known_tokens, 1), _TINY_CORPUS_SAMPLE)
    return float(f"{max(sample, sparing_sample):.2g}")


def default_spelling(choices: Choices) -> float:
    """Rows that are asked for by name, that go on from old ones, or that hold n-grams already, stay as they are."""
    if choices.vectors or choices.has_init or choices.subwords:
        return 0.0
    return 1.0


def _with_checked_loss(settings: Family) -> Family:
    """Only negative sampling has settings for noise."""
    if settings.loss == "ova":
        raise UsageError("--loss ova is for --model supervised")
    if "ns" not in settings.loss:
        return dataclasses.replace(settings, negative=None, negatives_per=None, ns_exponent=None)
    if settings.negative == 0:
        raise UsageError("--negative 0 leaves nothing to keep vectors apart; use 1 or more, or --loss hs")
    return settings


def _with_checked_buckets(settings: Family, choices: Choices) -> Family:
    """Only a model with subwords has buckets. Whether --init brings subwords is known only once that is open."""
    if not isinstance(settings, WordSettings):
        return settings
    if not settings.subwords and choices.has_init and "buckets" in choices.given():
        return settings
    if not settings.subwords:
        return dataclasses.replace(settings, buckets=None)
    if not settings.buckets:
        raise UsageError("--buckets 0 leaves --subwords no rows; use 1 or more")
    return settings


def _check_window(inputs: Inputs, choices: Choices) -> None:
    if choices.history and choices.fixed_window:
        raise UsageError("--fixed-window has no effect with --history; leave one of them out")
    # A concatenated hidden layer has one place for each input, so every example must have the same number of them.
    if inputs.combine == "concat" and not inputs.history:
        raise UsageError("--combine concat needs a window of fixed width; add --history")
    if inputs.combine == "concat" and inputs.subwords:
        raise UsageError(f"--combine concat has no place for n-grams; leave out it or {choices.blame('subwords')}")


def _with_noise_sharing(settings: Family, inputs: Inputs, choices: Choices) -> Family:
    """Blocks are the default wherever they apply: under negative sampling alone."""
    if inputs.combine == "positional" and inputs.document:
        raise UsageError(_POSITIONAL_NEEDS)
    if settings.loss == "ns" and inputs.fit_blocks and choices.negatives_per in (None, "block"):
        return dataclasses.replace(settings, negatives_per="block")
    if inputs.combine == "positional":
        raise UsageError(_POSITIONAL_NEEDS)
    if settings.negatives_per == "block":
        raise UsageError(
            "--negatives-per block needs --loss ns, and works with neither --train-words nor --combine concat"
        )
    return settings


def _exported_vectors(settings: PredictionSettings, inputs: Inputs, choices: Choices) -> str:
    """The value of --vectors. Some settings leave only the input rows to export."""
    outputs_are_words = settings.loss != "hs" and inputs.combine != "concat"
    if choices.vectors is None:
        keeps_default = outputs_are_words and not inputs.subwords and not choices.has_init
        return settings.vectors if keeps_default else "input"
    if settings.vectors == "input":
        return "input"

    clash = f"which clashes with {choices.blame('vectors')}; use --vectors input"
    if not outputs_are_words:
        cause = choices.blame("loss" if settings.loss == "hs" else "combine")
        raise UsageError(f"under {cause} no output row is a word's vector, {clash}")
    if settings.freeze:
        raise UsageError(f"{choices.blame('freeze')} works on the input vectors, {clash}")
    if inputs.subwords and settings.vectors == "output":
        raise UsageError(f"{choices.blame('subwords')} works on the input vectors, {clash}")
    return settings.vectors


def _with_frequency_rates(settings: Family, inputs: Inputs, choices: Choices) -> Family:
    """Rates by frequency are for skip-gram, and for CBOW with the mean, under --negatives-per block.

    --vectors input keeps one rate, as word2vec has. So does --init, where a faster rare word forgets what it knew.
    """
    can_have_factors = settings.negatives_per == "block" and not inputs.document and inputs.combine in (None, "mean")
    if can_have_factors and settings.vectors != "input" and not choices.has_init:
        return dataclasses.replace(settings, frequency_rates=True)
    return settings


def _with_old_ngrams(settings: Family, choices: Choices, start: Encoder) -> Family:
    """A model of words goes on from the n-grams of --init, unless the caller's choices have no use for them."""
    ngrams = start.words[start.language(None)].ngrams
    if not ngrams or not isinstance(settings, WordSettings) or settings.vectors == "output":
        return settings
    subwords = settings.subwords if "subwords" in choices.given() else f"{ngrams.shortest}-{ngrams.longest}"
    if not reusable_ngrams(ngrams, subwords):
        return settings
    if choices.buckets not in (None, ngrams.buckets):
        raise DataError(
            f"{start.name}: has {ngrams.buckets} buckets, and --buckets is {choices.buckets}; leave out --buckets"
        )
    return dataclasses.replace(settings, subwords=subwords, buckets=ngrams.buckets)


def _bucket_count(settings: PredictionSettings) -> int:
    if isinstance(settings, WordSettings) and settings.buckets:
        return settings.buckets
    return BUCKETS


class PredictionModel(ModelType[Family]):
    @abc.abstractmethod
    def inputs(self, settings: Family) -> Inputs:
        """What predicts the word at each position."""

    def settings(self, choices: Choices, corpus: CorpusSummary) -> Family:
        settings = super().settings(choices, corpus)
        settings = _with_checked_loss(settings)
        settings = _with_checked_buckets(settings, choices)
        inputs = self.inputs(settings)
        _check_window(inputs, choices)
        settings = _with_noise_sharing(settings, inputs, choices)
        settings = dataclasses.replace(settings, vectors=_exported_vectors(settings, inputs, choices))
        return _with_frequency_rates(settings, inputs, choices)

    def warm_started(self, settings: Family, choices: Choices, start: Encoder) -> Family:
        """Unless it is told otherwise, a run keeps the old n-grams, and with the old output weights their --vectors."""
        settings = super().warm_started(settings, choices, start)
        settings = _with_old_ngrams(settings, choices, start)
        if isinstance(settings, WordSettings) and settings.buckets is not None and not settings.subwords:
            raise UsageError("this run takes no n-grams from --init, so it has no use for --buckets; leave it out")
        if choices.vectors is not None or settings.freeze or self.inputs(settings).combine == "concat":
            return settings
        exported_before = str(start.settings.get("vectors"))
        if can_continue(start, settings) and exported_before in OUTPUT_SHARES:
            return dataclasses.replace(settings, vectors=exported_before)
        return settings

    def traits(self, settings: Family) -> Traits:
        return Traits("corpus", warm_start=True)

    def network(
        self, settings: Family, vocabulary: Vocabulary, start: Encoder | None
    ) -> tuple[Network, WarmStart | None]:
        """The network to train, and what it takes over from the model of --init."""
        inputs = self.inputs(settings)
        if start is None:
            return Network.of(settings, inputs, vocabulary, bucket_count=_bucket_count(settings)), None
        warm_start = WarmStart(start, settings, inputs)
        network = Network.of(
            settings,
            inputs,
            vocabulary,
            bucket_count=warm_start.ngrams.buckets if warm_start.ngrams else _bucket_count(settings),
            lifetime_counts=warm_start.lifetime_counts(vocabulary),
            frozen_words=np.arange(len(warm_start.words)) if settings.freeze else None,
        )
        return network, warm_start

    def trainer(self, settings: Family, data: TrainingData, resources: Resources) -> Trainer:
        network, warm_start = self.network(settings, data.corpus.vocabulary, data.start)
        if settings.deterministic and resources.pool.threads > 1:
            return DeterministicTrainer(network, warm_start, data.corpus, resources.pool)
        return HogwildTrainer(network, warm_start, data.corpus, resources.pool.threads)

    def distributed_trainer(
        self, settings: Family, data: TrainingData, workers: "WorkerPool", resources: Resources
    ) -> Trainer:
        from w2vcli.training.cluster.text import ShardedText
        from w2vcli.training.prediction.distributed import ClusterPredictionTrainer

        text = cast(ShardedText, data.text)
        network, warm_start = self.network(settings, text.vocabulary, data.start)
        return ClusterPredictionTrainer(network, warm_start, workers, text)


class ParagraphModel(PredictionModel[ParagraphSettings]):
    """A prediction model in which each document has a vector among the inputs."""

    encoder_type = ParagraphEncoder

    def inputs(self, settings: ParagraphSettings) -> Inputs:
        return paragraph_inputs(settings)

    def traits(self, settings: ParagraphSettings) -> Traits:
        return Traits("corpus", documents=True, index=not settings.no_index, warm_start=settings.window is not None)
