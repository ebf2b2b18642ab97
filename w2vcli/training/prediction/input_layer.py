"""The input matrix's rows, and how often the text uses each.

The rows are the character n-grams by rising use, then the words, then one that pads a short history. So the most
frequent n-grams and the most frequent words lie together, where `hot_rows` can take them as one run.
"""

import numpy as np

from w2vcli.formats.ngrams import BUCKETS, bucket_lists
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.kernels.sampling import keep_thresholds
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.rules import subword_lengths

TINY = 1e-300  # keeps a sum above zero without changing it


class InputLayer:
    def __init__(self, vocabulary: Vocabulary, sample: float, subwords: str, bucket_count: int = BUCKETS) -> None:
        self.vocabulary = vocabulary
        self.thresholds = keep_thresholds(vocabulary.counts, sample)
        # For each token that is read, the chance that it is this word and survives subsampling.
        self.kept: Array = vocabulary.counts * self.keep_chances / max(vocabulary.counts.sum(), 1)

        self.bucket_count = bucket_count
        self.ngram_lengths = subword_lengths(subwords) if subwords else (0, 0)
        self.ngram_offsets: Array = np.zeros(0, np.int64)  # for each word, where its rows start in `ngram_rows`
        self.ngram_rows: Array = np.zeros(0, np.int32)
        self.buckets: Array = np.zeros(0, np.int32)  # the hash bucket of each n-gram row
        if subwords:
            self._place_ngrams()

        self.first_word = len(self.buckets)
        self.rows = self.first_word + vocabulary.size + 1

    @property
    def keep_chances(self) -> Array:
        """For each word, the chance to survive subsampling. The kernels compare a threshold with 32 random bits."""
        return self.thresholds / 2.0**32

    def _place_ngrams(self) -> None:
        """Give a row to each bucket that some word's n-gram falls in, the least used first."""
        self.ngram_offsets, word_buckets = bucket_lists(self.vocabulary.words, *self.ngram_lengths, self.bucket_count)
        uses = listed_rates(self.kept + TINY, self.ngram_offsets, word_buckets, self.bucket_count)
        used = np.flatnonzero(uses)
        self.buckets = used[np.argsort(uses[used], kind="stable")].astype(np.int32)
        row_of_bucket = np.zeros(self.bucket_count, np.int32)
        row_of_bucket[self.buckets] = np.arange(len(used))
        self.ngram_rows = row_of_bucket[word_buckets]

    def use_rates(self, factors: Array, padded_history: bool) -> Array:
        """For each token that is read, how often each row stands at a position. A word counts `factors` times."""
        word_rates = self.kept * factors
        ngram_rates = listed_rates(word_rates, self.ngram_offsets, self.ngram_rows, self.first_word)
        padding_rate = 1.0 if padded_history else 0.0
        return np.concatenate([ngram_rates, word_rates, [padding_rate]])


def listed_rates(rates: Array, offsets: Array, rows: Array, count: int) -> Array:
    """How often each of `count` rows is used, when word i occurs at `rates[i]` and uses its slice of `rows`."""
    if not len(rows):
        return np.zeros(count)
    return np.bincount(rows, np.repeat(rates, np.diff(offsets)), count)
