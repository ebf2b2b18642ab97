"""The texts that the teacher is asked about."""

import random
from collections.abc import Sequence

_SHORTEST_SPAN = 3  # words
_LONGEST_SPAN = 10
_CHARACTERS_IN_A_WORD = 2  # of a script without spaces
_LONGEST_USUAL_WORD = 15  # characters; a text whose words are longer on average has no spaces between them
_SPAN_PASSES = 4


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
    """Distinct texts, the most useful first: the passages and the new terms, and short spans of the passages.

    A span says more about each of its tokens than a sentence does, and looks like a query.
    """
    generator = random.Random(seed)
    lessons = []
    for number, passage in enumerate(passages):
        lessons += [passage, _span_of(passage, generator), *terms[number : number + 1]]
    lessons += terms[len(passages) :]
    for _ in range(_SPAN_PASSES - 1):
        lessons += [_span_of(passage, generator) for passage in passages]
    return list(dict.fromkeys(lessons))
