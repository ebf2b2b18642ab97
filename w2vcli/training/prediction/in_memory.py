"""A prediction model whose weights the caller holds, as plain arrays, between runs on any texts.

This is the way of gensim's classes: the vocabulary is fixed first, and the arrays may be read or changed at any time.
"""

import dataclasses
import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from w2vcli.corpus.corpus import Corpus
from w2vcli.corpus.tokenizers import WHITESPACE
from w2vcli.formats.keyed import Ngrams
from w2vcli.formats.ngrams import BUCKETS, bucket_lists
from w2vcli.formats.strings import Strings
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.runtime.arrays import Array, aligned_zeros, centre_of, padded
from w2vcli.runtime.errors import DataError
from w2vcli.runtime.parallel import Pool
from w2vcli.training.loop import EndedEpoch, Loop
from w2vcli.training.prediction.chunks import Shard, chunk_tokens
from w2vcli.training.prediction.export import export
from w2vcli.training.prediction.inference import ParagraphInferrer
from w2vcli.training.prediction.model import PredictionModel
from w2vcli.training.prediction.network import Network
from w2vcli.training.prediction.scoring import log_likelihoods
from w2vcli.training.prediction.trainer import HogwildTrainer
from w2vcli.training.prediction.weights import Weights, empty_weights, ngram_rows, output_rows, word_rows
from w2vcli.training.seeding import randomise
from w2vcli.training.settings import PredictionSettings
from w2vcli.vectors.encoder import Encoder
from w2vcli.vectors.mean_encoder import MeanEncoder

_NGRAM_SALT = 2  # sets the n-grams' random numbers apart from the words' and the documents'


def with_ngrams_of(ngrams: Ngrams, words: Strings, seed: int) -> Ngrams:
    """With a random row for each bucket of these words that has none."""
    if not len(words):
        return ngrams
    _, buckets = bucket_lists(words, ngrams.shortest, ngrams.longest, ngrams.buckets)
    new_buckets = np.setdiff1d(buckets, ngrams.used)
    if not len(new_buckets):
        return ngrams
    used = np.concatenate([ngrams.used, new_buckets]).astype(np.int32)
    dimension = ngrams.rows.shape[1]
    new_rows = np.empty((len(new_buckets), dimension), np.float32)
    randomise(new_rows, 1 / dimension, seed, _NGRAM_SALT, len(used))
    order = np.argsort(used)
    return ngrams._replace(used=used[order], rows=np.concatenate([ngrams.rows, new_rows])[order])


class _Link(NamedTuple):
    """Some rows of one of the caller's arrays, and the view of the kernels' weights that has the same values."""

    array: Array
    rows: Array | slice
    view: Array


class EpochText(NamedTuple):
    """What an epoch trains on."""

    corpus: Corpus
    document_rows: Array | None  # each document's row of `documents`; one past their end is a vector that is not kept


class _ChangingTextTrainer(HogwildTrainer):
    """Between two epochs it can be given another text."""

    def __init__(self, network: Network, text: EpochText, threads: int, documents: Array | None) -> None:
        super().__init__(network, None, text.corpus, threads, text.document_rows)
        self._threads = threads
        if documents is not None:  # a later text may name any row
            self.state["documents"] = aligned_zeros((len(documents) + 1, padded(self.settings.dim)))

    def change_text(self, text: EpochText) -> None:
        tokens = len(text.corpus.tokens)
        self.steps = math.ceil(tokens / chunk_tokens(self.network, tokens))
        self._shard = Shard(
            text.corpus,
            self.network.settings,
            span=range(tokens),
            chunks=self.steps,
            document_rows=text.document_rows,
            threads=self._threads,
        )


