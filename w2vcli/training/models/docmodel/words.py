"""The words' half of training the document model: Adam steps on E and b, which on a cluster each worker takes for a
share of the words.

weights:LANG  (3, V, padded d)   E, and Adam's two moments
bias:LANG     (3, V)             the same for b
"""

import numpy as np

from w2vcli.kernels.bags import Adam, adam_step
from w2vcli.kernels.products import WORD_BLOCK
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.parallel import Pool, spans
from w2vcli.training.models.docmodel.documents import Gradient
from w2vcli.training.models.docmodel.objective import Curvature
from w2vcli.training.models.docmodel.softmax import CompiledSoftmax
from w2vcli.training.settings import DocModelSettings
from w2vcli.vectors.encoder import tagged

Span = tuple[int, int, int]  # a language's number, and some of its words
_MOMENTUM, _MEMORY = 0.8, 0.95
_WORDS_AT_ONCE = 16 * WORD_BLOCK
_CURVATURE_STEPS = 8  # between its updates


class WordShare:
    """`languages` has each one's unigram distribution and total count, by name, and an epoch has `steps`."""

    def __init__(
        self, state: dict[str, Array], languages: dict[str, tuple[Array, float]], settings: DocModelSettings, steps: int
    ) -> None:
        self._state, self._languages, self._settings, self._steps = state, languages, settings, steps
        self._arrays = [[state[tagged(kind, name)] for kind in ("weights", "bias")] for name in languages]
        self.softmaxes = [CompiledSoftmax(weights[0], bias[0], settings.dim) for weights, bias in self._arrays]
        sizes = enumerate(len(unigram) for unigram, _ in languages.values())
        self.spans = [(which, *span) for which, size in sizes for span in spans(size, _WORDS_AT_ONCE)]

    @property
    def curvature(self) -> Curvature:
        return Curvature(self._state["basis"], self._state["variances"])

    def parts(self, span: Span) -> list[Array]:
        """Of E and of b, each with its moments."""
        return [array[:, span[1] : span[2]] for array in self._arrays[span[0]]]

    def measure_curvature(self, done: int = 0) -> None:
        """If that is due after so many steps."""
        if done % _CURVATURE_STEPS and done >= 4 * _CURVATURE_STEPS:
            return
        dimension, total = self._settings.dim, sum(amount for _, amount in self._languages.values())
        covariance = np.zeros((dimension, dimension))
        for (unigram, amount), softmax in zip(self._languages.values(), self.softmaxes):
            shares, weights = unigram.astype(np.float32), softmax.weights[:, :dimension]
            mean = shares @ weights
            covariance += amount / total * ((weights.T * shares) @ weights - np.outer(mean, mean))
        if np.isfinite(covariance).all():  # if not, the loss says so
            variances, self._state["basis"][:] = np.linalg.eigh(covariance)
            self._state["variances"][:] = np.maximum(variances, 0)

    def update(self, own: list[Span], gradients: list[Gradient], done: int, penalty: float, pool: Pool) -> float:
        """Returns the penalty on these words' weights as they were."""
        correction = np.sqrt(1 - _MEMORY ** (done + 1)) / (1 - _MOMENTUM ** (done + 1))
        rate = self._settings.lr * (1 - done / (self._settings.epochs * self._steps)) * correction
        adams = [Adam(*map(np.float32, (rate, decay, _MOMENTUM, _MEMORY))) for decay in (penalty, 0)]

        def update(span: Span) -> float:
            parts = self.parts(span)
            size = float(np.einsum("ij,ij", parts[0][0], parts[0][0]))
            for (values, means, squares), gradient, adam in zip(parts, gradients[span[0]](*span[1:]), adams):
                adam_step(values.ravel(), gradient.ravel(), means.ravel(), squares.ravel(), adam)
            return size

        return penalty / 2 * sum(pool.map(update, own))
