"""The Huffman tree of the hierarchical softmax."""

import numpy as np

from w2vcli.runtime.arrays import Array, offsets_of


def huffman_turns(counts: Array, leaves: Array, leaves_first: bool) -> Array:
    """For each of the `leaves`, which have rising counts, and then each node: 2 * its parent + the branch, or -1.

    `leaves_first` says whether a leaf or a node is taken when their counts are equal.
    """
    size = len(counts)
    # Two queues, of leaves and of joined nodes, both in rising order. A count of 0 would make paths very long.
    leaf_weights, turns = np.maximum(counts[leaves], 1).tolist(), [-1] * (2 * size - 1)
    node_weights: list[int] = []
    leaf = node = 0
    for parent in range(size - 1):
        weight = 0
        for branch in range(2):
            if leaf < size and (node == parent or leaf_weights[leaf] < node_weights[node] + leaves_first):
                turns[leaf], weight, leaf = 2 * parent + branch, weight + leaf_weights[leaf], leaf + 1
            else:
                turns[size + node], weight, node = 2 * parent + branch, weight + node_weights[node], node + 1
        node_weights.append(weight)
    return np.array(turns, np.int64)


def huffman_paths(counts: Array) -> tuple[Array, Array]:
    """Offsets into, and one list of, each word's turns from the root: 2 * the node + the branch taken."""
    size, leaves = len(counts), np.argsort(counts, kind="stable")
    turn_into, levels = huffman_turns(counts, leaves, leaves_first=True), []
    words, places, depths = leaves, np.arange(size), np.zeros(size, np.int64)
    while len(words := words[turn_into[places] >= 0]):
        taken = turn_into[places][turn_into[places] >= 0]
        levels.append((words, taken))
        depths[words] += 1
        places = size + taken // 2
    offsets = offsets_of(depths)
    paths = np.empty(offsets[-1], np.int32)
    for height, (words, taken) in enumerate(levels, 1):
        paths[offsets[words + 1] - height] = taken
    return offsets, paths
