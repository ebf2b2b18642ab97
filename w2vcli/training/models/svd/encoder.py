"""Latent semantic analysis of new text: its tf-idf row, scaled to length 1, is projected onto the fitted axes."""

import numpy as np

from w2vcli.corpus.counts.documents import Bags
from w2vcli.runtime.arrays import Array
from w2vcli.training.learnt_encoder import LearntEncoder
from w2vcli.vectors.encoder import Inferrer
from w2vcli.vectors.store import VectorStore


def unit_tf_idf(bags: Bags, idf: Array) -> Bags:
    bags = bags.weighted(idf)
    lengths = np.sqrt(bags._replace(amounts=bags.amounts**2).totals())
    amounts = bags.amounts / np.maximum(lengths[bags.owners], 1e-30)
    return bags._replace(amounts=amounts.astype(np.float32))


class LsaEncoder(LearntEncoder):
    kind = "lsa"

    def _inferrer(self, language: str, light: bool) -> Inferrer:
        size = len(self.words[language])
        projection = VectorStore(self.weight("projection", size, self.dimension))
        idf = self.weight("idf", size)
        return lambda tokens: unit_tf_idf(Bags.of_tokens(tokens), idf).sums(projection)


ENCODER = LsaEncoder
