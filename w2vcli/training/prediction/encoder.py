"""The encoder of PV-DBOW and PV-DM. The kernels are loaded only when a text is inferred."""

import dataclasses

import numpy as np

from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.runtime.arrays import row_norms, unit
from w2vcli.training.learnt_encoder import LearntEncoder
from w2vcli.training.prediction.examples import Inputs, paragraph_inputs
from w2vcli.training.settings import ParagraphSettings
from w2vcli.vectors.encoder import Inferrer
from w2vcli.vectors.store import VectorStore
from w2vcli.vectors.vectors import Vectors

_HALF_TRUSTED_COUNT = 10  # occurrences at which a word gets half of its cosine with a document
_FEWEST_CENTRED = 3  # vectors, below which taking their mean away leaves nothing of them


def _could_have_trained(settings: ParagraphSettings, inputs: Inputs) -> bool:
    """Whether training accepts these settings together. The kernels check nothing, and a file may be damaged."""
    if inputs.combine == "positional" or (inputs.combine == "concat" and not inputs.history):
        return False
    if settings.negatives_per == "block" and (not inputs.fit_blocks or settings.loss != "ns"):
        return False
    return ("ns" in settings.loss) == bool(settings.negative)


class ParagraphEncoder(LearntEncoder):
    kind = "paragraphs"

    def _inferrer(self, language: str, light: bool) -> Inferrer:
        from w2vcli.training.prediction.inference import ParagraphInferrer
        from w2vcli.training.prediction.network import Network
        from w2vcli.training.prediction.weights import require_memory, stored_weights

        settings = self.typed_settings(ParagraphSettings)
        inputs = paragraph_inputs(settings).for_inference()
        words = self.words[language]
        if words.counts is None or not _could_have_trained(settings, inputs):
            raise self.damaged_settings()
        network = Network.of(settings, inputs, Vocabulary(words.keys, np.array(words.counts)))
        require_memory(network)
        weights = stored_weights(network, self)
        mean_document = self.weight("typical", settings.dim) if inputs.joins_words_and_document else None
        return ParagraphInferrer(network, weights, mean_document).infer

    def words_beside(self, documents: Vectors, language: str) -> Vectors:
        """The mean word vector and the direction of the mean document say only how frequent a word is, so both go.

        A rare word's vector is mostly noise, so the cosines of a word seen n times are scaled by n / (n + 10).
        """
        words = self.words_for_documents(language)
        if min(len(words), len(documents)) < _FEWEST_CENTRED or words.counts is None:
            return words
        with np.errstate(all="ignore"):
            vectors = words.store.matrix() - words.store.mean()
            common_direction = unit(documents.store.mean())
            vectors = vectors - np.outer(vectors @ common_direction, common_direction)
            shrinkage = 1 + _HALF_TRUSTED_COUNT / np.maximum(words.counts, 1)
            norms = row_norms(vectors) * shrinkage.astype(np.float32)
        return dataclasses.replace(words, store=VectorStore(vectors, norms))


ENCODER = ParagraphEncoder
