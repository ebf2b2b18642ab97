"""A prediction model apart from its weights: the settings, the examples, and the layout of its two matrices."""

import dataclasses

import numpy as np

from w2vcli.formats.ngrams import BUCKETS
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.runtime.arrays import LINE_FLOATS, Array
from w2vcli.training.prediction.examples import Inputs
from w2vcli.training.prediction.input_layer import InputLayer
from w2vcli.training.prediction.output_layer import OutputLayer
from w2vcli.training.prediction.rate_factors import RateFactors, rate_factors
from w2vcli.training.settings import PredictionSettings


def _frozen_rows(layer: InputLayer, frozen_words: Array | None) -> Array:
    """The n-grams are part of every word's vector, so they are frozen as soon as any word is."""
    if frozen_words is None:
        return np.zeros(0, bool)
    frozen = np.zeros(layer.rows, bool)
    frozen[: layer.first_word] = True
    frozen[layer.first_word + frozen_words] = True
    return frozen


@dataclasses.dataclass(frozen=True)
class Network:
    settings: PredictionSettings
    inputs: Inputs
    input_layer: InputLayer
    output_layer: OutputLayer
    frozen: Array  # bool: for each input row, whether it is never written; empty if none is
    rate_factors: RateFactors

    @classmethod
    def of(
        cls,
        settings: PredictionSettings,
        inputs: Inputs,
        vocabulary: Vocabulary,
        *,
        bucket_count: int = BUCKETS,
        lifetime_counts: Array | None = None,
        frozen_words: Array | None = None,
    ) -> "Network":
        """After a warm start, a file stores the `lifetime_counts` of the old text and the new together.

        Inference builds the Huffman tree again from the stored counts, so training has to build it from those too.
        """
        input_layer = InputLayer(vocabulary, settings.sample, inputs.subwords, bucket_count)
        all_counts = vocabulary.counts if lifetime_counts is None else lifetime_counts
        output_layer = OutputLayer(settings, vocabulary.counts, input_layer.kept, all_counts)
        factors = rate_factors(settings, inputs, vocabulary.counts * input_layer.keep_chances)
        return cls(settings, inputs, input_layer, output_layer, _frozen_rows(input_layer, frozen_words), factors)

    @property
    def vocabulary(self) -> Vocabulary:
        return self.input_layer.vocabulary

    @property
    def kept_share(self) -> float:
        """The share of the known tokens that survives subsampling."""
        return self.input_layer.kept.sum()

    @property
    def has_frozen_rows(self) -> bool:
        return len(self.frozen) > 0

    @property
    def weight_rows(self) -> int:
        """How many vectors of `dim` numbers the two matrices hold."""
        return self.input_layer.rows + self.output_layer.rows * self.inputs.parts

    def update_rates(self, as_noise: bool = True) -> dict[str, Array]:
        """For each matrix, the gradient updates that each row gets for each token that is read.

        They are counted at the run's rate, so one at twice that rate counts as two.
        """
        windows_per_word = self.inputs.neighbours
        input_uses = self.input_layer.use_rates(self.rate_factors.inputs, padded_history=self.inputs.parts > 1)
        output_uses = self.output_layer.use_rates(self.rate_factors.outputs, as_noise)
        rates = {"input": windows_per_word * input_uses, "output": self.inputs.predictions * output_uses}
        if self.inputs.combine == "positional":
            rates["positions"] = np.full(2 * self.inputs.window + 1, self.kept_share)
        if self.output_layer.exact:  # the bias is exchanged a cache line at a time
            line_starts = np.arange(0, self.output_layer.rows, LINE_FLOATS)
            rates["bias"] = np.maximum.reduceat(rates["output"], line_starts)
        return rates

    def change_rates(self) -> dict[str, Array]:
        """As `update_rates`, without a row's updates as noise.

        Those are many, but in a rare row each is tiny, and all together they only balance its updates as a target.
        """
        return self.update_rates(as_noise=False)
