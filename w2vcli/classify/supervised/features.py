"""From documents' tokens to their features: the input rows that they use, each with its weight."""

from collections.abc import Iterator

import numpy as np

from w2vcli.classify.supervised import long_documents
from w2vcli.classify.supervised.listing import Tokens, listed_features, most_features, read_only
from w2vcli.corpus.corpus import END, UNKNOWN, Corpus
from w2vcli.corpus.word_table import WordTable
from w2vcli.formats.fasttext import FastTextFile
from w2vcli.formats.label_model import LabelModel
from w2vcli.formats.strings import Strings
from w2vcli.kernels.features import LINE_END, Features, Hashing, weigh_features
from w2vcli.runtime.arrays import Array, offsets_of
from w2vcli.runtime.parallel import Pool

_BATCH_TOKENS = 1 << 16
SLOTS_PER_FEATURE = 4  # of the hash table in which the kernel counts a document's features


def joined_features(parts: list[Features]) -> Features:
    return Features(
        rows=np.concatenate([part.rows[: part.ends[-1]] for part in parts]),
        weights=np.concatenate([part.weights[: part.ends[-1]] for part in parts]),
        ends=offsets_of(np.concatenate([np.diff(part.ends) for part in parts])),
        totals=np.concatenate([part.totals for part in parts]),
    )


def hashing_of(model: FastTextFile, line_end: int, counts_missing: bool) -> Hashing:
    arguments = model.arguments
    bucket_rows = np.zeros(arguments.buckets, np.int32)
    bucket_rows[model.used] = model.words.size + 1 + np.arange(len(model.used))
    is_hashed = arguments.buckets > 0 and (len(model.used) > 0 or counts_missing)
    return Hashing(
        word_ngrams=max(arguments.word_ngrams, 1) if is_hashed else 1,
        shortest=arguments.shortest,
        longest=max(arguments.longest, 0) if is_hashed else 0,
        buckets=arguments.buckets,
        bucket_rows=bucket_rows,
        line_end=line_end,
        counts_missing=counts_missing,
    )


class Featuriser:
    """Finds a model's features in documents. Any thread may use it.

    With `rows_only` it is quicker, but may list a row more than once, and the weights mean nothing.
    """

    def __init__(self, model: LabelModel, rows_only: bool = False) -> None:
        self._rows_only = rows_only
        self.words = WordTable(model.words.words)
        if model.settings.get("weighting") == "tfidf":
            line_end = END
        else:  # fastText's kind of model takes the end of a line as a token
            line_end = int(self.words.find(Strings.of_bytes([LINE_END]))[0])
        self.hashing = hashing_of(model, line_end, model.counts_missing)
        self._idf = read_only(model.idf)
        self._row_count = model.words.size + len(model.used)

    @property
    def features_of_empty_text(self) -> int:
        """The line's end, if that has a row."""
        return 1 if self.hashing.line_end >= 0 else 0

    def of_tokens(self, tokens: Tokens) -> Features:
        """Of whole documents: each row once, with its weight."""
        long_ones = self._long_documents(tokens)
        if not long_ones:
            return self._of_short_documents(tokens)
        parts = []
        done = 0
        for start, stop in long_ones:
            parts.append(self._of_short_documents(tokens.between(done, start)))
            counts = long_documents.FeatureCounts(tokens.between(start, stop), self.hashing, self._row_count)
            parts.append(counts.weighted(self._idf))
            done = stop
        parts.append(self._of_short_documents(tokens.between(done, len(tokens.words))))
        return joined_features(parts)

    def of_corpus(self, corpus: Corpus, pool: Pool) -> Iterator[Features]:
        """Batch after batch. A word of the corpus that has no row still has its n-grams."""
        spellings = corpus.vocabulary.words
        rows = np.append(self.words.find(spellings), [END, UNKNOWN]).astype(np.int32)  # those two index themselves

        def of_batch(ids: Array) -> Features:
            starts = spellings.offsets[np.maximum(ids, 0)]
            stops = spellings.offsets[np.maximum(ids + 1, 0)]
            return self.of_tokens(Tokens(spellings.text, np.column_stack([starts, stops]), rows[ids]))

        return pool.stream(of_batch, corpus.whole_documents(_BATCH_TOKENS))

    def _of_short_documents(self, tokens: Tokens) -> Features:
        features = listed_features(tokens, self.hashing)
        if self._rows_only:
            return features
        longest = np.diff(features.ends).max(initial=1)
        weigh_features(features, self._idf, np.empty(SLOTS_PER_FEATURE * longest, np.int64))
        return features

    def _long_documents(self, tokens: Tokens) -> list[tuple[int, int]]:
        """The first token of each, and the token after its END."""
        most = most_features(tokens.spans, self.hashing)
        if most.sum() <= long_documents.MOST_LISTED:
            return []
        edges = np.append(0, np.flatnonzero(tokens.words == END) + 1)
        is_long = np.add.reduceat(most, edges[:-1]) > long_documents.MOST_LISTED
        return list(zip(edges[:-1][is_long].tolist(), edges[1:][is_long].tolist()))
