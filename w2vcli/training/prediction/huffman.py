"""The Huffman tree of the hierarchical softmax.

A turn is one step down the tree, written as 2 * the parent's number + the branch taken, which is 0 or 1.
"""

import collections

import numpy as np

from w2vcli.runtime.arrays import Array, offsets_of

_NO_TURN = -1  # into the root


def huffman_turns(counts: Array, leaves: Array, leaves_first: bool) -> Array:
    """The turn into each of the `leaves`, which have rising counts, and then into each inner node. The root has -1.

    `leaves_first` says whether a leaf or a node is taken when their counts are equal.
    """
    size = len(counts)
    leaf_counts = np.maximum(counts[leaves], 1).tolist()  # a count of 0 would make paths very long
    # Both queues hold (place in the result, count) in rising order of count, so the lightest is first in one of them.
    waiting_leaves = collections.deque(enumerate(leaf_counts))
    waiting_nodes: collections.deque[tuple[int, int]] = collections.deque()

    def take_lightest() -> tuple[int, int]:
        if not waiting_leaves or not waiting_nodes:
            return (waiting_leaves or waiting_nodes).popleft()
        leaf_count = waiting_leaves[0][1]
        node_count = waiting_nodes[0][1]
        if leaf_count < node_count or (leaves_first and leaf_count == node_count):
            return waiting_leaves.popleft()
        return waiting_nodes.popleft()

    turns = [_NO_TURN] * (2 * size - 1)
    for parent in range(size - 1):
        left, left_count = take_lightest()
        right, right_count = take_lightest()
        turns[left] = 2 * parent
        turns[right] = 2 * parent + 1
        waiting_nodes.append((size + parent, left_count + right_count))
    return np.array(turns, np.int64)


def _climb(turn_into: Array, leaves: Array) -> list[tuple[Array, Array]]:
    """Walk up from all leaves at once. Each level has the words that are still below the root, and their turns."""
    levels: list[tuple[Array, Array]] = []
    words = leaves
    turns = turn_into[: len(leaves)]
    while True:
        is_below_root = turns != _NO_TURN
        if not is_below_root.any():
            return levels
        words = words[is_below_root]
        turns = turns[is_below_root]
        levels.append((words, turns))
        turns = turn_into[len(leaves) + turns // 2]


def huffman_paths(counts: Array) -> tuple[Array, Array]:
    """Each word's turns from the root down, as offsets into one list of them all, and that list."""
    leaves = np.argsort(counts, kind="stable")
    levels = _climb(huffman_turns(counts, leaves, leaves_first=True), leaves)
    depths = np.zeros(len(counts), np.int64)
    for words, _ in levels:
        depths[words] += 1
    offsets = offsets_of(depths)
    paths = np.empty(offsets[-1], np.int32)
    for height, (words, turns) in enumerate(levels, 1):
        paths[offsets[words + 1] - height] = turns
    return offsets, paths
