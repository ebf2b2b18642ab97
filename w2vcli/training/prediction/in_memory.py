"""A prediction model whose weights the caller holds, as plain arrays, between runs on any texts.

This is the way of gensim's classes: the vocabulary is fixed first, and the arrays may be read or changed at any time.
"""

import dataclasses
from collections.abc import Callable, Iterable
from typing import cast

import numpy as np

from w2vcli.corpus.corpus import END, Corpus
from w2vcli.corpus.tokenizers import WHITESPACE
from w2vcli.formats.keyed import Ngrams
from w2vcli.formats.ngrams import BUCKETS, bucket_lists, mean_rows
from w2vcli.formats.strings import Strings
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.runtime.arrays import Array, aligned_zeros, centre_of, padded, row_addresses
from w2vcli.runtime.errors import DataError
from w2vcli.runtime.parallel import PerThread, Pool
from w2vcli.training.loop import Epoch, Loop
from w2vcli.training.models import model_type
from w2vcli.training.prediction.chunks import new_learner
from w2vcli.training.prediction.examples import Targets
from w2vcli.training.prediction.export import export
from w2vcli.training.prediction.learner import Chunk
from w2vcli.training.prediction.model import ParagraphModel, PredictionModel
from w2vcli.training.prediction.network import Network
from w2vcli.training.prediction.trainer import HogwildTrainer
from w2vcli.training.prediction.weights import Weights, empty_weights, ngram_rows, output_rows, word_rows
from w2vcli.training.seeding import randomise, seed_of
from w2vcli.training.settings import ParagraphSettings, PredictionSettings
from w2vcli.vectors.embedding import Embedding


def random_rows(count: int, dimension: int, *seed: int) -> Array:
    randomise(rows := np.empty((count, dimension), np.float32), 1 / dimension, *seed)
    return rows


def with_ngrams_of(ngrams: Ngrams, words: Strings, seed: int) -> Ngrams:
    """With a random row for each bucket of these words that has none."""
    if not len(words) or not len(new := np.setdiff1d(bucket_lists(words, *ngrams[:3])[1], ngrams.used)):
        return ngrams
    used = np.concatenate([ngrams.used, new]).astype(np.int32)
    rows = np.concatenate([ngrams.rows, random_rows(len(new), ngrams.rows.shape[1], seed, 2, len(used))])
    return ngrams._replace(used=np.sort(used), rows=rows[np.argsort(used)])


def composed(own: Array, words: Strings, ngrams: Ngrams) -> Array:
    """The mean of each word's own row and its n-grams' rows, all of which `ngrams` has."""
    offsets, hashed = bucket_lists(words, *ngrams[:3])
    return mean_rows(own, ngrams.rows, offsets, np.searchsorted(ngrams.used, hashed))


