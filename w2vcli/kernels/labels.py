"""A classifier's arithmetic, on HEIGHT documents at a time: learning their labels, and finding the likeliest.

A document's hidden vector is the weighted sum of its features' rows. Scores lie label after label, with a number for
each of the documents.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from llvmlite import ir
from numba import types

from w2vcli.kernels.block_step import HEIGHT, TILE, gathering, logistic, scattering, score
from w2vcli.kernels.copies import Copies, merge_copies
from w2vcli.kernels.features import Features
from w2vcli.kernels.jit import helper, kernel, specialised
from w2vcli.kernels.random import below, draw, mix
from w2vcli.kernels.simd import BYTE, FLOAT, LONG, Code, Value, Variable, address_of, primitive
from w2vcli.runtime.arrays import Array

SOFTMAX, OVA, NS, HS = range(4)
LOSSES = {"softmax": SOFTMAX, "ova": OVA, "ns": NS, "hs": HS}
# A stored document is these three numbers, then its labels, its rows, and the bits of their weights.
FEATURES, LABELS, HELD_OUT, HEADER = range(4)
AHEAD = 8  # features between the row that is read and the one that is fetched
MARGIN = 4.0  # of the squared hinge: so wide that a score is near the log-odds even before calibration
_NEGLIGIBLE = 1e-4  # a label's row is left alone if its errors add up to less, as most do
_MERGE_INTERVAL = 64  # documents
_WIDE = ir.VectorType(FLOAT, TILE)
_gather_one, _scatter_one, _gather, _scatter = gathering(1), scattering(1), gathering(HEIGHT), scattering(HEIGHT)


def _across_labels(vector: Value, combine: Callable[[Value, Value], Value]) -> Value:
    for step in (HEIGHT, 2 * HEIGHT):
        vector = combine(vector, vector.shuffle(vector, [lane ^ step for lane in range(TILE)]))
    return vector


@primitive
def _softmax(code: Code, scores: Value, pairs: Value) -> None:
    """In place."""
    most, total = Variable(code.load(scores, _WIDE)), Variable(code.zero(_WIDE))
    for tile in code.loop(pairs / TILE):
        most.value = most.value.at_least(code.load(scores + tile * (4 * TILE), _WIDE))
    top = _across_labels(most.value, Value.at_least)
    for tile in code.loop(pairs / TILE):
        place = scores + tile * (4 * TILE)
        code.store(place, power := code.exp((code.load(place, _WIDE) - top).at_least(-60.0)))
        total.value += power
    scale = top.like(1.0) / _across_labels(total.value, Value.__add__)
    for tile in code.loop(pairs / TILE):
        code.store(scores + tile * (4 * TILE), code.load(scores + tile * (4 * TILE), _WIDE) * scale)


@primitive
def _sigmoid(code: Code, scores: Value, pairs: Value) -> None:
    """In place."""
    for tile in code.loop(pairs / TILE):
        power = code.exp((code.load(scores + tile * (4 * TILE), _WIDE) * -1.0).at_most(60.0).at_least(-60.0))
        code.store(scores + tile * (4 * TILE), power.like(1.0) / (power + 1.0))


def _emit_hinge(code: Code, scores: Value, signs: Value, pairs: Value) -> Value:
    """The loss max(0, MARGIN - sign × score)² / (4 MARGIN), whose slope is at most the logistic one's. Its gradient
    replaces the scores."""
    loss = Variable(code.zero(_WIDE))
    for tile in code.loop(pairs / TILE):
        sign, place = code.load(signs + tile * (4 * TILE), _WIDE), scores + tile * (4 * TILE)
        short = code.multiply_add(code.load(place, _WIDE) * sign, -0.5 / MARGIN, 0.5).at_least(0.0)
        loss.add_product(short * MARGIN, short)
        code.store(place, short.at_most(1.0) * sign * -1.0)
    return code.total(loss.value)


_hinge = primitive(_emit_hinge, types.float32)


class Layer(NamedTuple):
    """The output rows, and one thread's room to score them."""

    loss: int
    labels: int
    vectors: int  # in a row
    dimension: int  # a hidden vector has a constant in this column, against which an output row holds its bias
    rows: Array  # int64: the address of each label's or node's row, and then of a spare one up to a multiple of HEIGHT
    hidden: Array  # float32 (2 HEIGHT, row): the hidden vectors, and their gradients
    hidden_rows: Array  # int64: their addresses
    scores: Array  # float32
    turns: Array  # int64: for each label and then each node of the tree, 2 * its parent + the branch; -1 for the root


