"""Predicting words' vectors from their character n-grams.

A word with n n-grams has the vector y = Σ b / √n + noise, where each n-gram's row b starts at 0 with variance 1. The
words come in turn, the most frequent first. Each is predicted from the rows as they are, and its error e then corrects
them, as in a Kalman filter that keeps only each row's own variance v:

    s = the noise's variance + Σ v / n        b += e v / (s √n)        v -= v² / (s n)

So a row that few words have taught takes most of an error, and a rare word, whose vector is noisy, teaches little.
In the first pass, every prediction is of a word that the rows have not met. The vectors' columns never mix, so threads
share them out.
"""

from typing import NamedTuple

import numpy as np

from w2vcli.formats.strings import Strings
from w2vcli.kernels.spelling import Examples, Spellings, give_rows, hash_ngrams, learn_in_turn
from w2vcli.runtime.arrays import Array, aligned_rows, aligned_zeros, offsets_of, padded
from w2vcli.runtime.parallel import Pool, spans

_NOISY_COUNT = 50  # a word that was seen this often has twice the noise of a frequent one
_WORDS_AT_ONCE = 8192
_MOST_COLUMNS = 128  # that a thread learns at once, which bounds its memory


class NgramModel(NamedTuple):
    lengths: tuple[int, int]  # of the shortest n-grams and the longest
    buckets: int
    least_uses: int  # a bucket that the words use less often gets no row
    noise: float  # the variance of a frequent word's vector around its prediction


def digit_counts(keys: Strings) -> Array:
    """Digits mark the numbers and ids, whose spelling says little."""
    is_digit = (keys.text >= ord("0")) & (keys.text <= ord("9"))
    return np.diff(offsets_of(is_digit)[keys.offsets])


def _marked(words: Strings) -> Strings:
    """Each between `<` and `>`."""
    offsets = words.offsets + 2 * np.arange(len(words) + 1)
    text = np.empty(offsets[-1], np.uint8)
    is_letter = np.ones(len(text), bool)
    for mark, places in ((b"<", offsets[:-1]), (b">", offsets[1:] - 1)):
        text[places] = ord(mark)
        is_letter[places] = False
    text[is_letter] = words.text
    return Strings(text, offsets)


def _spellings(words: Strings) -> Spellings:
    marked = _marked(words)
    is_first_byte = (marked.text & 0xC0) != 0x80  # of a character, in UTF-8
    characters = np.append(np.flatnonzero(is_first_byte), len(marked.text))
    return Spellings(marked.text.view(np.int8), characters, np.searchsorted(characters, marked.offsets))


def _ngram_counts(characters: Array, shortest: int, longest: int) -> Array:
    """Of words with so many characters, `<` and `>` included. Neither of those is an n-gram alone."""
    counts = np.zeros_like(characters)
    for length in range(shortest, longest + 1):
        places = characters - 2 if length == 1 else characters - length + 1
        counts += np.maximum(places, 0)
    return counts


def hashed_ngrams(words: Strings, lengths: tuple[int, int], bucket_count: int, pool: Pool) -> tuple[Array, Array]:
    """As `bucket_lists`, but compiled. A word's buckets have another order, and `</s>` is a word like any other."""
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
    """`order` lists the rows of the words to learn from, in falling order of their counts."""

    def __init__(self, words: Strings, counts: Array, order: Array, model: NgramModel, pool: Pool) -> None:
        self._pool = pool
        offsets, listed = hashed_ngrams(words.take(order), model.lengths, model.buckets, pool)
        self.ngram_counts = np.diff(offsets)
        used = np.empty(min(model.buckets, len(listed)), np.int32)
        row_count = give_rows(offsets, listed, model.least_uses, aligned_zeros((model.buckets,), np.int32), used)
        self.used = used[:row_count]  # the bucket of each row
        divisors = np.maximum(self.ngram_counts, 1)
        rowless_share = 1 - np.diff(offsets) / divisors  # such an n-gram's variance counts as noise
        noise = model.noise * (1 + _NOISY_COUNT / np.maximum(counts[order], 1)) + rowless_share
        self._examples = Examples(
            offsets=offsets,
            rows=listed[: offsets[-1]],
            targets=order,
            features=(1 / np.sqrt(divisors)).astype(np.float32),
            noise=noise.astype(np.float32),
        )

    def _column_spans(self, dimension: int) -> list[tuple[int, int]]:
        width = padded(-(-dimension // self._pool.threads))
        return spans(dimension, min(width, _MOST_COLUMNS))

    def _untaught_rows(self, width: int) -> tuple[Array, Array]:
        """The n-grams' variances, and `width` columns of their rows."""
        return np.ones(len(self.used), np.float32), aligned_zeros((len(self.used), padded(width)))

    def subtract_predictions(self, targets: Array) -> None:
        """From each word's padded target, what the words before it predict."""

        def subtract(span: tuple[int, int]) -> None:
            start, stop = span
            variances, table = self._untaught_rows(stop - start)
            learn_in_turn(self._examples, variances, table, targets, start)

        self._pool.map(subtract, self._column_spans(targets.shape[1]))

    def rows(self, targets: Array, passes: int) -> Array:
        """What all the words teach: a row for each bucket of `used`, in rising order of the buckets."""
        rows = aligned_zeros((len(self.used), targets.shape[1]))
        places = np.argsort(np.argsort(self.used))

        def learn(span: tuple[int, int]) -> None:
            start, stop = span
            variances, table = self._untaught_rows(stop - start)
            for _ in range(passes):
                learn_in_turn(self._examples, variances, table, aligned_rows(targets[:, start:stop]), 0)
            rows[places, start:stop] = table[:, : stop - start]

        self._pool.map(learn, self._column_spans(targets.shape[1]))
        return rows
