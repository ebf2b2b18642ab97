"""What the search for copies knows of a text: the hashes of its words, and its keys."""

import functools
import math
import sys
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from w2vcli.kernels import fingerprints as kernels
from w2vcli.kernels.edits import LEAST_COST, ROUNDING
from w2vcli.runtime.arrays import Array, offsets_of

BANDS = 16
KEYS = kernels.FIRST_BAND + BANDS
_BAND_CHANCE = 0.19  # that a pair at the least score shares one band, so that it shares some band 96 times in 100
_LARGEST_BAND = 8  # hashes
_LEAST_SCORE_FOR_BIGRAMS = 0.8  # under this, edits may leave too few pairs of adjacent words whole

_STOPS = ".,;:!?…。、，！？；：।؟،"
_KANA_AND_HAN = [(0x3040, 0x3100), (0x3400, 0xA000), (0xF900, 0xFB00), (0x20000, 0x323B0)]
_THAI_LAO_MYANMAR_AND_KHMER = [(0x0E00, 0x0F00), (0x1000, 0x10A0), (0x1780, 0x1800)]
_LETTERS_PER_WORD = 4  # in those alphabets, which have no spaces, so one letter in so many starts a word


class Fingerprints(NamedTuple):
    words: Array  # uint64: a hash of each word of all texts
    lengths: Array  # int64 (texts,): in words
    keys: Array  # uint64 (texts, KEYS)
    word_bits: Array  # uint64 (texts,): each word sets one bit
    pieces_per_word: Array  # float32 (texts,): 1, or more for a script without spaces


@functools.cache
def _character_kinds() -> Array:
    characters = np.arange(sys.maxunicode + 1, dtype=np.uint32).view("U1")
    kinds = np.zeros(len(characters), np.uint8)
    kinds[np.char.isspace(characters)] |= kernels.IS_SPACE
    kinds[np.char.isnumeric(characters)] |= kernels.IS_NUMERIC
    kinds[list(map(ord, _STOPS))] |= kernels.IS_STOP
    for start, stop in _KANA_AND_HAN:
        kinds[start:stop] |= kernels.STARTS_WORD | kernels.IS_KANA_OR_HAN
    for start, stop in _THAI_LAO_MYANMAR_AND_KHMER:
        kinds[start:stop] |= kernels.IS_UNSPACED_LETTER
        kinds[start:stop:_LETTERS_PER_WORD] |= kernels.STARTS_WORD
    return kinds


def _code_points(texts: Sequence[str]) -> tuple[Array, Array]:
    """The texts end to end, and their offsets."""
    encoded = "".join(texts).encode("utf-32-le", "surrogatepass")
    return np.frombuffer(encoded, np.uint32), offsets_of(list(map(len, texts)))


def _hashed_words(texts: Sequence[str]) -> tuple[Array, Array, Array]:
    """The words of the texts end to end, their offsets, and each text's pieces per word."""
    characters, offsets = _code_points([unicodedata.normalize("NFC", text.casefold()) for text in texts])
    words = np.empty(len(characters), np.uint64)
    word_offsets = np.zeros(len(offsets), np.int64)
    pieces_per_word = np.empty(len(texts), np.float32)
    kernels.hash_words(characters, offsets, _character_kinds(), words, word_offsets, pieces_per_word)
    return words[: word_offsets[-1]].copy(), word_offsets, pieces_per_word


def _band_size(jaccard: float) -> int:
    """The most MinHash values in a band with which two sets of this similarity are still likely to share one."""
    size = 1
    while size < _LARGEST_BAND and jaccard ** (size + 1) >= _BAND_CHANCE:
        size += 1
    return size


class Fingerprinter:
    """Makes keys, of which two texts that reach `min_score` are likely to share one. Any thread may call it."""

    def __init__(self, min_score: float) -> None:
        self._shingle_words = 2 if min_score >= _LEAST_SCORE_FOR_BIGRAMS else 1
        changed_shingles = self._shingle_words * (1 - min_score)
        jaccard = (1 - changed_shingles) / (1 + changed_shingles)
        generator = np.random.RandomState(0)  # whose numbers are the same in every release of NumPy
        self._factors = generator.randint(1 << 32, size=BANDS * _band_size(jaccard), dtype=np.uint32) | np.uint32(1)
        # A shorter text reaches the score only with the very same words, and so needs no bands.
        self._fewest_words = math.floor(LEAST_COST * min_score / max(1 - min_score, ROUNDING))

    def __call__(self, texts: Sequence[str]) -> Fingerprints:
        keys = np.full((len(texts), KEYS), kernels.NO_KEY)
        kernels.hash_runs(*_code_points(texts), keys, kernels.TEXT_KEY)
        words, offsets, pieces_per_word = _hashed_words(texts)
        kernels.hash_runs(words, offsets, keys, kernels.WORDS_KEY)
        minima = np.empty_like(self._factors)
        kernels.hash_bands(words, offsets, self._fewest_words, self._shingle_words, self._factors, minima, keys)
        word_bits = np.zeros(len(texts), np.uint64)
        kernels.set_word_bits(words, offsets, word_bits)
        return Fingerprints(words, np.diff(offsets), keys, word_bits, pieces_per_word)