class Learning(NamedTuple):
    """The rest of what training needs."""

    input: int  # the address of that matrix
    bias_pace: float  # the biases' rate, as a share of the input rows'; with 0 there are none
    output_pace: float  # the same for the output rows
    dropout: float
    negative: int
    alias: Array
    listed: Array  # int64: room for the addresses of the output rows that are scored, and then of those that learn
    weights: Array  # float32: room for their weights
    ones: Array  # float32 (HEIGHT,)
    copies: Copies  # of the output rows, where every document reaches all of them


@kernel
def pack_documents(
    found: Features, order: Array, label_ends: Array, labels: Array, held: Array, packed: Array, starts: Array
) -> None:
    """Store the documents of `order`, each at its entry of `starts`. The two lists of rows and weights are int32."""
    for index in range(len(order)):
        document, place = order[index], starts[index]
        first, count = found.ends[document], found.ends[document + 1] - found.ends[document]
        packed[place + FEATURES], packed[place + HELD_OUT] = count, held[document]
        packed[place + LABELS] = label_ends[document + 1] - label_ends[document]
        place += HEADER
        for entry in range(label_ends[document], label_ends[document + 1]):
            packed[place], place = labels[entry], place + 1
        for entry in range(count):
            packed[place + entry], packed[place + count + entry] = (
                found.rows[first + entry],
                found.weights[first + entry],
            )


@kernel
def shuffled_starts(packed: Array, with_held: bool, key: np.uint64, starts: Array) -> int:
    """List where each stored document starts, in a random order, and return their count."""
    place = count = 0
    while place < len(packed):
        if with_held or not packed[place + HELD_OUT]:
            other = below(mix(key, count), count + 1)
            starts[count], count = starts[other], count + 1
            starts[other] = place
        place += HEADER + packed[place + LABELS] + 2 * packed[place + FEATURES]
    return count


@helper
def _list_row(layer: Layer, learning: Learning, count: int, row: int, document: int, weight: float) -> int:
    learning.listed[count] = layer.rows[row]
    for other in range(HEIGHT):
        learning.weights[HEIGHT * count + other] = weight if other == document else 0
    return count + 1


@helper
def _list_sampled(
    layer: Layer, learning: Learning, packed: Array, starts: Array, first: int, live: int, key: np.uint64
) -> int:
    """For one label of each document: its path in the tree, or its row and noise."""
    count = 0
    for document in range(live):
        start, bits = starts[first + document], mix(key, document)
        label = np.int64(packed[start + HEADER + below(bits, packed[start + LABELS])])
        if layer.loss == HS:
            turn = layer.turns[label]
            while turn >= 0:
                count = _list_row(layer, learning, count, turn >> 1, document, 2.0 * (turn & 1) - 1)
                turn = layer.turns[layer.labels + (turn >> 1)]
        else:
            count = _list_row(layer, learning, count, label, document, 1.0)
            for index in range(learning.negative):
                noise = draw(learning.alias, mix(bits, index))
                count = _list_row(layer, learning, count, noise, document, -1.0 * (noise != label))
    while count % HEIGHT:
        count = _list_row(layer, learning, count, len(layer.rows) - 1, 0, 0.0)
    return count


@helper
def _errors(
    layer: Layer, learning: Learning, packed: Array, starts: Array, first: int, live: int, key: np.uint64
) -> float:
    """Against every label: turn the scores into the loss's gradients, and return the loss. The softmax's target is one
    of a document's labels, drawn at random."""
    pairs, loss, scores = HEIGHT * len(layer.rows), 0.0, layer.scores
    for pair in range(HEIGHT * layer.labels, pairs):
        scores[pair] = -100
    if layer.loss == SOFTMAX:
        _softmax(scores, pairs)
    for document in range(live):
        start = starts[first + document]
        if layer.loss == SOFTMAX:
            pair = HEIGHT * packed[start + HEADER + below(mix(key, document), packed[start + LABELS])] + document
            loss -= math.log(scores[pair])
            scores[pair] -= 1
        for entry in range(packed[start + LABELS] if layer.loss == OVA else 0):
            learning.weights[HEIGHT * packed[start + HEADER + entry] + document] = 1
    if layer.loss == OVA:
        loss = (
            _hinge(scores, learning.weights, pairs)
            if learning.bias_pace
            else logistic(scores, learning.weights, pairs, -1.0)
        )
        for document in range(live):
            for entry in range(packed[starts[first + document] + LABELS]):
                learning.weights[HEIGHT * packed[starts[first + document] + HEADER + entry] + document] = -1
    return loss


