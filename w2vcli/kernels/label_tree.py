"""fastText's search of a tree of labels, which leaves out every branch that is already too unlikely."""

from typing import NamedTuple

import numpy as np

from w2vcli.kernels.jit import kernel
from w2vcli.kernels.labels import insert_label
from w2vcli.runtime.arrays import Array

ADDED = np.float32(1e-5)  # by fastText to each probability and to the threshold, before it takes their logarithms


class Tree(NamedTuple):
    """Its items are the labels and then the nodes, of which the last is the root."""

    rows: Array  # float32: each node's output row
    width: int  # of a row, with its bias
    children: Array  # int64 (nodes, 2): each node's left and right item
    waiting: Array  # int64: one thread's room for a stack of items
    reached: Array  # float32, beside `waiting`: their probabilities


@kernel
def search_tree(hidden: Array, tree: Tree, threshold: float, ranked: bool, labels: Array, probabilities: Array) -> None:
    """As `best_labels`, with the probabilities that fastText reports. It gives no label under ADDED.

    Unless they are to be `ranked`, the labels come as they are found, and there must be room for all.
    """
    nodes = len(tree.children)
    label_count = nodes + 1
    last = labels.shape[1] - 1
    for document in range(len(labels)):
        least = np.float32(threshold) + ADDED
        tree.waiting[0] = label_count + nodes - 1
        tree.reached[0] = 1
        size = 1
        found = 0
        while size:
            size -= 1
            item = tree.waiting[size]
            probability = tree.reached[size]
            if probability < least:
                continue
            if item < label_count and not ranked:
                labels[document, found] = item
                probabilities[document, found] = probability
                found += 1
                continue
            if item < label_count:
                insert_label(labels, probabilities, document, item, probability)
                least = max(least, probabilities[document, last])
                continue
            node = item - label_count
            score = np.float32(0)
            for column in range(np.uint64(tree.width)):
                score += hidden[document, column] * tree.rows[node, column]
            right = np.float32(1) / (np.float32(1) + np.exp(-score))
            tree.waiting[size] = tree.children[node, 1]
            tree.reached[size] = probability * (right + ADDED)
            tree.waiting[size + 1] = tree.children[node, 0]
            tree.reached[size + 1] = probability * (np.float32(1) - right + ADDED)
            size += 2
