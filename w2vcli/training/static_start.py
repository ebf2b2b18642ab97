"""`--init` with a static model: each word of the corpus starts from that model's vector of it."""

import numpy as np

from w2vcli.formats.strings import Strings
from w2vcli.runtime.arrays import unit
from w2vcli.vectors.mean_encoder import MeanEncoder
from w2vcli.vectors.static.encoder import StaticEncoder
from w2vcli.vectors.store import VectorStore
from w2vcli.vectors.vectors import Vectors

# The longer a row starts, the less its direction changes. At this length a word keeps what the teacher knew of it over
# a million words of text. A word of n tokens gets an nth of it, since the more pieces spell a word, the less they say.
_LENGTH = 8.0


def static_start(static: StaticEncoder, words: Strings) -> MeanEncoder:
    """A model of these words alone, for a run to go on from. A joined phrase is read as its words."""
    texts = [word.replace("_", " ") for word in words]
    token_counts = np.maximum(static.static_tokenizer.tokenize(texts).lengths, 1)
    lengths = (_LENGTH / token_counts).astype(np.float32)
    vectors = VectorStore(unit(static.encode(texts)) * lengths[:, None])
    return MeanEncoder({"": Vectors(words, vectors)}, origin=static.origin)
