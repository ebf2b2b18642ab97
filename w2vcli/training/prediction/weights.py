"""The weights of a prediction model, laid out for the kernels.

input   (input rows, padded d)             see `input_layer`
output  (output rows, parts × padded d)    see `output_layer`
bias    (padded targets,)                  only under the exact softmax
positions  (2 window + 1, padded d)        only with `--combine positional`: a vector for each offset, from -window on
"""

import numpy as np

from w2vcli.runtime import machine
from w2vcli.runtime.arrays import Array, aligned_zeros, padded
from w2vcli.training.prediction.network import Network
from w2vcli.training.seeding import randomise
from w2vcli.vectors.embedding import Embedding

Weights = dict[str, Array]


def require_memory(network: Network, documents: int, copies: int = 1) -> None:
    size, dimension = network.vocabulary.size, network.settings.dim
    rows = copies * (network.input_layer.rows + network.output_layer.rows * network.inputs.parts) + size + documents
    mend = "lower --dim or --max-vocab, or raise --min-count" + ", or leave out --deterministic" * (copies > 1)
    machine.require_memory(
        rows * 4 * padded(dimension), f"a model of {size:,} words and {dimension:,} dimensions", mend
    )


def empty_weights(network: Network) -> Weights:
    row, outputs = padded(network.settings.dim), network.output_layer
    weights = {
        "input": aligned_zeros((network.input_layer.rows, row)),
        "output": aligned_zeros((outputs.rows, network.inputs.parts * row)),
    }
    if network.inputs.combine == "positional":
        weights["positions"] = aligned_zeros((2 * network.inputs.window + 1, row))
        weights["positions"][:, : network.settings.dim] = 1
    return weights | ({"bias": aligned_zeros((padded(outputs.size),))} if outputs.exact else {})


def ngram_rows(network: Network, weights: Weights) -> Array:
    return weights["input"][: network.input_layer.first_word, : network.settings.dim]


def word_rows(network: Network, weights: Weights) -> Array:
    return weights["input"][network.input_layer.first_word : -1, : network.settings.dim]


def output_rows(network: Network, weights: Weights) -> Array:
    """(rows, parts, d)"""
    dimension = network.settings.dim
    return weights["output"].reshape(network.output_layer.rows, network.inputs.parts, padded(dimension))[
        ..., :dimension
    ]


def randomise_inputs(network: Network, rows: Array) -> None:
    randomise(rows, 1 / network.settings.dim, network.settings.seed, 0)


def random_weights(network: Network) -> Weights:
    """Inputs are uniform in ±1/d and outputs are zero. The softmax's bias starts at the targets' log frequencies."""
    weights, settings, outputs = empty_weights(network), network.settings, network.output_layer
    if network.inputs.window:
        randomise_inputs(network, weights["input"][:-1, : settings.dim])
    if outputs.exact:
        weights["bias"][: outputs.size] = np.log(np.maximum(outputs.rates / max(outputs.rates.sum(), 1e-300), 1e-12))
    return weights


def stored_weights(network: Network, embedding: Embedding) -> Weights:
    """What `export` kept for inference."""
    weights, dimension, outputs = empty_weights(network), network.settings.dim, network.output_layer
    output_rows(network, weights)[:] = embedding.weight("output", outputs.rows, network.inputs.parts, dimension)
    if network.inputs.window:
        weights["input"][:, :dimension] = embedding.weight("input", network.input_layer.rows, dimension)
    if outputs.exact:
        weights["bias"][: outputs.size] = embedding.weight("bias", outputs.size)
    return weights
