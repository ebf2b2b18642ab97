"""The n-grams of gensim's saved FastText models."""

from collections.abc import Sequence

import numpy as np

from w2vcli.formats.gensim_objects import SavedObject
from w2vcli.formats.keyed import Ngrams
from w2vcli.formats.ngrams import bucket_lists, mean_rows, ngram_hash, spelt_ngrams
from w2vcli.formats.pickled_values import NotPlain
from w2vcli.formats.strings import Strings
from w2vcli.runtime import report
from w2vcli.runtime.arrays import Array

_LONGEST_NGRAM = 64  # characters; a file that claims more is damaged
END_OF_LINE = "</s>"  # has n-grams in gensim, and none in fastText or `bucket_lists`


def _used_buckets(saved: SavedObject, rows: Array, buckets: int) -> tuple[Array, Array]:
    """gensim 3.7.0 kept rows only for the buckets in `hash2index`. These are returned in order, with their rows."""
    row_of_bucket = saved.get("hash2index")
    if not isinstance(row_of_bucket, dict) or len(row_of_bucket) != len(rows):
        raise NotPlain("some of its n-grams' rows are missing")
    for numbers, end in ((row_of_bucket.keys(), buckets), (row_of_bucket.values(), len(rows))):
        if not all(isinstance(number, (int, np.integer)) and 0 <= number < end for number in numbers):
            raise NotPlain("a bucket of its n-grams is out of range")
    used = sorted(row_of_bucket)
    return np.array(used, np.int32), rows[[int(row_of_bucket[bucket]) for bucket in used]]


def stored_ngrams(saved: SavedObject) -> Ngrams | None:
    """None if the model has none that fastText's hash finds."""
    if saved.get("compatible_hash") is not True:
        report.notice(f"{saved.path}: its n-grams have the hash of gensim before 3.7, so only its known words are read")
        return None
    rows = saved.matrix("vectors_ngrams")
    if rows is None or not len(rows):
        return None
    shortest, longest, buckets = map(saved.get, ("min_n", "max_n", "bucket"))
    if not all(isinstance(number, (int, np.integer)) for number in (shortest, longest, buckets)):
        raise NotPlain("its n-grams have no lengths")
    if longest > _LONGEST_NGRAM or not len(rows) <= buckets < 2**31 or not rows.size:
        raise NotPlain("its n-grams do not fit their settings")
    shortest = max(int(shortest), 1)
    if longest < shortest:
        return None
    if buckets > len(rows):
        return Ngrams(shortest, int(longest), int(buckets), *_used_buckets(saved, rows, buckets))
    return Ngrams(shortest, int(longest), len(rows), np.arange(len(rows), dtype=np.int32), rows)


def _in_gensims_order(words: list[str], offsets: Array, buckets: Array, ngrams: Ngrams) -> Array:
    """`bucket_lists` orders a word's n-grams by length, and gensim by start. A sum's last bits depend on that."""
    ordered = np.empty_like(buckets)
    word_lengths = np.array([len(word) for word in words])
    for length in np.unique(word_lengths):
        by_start = spelt_ngrams("x" * length, ngrams.shortest, ngrams.longest)
        places = np.argsort([len(ngram) for ngram in by_start], kind="stable")
        firsts = offsets[:-1][word_lengths == length, None]
        ordered[firsts + places] = buckets[firsts + np.arange(len(places))]
    return ordered


def word_vectors(keys: Sequence[object], word_rows: Array, ngrams: Ngrams | None) -> Array:
    """Each word's mean of its row and its n-grams' rows, to the last bit as gensim has it."""
    if ngrams is None or not keys:
        return word_rows
    if len(ngrams.used) < ngrams.buckets:
        raise NotPlain("its words' vectors are missing")
    words = ["" if key == END_OF_LINE else str(key) for key in keys]
    encoded = Strings.of_bytes([word.encode(errors="surrogatepass") for word in words])
    offsets, buckets = bucket_lists(encoded, ngrams.shortest, ngrams.longest, ngrams.buckets)
    with np.errstate(all="ignore"):
        rows = np.asarray(word_rows, np.float32)
        vectors = mean_rows(rows, ngrams.rows, offsets, _in_gensims_order(words, offsets, buckets, ngrams))
        if END_OF_LINE in keys:
            row = keys.index(END_OF_LINE)
            spelt = spelt_ngrams(END_OF_LINE, ngrams.shortest, ngrams.longest)
            listed = np.array([ngram_hash(ngram.encode()) % ngrams.buckets for ngram in spelt], np.int64)
            vectors[row] = mean_rows(rows[[row]], ngrams.rows, np.array([0, len(listed)]), listed)[0]
    return vectors
