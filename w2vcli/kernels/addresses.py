"""From ids to the addresses of their rows, for a whole chunk at a time."""

import numpy as np

from w2vcli.kernels.jit import kernel
from w2vcli.kernels.plan import Rows, row_address
from w2vcli.kernels.random import draw, mix
from w2vcli.runtime.arrays import Array


@kernel
def locate(rows: Rows, first: int, ids: Array, addresses: Array) -> None:
    """List the address of each id's row. Id 0 has the row `first`."""
    for index in range(np.uint64(len(ids))):
        addresses[index] = row_address(rows, first + ids[index])


@kernel
def locate_with_factors(
    rows: Rows, first: int, words: Array, word_factors: Array, addresses: Array, factors: Array
) -> None:
    """As `locate`, and list each word's rate factor too. The last of `word_factors` serves all later words."""
    last = len(word_factors) - 1
    for index in range(np.uint64(len(words))):
        word = words[index]
        addresses[index] = row_address(rows, first + word)
        factors[index] = word_factors[np.uint64(min(word, last))]


@kernel
def locate_noise(rows: Rows, alias: Array, key: np.uint64, addresses: Array) -> None:
    """Fill `addresses` with the rows of words that are drawn from an alias table."""
    for index in range(np.uint64(len(addresses))):
        addresses[index] = row_address(rows, draw(alias, mix(key, index)))


@kernel
def locate_members(
    rows: Rows, first_word: int, offsets: Array, ngram_rows: Array, words: Array, ends: Array, addresses: Array
) -> None:
    """List each word's own row and then those of its n-grams, up to its entry of `ends`."""
    for index in range(len(words)):
        word = words[index]
        place = ends[index]
        addresses[place] = row_address(rows, first_word + word)
        destination = np.uint64(place + 1)
        ngrams = ends[index + 1] - place - 1
        for entry in range(np.uint64(ngrams)):
            addresses[destination + entry] = row_address(rows, ngram_rows[np.uint64(offsets[word]) + entry])
