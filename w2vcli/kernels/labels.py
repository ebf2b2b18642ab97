"""A classifier's arithmetic, on HEIGHT documents at a time: learning their labels, and finding the likeliest.

A document's hidden vector is the weighted sum of its features' rows. Scores lie label after label, with a number for
each of the documents.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from llvmlite import ir
from numba import types

from w2vcli.kernels.block_step import HEIGHT, TILE, logistic, score
from w2vcli.kernels.branchless import one_if
from w2vcli.kernels.copies import Copies, merge_copies
from w2vcli.kernels.features import Features
from w2vcli.kernels.jit import helper, kernel, specialised
from w2vcli.kernels.random import below, draw, mix
from w2vcli.kernels.rows import RowList, gathering, scattering
from w2vcli.kernels.simd import (
    ADDRESS_BYTES,
    BYTE,
    FLOAT,
    FLOAT_BYTES,
    LONG,
    Code,
    Value,
    Variable,
    address_of,
    primitive,
)
from w2vcli.runtime.arrays import Array

SOFTMAX, OVA, NS, HS = range(4)
LOSSES = {"softmax": SOFTMAX, "ova": OVA, "ns": NS, "hs": HS}
# A stored document is these three numbers, then its labels, its rows, and the bits of their weights.
FEATURES, LABELS, HELD_OUT, HEADER = range(4)
AHEAD = 24  # features between the row that is read and the one that is fetched
MARGIN = 4.0  # of the squared hinge: so wide that a score is near the log-odds even before calibration
_NEGLIGIBLE = 1e-4  # a label's row is left alone if its errors add up to less, as most do
_MERGE_INTERVAL = 64  # documents
_STEEPEST = 60.0  # powers of e are cut off here, well within what a float32 holds
_PADDING_SCORE = -100  # in training, of the spare rows that fill the last tile: so low that they learn nothing
_NO_SCORE = -1e30  # the same in prediction
_CENTROIDS = 256  # for each part of a quantised row
# fastText reads a sigmoid from a table, with 32 steps to a unit between -8 and 8. Beyond, it is 0 or 1.
_TABLE_LIMIT = np.float32(8)
_TABLE_STEPS = np.float32(32)
_SATURATING_FACTOR = np.float32(1e3)
_TILE = ir.VectorType(FLOAT, TILE)
_gather_one = gathering(1)
_scatter_one = scattering(1)
_gather_block = gathering(HEIGHT)
_scatter_block = scattering(HEIGHT)


def _tile_offsets(code: Code, pairs: Value) -> Iterator[Value]:
    for tile in code.loop(pairs / TILE):
        yield tile * (FLOAT_BYTES * TILE)


def _across_labels(tile: Value, combine: Callable[[Value, Value], Value]) -> Value:
    """Combine a tile's four labels, so that every lane has the result for its document."""
    for step in (HEIGHT, 2 * HEIGHT):
        tile = combine(tile, tile.shuffle(tile, [lane ^ step for lane in range(TILE)]))
    return tile


@primitive
def _softmax(code: Code, scores: Value, pairs: Value) -> None:
    """Replace each document's scores by their softmax."""
    highest = Variable(code.load(scores, _TILE))
    for offset in _tile_offsets(code, pairs):
        highest.value = highest.value.at_least(code.load(scores + offset, _TILE))
    top = _across_labels(highest.value, Value.at_least)
    total = Variable(code.zero(_TILE))
    for offset in _tile_offsets(code, pairs):
        power = code.exp((code.load(scores + offset, _TILE) - top).at_least(-_STEEPEST))
        code.store(scores + offset, power)
        total.value += power
    scale = top.like(1.0) / _across_labels(total.value, Value.__add__)
    for offset in _tile_offsets(code, pairs):
        code.store(scores + offset, code.load(scores + offset, _TILE) * scale)


@primitive
def _sigmoid(code: Code, scores: Value, pairs: Value) -> None:
    """Replace each score by its sigmoid."""
    for offset in _tile_offsets(code, pairs):
        negated = -code.load(scores + offset, _TILE)
        power = code.exp(negated.at_most(_STEEPEST).at_least(-_STEEPEST))
        code.store(scores + offset, power.like(1.0) / (power + 1.0))


