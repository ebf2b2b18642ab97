"""A classifier's features of some documents, and the table of features that a corpus calls for."""

import numpy as np

from w2vcli.arrays import Array
from w2vcli.formats.label_model import LabelModel
from w2vcli.formats.strings import Strings
from w2vcli.kernels.features import LINE_END, Features, Hashing, list_features, weigh_features
from w2vcli.text.corpus import END, UNKNOWN, Corpus
from w2vcli.text.word_table import WordTable


def read_only(array: Array) -> Array:
    """A kernel compiles again for an array that differs only in being writable."""
    view = array.view()
    view.flags.writeable = False
    return view


class Featuriser:
    """For any thread."""

    def __init__(self, model: LabelModel) -> None:
        given, self._rarities, self.words = model.arguments, read_only(model.rarities), WordTable(model.words.words)
        bucket_rows = np.zeros(given.buckets, np.int32)
        bucket_rows[model.used] = np.arange(model.words.size + 1, model.words.size + 1 + len(model.used))
        is_hashed = given.buckets and (len(model.used) or model.counts_missing)
        self.hashing = Hashing(
            word_ngrams=max(given.word_ngrams, 1) if is_hashed else 1,
            shortest=given.shortest,
            longest=max(given.longest, 0) if is_hashed else 0,
            buckets=given.buckets,
            bucket_rows=bucket_rows,
            line_end=END if len(model.rarities) else int(self.words.find(Strings.of_bytes([LINE_END]))[0]),
            counts_missing=model.counts_missing,
        )

    def listed(self, data: Array, spans: Array, words: Array) -> Features:
        """Of whole documents: each feature as often as it occurs, and without weights."""
        hashing, count = self.hashing, int(np.count_nonzero(words == END))
        lengths = max(hashing.longest - max(hashing.shortest, 1) + 1, 0)
        characters = int((spans[:, 1] - spans[:, 0] + 2)[words != END].sum()) if lengths else 0
        room = len(words) * hashing.word_ngrams + characters * lengths + 1
        found = Features(
            np.empty(room, np.int32),
            np.empty(room, np.float32),
            np.zeros(count + 1, np.int64),
            np.empty(count, np.int64),
        )
        list_features(read_only(data), spans, words, hashing, np.empty(len(words), np.int64), found)
        return found

    def weighted(self, data: Array, spans: Array, words: Array) -> Features:
        found = self.listed(data, spans, words)
        weigh_features(found, self._rarities, np.empty(4 * np.diff(found.ends).max(initial=1), np.int64))
        return found

    def rows_of_words(self, corpus: Corpus) -> Array:
        """For each of the corpus's ids, the word's own row. END and UNKNOWN index themselves."""
        return np.append(self.words.find(corpus.vocabulary.words), [END, UNKNOWN]).astype(np.int32)

    def of_tokens(self, corpus: Corpus, rows: Array, tokens: Array) -> Features:
        """`rows` is from `rows_of_words`. A word below --min-count has lost its spelling, and so its n-grams."""
        words = corpus.vocabulary.words
        spans = np.column_stack([words.offsets[np.maximum(tokens, 0)], words.offsets[np.maximum(tokens + 1, 0)]])
        return self.weighted(words.text, spans, rows[tokens])
