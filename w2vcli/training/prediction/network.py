"""A prediction model apart from its weights: the settings, the examples, and the layout of its two matrices."""

import dataclasses

import numpy as np

from w2vcli.formats.ngrams import BUCKETS
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.runtime.arrays import LINE_FLOATS, Array, within
from w2vcli.training.prediction.examples import Inputs, Targets
from w2vcli.training.prediction.input_layer import InputLayer
from w2vcli.training.prediction.output_layer import OutputLayer
from w2vcli.training.settings import PredictionSettings


@dataclasses.dataclass(frozen=True)
class Network:
    settings: PredictionSettings
    inputs: Inputs
    targets: Targets
    input_layer: InputLayer
    output_layer: OutputLayer
    frozen: Array  # bool: for each input row, whether it is never written; empty if none is

    @classmethod
    def of(
        cls, settings: PredictionSettings, inputs: Inputs, targets: Targets, vocabulary: Vocabulary, *,
        bucket_count: int = BUCKETS, lifetime_counts: Array | None = None, frozen_words: Array | None = None,
    ) -> "Network":  # fmt: skip
        """The keyword arguments come from a warm start. Inference builds the tree again from the counts that a file
        stores, so it is built from those here too. With any `frozen_words`, the n-grams' rows are frozen too."""
        layer = InputLayer(vocabulary, settings.sample, inputs.subwords, bucket_count)
        if targets.labels is None:
            rates, tree_counts = layer.kept, targets.counts if lifetime_counts is None else lifetime_counts
        else:
            assert targets.labels.dtype == np.int32 and within(targets.labels, 0, len(targets.counts))
            rates, tree_counts = layer.kept.sum() * targets.counts / targets.counts.sum(), targets.counts
        output_layer = OutputLayer(settings, targets.counts, rates, tree_counts)
        frozen = np.zeros(0 if frozen_words is None else layer.rows, bool)
        if frozen_words is not None:
            frozen[: layer.first_word] = frozen[layer.first_word + frozen_words] = True
        return cls(settings, inputs, targets, layer, output_layer, frozen)

    @property
    def vocabulary(self) -> Vocabulary:
        return self.input_layer.vocabulary

    def change_rates(self) -> dict[str, Array]:
        """As `update_rates`, without a row's turns as noise. Those are many, but in a rare row each is tiny, and all
        together they only balance its turns as a target."""
        return self.update_rates(as_noise=False)

    def update_rates(self, as_noise: bool = True) -> dict[str, Array]:
        """For each matrix, the gradient updates that each row gets for each token that is read."""
        windows = self.inputs.neighbours  # that a word stands in, on average
        rates = {
            "input": windows * self.input_layer.use_rates(self.inputs.parts > 1),
            "output": self.inputs.predictions * self.output_layer.use_rates(as_noise),
        }
        if self.inputs.combine == "positional":
            rates["positions"] = np.full(2 * self.inputs.window + 1, self.input_layer.kept.sum())
        if self.output_layer.exact:  # the bias is exchanged a cache line at a time
            rates["bias"] = np.maximum.reduceat(rates["output"], np.arange(0, self.output_layer.rows, LINE_FLOATS))
        return rates
