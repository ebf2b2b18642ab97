"""Vectors for unseen words from their n-grams, and which of those words were trained at all."""

import numpy as np

from w2vcli.formats.keyed import Ngrams
from w2vcli.formats.ngrams import bucket_lists
from w2vcli.formats.strings import Strings
from w2vcli.formats.subword_rows import SubwordRows
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.parallel import spans

_WIDE_HASH = 2**31 - 1  # so many buckets that two n-grams hardly ever share one
_BLOCK_WORDS = 20_000  # the first block has the frequent words, and settles nearly every real word
_COINCIDENCE = 1e-4  # a smaller chance than this is not put down to shared buckets


def _word_of_each(offsets: Array) -> Array:
    """For each item of the words' lists, the word whose list it is in."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def ngram_means(ngrams: Ngrams, words: Strings) -> Array:
    """A vector for each word, from its n-grams alone."""
    return SubwordRows(ngrams, words).means()


class TrainedNgrams:
    """Tells whether training met any n-gram of a word.

    A stored bucket does not show that an n-gram was trained, since n-grams share buckets: where a fifth of them are in
    use, nearly any string meets some. So the words of the vocabulary are asked instead.
    """

    def __init__(self, ngrams: Ngrams, vocabulary: Strings) -> None:
        self._ngrams = ngrams
        self._vocabulary = vocabulary
        self._block_hashes: dict[int, Array] = {}

    def cover(self, words: Strings) -> Array:
        """For each word, whether it shares an n-gram with a word of the vocabulary.

        A file may have been cut to fewer words than were trained, so a word also counts if more of its buckets are
        stored than chance explains.
        """
        stored, chance = self._stored_buckets(words)
        covered = chance < _COINCIDENCE
        doubtful = np.flatnonzero((stored > 0) & ~covered)
        if len(doubtful):
            covered[doubtful] = self._share_an_ngram(words.take(doubtful))
        return covered

    def _stored_buckets(self, words: Strings) -> tuple[Array, Array]:
        """How many different stored buckets each word has, and a bound on the chance of so many for a random string.

        With m of them expected, the chance of k or more is at most (e m / k)^k, by Chernoff's bound.
        """
        subwords = SubwordRows(self._ngrams, words)
        row_count = len(self._ngrams.used)
        distinct_pairs = np.unique(_word_of_each(subwords.offsets) * row_count + subwords.rows)
        stored = np.bincount(distinct_pairs // row_count, minlength=len(words))
        expected = subwords.ngram_counts * (row_count / self._ngrams.buckets)
        chance = np.minimum(np.e * expected / np.maximum(stored, 1), 1) ** stored
        return stored, chance

    def _shortest_ngrams(self, words: Strings) -> tuple[Array, Array]:
        """Two words that share any n-gram share one of the shortest."""
        return bucket_lists(words, self._ngrams.shortest, self._ngrams.shortest, _WIDE_HASH)

    def _hashes_of_block(self, start: int, stop: int) -> Array:
        """Of the shortest n-grams of these rows of the vocabulary. They are kept for later words."""
        if start not in self._block_hashes:
            _, hashes = self._shortest_ngrams(self._vocabulary.take(np.arange(start, stop)))
            self._block_hashes[start] = np.unique(hashes)
        return self._block_hashes[start]

    def _share_an_ngram(self, words: Strings) -> Array:
        offsets, hashes = self._shortest_ngrams(words)
        word_of_hash = _word_of_each(offsets)
        shares = np.zeros(len(words), bool)
        for start, stop in spans(len(self._vocabulary), _BLOCK_WORDS):
            is_shared = np.isin(hashes, self._hashes_of_block(start, stop))
            shares[word_of_hash[is_shared]] = True
            if shares.all():
                break
        return shares