@dataclasses.dataclass
class HeldModel:
    """Training writes into the caller's arrays."""

    settings: PredictionSettings
    vocabulary: Vocabulary
    words: Array  # (words, d): their own input rows
    targets: Array | None  # (words, parts × d): the output rows of negative sampling
    nodes: Array | None  # (at least words - 1, parts × d): those of the Huffman tree
    ngrams: Ngrams | None = None  # with a row for every bucket of the vocabulary's words
    documents: Array | None = None
    frozen_words: Array | None = None  # the rows of `words` that training leaves alone, as it then does the n-grams

    def __post_init__(self) -> None:
        self._model = cast(PredictionModel[PredictionSettings], model_type(self.settings.model))
        self._network = Network.of(
            self.settings, self._model.inputs(self.settings), Targets(self.vocabulary.counts), self.vocabulary,
            bucket_count=self.ngrams.buckets if self.ngrams else BUCKETS, frozen_words=self.frozen_words,
        )  # fmt: skip

    def _pairs(self, weights: Weights) -> list[tuple[Array, Array | slice, Array]]:
        """Each of the caller's arrays, its rows that are in use, and their place in the kernels' weights."""
        network, whole = self._network, slice(None)
        output, first_node = output_rows(network, weights), network.output_layer.target_rows
        pairs: list[tuple[Array, Array | slice, Array]] = [(self.words, whole, word_rows(network, weights))]
        for held, own in ((self.targets, output[:first_node]), (self.nodes, output[first_node:])):
            if held is not None:
                pairs.append((held.reshape(len(held), *own.shape[1:]), slice(len(own)), own))
        if self.ngrams:
            places = np.searchsorted(self.ngrams.used, network.input_layer.buckets)
            pairs.append((self.ngrams.rows, places, ngram_rows(network, weights)))
        if self.documents is not None and "documents" in weights:
            count = min(len(self.documents), len(weights["documents"]))
            pairs.append((self.documents, slice(count), weights["documents"][:count, : self.settings.dim]))
        return pairs

    def _loaded(self, weights: Weights) -> Weights:
        for held, rows, own in self._pairs(weights):
            own[:] = held[rows]
        return weights

    def train(
        self, corpus: Corpus, threads: int, rows: Array | None, on_epoch: Callable[[Epoch], object], shown: bool
    ) -> None:
        """`rows` has each document's row of `documents`; one past its end stands for a vector that is not kept.

        If the arrays are `shown`, `on_epoch` finds them up to date, and what it changes in them is trained on.
        However the run ends, the arrays have what it learnt, unless it diverged.
        """
        trainer = HogwildTrainer(self._network, None, corpus, threads, rows)
        arrays_are_newest = False

        def store() -> None:
            trainer.gather()
            for held, places, own in self._pairs(trainer.state):
                held[places] = own

        def ended(epoch: Epoch) -> None:
            nonlocal arrays_are_newest
            if shown:
                store()
                arrays_are_newest = True
            on_epoch(epoch)
            if shown:
                self._loaded(trainer.state)
                trainer.gather()
                arrays_are_newest = False

        self._loaded(trainer.state)
        pool = Pool(threads)
        try:
            Loop(trainer, self.settings, pool, None).run(ended, self.settings.epochs)
            if not shown:
                store()
        except DataError:
            raise  # the weights of a run that diverged would ruin the caller's
        except BaseException:
            pool.executor.shutdown()  # the other threads end the steps that they are in
            if not arrays_are_newest:
                store()
            raise

    def kept_words(self, corpus: Corpus) -> float:
        """How many of its words an epoch keeps, on average."""
        chances = np.append(self._network.input_layer.thresholds / 2.0**32, [0, 0]).astype(np.float32)
        return sum(float(chances.take(batch).sum()) for batch in corpus.tokens.batches())

    def losses(self, documents: Iterable[Array]) -> list[float]:
        """The summed loss of each document's word ids, with nothing learnt and no word left out."""
        learner = new_learner(self._network, self._loaded(empty_weights(self._network)))
        chunks = (Chunk(np.append(ids, END).astype(np.int32)) for ids in documents)
        return [learner.learn(chunk, seed_of(self.settings.seed), 0.0, 0.0, subsampled=False)[0] for chunk in chunks]

    def inferrer(self) -> Callable[[list[int], int, float, float], Array]:
        """For any thread: from one document's word ids, the epochs, and the first and last rates, to its vector.

        It takes all epochs in one call of the kernel, since for a short text the calls are the whole cost.
        """
        assert isinstance(self._model, ParagraphModel) and isinstance(self.settings, ParagraphSettings)
        network, dimension, pace = self._network, self.settings.dim, self._model.inference_pace(self.settings)
        weights, seed = self._loaded(empty_weights(network)), seed_of(self.settings.seed)
        has_context = network.inputs.for_inference().window and self.documents is not None
        start = centre_of(self.documents) if has_context and self.documents is not None else 0
        own = PerThread(lambda: (new_learner(network, weights, inferring=True), aligned_zeros((1, padded(dimension)))))

        def infer(ids: list[int], epochs: int, rate: float, final_rate: float) -> Array:
            learner, vector = own.get()
            vector[0, :dimension] = start
            addresses = row_addresses(vector, np.zeros(epochs, np.int64))
            chunk = Chunk(np.tile(np.array([*ids, END], np.int32), epochs), addresses, repeated=True)
            if not learner.learn(chunk, seed, rate * pace, final_rate * pace)[1]:
                learner.learn(chunk, seed, rate * pace, final_rate * pace, subsampled=False)
            return vector[0, :dimension].copy()

        return infer

    def embedding(self) -> Embedding:
        """Its words and weights as `train` would have left them, for any command."""
        result = export(self._network, self._loaded(empty_weights(self._network)), self.documents, None)
        return Embedding(result.words, None, self.settings, WHITESPACE, result.weights)
