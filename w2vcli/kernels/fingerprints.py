"""Hashes of texts: one for each word, and the keys under which a text meets its likely copies.

A script without spaces is cut into pieces that are shorter than its real words. The kernels treat them as words, and
a text's `pieces_per_word` says how many of them make a real one.
"""

import numpy as np

from w2vcli.kernels.jit import helper, kernel
from w2vcli.kernels.random import below, mix
from w2vcli.runtime.arrays import Array

# What a character is, as bits of `kinds[code_point]`.
IS_SPACE = 1
IS_NUMERIC = 2
IS_STOP = 4  # punctuation that does not count at the end of a word
STARTS_WORD = 8
IS_KANA_OR_HAN = 16
IS_UNSPACED_LETTER = 32  # of an alphabet that is written without spaces, such as Thai

# The share of a real word that a piece is. XQuAD has about 1.7 Chinese characters, or 1.3 pieces of Thai, for each word
# of its English.
_WORDS_PER_KANA_OR_HAN = 0.6
_WORDS_PER_PIECE_OF_LETTERS = 0.75

# The lowest bits of a word's hash.
HAS_NUMERAL = np.uint64(1)
IS_QUOTE_MARK = np.uint64(2)  # it starts with `>`, as the lines do that a reply quotes

# The columns of a text's keys. MinHash bands follow the first three.
TEXT_KEY = 0
WORDS_KEY = 1
NUMBERS_KEY = 2  # texts of one template share most bands, but seldom their numbers
FIRST_BAND = 3
NO_KEY = np.uint64(0)

_QUOTE_MARK = ord(">")
_EMPTY_HASH = np.uint64(0)
_HALF_BITS = np.uint64(32)
_WORD_BITS = 64
_LARGEST_VALUE = 0xFFFFFFFF


@helper
def _word_end(characters: Array, start: int, stop: int, kinds: Array) -> int:
    for place in range(start + 1, stop):
        if kinds[characters[place]] & (IS_SPACE | STARTS_WORD):
            return place
    return stop


@helper
def _word_hash(characters: Array, start: int, stop: int, kinds: Array) -> np.uint64:
    end = stop
    while end > start and kinds[characters[end - 1]] & IS_STOP:
        end -= 1
    if end == start:  # the word is nothing but stops
        end = stop
    bits = _EMPTY_HASH
    seen_kinds = 0
    for place in range(start, end):
        bits = mix(bits, characters[place])
        seen_kinds |= kinds[characters[place]]
    bits &= ~(HAS_NUMERAL | IS_QUOTE_MARK)
    if seen_kinds & IS_NUMERIC:
        bits |= HAS_NUMERAL
    if characters[start] == _QUOTE_MARK:
        bits |= IS_QUOTE_MARK
    return bits


@helper
def _share_of_word(first_kind: int) -> float:
    """Of a piece, from the kind of its first character."""
    if first_kind & IS_KANA_OR_HAN:
        return _WORDS_PER_KANA_OR_HAN
    if first_kind & IS_UNSPACED_LETTER:
        return _WORDS_PER_PIECE_OF_LETTERS
    return 1.0


@kernel
def hash_words(
    characters: Array, offsets: Array, kinds: Array, words: Array, word_offsets: Array, pieces_per_word: Array
) -> None:
    """Cut texts of code points into words. `words` has room for one for each character."""
    count = 0
    for text in range(len(offsets) - 1):
        place = offsets[text]
        stop = offsets[text + 1]
        real_words = 0.0
        while place < stop:
            if kinds[characters[place]] & IS_SPACE:
                place += 1
                continue
            end = _word_end(characters, place, stop, kinds)
            words[count] = _word_hash(characters, place, end, kinds)
            real_words += _share_of_word(kinds[characters[place]])
            count += 1
            place = end
        word_offsets[text + 1] = count
        pieces_per_word[text] = (count - word_offsets[text]) / real_words if real_words else 1.0


@helper
def _run_hash(items: Array, start: int, stop: int, seed: int) -> np.uint64:
    bits = mix(_EMPTY_HASH, seed)
    for place in range(start, stop):
        bits = mix(bits, items[place])
    return bits


@kernel
def hash_runs(items: Array, offsets: Array, keys: Array, column: int) -> None:
    """Write a hash of each run of items to a column of `keys`."""
    for run in range(len(offsets) - 1):
        keys[run, column] = _run_hash(items, offsets[run], offsets[run + 1], column)


@kernel
def set_word_bits(words: Array, offsets: Array, word_bits: Array) -> None:
    """Each word sets one of its text's 64 bits."""
    for text in range(len(offsets) - 1):
        for place in range(offsets[text], offsets[text + 1]):
            word_bits[text] |= np.uint64(1) << np.uint64(below(words[place], _WORD_BITS))


@helper
def _numbers_key(words: Array, start: int, stop: int) -> np.uint64:
    key = NO_KEY
    for place in range(start, stop):
        if words[place] & HAS_NUMERAL:
            key = mix(key, words[place])
    return key


@kernel
def hash_bands(
    words: Array, offsets: Array, fewest_words: int, shingle_words: int, factors: Array, minima: Array, keys: Array
) -> None:
    """Write the inexact keys of each text that has enough words. Each odd factor permutes the shingles' hashes."""
    bands = keys.shape[1] - FIRST_BAND
    band_size = len(factors) // bands
    for text in range(len(offsets) - 1):
        if offsets[text + 1] - offsets[text] < fewest_words:
            continue
        keys[text, NUMBERS_KEY] = _numbers_key(words, offsets[text], offsets[text + 1])
        for index in range(len(minima)):
            minima[index] = _LARGEST_VALUE
        for start in range(offsets[text], offsets[text + 1] - shingle_words + 1):
            shingle = np.uint32(_run_hash(words, start, start + shingle_words, 0) >> _HALF_BITS)
            for index in range(len(minima)):
                minima[index] = min(minima[index], np.uint32(shingle * factors[index]))
        for band in range(bands):
            column = FIRST_BAND + band
            keys[text, column] = _run_hash(minima, band * band_size, (band + 1) * band_size, column)
