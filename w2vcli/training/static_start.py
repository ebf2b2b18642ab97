"""`--init` with a static model: each word of the corpus starts from that model's vector of it."""

import numpy as np

from w2vcli.formats.strings import Strings
from w2vcli.runtime.arrays import unit
from w2vcli.vectors.mean_encoder import MeanEncoder
from w2vcli.vectors.static.encoder import StaticEncoder
from w2vcli.vectors.store import VectorStore
from w2vcli.vectors.vectors import Vectors

_LENGTH = 4.0


def static_start(static: StaticEncoder, words: Strings) -> MeanEncoder:
    """A model of these words alone, for a run to go on from. A joined phrase is read as its words."""
    directions = unit(static.encode([word.replace("_", " ") for word in words]))
    vectors = VectorStore(directions * np.float32(_LENGTH))
    return MeanEncoder({"": Vectors(words, vectors)}, origin=static.origin)