def _emit_hinge(code: Code, scores: Value, signs: Value, pairs: Value) -> Value:
    """Return the loss max(0, MARGIN - sign × score)² / (4 MARGIN), and replace the scores by its gradient.

    The slope is cut off at 1, which is the most that the logistic loss has.
    """
    loss = Variable(code.zero(_TILE))
    for offset in _tile_offsets(code, pairs):
        sign = code.load(signs + offset, _TILE)
        signed_score = code.load(scores + offset, _TILE) * sign
        slope = code.multiply_add(signed_score, -0.5 / MARGIN, 0.5).at_least(0.0)
        loss.add_product(slope * MARGIN, slope)
        code.store(scores + offset, -(slope.at_most(1.0) * sign))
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

    input: int  # the address of the input matrix
    bias_rate_factor: float  # the biases' rate, as a share of the input rows'; with 0 there are none
    output_rate_factor: float  # the same for the output rows
    dropout: float
    negative: int  # noise labels for each document
    alias: Array  # the table that they are drawn from
    listed: Array  # int64: room for the addresses of the output rows that are scored, and then of those that learn
    weights: Array  # float32: room for their weights
    ones: Array  # float32 (HEIGHT,)
    copies: Copies  # of the output rows, where every document reaches all of them


class _Minibatch(NamedTuple):
    """Up to HEIGHT stored documents, which learn together."""

    packed: Array
    starts: Array  # of all documents in `packed`
    first: int  # its first entry of `starts`
    size: int
    key: np.uint64  # of its random draws


@kernel
def pack_documents(
    found: Features, order: Array, label_ends: Array, labels: Array, held_out: Array, packed: Array, starts: Array
) -> None:
    """Store the documents of `order`, each at its entry of `starts`. The two lists of rows and weights are int32."""
    for index in range(len(order)):
        document = order[index]
        place = starts[index]
        first = found.ends[document]
        count = found.ends[document + 1] - first
        packed[place + FEATURES] = count
        packed[place + LABELS] = label_ends[document + 1] - label_ends[document]
        packed[place + HELD_OUT] = held_out[document]
        place += HEADER
        for entry in range(label_ends[document], label_ends[document + 1]):
            packed[place] = labels[entry]
            place += 1
        for entry in range(count):
            packed[place + entry] = found.rows[first + entry]
            packed[place + count + entry] = found.weights[first + entry]


@kernel
def shuffled_starts(packed: Array, with_held_out: bool, key: np.uint64, starts: Array) -> int:
    """List where each stored document starts, in a random order, and return their count."""
    place = 0
    count = 0
    while place < len(packed):
        if with_held_out or not packed[place + HELD_OUT]:
            other = below(mix(key, count), count + 1)
            starts[count] = starts[other]
            starts[other] = place
            count += 1
        place += HEADER + packed[place + LABELS] + 2 * packed[place + FEATURES]
    return count


@helper
def _drawn_label(batch: _Minibatch, document: int) -> np.int64:
    """One of a document's labels, at random."""
    start = batch.starts[batch.first + document]
    which = below(mix(batch.key, document), batch.packed[start + LABELS])
    return np.int64(batch.packed[start + HEADER + which])


@helper
def _keep_features(batch: _Minibatch, values: Array, layer: Layer, learning: Learning, kept: Features) -> None:
    """List the features that dropout keeps, with their rows' addresses and their weights scaled up to make good."""
    packed = batch.packed
    row_bytes = FLOAT_BYTES * layer.hidden.shape[1]
    threshold = np.uint64(learning.dropout * 2**32)
    scale = np.float32(1 / (1 - learning.dropout))
    used = 0
    for document in range(HEIGHT):
        if document < batch.size:
            start = batch.starts[batch.first + document]
            count = packed[start + FEATURES]
            first_row = start + HEADER + packed[start + LABELS]
            if threshold:
                for entry in range(np.uint64(first_row), np.uint64(first_row + count)):
                    kept.rows[np.uint64(used)] = learning.input + row_bytes * packed[entry]
                    kept.weights[np.uint64(used)] = values[entry + np.uint64(count)] * scale
                    used += one_if(mix(batch.key, entry) >> np.uint64(32) >= threshold)
            else:  # without draws, the loop is vectorised
                for index in range(count):
                    kept.rows[np.uint64(used + index)] = (
                        learning.input + row_bytes * packed[np.uint64(first_row + index)]
                    )
                    kept.weights[np.uint64(used + index)] = values[np.uint64(first_row + count + index)]
                used += count
        kept.ends[document + 1] = used