@kernel
def learn_labels(
    packed: Array, values: Array, starts: Array, layer: Layer, learning: Learning, kept: Features, rate: float,
    slope: float, key: np.uint64,
) -> float:  # fmt: skip
    """Learn the stored documents at `starts`, and return their summed loss. `values` is `packed` as floats.

    `kept` is room for the features that dropout keeps of HEIGHT documents, with addresses for rows.
    """
    loss, vectors, size, hidden = 0.0, layer.vectors, 4 * layer.hidden.shape[1], address_of(layer.hidden_rows)
    least, boost = np.uint64(learning.dropout * 2**32), np.float32(1 / (1 - learning.dropout))
    for first in range(0, len(starts), HEIGHT):
        live, used, bits = min(HEIGHT, len(starts) - first), 0, mix(key, first)
        if first % _MERGE_INTERVAL == 0:
            merge_copies(learning.copies, 0, len(learning.copies.order), 1)
        for document in range(HEIGHT):
            start = starts[min(first + document, len(starts) - 1)]
            count, place = packed[start + FEATURES], start + HEADER + packed[start + LABELS]
            for entry in range(np.uint64(place), np.uint64(place + count * (document < live))):
                kept.rows[np.uint64(used)] = learning.input + size * packed[entry]
                kept.weights[np.uint64(used)] = values[entry + np.uint64(count)] * boost
                used += mix(bits, entry) >> np.uint64(32) >= least
            kept.ends[document + 1] = used
        for document in range(HEIGHT):
            start, rows = kept.ends[document], address_of(kept.rows) + 8 * kept.ends[document]
            count, weights = kept.ends[document + 1] - start, address_of(kept.weights) + 4 * start
            _gather_one(hidden + 8 * document, learning.ones, rows, rows + 8 * AHEAD, count, vectors, weights)
            layer.hidden[document, layer.dimension] = learning.bias_pace > 0

        if layer.loss >= NS:
            count, listed = _list_sampled(layer, learning, packed, starts, first, live, bits), learning.listed
            score(hidden, listed, count, vectors, layer.scores)
            loss += logistic(layer.scores, learning.weights, HEIGHT * count, -1.0)
        else:
            count, listed = layer.labels, layer.rows
            score(hidden, listed, len(listed), vectors, layer.scores)
            loss += _errors(layer, learning, packed, starts, first, live, bits)
        used, descent = 0, np.float32(-(rate + slope * first))
        for index in range(np.uint64(count)):
            most, learning.listed[np.uint64(used)] = np.float32(0), listed[index]
            for document in range(HEIGHT):
                error = layer.scores[np.uint64(HEIGHT * np.int64(index) + document)] * np.float32(document < live)
                layer.scores[np.uint64(HEIGHT * used + document)], most = error * descent, most + abs(error)
            used += 1 if most > _NEGLIGIBLE else 0

        _gather(hidden + 8 * HEIGHT, learning.ones, learning.listed, learning.listed, used, vectors, layer.scores)
        for document in range(HEIGHT):
            start = kept.ends[document]
            rows, weights = address_of(kept.rows) + 8 * start, address_of(kept.weights) + 4 * start
            _scatter_one(hidden + 8 * (HEIGHT + document), rows, kept.ends[document + 1] - start, vectors, weights)
            for column in range(np.uint64(layer.dimension)):
                layer.hidden[document, column] *= np.float32(learning.output_pace)
            layer.hidden[document, layer.dimension] = learning.bias_pace
        _scatter(hidden, learning.listed, used, vectors, layer.scores)
    merge_copies(learning.copies, 0, len(learning.copies.order), 1)
    return loss


