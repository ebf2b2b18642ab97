"""The document model: the exact softmax over each document's words (the subspace multinomial model).

With X the weighted `bow` matrix, n its row sums and θ_i = softmax(b + E d_i), the objective is
Σ x_ik log θ_ik - λ/2 (|E|² + |D|²). With R = X - diag(n) Θ, its gradients are RᵀD - λE, RE - λD and R's column sums.
Each language has its own E (V, d) and b (V,), and the translations of a document share one row of D (N, d).
`objective.py` finds documents' vectors for fixed E and b, and `trainer.py` finds E and b.
"""

import numpy as np

from w2vcli.api.options import Options
from w2vcli.corpus.counts.documents import Bags
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.resources import Resources
from w2vcli.training.model_type import Inferrer, ModelType, Traits, damaged_settings
from w2vcli.training.models.docmodel.objective import Curvature, PlainSoftmax, Softmax, best_vectors
from w2vcli.training.settings import FROM_DATA, DocModelSettings
from w2vcli.training.trainer import Trainer, TrainingData
from w2vcli.vectors.embedding import Embedding, tagged


class DocModel(ModelType[DocModelSettings]):
    """The compiled parts are imported when they are needed, so that a search never loads Numba."""

    name = "docmodel"

    def defaults(self, options: Options) -> DocModelSettings:
        return DocModelSettings(epochs=FROM_DATA, lr=FROM_DATA)

    def traits(self, settings: DocModelSettings) -> Traits:
        return Traits("bow", documents=True, index=not settings.no_index, languages=True)

    def trainer(self, settings: DocModelSettings, data: TrainingData, resources: Resources) -> Trainer:
        from w2vcli.training.models.docmodel.trainer import DocumentTrainer

        return DocumentTrainer(settings, data, resources)

    def inferrer(self, settings: DocModelSettings, embedding: Embedding, language: str, light: bool) -> Inferrer:
        if not isinstance(settings, DocModelSettings):
            raise damaged_settings(embedding)
        weights, dimension = embedding.words[language].store.matrix(), settings.dim
        bias = embedding.weight(tagged("bias", language), len(weights))
        idf = embedding.weight(tagged("idf", language), len(weights)) if settings.weighting == "tfidf" else None
        variances = np.abs(embedding.weight("variances", dimension)).astype(np.float64)
        curvature = Curvature(embedding.weight("basis", dimension, dimension).astype(np.float64), variances)
        softmax: Softmax = PlainSoftmax(weights, bias)
        if not light:
            from w2vcli.training.models.docmodel.softmax import CompiledSoftmax

            softmax = CompiledSoftmax.of(weights, bias)

        def infer(tokens: Array) -> Array:
            bags = Bags.of_tokens(tokens).weighted(idf)
            return best_vectors([(softmax, bags)], curvature, settings.l2, np.zeros((len(bags.offsets) - 1, dimension)))

        return infer


MODEL = DocModel()
