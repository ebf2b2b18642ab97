"""The weights of a prediction model, laid out for the kernels. d is the dimension, padded to whole cache lines.

input      (input rows, d)             see `input_layer`
output     (output rows, parts × d)    see `output_layer`
bias       (words, padded)             only under the exact softmax
positions  (2 window + 1, d)           only with `--combine positional`: a vector for each offset, from -window on
"""

import numpy as np

from w2vcli.kernels.simd import FLOAT_BYTES
from w2vcli.runtime import machine
from w2vcli.runtime.arrays import Array, aligned_zeros, padded
from w2vcli.training.prediction.network import Network
from w2vcli.training.seeding import randomise
from w2vcli.vectors.encoder import Encoder

Weights = dict[str, Array]

_LEAST_SHARE = 1e-12  # of a word that is never predicted, so that its bias is finite


def row_bytes(network: Network) -> int:
    return FLOAT_BYTES * padded(network.settings.dim)


def require_memory(network: Network, documents: int = 0, copies: int = 1) -> None:
    """Refuse unless so many copies of the weights fit, beside the words' and the documents' vectors."""
    words = network.vocabulary.size
    rows = copies * network.weight_rows + words + documents
    remedy = "lower --dim or --max-vocab, or raise --min-count"
    if copies > 1:
        remedy += ", or leave out --deterministic"
    model = f"a model of {words:,} words and {network.settings.dim:,} dimensions"
    machine.require_memory(rows * row_bytes(network), model, remedy)


def empty_weights(network: Network) -> Weights:
    width = padded(network.settings.dim)
    weights = {
        "input": aligned_zeros((network.input_layer.rows, width)),
        "output": aligned_zeros((network.output_layer.rows, network.inputs.parts * width)),
    }
    if network.inputs.combine == "positional":
        weights["positions"] = aligned_zeros((2 * network.inputs.window + 1, width))
        weights["positions"][:, : network.settings.dim] = 1
    if network.output_layer.exact:
        weights["bias"] = aligned_zeros((padded(network.output_layer.size),))
    return weights


def ngram_rows(network: Network, weights: Weights) -> Array:
    """A view of the n-grams' input rows, without the padding."""
    return weights["input"][: network.input_layer.first_word, : network.settings.dim]


def word_rows(network: Network, weights: Weights) -> Array:
    """A view of the words' input rows, without the padding."""
    return weights["input"][network.input_layer.first_word : -1, : network.settings.dim]


def output_rows(network: Network, weights: Weights) -> Array:
    """A view of the output matrix as (rows, parts, dimension), without the padding."""
    dimension = network.settings.dim
    by_part = weights["output"].reshape(network.output_layer.rows, network.inputs.parts, padded(dimension))
    return by_part[..., :dimension]


def randomise_inputs(network: Network, rows: Array, threads: int = 1) -> None:
    randomise(rows, 1 / network.settings.dim, network.settings.seed, 0, threads=threads)


def random_weights(network: Network, threads: int = 1) -> Weights:
    """Inputs are uniform in ±1/dimension, and outputs are zero. The softmax's bias starts at the log frequencies."""
    weights = empty_weights(network)
    layer = network.output_layer
    if network.inputs.window:
        randomise_inputs(network, weights["input"][:-1, : network.settings.dim], threads)
    if layer.exact:
        weights["bias"][: layer.size] = np.log(np.maximum(layer.target_shares, _LEAST_SHARE))
    return weights


def stored_weights(network: Network, encoder: Encoder) -> Weights:
    """The weights that `export` kept for inference."""
    weights = empty_weights(network)
    dimension = network.settings.dim
    layer = network.output_layer
    output_rows(network, weights)[:] = encoder.weight("output", layer.rows, network.inputs.parts, dimension)
    if network.inputs.window:
        weights["input"][:, :dimension] = encoder.weight("input", network.input_layer.rows, dimension)
    if layer.exact:
        weights["bias"][: layer.size] = encoder.weight("bias", layer.size)
    return weights