@kernel
def sum_rows(found: Features, matrix: Array, hidden: Array) -> None:
    """Add each document's weighted rows to its row of `hidden`."""
    for document in range(len(found.totals)):
        for entry in range(np.uint64(found.ends[document]), np.uint64(found.ends[document + 1])):
            row, weight = np.uint64(found.rows[entry]), found.weights[entry]
            for column in range(np.uint64(matrix.shape[1])):
                hidden[document, column] += weight * matrix[row, column]


@specialised
def sum_quantised(width: int) -> Callable[..., None]:
    """The same for a quantised matrix whose parts have this width. `hidden` has room for the whole last part."""
    kind = ir.VectorType(FLOAT, width)

    @primitive
    def add(code: Code, row: Value, codes: Value, centroids: Value, parts: Value, weight: Value) -> None:
        for part in code.loop(parts):
            number = Value(code.builder, code.builder.zext(code.load(codes + part, BYTE).raw, LONG))
            place, centroid = row + part * (4 * width), code.load(centroids + (part * 256 + number) * (4 * width), kind)
            code.store(place, code.multiply_add(centroid, weight.spread(kind), code.load(place, kind)))

    def total(found: Features, codes: Array, centroids: Array, norm_codes: Array, norms: Array, hidden: Array) -> None:
        for document in range(len(found.totals)):
            place = address_of(hidden) + document * hidden.strides[0]
            for entry in range(np.uint64(found.ends[document]), np.uint64(found.ends[document + 1])):
                row, weight = found.rows[entry], found.weights[entry]
                weight *= norms[norm_codes[row]] if len(norm_codes) else np.float32(1)
                add(place, address_of(codes) + row * codes.shape[1], centroids, codes.shape[1], weight)

    return total


@helper
def _chances(layer: Layer, tabled: bool) -> None:
    """Turn the scores into each label's probability. With `tabled`, a sigmoid has the 512 steps of fastText's table."""
    scores, pairs, labels = layer.scores, HEIGHT * len(layer.rows), layer.labels
    if layer.loss == SOFTMAX:
        for pair in range(HEIGHT * labels, pairs):
            scores[pair] = -1e30
        _softmax(scores, pairs)
        return
    for pair in range(np.uint64(pairs if tabled and layer.loss != HS else 0)):
        stepped = np.floor((scores[pair] + np.float32(8)) * np.float32(32)) / np.float32(32) - np.float32(8)
        scores[pair] = stepped if abs(scores[pair]) <= 8 else scores[pair] * np.float32(1e3)
    _sigmoid(scores, pairs)
    if layer.loss == HS:  # from the root down; each node's and label's chance goes behind the sigmoids
        for item in range(2 * labels - 2, -1, -1):
            turn = layer.turns[item]
            for document in range(HEIGHT):
                chance = np.float32(1)
                if turn >= 0:
                    right, above = scores[HEIGHT * (turn >> 1) + document], pairs + HEIGHT * (labels + (turn >> 1))
                    chance = scores[above + document] * (right if turn & 1 else np.float32(1) - right)
                scores[pairs + HEIGHT * item + document] = chance
        for pair in range(HEIGHT * labels):
            scores[pair] = scores[pairs + pair]


@kernel
def best_labels(hidden: Array, layer: Layer, tabled: bool, threshold: float, labels: Array, chances: Array) -> None:
    """For each row of `hidden`, its likeliest labels that reach the threshold. `labels` and `chances` start as -1."""
    k, last = labels.shape[1], len(labels) - 1
    for first in range(0, len(labels), HEIGHT):
        for document in range(HEIGHT):
            layer.hidden_rows[document] = address_of(hidden) + min(first + document, last) * hidden.strides[0]
        score(layer.hidden_rows, layer.rows, len(layer.rows), layer.vectors, layer.scores)
        _chances(layer, tabled)
        for row in range(first, min(first + HEIGHT, last + 1)):
            least = np.float32(threshold)
            for label in range(layer.labels):
                chance = layer.scores[np.uint64(HEIGHT * label + row - first)]
                if chance >= least:  # of equal ones, fastText takes the later
                    place = k - 1
                    while place and chances[row, place - 1] <= chance:
                        labels[row, place], chances[row, place] = labels[row, place - 1], chances[row, place - 1]
                        place -= 1
                    labels[row, place], chances[row, place] = label, chance
                    least = max(least, chances[row, k - 1])
