"""The encoder of PV-DBOW and PV-DM. The kernels are loaded only when a text is inferred."""

import dataclasses

import numpy as np

from w2vcli.runtime.arrays import row_norms, unit
from w2vcli.training.learnt_encoder import LearntEncoder
from w2vcli.training.models import model_type
from w2vcli.training.settings import ParagraphSettings
from w2vcli.vectors.encoder import Inferrer
from w2vcli.vectors.store import VectorStore
from w2vcli.vectors.vectors import Vectors

_HALF_TRUSTED_COUNT = 10  # occurrences at which a word gets half of its cosine with a document


class ParagraphEncoder(LearntEncoder):
    kind = "paragraphs"

    def _inferrer(self, language: str, light: bool) -> Inferrer:
        from w2vcli.training.prediction.model import ParagraphModel

        settings = self.typed_settings(ParagraphSettings)
        model = model_type(settings.model)
        if not isinstance(model, ParagraphModel):
            raise self.damaged_settings()
        return model.inferrer(settings, self, language, light)  # type: ignore[arg-type]

    def words_beside(self, documents: Vectors, language: str) -> Vectors:
        """The mean word vector and the direction of the mean document say only how frequent a word is, so both go.

        A rare word's vector is mostly noise, so the cosines of a word seen n times are scaled by n / (n + 10).
        """
        words = self.words_for_documents(language)
        if min(len(words), len(documents)) <= 2 or words.counts is None:
            return words
        with np.errstate(all="ignore"):
            vectors = words.store.matrix() - words.store.mean()
            common = unit(documents.store.mean())
            vectors = vectors - np.outer(vectors @ common, common)
            doubt = 1 + _HALF_TRUSTED_COUNT / np.maximum(words.counts, 1)
            norms = row_norms(vectors) * doubt.astype(np.float32)
        return dataclasses.replace(words, store=VectorStore(vectors, norms))


ENCODER = ParagraphEncoder
