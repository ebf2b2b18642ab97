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

Span = tuple[int, int, int]  # a language's number, and the start and stop of some of its words

_MOMENTUM = 0.8  # Adam's β₁
_MEMORY = 0.95  # Adam's β₂
_WORDS_AT_ONCE = 16 * WORD_BLOCK
_EARLY_STEPS = 32  # in which E changes so fast that the curvature is measured at every step
_CURVATURE_STEPS = 8  # between its measurements after that


def _take_step(values_and_moments: Array, gradient: Array, adam: Adam) -> None:
    values, means, squares = values_and_moments
    adam_step(values.ravel(), gradient.ravel(), means.ravel(), squares.ravel(), adam)


class WordShare:
    """`languages` has each one's unigram distribution and total count, by name, and an epoch has `steps`."""

    def __init__(
        self, state: dict[str, Array], languages: dict[str, tuple[Array, float]], settings: DocModelSettings, steps: int
    ) -> None:
        self._state = state
        self._languages = languages
        self._settings = settings
        self._steps = steps
        self._weights = [state[tagged("weights", name)] for name in languages]
        self._biases = [state[tagged("bias", name)] for name in languages]
        self.softmaxes: list[CompiledSoftmax] = []
        self.spans: list[Span] = []
        for language, (weights, bias) in enumerate(zip(self._weights, self._biases)):
            self.softmaxes.append(CompiledSoftmax(weights[0], bias[0], settings.dim))
            self.spans += [(language, start, stop) for start, stop in spans(len(bias[0]), _WORDS_AT_ONCE)]

    @property
    def curvature(self) -> Curvature:
        return Curvature(self._state["basis"], self._state["variances"])

    def parts(self, span: Span) -> list[Array]:
        """These words' parts of E and of b, each with its moments."""
        language, start, stop = span
        return [self._weights[language][:, start:stop], self._biases[language][:, start:stop]]

    def _covariance(self) -> Array:
        """Of E's rows under the unigram distribution. Each language counts by its share of the words."""
        dimension = self._settings.dim
        grand_total = sum(total for _, total in self._languages.values())
        covariance = np.zeros((dimension, dimension))
        for (unigram, total), softmax in zip(self._languages.values(), self.softmaxes):
            shares = unigram.astype(np.float32)
            weights = softmax.weights[:, :dimension]
            mean = shares @ weights
            second_moment = (weights.T * shares) @ weights
            covariance += total / grand_total * (second_moment - np.outer(mean, mean))
        return covariance

    def measure_curvature(self, done: int = 0) -> None:
        """If that is due after `done` steps."""
        if done >= _EARLY_STEPS and done % _CURVATURE_STEPS != 0:
            return
        covariance = self._covariance()
        if np.isfinite(covariance).all():  # if not, the loss shows that training has diverged
            variances, basis = np.linalg.eigh(covariance)
            self._state["basis"][:] = basis
            self._state["variances"][:] = np.maximum(variances, 0)

    def _adam(self, done: int, penalty: float) -> Adam:
        """The rate falls linearly, and is corrected for the moments' start at zero."""
        correction = np.sqrt(1 - _MEMORY ** (done + 1)) / (1 - _MOMENTUM ** (done + 1))
        remaining = 1 - done / (self._settings.epochs * self._steps)
        rate = self._settings.lr * remaining * correction
        return Adam(np.float32(rate), np.float32(penalty), np.float32(_MOMENTUM), np.float32(_MEMORY))

    def update(self, word_spans: list[Span], gradients: list[Gradient], done: int, penalty: float, pool: Pool) -> float:
        """One step on these words. Returns the penalty on their weights as they were."""
        weights_adam = self._adam(done, penalty)
        bias_adam = self._adam(done, penalty=0)

        def update_span(span: Span) -> float:
            language, start, stop = span
            weights, bias = self.parts(span)
            squared_norm = float(np.einsum("ij,ij", weights[0], weights[0]))
            weights_gradient, bias_gradient = gradients[language](start, stop)
            _take_step(weights, weights_gradient, weights_adam)
            _take_step(bias, bias_gradient, bias_adam)
            return squared_norm

        return penalty / 2 * sum(pool.map(update_span, word_spans))
