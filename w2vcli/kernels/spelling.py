"""Hashing words' character n-grams, and one pass of the regression that `vectors/ngram_regression.py` describes."""

from typing import NamedTuple

import numpy as np

from w2vcli.kernels.jit import LANES, kernel
from w2vcli.kernels.rows import add_row, prefetch_row
from w2vcli.runtime.arrays import Array

_FNV_START = 2166136261  # the two constants of the 32-bit FNV-1a hash
_FNV_PRIME = 16777619
_AHEAD = 24  # n-grams, about those of one word


class Spellings(NamedTuple):
    """Words between `<` and `>`. Word i has the characters `offsets[i]:offsets[i + 1]`."""

    text: Array  # int8: fastText hashes signed bytes
    characters: Array  # where each starts in `text`, and then where the last one ends
    offsets: Array


@kernel
def hash_ngrams(words: Spellings, shortest: int, longest: int, bucket_count: int, buckets: Array) -> None:
    """List the bucket of each n-gram of each word, as `formats/ngrams.py` defines them."""
    listed = 0
    for word in range(len(words.offsets) - 1):
        first = words.offsets[word]
        end = words.offsets[word + 1]
        for start in range(first, end):
            bits = np.uint32(_FNV_START)
            for last in range(start, min(start + longest, end)):
                for place in range(words.characters[last], words.characters[last + 1]):
                    bits = np.uint32((bits ^ np.uint32(words.text[place])) * _FNV_PRIME)
                is_mark_alone = last == first or start == end - 1
                if last - start + 1 >= shortest and not is_mark_alone:
                    buckets[listed] = bits % np.uint32(bucket_count)
                    listed += 1


class Examples(NamedTuple):
    """Word i has the n-grams whose rows are `rows[offsets[i]:offsets[i + 1]]`."""

    offsets: Array
    rows: Array
    targets: Array  # each word's row among the targets
    features: Array  # float32: the factor on each of a word's rows
    noise: Array  # float32: the variance of what those rows cannot explain


@kernel
def learn_in_turn(examples: Examples, variances: Array, table: Array, errors: Array, first_column: int) -> None:
    """Predict each word's target, and then correct its n-grams' rows of `table`, and their `variances`.

    `errors` starts as the targets, and ends as what the predictions missed. Its rows and the table's are padded, and
    the table stands for its columns from `first_column` on.
    """
    vectors = table.shape[1] // LANES
    last_entry = len(examples.rows) - 1
    for word in range(len(examples.targets)):
        error = errors[examples.targets[word], first_column:]
        feature = examples.features[word]
        entries = range(examples.offsets[word], examples.offsets[word + 1])
        error_variance = examples.noise[word]
        for entry in entries:
            row = examples.rows[entry]
            error_variance += feature * feature * variances[row]
            add_row(error, table[row], vectors, -feature)
        step = feature / error_variance
        for entry in entries:
            prefetch_row(table[examples.rows[min(entry + _AHEAD, last_entry)]], vectors)
            row = examples.rows[entry]
            gain = step * variances[row]
            variances[row] -= gain * feature * variances[row]
            add_row(table[row], error, vectors, gain)


@kernel
def give_rows(offsets: Array, listed: Array, least_uses: int, rows: Array, used: Array) -> int:
    """Give a row to each bucket that is listed often enough, in the order in which they are met. Returns their number.

    `listed` and its `offsets` then hold those rows and no others, and `used` has each row's bucket. `rows` is scratch
    space with a zero for each bucket: it counts a bucket's uses downwards, and then holds 1 more than its row.
    """
    for bucket in listed:
        rows[bucket] -= 1
    row_count = 0
    kept = 0
    start = 0
    for word in range(len(offsets) - 1):
        stop = offsets[word + 1]
        for bucket in listed[start:stop]:
            if -rows[bucket] >= least_uses:
                used[row_count] = bucket
                row_count += 1
                rows[bucket] = row_count
            if rows[bucket] > 0:
                listed[kept] = rows[bucket] - 1
                kept += 1
        offsets[word + 1] = kept
        start = stop
    return row_count
