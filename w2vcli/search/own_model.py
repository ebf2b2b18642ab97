"""The model that a collection trains on its own documents, when it is given none."""

import dataclasses
from collections.abc import Iterator

import numpy as np

from w2vcli.corpus.reading import Reading
from w2vcli.corpus.sources import PythonDocuments
from w2vcli.corpus.tokenizers import Tokenizer
from w2vcli.corpus.word_table import WordTable
from w2vcli.formats.strings import Strings
from w2vcli.runtime import report
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.resources import Compute
from w2vcli.search.records import StoredRecords
from w2vcli.vectors.encoder import Encoder

_MODEL = "docmodel"
_SAMPLED_DOCUMENTS = 20_000
_SAMPLED_BYTES = 50_000_000
_MOST_WORDS = 30_000
_FEWEST_WORDS = 2_000
_DOCUMENT_WORD_PAIRS = 500_000_000  # the softmax scores every word for every document, so this bounds the time
_STALE_SHARE = 0.1  # of the documents; when more have been added or removed, the model is trained again
_WEIGHTS_OF_WORDS = ("bias", "idf", "affinity")  # which have a row for each word


def _sampled_rows(records: StoredRecords) -> Array:
    """In their order. The same documents give the same sample."""
    sizes = np.diff(records.texts.offsets)
    rows = np.random.default_rng(0).permutation(len(records))
    if sizes.any():
        rows = rows[sizes[rows] > 0]
    rows = rows[:_SAMPLED_DOCUMENTS]
    bytes_before = np.cumsum(sizes[rows]) - sizes[rows]
    return np.sort(rows[bytes_before < _SAMPLED_BYTES])


def _titled_texts(records: StoredRecords, rows: Array) -> Iterator[dict[str, str]]:
    titles = records.titles
    for row in rows.tolist():
        title = "" if titles is None else titles[row]
        yield {"text": f"{title} {records.texts[row]}"}


def _vocabulary_size(document_count: int) -> int:
    """A rarer word is still found, through the word index."""
    return min(max(_DOCUMENT_WORD_PAIRS // document_count, _FEWEST_WORDS), _MOST_WORDS)


def trained_encoder(records: StoredRecords, tokenizer: Tokenizer, compute: Compute) -> Encoder:
    from w2vcli.training.choices import Choices
    from w2vcli.training.job import Training
    from w2vcli.training.model_type import TrainedDocuments
    from w2vcli.training.models import model_type
    from w2vcli.training.request import TrainingRequest

    rows = _sampled_rows(records)
    request = TrainingRequest(
        model=model_type(_MODEL),
        choices=Choices(min_count=1, max_vocab=_vocabulary_size(len(records)), no_index=True),
        reading=Reading(tokenizer=tokenizer),
        compute=compute,
        sources={"": PythonDocuments(_titled_texts(records, rows))},
    )
    report.notice(f"training a model on {report.counted(len(rows), 'document')}")
    with report.speaking(False):  # its advice names flags of `train`
        trained = Training(request).run()
    assert isinstance(trained, TrainedDocuments)
    return trained.encoder


def is_stale(changes: int, document_count: int) -> bool:
    """Whether a model that was trained on so many documents has seen too little of them, after these changes."""
    return changes > _STALE_SHARE * document_count


def with_only_words(encoder: Encoder, words: Strings) -> Encoder | None:
    """Without those of its words that are not among these. None if no word is left, since a model needs one."""
    vectors = encoder.words[""]
    kept = np.flatnonzero(WordTable(words).find(vectors.keys) >= 0)
    if not len(kept):
        return None
    if len(kept) == len(vectors):
        return encoder
    shortened = {name: weight[kept] for name, weight in encoder.weights.items() if name in _WEIGHTS_OF_WORDS}
    return dataclasses.replace(encoder, words={"": vectors.take(kept)}, weights=encoder.weights | shortened)
