"""The `ModelType` of every model that predicts a target from inputs. Such a model only chooses its examples."""

import abc
import dataclasses
from typing import TypeVar

import numpy as np

from w2vcli.api.options import Options
from w2vcli.corpus.catalog import Catalog
from w2vcli.formats.ngrams import BUCKETS
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.runtime.errors import UsageError
from w2vcli.runtime.resources import Resources
from w2vcli.training.model_type import Inferrer, ModelType, Traits, damaged_settings
from w2vcli.training.prediction.examples import Inputs, Targets
from w2vcli.training.prediction.inference import paragraph_inferrer
from w2vcli.training.prediction.network import Network
from w2vcli.training.prediction.trainer import HogwildTrainer
from w2vcli.training.prediction.warm_start import WarmStart, continued_settings
from w2vcli.training.settings import ParagraphSettings, PredictionSettings, WordSettings
from w2vcli.training.trainer import OUTPUT_SHARES, Trainer, TrainingData
from w2vcli.vectors.embedding import Embedding

Family = TypeVar("Family", bound=PredictionSettings)


def _check_concatenation(inputs: Inputs, options: Options) -> None:
    """The hidden layer has one place for each input, so every example must have the same number of them."""
    if inputs.combine == "concat" and not inputs.history:
        raise UsageError("--combine concat needs a window of fixed width; add --history")
    if inputs.combine == "concat" and inputs.subwords:
        raise UsageError(f"--combine concat has no place for n-grams; leave out it or {options.blame('subwords')}")


def _with_noise_sharing(settings: Family, inputs: Inputs, options: Options) -> Family:
    """Blocks are the default wherever they apply: under negative sampling alone, with words or a document as inputs."""
    applies = settings.loss == "ns" and not (inputs.document and inputs.window) and inputs.combine != "concat"
    asked = options.text("negatives_per")
    if inputs.combine == "positional" and not (applies and asked in (None, "block")):
        raise UsageError("--combine positional needs --model cbow, with --loss ns and --negatives-per block")
    if asked == "block" and not applies and settings.negatives_per:
        raise UsageError("--negatives-per block needs --loss ns, and sgns, cbow, or pv-dbow without --train-words")
    return dataclasses.replace(settings, negatives_per="block") if applies and asked is None else settings


def _exported_weights(settings: PredictionSettings, inputs: Inputs, options: Options) -> str:
    """The value of --vectors. Some settings leave only the input rows to export."""
    obstacle = "loss" if settings.loss == "hs" else "combine" if inputs.combine == "concat" else ""
    if options.value("vectors") is None:
        return "input" if obstacle or inputs.subwords or "init" in options else settings.vectors
    if settings.vectors != "input":
        mend = f"which clashes with {options.blame('vectors')}; use --vectors input"
        if obstacle:
            raise UsageError(f"under {options.blame(obstacle)} no output row is a word's vector, {mend}")
        if settings.freeze or (inputs.subwords and settings.vectors == "output"):
            raise UsageError(
                f"{options.blame('freeze' if settings.freeze else 'subwords')} works on the input vectors, {mend}"
            )
    return settings.vectors


