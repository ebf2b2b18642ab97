"""The texts that the teacher is asked about, and its answers as examples for the fit."""

import random
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from w2vcli.runtime.arrays import Array, centre_of, unit
from w2vcli.training.distillation.fit import Examples

_SHORTEST_SPAN = 3  # words
_LONGEST_SPAN = 10
_CHARACTERS_IN_A_WORD = 2  # of a script without spaces
_LONGEST_USUAL_WORD = 15  # characters; a text whose words are longer on average has no spaces between them
_SPAN_PASSES = 3
_SPAN_WEIGHT = 0.4  # beside a passage's 1


def _span_of(passage: str, generator: random.Random) -> str:
    """A few adjacent words."""
    length = generator.randint(_SHORTEST_SPAN, _LONGEST_SPAN)
    words = passage.split()
    if len(passage) > _LONGEST_USUAL_WORD * len(words):
        length *= _CHARACTERS_IN_A_WORD
        start = generator.randint(0, max(0, len(passage) - length))
        return passage[start : start + length]
    start = generator.randint(0, max(0, len(words) - length))
    return " ".join(words[start : start + length])


def lessons_from(passages: Sequence[str], terms: Sequence[str], seed: int) -> list[str]:
    """Distinct texts, the most useful first: the passages, mixed with the terms and with short spans of passages.

    Sentences teach how much each token weighs. Spans are cheaper, look like queries, and give better vectors of words.
    """
    generator = random.Random(seed)
    lessons = []
    for number, passage in enumerate(passages):
        # The span is from the other end of the list, which a short run would never come to.
        lessons += [passage, _span_of(passages[-1 - number], generator), *terms[number : number + 1]]
    lessons += terms[len(passages) :]
    for _ in range(_SPAN_PASSES - 1):
        lessons += [_span_of(passage, generator) for passage in passages]
    return list(dict.fromkeys(lessons))


def examples_of(bags: sparse.csr_array, vectors: Array, is_passage: Array, axes: Array) -> Examples:
    """Passages and spans are each centred on their own mean, since a teacher's vector also tells a text's length."""
    targets = vectors @ axes
    for is_member in (is_passage, ~is_passage):
        targets[is_member] -= centre_of(targets[is_member])
    return Examples(bags, unit(targets), np.where(is_passage, 1, _SPAN_WEIGHT).astype(np.float32))