@helper
def _kept_rows(kept: Features, document: int, layer: Layer) -> RowList:
    start = kept.ends[document]
    return RowList(address_of(kept.rows) + ADDRESS_BYTES * start, kept.ends[document + 1] - start, layer.vectors)


@helper
def _kept_weights(kept: Features, document: int) -> int:
    address: int = address_of(kept.weights) + FLOAT_BYTES * kept.ends[document]
    return address


@helper
def _hidden_entry(layer: Layer, index: int) -> int:
    """Where `layer.hidden_rows` goes on from this index."""
    address: int = address_of(layer.hidden_rows) + ADDRESS_BYTES * index
    return address


@helper
def _gather_hidden(layer: Layer, learning: Learning, kept: Features) -> None:
    for document in range(HEIGHT):
        rows = _kept_rows(kept, document, layer)
        later = rows.start + ADDRESS_BYTES * AHEAD
        _gather_one(_hidden_entry(layer, document), learning.ones, rows, _kept_weights(kept, document), later)
        layer.hidden[document, layer.dimension] = 1 if learning.bias_rate_factor > 0 else 0


@helper
def _score_every_row(layer: Layer, padding: float) -> None:
    """Score the hidden vectors against all output rows. The spare rows get the score `padding`."""
    score(layer.hidden_rows, RowList(address_of(layer.rows), len(layer.rows), layer.vectors), layer.scores)
    for pair in range(HEIGHT * layer.labels, HEIGHT * len(layer.rows)):
        layer.scores[pair] = padding


@helper
def _list_row(layer: Layer, learning: Learning, count: int, row: int, document: int, weight: float) -> int:
    """List an output row that counts for one document only, and return the list's new length."""
    learning.listed[count] = layer.rows[row]
    for other in range(HEIGHT):
        learning.weights[HEIGHT * count + other] = weight if other == document else 0
    return count + 1


@helper
def _list_sampled(batch: _Minibatch, layer: Layer, learning: Learning) -> int:
    """For one label of each document, list its path in the tree, or its row and noise. Return the list's length."""
    count = 0
    for document in range(batch.size):
        label = _drawn_label(batch, document)
        if layer.loss == HS:
            turn = layer.turns[label]
            while turn >= 0:
                node = turn >> 1
                count = _list_row(layer, learning, count, node, document, 1.0 if turn & 1 else -1.0)
                turn = layer.turns[layer.labels + node]
        else:
            count = _list_row(layer, learning, count, label, document, 1.0)
            key = mix(batch.key, document)
            for index in range(learning.negative):
                noise = draw(learning.alias, mix(key, index))
                count = _list_row(layer, learning, count, noise, document, -1.0 if noise != label else -0.0)
    spare_row = len(layer.rows) - 1
    while count % HEIGHT:
        count = _list_row(layer, learning, count, spare_row, 0, 0.0)
    return count


@helper
def _softmax_errors(batch: _Minibatch, layer: Layer) -> float:
    """Turn the scores into the loss's gradients, and return the loss. The target is one of a document's labels."""
    _softmax(layer.scores, HEIGHT * len(layer.rows))
    loss = 0.0
    for document in range(batch.size):
        pair = HEIGHT * _drawn_label(batch, document) + document
        loss -= math.log(layer.scores[pair])
        layer.scores[pair] -= 1
    return loss


@helper
def _mark_labels(batch: _Minibatch, signs: Array, sign: int) -> None:
    for document in range(batch.size):
        start = batch.starts[batch.first + document]
        for entry in range(batch.packed[start + LABELS]):
            signs[HEIGHT * batch.packed[start + HEADER + entry] + document] = sign


@helper
def _one_vs_all_errors(batch: _Minibatch, layer: Layer, learning: Learning) -> float:
    """The same with a yes or no for each label. Between calls, every sign in `learning.weights` says no."""
    pairs = HEIGHT * len(layer.rows)
    _mark_labels(batch, learning.weights, 1)
    if learning.bias_rate_factor:
        loss: float = _hinge(layer.scores, learning.weights, pairs)
    else:
        loss = logistic(layer.scores, learning.weights, pairs, -1.0)
    _mark_labels(batch, learning.weights, -1)
    return loss


