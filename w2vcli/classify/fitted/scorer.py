"""A classifier that `classify fit` made. Its file holds all that it needs of the model that it was fitted on."""

import dataclasses
import functools
from collections.abc import Sequence

import numpy as np

from w2vcli.classify.calibration import softmax
from w2vcli.classify.fitted.methods import METHODS
from w2vcli.classify.known_scripts import KnownScripts
from w2vcli.classify.ranking import NO_LABEL, BestLabels, softmax_log_odds
from w2vcli.classify.scorer import LabelQuery, Scorer
from w2vcli.classify.unknown_text import document_shares, known_ngram_shares
from w2vcli.corpus.corpus import END
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.records import RecordBatch
from w2vcli.corpus.sources import PythonDocuments, Source
from w2vcli.corpus.tokenizer_choice import tokenizer_for_keys
from w2vcli.corpus.tokenizers import WORDS, Tokenizer
from w2vcli.formats.atomic import keep_private
from w2vcli.formats.label_model import stored_fields
from w2vcli.formats.native import NativeFile, StoredForm, write_native
from w2vcli.formats.strings import Strings
from w2vcli.runtime.arrays import Array, all_finite
from w2vcli.runtime.errors import DataError, UsageError
from w2vcli.runtime.resources import Resources
from w2vcli.runtime.rules import Scalar
from w2vcli.vectors.best import best_of_each
from w2vcli.vectors.encoder import Encoder, stored_encoder
from w2vcli.vectors.static.encoder import StaticEncoder
from w2vcli.vectors.texts import Texts, reading_for

_BATCH_CHARACTERS = 1 << 24  # large, since the model's words are indexed anew for each batch
_TOKENS_AT_ONCE = 1 << 20


def known_shares(texts: Texts) -> Array:
    """The share of each document's tokens that the encoder knows. A new word counts as far as its n-grams do."""
    words = texts.corpus.vocabulary.words
    known = np.append(np.ones(len(words)), [0, 0])  # END and UNKNOWN index the last two
    if isinstance(texts.encoder, StaticEncoder):
        if (unknown_id := texts.encoder.static_tokenizer.unknown_id) is not None:
            known[unknown_id] = 0  # sentence-transformers' rules keep it among the tokens
    elif texts.rows is not None and (ngrams := texts.encoder.words[texts.language].ngrams):
        new = np.flatnonzero(texts.rows < 0)
        known[new] = known_ngram_shares(words.take(new), ngrams.shortest, ngrams.longest, ngrams.buckets, ngrams.used)
    batches = texts.corpus.whole_documents(_TOKENS_AT_ONCE)
    return np.concatenate([document_shares(known[tokens], np.ones(len(tokens)), tokens == END) for tokens in batches])


@dataclasses.dataclass(eq=False, kw_only=True)
class FittedScorer(Scorer):
    encoder: Encoder
    method: str  # a key of METHODS
    parameters: dict[str, Array]
    labels: list[str]
    fields: dict[str, Scalar]
    usual_share: float  # of its training documents' tokens that the encoder knows; with 0, it doubts no text

    def __post_init__(self) -> None:
        self.privacy = self.encoder.origin.privacy

    def reading_for(self, source: Source, reading: Reading, query: LabelQuery, with_labels: bool) -> Reading:
        self.encoder.language(query.language)
        return reading_for(self.encoder, reading)

    def batch_size(self, query: LabelQuery, threads: int) -> int:
        return _BATCH_CHARACTERS

    def _read(self, texts: Sequence[str], query: LabelQuery, resources: Resources) -> Texts:
        language = self.encoder.language(query.language)
        return Texts.read(self.encoder, PythonDocuments(texts), Reading(), resources, language)

    def _scores(self, texts: Texts) -> Array:
        method = METHODS[self.method]
        scores = method.scores(texts, method.inputs(texts), self.parameters)
        if not all_finite(scores):
            raise DataError(f"{self.encoder.name}: its weights are damaged; copy it again or fit it anew")
        return scores

    def log_odds(self, texts: Sequence[str], labels: Array, query: LabelQuery, resources: Resources) -> Array:
        return softmax_log_odds(self._scores(self._read(texts, query, resources)), labels)

    def word_tokenizer(self, query: LabelQuery) -> Tokenizer:
        if isinstance(self.encoder, StaticEncoder):  # whose own tokens are pieces of words
            return WORDS
        keys = self.encoder.words[self.encoder.language(query.language)].keys
        return (self.encoder.tokenizer or tokenizer_for_keys(keys)).with_joining(None)

    @functools.cached_property
    def _known_scripts(self) -> KnownScripts | None:
        """Only a static model has tokens for scripts that it does not understand."""
        return KnownScripts(self.encoder.whole_words.keys) if isinstance(self.encoder, StaticEncoder) else None

    def best_labels(self, batch: RecordBatch, query: LabelQuery, resources: Resources) -> BestLabels:
        texts = self._read(batch.texts, query, resources)
        scores = self._scores(texts)
        labels = best_of_each(scores, query.k)
        probabilities = np.take_along_axis(softmax(scores), labels, axis=1)
        shares = known_shares(texts)
        if self._known_scripts:
            shares *= self._known_scripts.shares(batch.texts)
        if self.usual_share:
            labels[shares == 0] = NO_LABEL
        return BestLabels(labels, probabilities).above_threshold(
            query.threshold, shares, self.usual_share, len(self.labels)
        )

    def save(self, path: str, format: str, max_size: int | None) -> None:
        if format != "w2v" or max_size:
            raise UsageError(
                f"{path}: a classifier is saved as .w2v; a supervised one also as .bin or .ftz, or with max_size"
            )
        metadata: dict[str, object] = {"method": self.method, "usual_share": self.usual_share, "fields": self.fields}
        tensors = {f"classifier.{name}": value.astype(np.float32) for name, value in self.parameters.items()}
        tensors |= Strings.of(self.labels).tensors("labels")
        keep_private([path], self.privacy)
        write_native(path, "classifier", *(self.encoder.stored_form() | StoredForm(metadata, tensors)))

    @classmethod
    def stored_in(cls, file: NativeFile) -> "FittedScorer":
        file.verify()
        encoder = stored_encoder(file)
        method = file.value("method", str)
        labels = list(file.strings("labels"))
        usual_share = file.value("usual_share", float)
        file.require(method in METHODS and labels, "its method is unknown")
        file.require(0 <= usual_share <= 1, "its usual_share is out of range")
        shapes = METHODS[method].shapes(encoder.dimension, len(labels))
        return cls(
            encoder=encoder,
            method=method,
            parameters={name: file.tensor(f"classifier.{name}", np.float32, *shape) for name, shape in shapes.items()},
            labels=labels,
            fields=stored_fields(file),
            usual_share=usual_share,
        )
