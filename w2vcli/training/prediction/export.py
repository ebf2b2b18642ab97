"""From a prediction model's weights to its word vectors, and to what inference and a later --init need."""

import numpy as np

from w2vcli.formats.keyed import Ngrams
from w2vcli.formats.ngrams import mean_rows
from w2vcli.runtime.arrays import Array, centre_of
from w2vcli.training.prediction.network import Network
from w2vcli.training.prediction.warm_start import WarmStart
from w2vcli.training.prediction.weights import Weights, ngram_rows, output_rows, randomise_inputs, word_rows
from w2vcli.training.trainer import OUTPUT_SHARES, Result
from w2vcli.vectors.store import VectorStore
from w2vcli.vectors.vectors import Vectors


def _affinities(network: Network, weights: Weights) -> Array:
    """For each word, the direction in which a document's vector makes it more likely.

    That is the word's output row. In a tree it is the mean of the nodes on its path, each signed by the branch taken.
    """
    layer = network.output_layer
    dimension = network.settings.dim
    outputs = output_rows(network, weights)[:, 0]
    if layer.target_rows:
        return outputs[: layer.size]
    by_turn = np.stack([outputs, -outputs], axis=1).reshape(-1, dimension)
    return mean_rows(np.zeros((layer.size, dimension), np.float32), by_turn, layer.path_offsets, layer.paths)


def _weights_for_documents(network: Network, weights: Weights, documents: Array) -> Weights:
    """What inference and search need, where the exported word vectors do not serve."""
    exports_inputs = network.settings.vectors == "input"
    if network.inputs.joins_words_and_document:
        return {
            "input": weights["input"][:, : network.settings.dim],
            "affinity": _affinities(network, weights),
            "typical": centre_of(documents),
        }
    if network.inputs.window:  # the words' input rows and the documents share a space
        return {} if exports_inputs else {"affinity": word_rows(network, weights)}
    return {"affinity": _affinities(network, weights)} if exports_inputs else {}


def _weights_for_further_training(network: Network, weights: Weights) -> Weights:
    stored = {"output": output_rows(network, weights)}
    if network.output_layer.exact:
        stored["bias"] = weights["bias"][: network.output_layer.size]
    if "positions" in weights:
        stored["positions"] = weights["positions"][:, : network.settings.dim]
    return stored


def _without_random_rows(network: Network, vectors: Array) -> Array:
    """Input rows, with zeros for those that are as they started.

    A model of documents keeps a word that never had a neighbour, since documents predict it.
    Nothing trains its input row.
    """
    start = np.zeros(vectors.shape, np.float32)
    randomise_inputs(network, start)
    is_trained = (vectors != start).any(axis=1, keepdims=True)
    return np.where(is_trained, vectors, np.float32(0))


def _input_vectors(network: Network, weights: Weights, zero_untrained: bool) -> Array:
    """Each word as an input. With subwords that is the mean of its row and its n-grams' rows."""
    layer = network.input_layer
    vectors = word_rows(network, weights)
    if layer.first_word:
        return mean_rows(vectors, ngram_rows(network, weights), layer.ngram_offsets, layer.ngram_rows)
    if zero_untrained and network.inputs.document and network.inputs.window:
        return _without_random_rows(network, vectors)
    return vectors


def _ngram_table(network: Network, weights: Weights) -> Ngrams | None:
    """A copy of the n-grams' rows, in the order of their buckets."""
    layer = network.input_layer
    if not layer.first_word:
        return None
    order = np.argsort(layer.buckets)
    return Ngrams(*layer.ngram_lengths, layer.bucket_count, layer.buckets[order], ngram_rows(network, weights)[order])


def export(
    network: Network, weights: Weights, documents: Array | None, start: WarmStart | None, zero_untrained: bool = False
) -> Result:
    """The rows of `documents` may be padded. `zero_untrained` is for weights that began as `random_weights`."""
    exported = network.settings.vectors
    words, counts = network.vocabulary
    stored = _weights_for_further_training(network, weights)
    outputs = stored["output"][: len(words), 0]
    ngrams = _ngram_table(network, weights)
    vectors = outputs if exported == "output" else _input_vectors(network, weights, zero_untrained)

    if exported in OUTPUT_SHARES:
        if ngrams and not (start and start.ngrams):  # an unseen word has no output row, and is centred as an input
            ngrams.rows[:] -= centre_of(vectors)
        mixed = OUTPUT_SHARES[exported] * outputs
        mixed += vectors
        vectors = mixed
        stored["centre"] = start.centre(vectors, counts) if start else centre_of(vectors)
        vectors -= stored["centre"]
    if start:
        vectors = start.finished(network, vectors, outputs)
        counts = start.lifetime_counts(network.vocabulary)
    if documents is not None:
        documents = documents[:, : network.settings.dim]
        stored |= _weights_for_documents(network, weights, documents)
    return Result({"": Vectors(words, VectorStore(vectors), counts, ngrams)}, documents, stored)