@helper
def _keep_erring_rows(
    batch: _Minibatch, layer: Layer, learning: Learning, scored: Array, count: int, rate: float
) -> int:
    """List those of the scored rows whose errors matter, turn their errors into steps, and return their number."""
    descent = np.float32(-rate)
    used = 0
    for index in range(np.uint64(count)):
        learning.listed[np.uint64(used)] = scored[index]
        total = np.float32(0)
        for document in range(HEIGHT):
            presence = np.float32(1 if document < batch.size else 0)
            error = layer.scores[np.uint64(HEIGHT * np.int64(index) + document)] * presence
            layer.scores[np.uint64(HEIGHT * used + document)] = error * descent
            total += abs(error)
        used += one_if(total > _NEGLIGIBLE)
    return used


@helper
def _update(layer: Layer, learning: Learning, kept: Features, outputs: RowList) -> None:
    """Take the steps in `layer.scores`: first for the features' rows, and then for the output rows."""
    _gather_block(_hidden_entry(layer, HEIGHT), learning.ones, outputs, layer.scores, outputs.start)
    for document in range(HEIGHT):
        gradient = _hidden_entry(layer, HEIGHT + document)
        _scatter_one(gradient, _kept_rows(kept, document, layer), _kept_weights(kept, document))
        for column in range(np.uint64(layer.dimension)):
            layer.hidden[document, column] *= np.float32(learning.output_rate_factor)
        layer.hidden[document, layer.dimension] = learning.bias_rate_factor
    _scatter_block(layer.hidden_rows, outputs, layer.scores)


@kernel
def learn_labels(
    packed: Array,
    values: Array,
    starts: Array,
    layer: Layer,
    learning: Learning,
    kept: Features,
    rate: float,
    slope: float,
    key: np.uint64,
) -> float:
    """Learn the stored documents at `starts`, and return their summed loss. `values` is `packed` as floats.

    `kept` is room for the features that dropout keeps of HEIGHT documents, with addresses for rows.
    """
    loss = 0.0
    for first in range(0, len(starts), HEIGHT):
        if first % _MERGE_INTERVAL == 0:
            merge_copies(learning.copies, 0, len(learning.copies.order), 1)
        batch = _Minibatch(packed, starts, first, min(HEIGHT, len(starts) - first), mix(key, first))
        _keep_features(batch, values, layer, learning, kept)
        _gather_hidden(layer, learning, kept)

        if layer.loss == NS or layer.loss == HS:
            scored = learning.listed
            count = _list_sampled(batch, layer, learning)
            score(layer.hidden_rows, RowList(address_of(scored), count, layer.vectors), layer.scores)
            loss += logistic(layer.scores, learning.weights, HEIGHT * count, -1.0)
        else:
            scored = layer.rows
            count = layer.labels
            _score_every_row(layer, _PADDING_SCORE)
            if layer.loss == SOFTMAX:
                loss += _softmax_errors(batch, layer)
            else:
                loss += _one_vs_all_errors(batch, layer, learning)

        erring = _keep_erring_rows(batch, layer, learning, scored, count, rate + slope * first)
        _update(layer, learning, kept, RowList(address_of(learning.listed), erring, layer.vectors))
    merge_copies(learning.copies, 0, len(learning.copies.order), 1)
    return loss


@kernel
def sum_rows(found: Features, matrix: Array, hidden: Array) -> None:
    """Add each document's weighted rows to its row of `hidden`."""
    for document in range(len(found.totals)):
        for entry in range(np.uint64(found.ends[document]), np.uint64(found.ends[document + 1])):
            row = np.uint64(found.rows[entry])
            weight = found.weights[entry]
            for column in range(np.uint64(matrix.shape[1])):
                hidden[document, column] += weight * matrix[row, column]