class PredictionModel(ModelType[Family]):
    sample_divisor = 1.0  # lowers the default of --sample

    @abc.abstractmethod
    def inputs(self, settings: Family) -> Inputs: ...

    def targets(self, vocabulary: Vocabulary, catalog: Catalog) -> Targets:
        """By default an example predicts the word at its position."""
        return Targets(vocabulary.counts)

    def settings(self, options: Options) -> Family:
        settings = super().settings(options)
        if "ns" not in settings.loss:
            settings = dataclasses.replace(settings, negative=None, negatives_per=None, ns_exponent=None)
        elif settings.negative == 0:
            raise UsageError("--negative 0 leaves nothing to keep vectors apart; use 1 or more, or --loss hs")
        if options.text("loss") == "ova":
            raise UsageError("--loss ova is for --model supervised")
        if isinstance(settings, WordSettings) and not (settings.subwords and settings.buckets):
            if settings.subwords:
                raise UsageError("--buckets 0 leaves --subwords no rows; use 1 or more")
            settings = dataclasses.replace(settings, buckets=None)
        if "history" in options and "fixed_window" in options:
            raise UsageError("--fixed-window has no effect with --history; leave one of them out")
        _check_concatenation(inputs := self.inputs(settings), options)
        settings = _with_noise_sharing(settings, inputs, options)
        return dataclasses.replace(settings, vectors=_exported_weights(settings, inputs, options))

    def warm_started(self, settings: Family, options: Options, start: Embedding) -> Family:
        """A run that goes on from a model's output weights exports what that model did, unless it is told otherwise."""
        settings, old = super().warm_started(settings, options, start), continued_settings(start, settings)
        is_free = options.value("vectors") is None and not settings.freeze and self.inputs(settings).combine != "concat"
        return (
            dataclasses.replace(settings, vectors=old.vectors)
            if old and old.vectors in OUTPUT_SHARES and is_free
            else settings
        )

    def traits(self, settings: Family) -> Traits:
        return Traits("corpus", warm_start=True)

    def _default_sample(self, vocabulary: Vocabulary) -> float:
        """1500 / tokens, from 1e-4 to 1e-3. Stronger subsampling is faster and better, if enough text is left."""
        sample = max(1500 / max(vocabulary.counts.sum(), 1), 1e-4) / self.sample_divisor
        return float(f"{min(max(sample, 2e-5), 1e-3):.2g}")

    def network(
        self, settings: Family, vocabulary: Vocabulary, catalog: Catalog, start: Embedding | None
    ) -> tuple[Network, WarmStart | None]:
        settings = settings.derived("sample", self._default_sample(vocabulary))
        inputs, targets = self.inputs(settings), self.targets(vocabulary, catalog)
        if targets.labels is not None and settings.vectors != "input":
            raise UsageError(f"the output rows of --model {self.name} are labels, not words; use --vectors input")
        buckets = (settings.buckets if isinstance(settings, WordSettings) else None) or BUCKETS
        if start is None:
            return Network.of(settings, inputs, targets, vocabulary, bucket_count=buckets), None
        warm = WarmStart(start, settings, inputs)
        network = Network.of(
            settings, inputs, targets, vocabulary, bucket_count=warm.ngrams.buckets if warm.ngrams else buckets,
            lifetime_counts=warm.lifetime_counts(vocabulary),
            frozen_words=np.arange(len(warm.words)) if settings.freeze else None,
        )  # fmt: skip
        return network, warm

    def trainer(self, settings: Family, data: TrainingData, resources: Resources) -> Trainer:
        corpus = data.corpus
        assert corpus is not None
        network, start = self.network(settings, corpus.vocabulary, corpus.catalog, data.start)
        return HogwildTrainer(network, start, corpus, resources.pool.threads)


class ParagraphModel(PredictionModel[ParagraphSettings]):
    """A prediction model in which each document has a vector of its own among the inputs."""

    @abc.abstractmethod
    def inference_pace(self, settings: ParagraphSettings) -> float:
        """The share of training's learning rate at which a new document's vector is learnt."""

    def traits(self, settings: ParagraphSettings) -> Traits:
        return Traits("corpus", documents=True, index=not settings.no_index, warm_start=settings.window is not None)

    def inferrer(self, settings: ParagraphSettings, embedding: Embedding, language: str, light: bool) -> Inferrer:
        if not isinstance(settings, ParagraphSettings) or (counts := embedding.words[language].counts) is None:
            raise damaged_settings(embedding)
        inputs = self.inputs(settings).for_inference()
        if inputs.combine == "positional" or (
            settings.negatives_per == "block" and (inputs.window or settings.loss != "ns")
        ):
            raise damaged_settings(embedding)
        if ("ns" in settings.loss) != bool(settings.negative) or (inputs.combine == "concat" and not inputs.history):
            raise damaged_settings(embedding)
        vocabulary = Vocabulary(embedding.words[language].keys, np.array(counts))
        network = Network.of(settings, inputs, Targets(vocabulary.counts), vocabulary)
        return paragraph_inferrer(network, embedding, self.inference_pace(settings))
