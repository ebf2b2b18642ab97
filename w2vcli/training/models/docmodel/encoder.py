"""The document model on new text: the vector that maximises the objective, with the words' weights fixed."""

import numpy as np

from w2vcli.corpus.counts.documents import Bags
from w2vcli.runtime.arrays import Array
from w2vcli.training.learnt_encoder import LearntEncoder
from w2vcli.training.models.docmodel.objective import Curvature, PlainSoftmax, Softmax, best_vectors
from w2vcli.training.settings import DocModelSettings
from w2vcli.vectors.encoder import Inferrer, tagged

_METRIC_POWER = -0.125  # of an axis's variance; -0.5 would make all axes equal
_LEAST_VARIANCE = 0.01  # as a share of the mean, so that no empty axis is blown up


class DocModelEncoder(LearntEncoder):
    kind = "docmodel"

    def _inferrer(self, language: str, light: bool) -> Inferrer:
        settings = self.typed_settings(DocModelSettings)
        softmax = self._softmax(language, light)
        curvature = Curvature(self._basis().astype(np.float64), self._variances().astype(np.float64))
        idf = None
        if settings.weighting == "tfidf":
            idf = self.weight(tagged("idf", language), len(self.words[language]))

        def infer(tokens: Array) -> Array:
            bags = Bags.of_tokens(tokens).weighted(idf)
            start = np.zeros((len(bags.offsets) - 1, self.dimension))
            return best_vectors([(softmax, bags)], curvature, settings.l2, start)

        return infer

    def _softmax(self, language: str, light: bool) -> Softmax:
        """The plain one loads no kernel, and so starts at once."""
        weights = self.words[language].store.matrix()
        bias = self.weight(tagged("bias", language), len(weights))
        if light:
            return PlainSoftmax(weights, bias)
        from w2vcli.training.models.docmodel.softmax import CompiledSoftmax

        return CompiledSoftmax.of(weights, bias)

    def _basis(self) -> Array:
        return self.weight("basis", self.dimension, self.dimension)

    def _variances(self) -> Array:
        return np.abs(self.weight("variances", self.dimension))

    def search_metric(self) -> Array:
        """The penalty is the same on every axis, so a few axes of broad themes hold most of a vector's length.

        Dividing each axis by the eighth root of its variance lets the finer ones count.
        """
        variances = self._variances()
        relative = variances / (variances.mean() or 1)
        return self._basis() * (relative + _LEAST_VARIANCE) ** _METRIC_POWER


ENCODER = DocModelEncoder