@specialised
def sum_quantised(width: int) -> Callable[..., None]:
    """`sum_rows` for a quantised matrix whose parts have this width. `hidden` has room for the whole last part."""
    kind = ir.VectorType(FLOAT, width)
    part_bytes = FLOAT_BYTES * width

    @primitive
    def add(code: Code, row: Value, codes: Value, centroids: Value, parts: Value, weight: Value) -> None:
        for part in code.loop(parts):
            number = code.load(codes + part, BYTE).converted("zext", LONG)
            centroid = code.load(centroids + (part * _CENTROIDS + number) * part_bytes, kind)
            place = row + part * part_bytes
            code.store(place, code.multiply_add(centroid, weight.spread(kind), code.load(place, kind)))

    def total(found: Features, codes: Array, centroids: Array, norm_codes: Array, norms: Array, hidden: Array) -> None:
        for document in range(len(found.totals)):
            place = address_of(hidden) + document * hidden.strides[0]
            for entry in range(np.uint64(found.ends[document]), np.uint64(found.ends[document + 1])):
                row = found.rows[entry]
                weight = found.weights[entry]
                if len(norm_codes):
                    weight *= norms[norm_codes[row]]
                add(place, address_of(codes) + row * codes.shape[1], centroids, codes.shape[1], weight)

    return total


@helper
def _round_as_tabled(scores: Array, pairs: int) -> None:
    """Move each score to where its exact sigmoid is what fastText's table gives."""
    for pair in range(np.uint64(pairs)):
        stepped = np.floor((scores[pair] + _TABLE_LIMIT) * _TABLE_STEPS) / _TABLE_STEPS - _TABLE_LIMIT
        scores[pair] = stepped if abs(scores[pair]) <= _TABLE_LIMIT else scores[pair] * _SATURATING_FACTOR


@helper
def _multiply_down_tree(layer: Layer) -> None:
    """Turn each node's probability of its right branch into each label's probability, from the root down."""
    scores = layer.scores
    reached = HEIGHT * len(layer.rows)  # from here on, `scores` gets the probability of each label and then each node
    root = 2 * layer.labels - 2
    for item in range(root, -1, -1):
        turn = layer.turns[item]
        parent = turn >> 1
        for document in range(HEIGHT):
            probability = np.float32(1)
            if turn >= 0:
                right = scores[HEIGHT * parent + document]
                branch = right if turn & 1 else np.float32(1) - right
                probability = scores[reached + HEIGHT * (layer.labels + parent) + document] * branch
            scores[reached + HEIGHT * item + document] = probability
    for pair in range(HEIGHT * layer.labels):
        scores[pair] = scores[reached + pair]


@helper
def _to_probabilities(layer: Layer, tabled: bool) -> None:
    pairs = HEIGHT * len(layer.rows)
    if layer.loss == SOFTMAX:
        _softmax(layer.scores, pairs)
        return
    if tabled and layer.loss != HS:
        _round_as_tabled(layer.scores, pairs)
    _sigmoid(layer.scores, pairs)
    if layer.loss == HS:
        _multiply_down_tree(layer)


@helper
def insert_label(labels: Array, probabilities: Array, row: int, label: int, probability: float) -> None:
    """Put a label among a row's best, and drop the last. Of equal ones, the later comes first, as in fastText."""
    place = labels.shape[1] - 1
    while place and probabilities[row, place - 1] <= probability:
        labels[row, place] = labels[row, place - 1]
        probabilities[row, place] = probabilities[row, place - 1]
        place -= 1
    labels[row, place] = label
    probabilities[row, place] = probability


@kernel
def best_labels(
    hidden: Array, layer: Layer, tabled: bool, threshold: float, labels: Array, probabilities: Array
) -> None:
    """For each row of `hidden`, find its likeliest labels that reach the threshold.

    `labels` and `probabilities` start as -1. With `tabled`, a sigmoid has the 512 steps of fastText's table.
    """
    k = labels.shape[1]
    last = len(labels) - 1
    for first in range(0, len(labels), HEIGHT):
        for document in range(HEIGHT):
            layer.hidden_rows[document] = address_of(hidden) + min(first + document, last) * hidden.strides[0]
        _score_every_row(layer, _NO_SCORE)
        _to_probabilities(layer, tabled)
        for row in range(first, min(first + HEIGHT, last + 1)):
            least = np.float32(threshold)
            for label in range(layer.labels):
                probability = layer.scores[np.uint64(HEIGHT * label + row - first)]
                if probability >= least:
                    insert_label(labels, probabilities, row, label, probability)
                    least = max(least, probabilities[row, k - 1])
