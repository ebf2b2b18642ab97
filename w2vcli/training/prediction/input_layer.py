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


class InputLayer:
    def __init__(self, vocabulary: Vocabulary, sample: float, subwords: str, bucket_count: int = BUCKETS) -> None:
        self.vocabulary, counts = vocabulary, vocabulary.counts
        self.thresholds = keep_thresholds(counts, sample)
        # For each token that is read, the chance that it is this word and survives subsampling.
        self.kept: Array = counts * (self.thresholds / 2.0**32) / max(counts.sum(), 1)
        self.ngram_lengths, self.bucket_count = subword_lengths(subwords) if subwords else (0, 0), bucket_count
        self.ngram_offsets: Array = np.zeros(0, np.int64)  # into `ngram_rows`, for each word
        self.ngram_rows: Array = np.zeros(0, np.int32)
        self.buckets: Array = np.zeros(0, np.int32)  # the hash bucket of each n-gram row
        if subwords:
            self.ngram_offsets, hashed = bucket_lists(vocabulary.words, *self.ngram_lengths, bucket_count)
            uses = np.bincount(hashed, np.repeat(self.kept + 1e-300, np.diff(self.ngram_offsets)), bucket_count)
            used, rows = np.flatnonzero(uses), np.zeros(bucket_count, np.int32)
            self.buckets = used[np.argsort(uses[used], kind="stable")].astype(np.int32)
            rows[self.buckets] = np.arange(len(used))
            self.ngram_rows = rows[hashed]
        self.first_word = len(self.buckets)
        self.rows = self.first_word + vocabulary.size + 1

    def use_rates(self, padded_history: bool) -> Array:
        """For each token that is read, how often each row stands at a position."""
        ngrams = listed_rates(self.kept, self.ngram_offsets, self.ngram_rows, self.first_word)
        return np.concatenate([ngrams, self.kept, [padded_history]])


def listed_rates(rates: Array, offsets: Array, rows: Array, count: int) -> Array:
    """How often each of `count` rows is used, by items that occur at `rates` and each list some `rows`."""
    return np.bincount(rows, np.repeat(rates, np.diff(offsets)), count) if len(rows) else np.zeros(count)
