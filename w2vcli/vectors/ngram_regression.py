"""Predicting words' vectors from their character n-grams, in one pass over the words.

A word with n n-grams has the vector y = Σ b / √n + noise, where each n-gram's row b starts at 0 with variance 1. The
words come in turn, the most frequent first. Each is predicted from the rows as they are, and its error e then corrects
them, as in a Kalman filter that keeps only each row's own variance v:

    s = the noise's variance + Σ v / n        b += e v / (s √n)        v -= v² / (s n)

So a row that few words have taught takes most of an error, and a rare word, whose vector is noisy, teaches little. Every
prediction is of a word that the rows have not met. The vectors' columns never mix, so threads share them out.
"""

import numpy as np

from w2vcli.formats.ngrams import END_OF_LINE
from w2vcli.formats.strings import Strings
from w2vcli.kernels.spelling import Examples, Spellings, give_rows, hash_ngrams, learn_in_turn
from w2vcli.runtime.arrays import Array, aligned_rows, aligned_zeros, offsets_of, padded
from w2vcli.runtime.parallel import Pool, spans

_NOISE = 1.0  # the variance of a frequent word's vector around its prediction
_NOISY_COUNT = 50  # a word that was seen this often has twice that
_WORDS_AT_ONCE = 8192
_MOST_COLUMNS = 128  # that a thread learns at once, which bounds its memory


def _spellings(words: Strings) -> Spellings:
    marked = Strings.of_bytes([b"" if word == END_OF_LINE else b"<%b>" % word for word in words.encoded()])
    is_first_byte = (marked.text & 0xC0) != 0x80  # of a character, in UTF-8
    characters = np.append(np.flatnonzero(is_first_byte), len(marked.text))
    return Spellings(marked.text.view(np.int8).copy(), characters, np.searchsorted(characters, marked.offsets))


def _ngram_counts(characters: Array, shortest: int, longest: int) -> Array:
    """Of words with so many characters, `<` and `>` included. Neither of those is an n-gram alone."""
    counts = np.zeros_like(characters)
    for length in range(shortest, longest + 1):
        places = characters - 2 if length == 1 else characters - length + 1
        counts += np.maximum(places, 0)
    return counts


def hashed_ngrams(words: Strings, lengths: tuple[int, int], bucket_count: int, pool: Pool) -> tuple[Array, Array]:
    """The buckets that `bucket_lists` gives each word, in another order, from compiled code."""
    spellings = _spellings(words)
    offsets = offsets_of(_ngram_counts(np.diff(spellings.offsets), *lengths))
    buckets = np.empty(offsets[-1], np.int32)

    def hash_span(span: tuple[int, int]) -> None:
        start, stop = span
        some = spellings._replace(offsets=spellings.offsets[start : stop + 1])
        hash_ngrams(some, *lengths, bucket_count, buckets[offsets[start] :])

    pool.map(hash_span, spans(len(words), _WORDS_AT_ONCE))
    return offsets, buckets


class NgramRegression:
    """For words in falling order of their counts. A bucket that occurs less than `least_uses` times gets no row."""

    def __init__(
        self, words: Strings, counts: Array, lengths: tuple[int, int], bucket_count: int, least_uses: int, pool: Pool
    ) -> None:
        self._pool = pool
        offsets, buckets = hashed_ngrams(words, lengths, bucket_count, pool)
        self.ngram_counts = np.diff(offsets)
        row_of_bucket = aligned_zeros((bucket_count,), np.int32)
        self.used = np.empty(min(bucket_count, len(buckets)), np.int32)
        row_count = give_rows(offsets, buckets, least_uses, row_of_bucket, self.used)
        self.used = self.used[:row_count]
        divisors = np.maximum(self.ngram_counts, 1)
        rowless_share = 1 - np.diff(offsets) / divisors  # such an n-gram's variance counts as noise
        noise = _NOISE * (1 + _NOISY_COUNT / np.maximum(counts, 1)) + rowless_share
        features = 1 / np.sqrt(divisors)
        self._examples = Examples(
            offsets, buckets[: offsets[-1]], features.astype(np.float32), noise.astype(np.float32)
        )

    def _learn_columns(self, targets: Array) -> tuple[Array, Array]:
        """The n-grams' rows, and the errors, for some columns."""
        width = targets.shape[1]
        errors = aligned_rows(targets)
        table = aligned_zeros((len(self.used), padded(width)))
        learn_in_turn(self._examples, np.ones(len(table), np.float32), table, errors)
        return table[:, :width], errors[:, :width]

    def _column_spans(self, dimension: int) -> list[tuple[int, int]]:
        width = padded(-(-dimension // self._pool.threads))
        return spans(dimension, min(width, _MOST_COLUMNS))

    def predictions(self, targets: Array) -> Array:
        """Of each word's target, from the words before it."""
        predictions = aligned_zeros(targets.shape)

        def predict(span: tuple[int, int]) -> None:
            columns = slice(*span)
            _, errors = self._learn_columns(targets[:, columns])
            np.subtract(targets[:, columns], errors, out=predictions[:, columns])

        self._pool.map(predict, self._column_spans(targets.shape[1]))
        return predictions

    def rows(self, targets: Array) -> Array:
        """What all the words teach: a row for each bucket of `used`."""
        rows = aligned_zeros((len(self.used), targets.shape[1]))

        def learn(span: tuple[int, int]) -> None:
            columns = slice(*span)
            rows[:, columns], _ = self._learn_columns(targets[:, columns])

        self._pool.map(learn, self._column_spans(targets.shape[1]))
        return rows
