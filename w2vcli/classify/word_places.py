"""Where a text's words stand in it, so that one of them can be left out and the rest stay as it was written."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

from w2vcli.corpus.sources import Joined
from w2vcli.corpus.tokenizers import WHITESPACE, Tokenizer

_REMEMBERED_PIECES = 1 << 16


class Place(NamedTuple):
    word: str  # as the tokenizer has it
    start: int
    stop: int


def _places_in(piece: str, words: list[str]) -> list[Place] | None:
    """None if one of the words is not in the piece as it is spelt."""
    places = []
    stop = 0
    for word in words:
        start = piece.find(word, stop)
        if start < 0:
            return None
        stop = start + len(word)
        places.append(Place(word, start, stop))
    return places


@functools.lru_cache(_REMEMBERED_PIECES)
def _placed_piece(piece: str, tokenizer: Tokenizer) -> tuple[str, list[Place]]:
    """Of a stretch without white space. If the tokenizer changes more than its case, its words take its place."""
    words = tokenizer.split(piece)
    searched = piece.lower() if tokenizer.drops_punctuation else piece
    places = _places_in(searched, words)
    if places is not None and len(searched) == len(piece):
        return piece, places
    respelt = " ".join(words)
    return respelt, _places_in(respelt, words) or []


class PlacedWords:
    """A text, and the place of each of its words, in their order."""

    def __init__(self, text: str, places: list[Place]) -> None:
        self.text = text
        self.places = places
        self.by_word: dict[str, list[Place]] = {}
        for place in places:
            self.by_word.setdefault(place.word, []).append(place)

    @classmethod
    def of(cls, text: str, tokenizer: Tokenizer) -> "PlacedWords":
        if isinstance(text, Joined):
            return cls(text, _places_in(text, [token for token in text.tokens() if token]) or [])
        pieces = []
        places = []
        offset = 0
        for written in WHITESPACE.split(text):
            piece, piece_places = _placed_piece(written, tokenizer)
            pieces.append(piece)
            places += [Place(word, offset + start, offset + stop) for word, start, stop in piece_places]
            offset += len(piece) + 1
        return cls(" ".join(pieces), places)

    def without(self, word: str) -> str:
        """The text without this word, wherever it stands."""
        stretches = []
        start = 0
        for place in self.by_word[word]:
            stretches.append(self.text[start : place.start])
            start = place.stop
        stretches.append(self.text[start:])
        if isinstance(self.text, Joined):
            return Joined("\0".join(filter(None, "".join(stretches).split("\0"))))
        return " ".join(stretches)

    def passages(self, length: int) -> Iterator["PlacedWords"]:
        """Of `length` words each, but for the last."""
        for first in range(0, len(self.places), length):
            places = self.places[first : first + length]
            offset = places[0].start
            text = type(self.text)(self.text[offset : places[-1].stop])
            yield PlacedWords(text, [Place(word, start - offset, stop - offset) for word, start, stop in places])
