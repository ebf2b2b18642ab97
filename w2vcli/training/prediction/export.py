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


def _affinity(network: Network, output: Array) -> Array:
    """For each word, the direction in which a document's vector makes it more likely."""
    layer, dimension = network.output_layer, network.settings.dim
    if layer.target_rows:
        return output[: layer.size, 0]
    signed = np.stack([output[:, 0], -output[:, 0]], axis=1).reshape(-1, dimension)
    return mean_rows(np.zeros((layer.size, dimension), np.float32), signed, layer.path_offsets, layer.paths)


def _for_documents(network: Network, weights: Weights, documents: Array) -> Weights:
    """Where words are inputs too, the exported vectors are not the ones that inference and search need."""
    if network.inputs.window and network.inputs.combine:
        return {
            "input": weights["input"][:, : network.settings.dim],
            "affinity": _affinity(network, output_rows(network, weights)),
            "typical": centre_of(documents),
        }
    if not network.inputs.window and network.settings.vectors == "input":
        return {"affinity": _affinity(network, output_rows(network, weights))}
    return (
        {"affinity": word_rows(network, weights)}
        if network.inputs.window and network.settings.vectors != "input"
        else {}
    )


def _without_random_rows(network: Network, vectors: Array) -> Array:
    """Input rows, with zeros for those that are as they started.

    A model of documents keeps a word that never had a neighbour, since documents predict it.
    Nothing trains its input row.
    """
    start = np.zeros(vectors.shape, np.float32)
    randomise_inputs(network, start)
    is_trained = (vectors != start).any(axis=1, keepdims=True)
    return np.where(is_trained, vectors, np.float32(0))


def export(
    network: Network, weights: Weights, documents: Array | None, start: WarmStart | None, zero_untrained: bool = False
) -> Result:
    """`documents` has padded rows. `zero_untrained` is for weights that began as `random_weights`."""
    exported, layer, (words, counts) = network.settings.vectors, network.input_layer, network.vocabulary
    vectors, output, ngrams = word_rows(network, weights), output_rows(network, weights), None
    stored = {"output": output}
    if layer.first_word:
        rows, order = ngram_rows(network, weights), np.argsort(layer.buckets)
        ngrams = Ngrams(*layer.ngram_lengths, layer.bucket_count, layer.buckets[order], rows[order])
        vectors = mean_rows(vectors, rows, layer.ngram_offsets, layer.ngram_rows)
    elif zero_untrained and network.inputs.document and network.inputs.window:
        vectors = _without_random_rows(network, vectors)
    if exported == "output":
        vectors = output[: len(words), 0]
    elif exported in OUTPUT_SHARES:
        if ngrams and not (start and start.ngrams):  # an unseen word has no output row, and is centred as an input
            ngrams.rows[:] -= centre_of(vectors)
        vectors = vectors + OUTPUT_SHARES[exported] * output[: len(words), 0]
        stored["centre"] = start.centre(vectors, counts) if start else centre_of(vectors)
        vectors -= stored["centre"]
    if start:
        vectors, counts = start.finished(network, vectors, output), start.lifetime_counts(network.vocabulary)
    if network.output_layer.exact:
        stored["bias"] = weights["bias"][: network.output_layer.size]
    if "positions" in weights:
        stored["positions"] = weights["positions"][:, : network.settings.dim]
    if documents is not None:
        documents = documents[:, : network.settings.dim]
        stored |= _for_documents(network, weights, documents)
    return Result({"": Vectors(words, VectorStore(vectors), counts, ngrams)}, documents, stored)