@dataclasses.dataclass
class InMemoryModel:
    """Training copies the caller's arrays into the kernels' layout, and writes the result back into them."""

    model: PredictionModel[Any]
    settings: PredictionSettings
    vocabulary: Vocabulary
    words: Array  # (words, dimension): their input rows, without their n-grams
    targets: Array | None  # (words, parts × dimension): the output rows of negative sampling
    nodes: Array | None  # (at least words - 1, parts × dimension): those of the Huffman tree
    ngrams: Ngrams | None = None  # with a row for every bucket of the vocabulary's words
    documents: Array | None = None
    frozen_words: Array | None = None  # the rows of `words` that training leaves alone, as it then does the n-grams

    def __post_init__(self) -> None:
        self._network = Network.of(
            self.settings,
            self.model.inputs(self.settings),
            self.vocabulary,
            bucket_count=self.ngrams.buckets if self.ngrams else BUCKETS,
            frozen_words=self.frozen_words,
        )

    def _links(self, weights: Weights) -> list[_Link]:
        network = self._network
        links = [_Link(self.words, slice(None), word_rows(network, weights))]
        output_views = np.split(output_rows(network, weights), [network.output_layer.target_rows])
        for array, view in zip((self.targets, self.nodes), output_views):
            if array is not None:
                by_part = array.reshape(len(array), *view.shape[1:])
                links.append(_Link(by_part, slice(len(view)), view))
        if self.ngrams:
            rows = np.searchsorted(self.ngrams.used, network.input_layer.buckets)
            links.append(_Link(self.ngrams.rows, rows, ngram_rows(network, weights)))
        if self.documents is not None and "documents" in weights:
            count = min(len(self.documents), len(weights["documents"]))
            links.append(_Link(self.documents, slice(count), weights["documents"][:count, : self.settings.dim]))
        return links

    def _copy_into(self, weights: Weights) -> None:
        for link in self._links(weights):
            link.view[:] = link.array[link.rows]

    def _copy_from(self, trainer: HogwildTrainer) -> None:
        trainer.gather()
        for link in self._links(trainer.state):
            link.array[link.rows] = link.view

    def _weights(self) -> Weights:
        weights = empty_weights(self._network)
        self._copy_into(weights)
        return weights

    def train(
        self, texts: Iterator[EpochText], *, threads: int, on_epoch: Callable[[EndedEpoch], object], live: bool
    ) -> None:
        """Each epoch takes the next of `texts`. Once they run out, the last one serves the remaining epochs.

        If the arrays are `live`, `on_epoch` finds them up to date, and what it changes in them is trained on.
        However the run ends, the arrays have what it learnt, unless it diverged.
        """
        trainer = _ChangingTextTrainer(self._network, next(texts), threads, self.documents)
        self._copy_into(trainer.state)
        arrays_are_newest = False

        def report_epoch(epoch: EndedEpoch) -> None:
            nonlocal arrays_are_newest
            if not live:
                on_epoch(epoch)
                return
            self._copy_from(trainer)
            arrays_are_newest = True
            on_epoch(epoch)
            self._copy_into(trainer.state)
            trainer.gather()  # the threads' hot rows take the caller's changes
            arrays_are_newest = False

        def end_epoch(epoch: EndedEpoch) -> None:
            report_epoch(epoch)
            if epoch.number < self.settings.epochs and (text := next(texts, None)):
                trainer.change_text(text)

        pool = Pool(threads)
        try:
            Loop(trainer, self.settings, pool).run(end_epoch, self.settings.epochs)
            if not live:
                self._copy_from(trainer)
        except DataError:
            raise  # the weights of a run that diverged would ruin the caller's
        except BaseException:
            pool.executor.shutdown()  # the other threads end the steps that they are in
            if not arrays_are_newest:
                self._copy_from(trainer)
            raise

    def kept_words(self, corpus: Corpus) -> float:
        """How many of its words an epoch keeps, on average."""
        # END and UNKNOWN are negative, so they index the two zeros at the end.
        chances = np.append(self._network.input_layer.keep_chances, [0, 0]).astype(np.float32)
        return sum(float(chances.take(batch).sum()) for batch in corpus.tokens.batches())

    def log_likelihoods(self, sentences: Iterable[Array]) -> list[float]:
        """Of each sentence's word ids, under the hierarchical softmax alone. The model must have its `nodes`."""
        settings = dataclasses.replace(self.settings, loss="hs", negative=None)
        tree = dataclasses.replace(self, settings=settings, targets=None)
        return log_likelihoods(tree._network, tree._weights(), sentences)

    def paragraph_inferrer(self) -> ParagraphInferrer:
        """It works on a copy of the arrays as they are now."""
        mean_document = None
        if self._network.inputs.joins_words_and_document and self.documents is not None:
            mean_document = centre_of(self.documents)
        return ParagraphInferrer(self._network, self._weights(), mean_document)

    def encoder(self) -> Encoder:
        """Its words and weights as `w2vcli train` would have left them, for any command."""
        result = export(self._network, self._weights(), self.documents, None)
        encoder_type = MeanEncoder if self.documents is None else self.model.encoder_type
        return encoder_type(result.words, WHITESPACE, self.settings.record(), result.weights)
