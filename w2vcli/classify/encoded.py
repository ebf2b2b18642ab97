"""A corpus that `vocab --encode` saved, as the batches of records that a classifier takes."""

from collections.abc import Iterator

import numpy as np

from w2vcli.corpus.catalog import BETWEEN_LABELS
from w2vcli.corpus.corpus import END
from w2vcli.corpus.loading import CorpusRequest, WordFilter, read_corpus
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.records.batch import FileStart, RecordBatch
from w2vcli.corpus.sources import Joined, Source
from w2vcli.formats.strings import Strings
from w2vcli.runtime.resources import Resources

_BATCH_TOKENS = 1 << 20
_LOST_WORD = "\ufffd"  # stands for a word that was too rare to be encoded, so that it still counts as unknown text


def _values(column: Strings | None, first: int, count: int) -> list[str]:
    if column is None:
        return [""] * count
    return list(column.take(np.arange(first, first + count)))


def decoded_batches(source: Source, reading: Reading, resources: Resources) -> Iterator[RecordBatch]:
    """Each text is the document's tokens, cut already."""
    corpus = read_corpus(CorpusRequest(source, reading, WordFilter()), resources)
    spellings = np.array([*corpus.vocabulary.words, "", _LOST_WORD], object)  # END and UNKNOWN index the last two
    first = 0
    for tokens in corpus.whole_documents(_BATCH_TOKENS):
        documents = np.split(spellings[tokens], np.flatnonzero(tokens == END)[:-1] + 1)
        count = len(documents)
        stored_labels = _values(corpus.catalog.labels, first, count)
        yield RecordBatch(
            first=first,
            texts=[Joined("\0".join(words[:-1])) for words in documents],
            ids=_values(corpus.catalog.ids, first, count),
            labels=[tuple(stored.split(BETWEEN_LABELS)) if stored else () for stored in stored_labels],
            tags=_values(corpus.catalog.tags, first, count),
            lines=[0] * count,
            originals=[None] * count,
            files=[FileStart(0, corpus.name)],
        )
        first += count
