"""A corpus with fewer words than it was read with."""

import numpy as np

from w2vcli.corpus.corpus import UNKNOWN, Corpus
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.resources import Resources


def narrowed_vocabulary(vocabulary: Vocabulary, kept: Array) -> Vocabulary:
    """`kept` has the ids of the words that stay, in rising order."""
    return Vocabulary(vocabulary.words.take(kept), vocabulary.counts[kept])


def narrowed_corpus(corpus: Corpus, kept: Array, resources: Resources) -> Corpus:
    """Every word whose id is not in `kept` becomes unknown. The result takes the place of `corpus`."""
    new_ids = np.full(corpus.vocabulary.size, UNKNOWN, np.int32)
    new_ids[kept] = np.arange(len(kept))
    return corpus.translated(new_ids, narrowed_vocabulary(corpus.vocabulary, kept), resources)
