"""The settings that suit a corpus, so that a supervised classifier needs no tuning."""

from w2vcli.formats.ngrams import BUCKETS
from w2vcli.runtime.arrays import padded
from w2vcli.training.choices import Choices
from w2vcli.training.settings import SupervisedSettings
from w2vcli.training.summary import CorpusSummary

MULTI_LABEL_MEAN = 1.1  # labels for each document, above which the labels are taken not to exclude each other
_MANY_LABELS = 5000  # beyond which scoring them all is slow
_SHORT_DOCUMENT = 40  # words, below which a document's words alone say too little
_NEGATIVES = 5

# With its bias, a row has this many numbers at least and at most.
_NARROWEST_ROW = 32
_WIDEST_ROW = 256

# The epochs are such a budget over the square root of the documents.
_EPOCH_BUDGET = 2000
_HINGE_EPOCH_BUDGET = 700  # the hinge learns sooner, and then by heart
_FEWEST_EPOCHS = 3
_MOST_EPOCHS = 100

_BUCKETS_PER_TOKEN = 16  # at least, so that few n-grams collide; a bucket without a row costs only four bytes
_FEWEST_BUCKET_BITS = 16
_MOST_BUCKET_BITS = 23


def default_settings(choices: Choices, corpus: CorpusSummary) -> SupervisedSettings:
    """Some defaults follow from other settings, whether those were chosen or are defaults themselves."""
    weighting = choices.weighting or SupervisedSettings.weighting
    is_tfidf = weighting == "tfidf"
    loss = choices.loss or _loss(corpus)
    subwords = _subwords(corpus, is_tfidf) if choices.subwords is None else choices.subwords
    word_ngrams = choices.word_ngrams or SupervisedSettings.word_ngrams
    return SupervisedSettings(
        dim=_dimension(corpus),
        epochs=default_epochs(corpus.documents, uses_hinge(weighting, loss)),
        lr=2.0 if is_tfidf else 0.5,
        loss=loss,
        negative=_NEGATIVES if loss == "ns" else None,
        subwords=subwords,
        buckets=default_buckets(corpus, is_tfidf, subwords, word_ngrams),
        dropout=_dropout(is_tfidf, subwords),
    )


def _loss(corpus: CorpusSummary) -> str:
    if corpus.labels > _MANY_LABELS:
        return "hs"
    return "ova" if corpus.is_multi_label else "softmax"


def has_short_documents(corpus: CorpusSummary) -> bool:
    return corpus.tokens < _SHORT_DOCUMENT * corpus.documents


def _subwords(corpus: CorpusSummary, is_tfidf: bool) -> str:
    return "3-5" if is_tfidf and has_short_documents(corpus) else ""


def _dimension(corpus: CorpusSummary) -> int:
    """About twice the labels, and such that a row and its bias fill whole cache lines."""
    row = min(max(padded(2 * corpus.labels), _NARROWEST_ROW), _WIDEST_ROW)
    return row - 1


def uses_hinge(weighting: str, loss: str) -> bool:
    return weighting == "tfidf" and loss == "ova"


def default_epochs(documents: int, is_hinge: bool) -> int:
    budget = _HINGE_EPOCH_BUDGET if is_hinge else _EPOCH_BUDGET
    epochs = round(budget / documents**0.5)
    return min(max(epochs, _FEWEST_EPOCHS), _MOST_EPOCHS)


def _dropout(is_tfidf: bool, subwords: str) -> float:
    if not is_tfidf:
        return 0.0
    return 0.5 if subwords else 0.3


def default_buckets(corpus: CorpusSummary, is_tfidf: bool, subwords: str, word_ngrams: int) -> int:
    if word_ngrams <= 1 and not subwords:
        return 0
    if not is_tfidf:
        return BUCKETS
    bits = (_BUCKETS_PER_TOKEN * corpus.tokens).bit_length()
    return 1 << min(max(bits, _FEWEST_BUCKET_BITS), _MOST_BUCKET_BITS)
