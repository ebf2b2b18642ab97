"""The output rows of a supervised classifier, laid out for the kernels that score them."""

import numpy as np

from w2vcli.formats.label_model import LabelModel
from w2vcli.formats.quantised import rows_of
from w2vcli.kernels.block_step import HEIGHT
from w2vcli.kernels.label_tree import Tree
from w2vcli.kernels.labels import LOSSES, Layer
from w2vcli.kernels.simd import vectors_in
from w2vcli.runtime.arrays import Array, aligned_zeros, padded, row_addresses
from w2vcli.training.prediction.huffman import huffman_turns

_SCORES_PER_LABEL = 3  # under `hs` the kernel also keeps the probabilities of the tree's inner nodes


def output_rows(model: LabelModel) -> Array:
    """With the biases in the column after the last, and then a spare row of zeros."""
    count = model.labels.size
    dimension = model.arguments.dim
    rows = aligned_zeros((count + 1, padded(dimension + 1)))
    rows[:count, :dimension] = rows_of(model.output)
    if model.has_biases:
        rows[:count, dimension] = model.biases
    return rows


def tree_turns(model: LabelModel) -> Array:
    """The Huffman tree that fastText builds, which takes the labels from the last to the first."""
    if model.arguments.loss != "hs":
        return np.zeros(0, np.int64)
    count = model.labels.size
    turns = huffman_turns(model.labels.counts, np.arange(count)[::-1], leaves_first=False)
    turns[:count] = turns[:count][::-1].copy()
    return turns


def tree_of(model: LabelModel, rows: Array) -> Tree:
    """One thread's view of the output `rows` as a tree, which is empty unless the loss is `hs`."""
    turns = tree_turns(model)[:-1]  # the root has no parent
    children = np.empty(len(turns), np.int64)
    children[turns] = np.arange(len(turns))
    return Tree(
        rows=rows,
        width=model.arguments.dim + 1,
        children=children.reshape(-1, 2),
        waiting=np.empty(model.labels.size, np.int64),
        reached=np.empty(model.labels.size, np.float32),
    )


def layer_of(model: LabelModel, rows: Array, most_scored: int = 0) -> Layer:
    """One thread's view of the output `rows`. It has room to score every label, or `most_scored` rows if more."""
    count = model.labels.size
    dimension = model.arguments.dim
    width = dimension + 1 if model.has_biases else dimension
    whole_blocks = (count // HEIGHT + 1) * HEIGHT
    listed = np.minimum(np.arange(whole_blocks), count)  # the spare row fills the last block
    hidden = aligned_zeros((2 * HEIGHT, rows.shape[1]))  # HEIGHT documents' vectors, and then their gradients
    return Layer(
        loss=LOSSES[model.arguments.loss],
        labels=count,
        vectors=vectors_in(width),
        dimension=dimension,
        rows=row_addresses(rows, listed),
        hidden=hidden,
        hidden_rows=row_addresses(hidden, np.arange(2 * HEIGHT)),
        scores=aligned_zeros((HEIGHT * max(_SCORES_PER_LABEL * len(listed), most_scored),)),
        turns=tree_turns(model),
    )
