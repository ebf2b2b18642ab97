"""A corpus with fewer words than it was read with."""

import dataclasses

import numpy as np

from w2vcli.corpus.corpus import END, UNKNOWN, Corpus
from w2vcli.formats.scratch import Scratch
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.runtime.arrays import Array


def narrowed_vocabulary(vocabulary: Vocabulary, kept: Array) -> Vocabulary:
    """`kept` has the ids of the words that stay, in rising order."""
    return Vocabulary(vocabulary.words.take(kept), vocabulary.counts[kept])


def narrowed_corpus(corpus: Corpus, kept: Array, folder: str) -> Corpus:
    """Every word whose id is not in `kept` becomes unknown."""
    new_ids = np.full(corpus.vocabulary.size + 2, UNKNOWN, np.int32)  # END and UNKNOWN index the last two
    new_ids[kept] = np.arange(len(kept))
    new_ids[END] = END
    tokens = Scratch(folder, np.int32)
    for batch in corpus.tokens.batches():
        tokens.append(new_ids.take(batch))
    return dataclasses.replace(corpus, tokens=tokens, vocabulary=narrowed_vocabulary(corpus.vocabulary, kept))
