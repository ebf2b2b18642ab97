"""From one text to its vector or its labels in a single call, by way of the kernels that serve batches.

Numba takes longer to unpack a model's arrays than the arithmetic of a short text takes. So they are unpacked once, into
a block of memory, and a call passes only that block's address. A kernel's `width` is that of a quantised row's parts,
or 0 if the rows are floats.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from w2vcli.kernels.block_step import HEIGHT
from w2vcli.kernels.features import LINE_END, Features, Hashing, list_features, weigh_features
from w2vcli.kernels.jit import Compiled, helper, kernel, specialised
from w2vcli.kernels.label_tree import ADDED, Tree, search_tree
from w2vcli.kernels.labels import HS, Layer, best_labels, sum_quantised, sum_rows
from w2vcli.kernels.table import END, Table, intern
from w2vcli.runtime.arrays import Array

NOT_FINITE = -1  # what a kernel returns if the text's vector is not finite
BLOCK_LONGS = 512  # more than any of the tuples below takes: an array is at most 11 such numbers
_ANY_LENGTH = 2**31 - 1
_LINE_END = tuple(LINE_END)
_NAMELESS_LABEL = tuple(b"__label__")
_SPACE = ord(" ")
_TAB = ord("\t")
_RETURN = ord("\r")


class InputRows(NamedTuple):
    """The arrays that a model's kind of matrix does not have are empty."""

    floats: Array  # float32: the rows, or their coordinates in `basis`
    basis: Array  # float32
    codes: Array  # these four are those of a `Quantised`
    centroids: Array
    norm_codes: Array
    norms: Array


class Embedder(NamedTuple):
    """A model's input side, and one thread's room to use it."""

    table: Table
    hashing: Hashing
    inputs: InputRows
    data: Array  # uint8: the text, with slack after it
    spans: Array  # int64 (tokens, 2)
    words: Array  # int32: each token's row
    keys: Array  # int64: for `intern`
    hashes: Array  # int64: for `list_features`
    found: Features  # of one document
    coordinates: Array  # float32 (1, basis vectors)
    hidden: Array  # float32 (1, padded row): the sum of the rows in `found`
    vector: Array  # float32 (dimension,): the result


class Labeller(NamedTuple):
    """The same with a classifier's other parts."""

    embedder: Embedder
    prefix: Array  # uint8: of a label's token
    idf: Array
    places: Array  # int64: for `weigh_features`
    layer: Layer
    tree: Tree
    labels: Array  # int32 (1, labels): the result
    probabilities: Array  # float32, beside `labels`


def _array(dtype: types.Type, dimensions: int = 1, readonly: bool = False) -> types.Type:
    return types.Array(dtype, dimensions, "C", readonly=readonly)


def _tuple(kind: Any, **fields: types.Type) -> types.Type:
    return types.NamedTuple([fields[name] for name in kind._fields], kind)


_LONG = types.int64
_LONGS = _array(_LONG)
_INTS = _array(types.int32)
_BYTES = _array(types.uint8)
_FLOATS = _array(types.float32)
_MATRIX = _array(types.float32, 2)
_EMBEDDER = _tuple(
    Embedder,
    table=_tuple(Table, slots=_array(_LONG, 2), text=_BYTES, offsets=_LONGS, places=_LONGS, totals=_LONGS),
    hashing=_tuple(
        Hashing,
        word_ngrams=_LONG,
        shortest=_LONG,
        longest=_LONG,
        buckets=_LONG,
        bucket_rows=_INTS,
        line_end=_LONG,
        counts_missing=types.boolean,
    ),
    inputs=_tuple(
        InputRows,
        floats=_array(types.float32, 2, readonly=True),
        basis=_array(types.float32, 2, readonly=True),
        codes=_array(types.uint8, 2, readonly=True),
        centroids=_array(types.float32, 3, readonly=True),
        norm_codes=_array(types.uint8, readonly=True),
        norms=_array(types.float32, readonly=True),
    ),
    data=_BYTES,
    spans=_array(_LONG, 2),
    words=_INTS,
    keys=_array(_LONG, 2),
    hashes=_LONGS,
    found=_tuple(Features, rows=_INTS, weights=_FLOATS, ends=_LONGS, totals=_LONGS),
    coordinates=_MATRIX,
    hidden=_MATRIX,
    vector=_FLOATS,
)
_LABELLER = _tuple(
    Labeller,
    embedder=_EMBEDDER,
    prefix=_array(types.uint8, readonly=True),
    idf=_array(types.float32, readonly=True),
    places=_LONGS,
    layer=_tuple(
        Layer,
        loss=_LONG,
        labels=_LONG,
        vectors=_LONG,
        dimension=_LONG,
        rows=_LONGS,
        hidden=_MATRIX,
        hidden_rows=_LONGS,
        scores=_FLOATS,
        turns=_LONGS,
    ),
    tree=_tuple(Tree, rows=_MATRIX, width=_LONG, children=_array(_LONG, 2), waiting=_LONGS, reached=_FLOATS),
    labels=_array(types.int32, 2),
    probabilities=_MATRIX,
)


def _memory_access(kind: types.Type) -> tuple[Compiled, Compiled]:
    """`store(address, value)` and `load(address)` for kernels. A value of another type does not compile."""

    def emit_store(context: Any, builder: ir.IRBuilder, signature: object, values: Sequence[ir.Value]) -> ir.Value:
        address, value = values
        builder.store(value, builder.inttoptr(address, value.type.as_pointer()))
        return context.get_dummy_value()

    def emit_load(context: Any, builder: ir.IRBuilder, signature: object, values: Sequence[ir.Value]) -> ir.Value:
        return builder.load(builder.inttoptr(values[0], context.get_value_type(kind).as_pointer()))

    @intrinsic
    def store(typing_context: object, address: types.Type, value: types.Type) -> object:
        return (types.void(_LONG, kind), emit_store) if value == kind else None

    @intrinsic
    def load(typing_context: object, address: types.Type) -> object:
        return kind(_LONG), emit_load

    return store, load


_store_embedder, _embedder_at = _memory_access(_EMBEDDER)
_store_labeller, _labeller_at = _memory_access(_LABELLER)


@kernel
def prepare_embedder(address: int, embedder: Embedder) -> None:
    """Fill a block of BLOCK_LONGS. It is valid while the caller keeps `embedder`."""
    _store_embedder(address, embedder)


@kernel
def prepare_labeller(address: int, labeller: Labeller) -> None:
    _store_labeller(address, labeller)


@helper
def _copy_text(text: bytes, data: Array) -> None:
    for place in range(len(text)):
        data[np.uint64(place)] = text[np.uint64(place)]


@helper
def _is_separator(byte: int) -> bool:
    return byte == _SPACE or byte == 0 or _TAB <= byte <= _RETURN


@helper
def _next_token(data: Array, start: int, length: int) -> tuple[int, int]:
    """The span of the first token from `start` on, which is empty at the text's end."""
    while start < length and _is_separator(data[np.uint64(start)]):
        start += 1
    stop = start
    while stop < length and not _is_separator(data[np.uint64(stop)]):
        stop += 1
    return start, stop


@helper
def _starts_with(data: Array, start: int, prefix: Any) -> bool:
    """The token must be at least as long as the prefix."""
    matched = 0
    while matched < len(prefix) and data[start + matched] == prefix[matched]:
        matched += 1
    return matched == len(prefix)


@helper
def _is_token(data: Array, start: int, stop: int, token: tuple[int, ...]) -> bool:
    return stop - start == len(token) and _starts_with(data, start, token)


@helper
def _is_label(data: Array, start: int, stop: int, prefix: Array) -> bool:
    if 0 < len(prefix) < stop - start and _starts_with(data, start, prefix):
        return True
    return _is_token(data, start, stop, _NAMELESS_LABEL)


@helper
def _look_up(embedder: Embedder, count: int) -> None:
    """Find the rows of the first tokens, and put an END after them."""
    spans = embedder.spans[:count]
    intern(embedder.table, embedder.data, spans, embedder.keys, np.int64(0), _ANY_LENGTH, False, embedder.words)
    embedder.words[count] = END


@helper
def _list_features(embedder: Embedder, count: int) -> None:
    words = embedder.words[: count + 1]
    list_features(embedder.data, embedder.spans, words, embedder.hashing, embedder.hashes, embedder.found)


@helper
def _list_word(embedder: Embedder, start: int, stop: int) -> None:
    """List the features of one word, each with its share of their mean."""
    embedder.spans[0, 0] = start
    embedder.spans[0, 1] = stop
    _look_up(embedder, 1)
    if _is_token(embedder.data, start, stop, _LINE_END):
        embedder.spans[0, 1] = start  # it has no n-grams
    _list_features(embedder, 1)
    found = embedder.found
    share = 1 / max(found.totals[0], 1)
    for entry in range(np.uint64(found.ends[1])):
        found.weights[entry] = share


@helper
def _list_line(labeller: Labeller, length: int) -> None:
    """List the weighted features of a line, up to a literal `</s>` and without its labels."""
    embedder = labeller.embedder
    count = 0
    start, stop = _next_token(embedder.data, 0, length)
    while start < stop and not _is_token(embedder.data, start, stop, _LINE_END):
        if not _is_label(embedder.data, start, stop, labeller.prefix):
            embedder.spans[count, 0] = start
            embedder.spans[count, 1] = stop
            count += 1
        start, stop = _next_token(embedder.data, stop, length)
    _look_up(embedder, count)
    _list_features(embedder, count)
    weigh_features(embedder.found, labeller.idf, labeller.places)


@helper
def _clear(numbers: Array) -> None:
    for index in range(np.uint64(len(numbers))):
        numbers[index] = 0


@helper
def _add_scaled(source: Array, factor: float, destination: Array, count: int) -> None:
    for column in range(np.uint64(count)):
        destination[column] += np.float32(factor) * source[column]


@helper
def _sum_floats(embedder: Embedder) -> None:
    basis = embedder.inputs.basis
    sums = embedder.coordinates if len(basis) else embedder.hidden
    _clear(embedder.hidden[0])
    _clear(embedder.coordinates[0])
    sum_rows(embedder.found, embedder.inputs.floats, sums)
    for axis in range(len(basis)):
        _add_scaled(basis[axis], sums[0, axis], embedder.hidden[0], basis.shape[1])


def _summing(width: int) -> Compiled:
    """The helper that sets an embedder's `hidden` to the weighted sum of the rows in its `found`."""
    if not width:
        return _sum_floats
    sum_codes = sum_quantised(width)

    @helper
    def sum_parts(embedder: Embedder) -> None:
        inputs = embedder.inputs
        _clear(embedder.hidden[0])
        sum_codes(embedder.found, inputs.codes, inputs.centroids, inputs.norm_codes, inputs.norms, embedder.hidden)

    return sum_parts


@helper
def _publish(embedder: Embedder) -> bool:
    """Make `hidden` the result, and return whether it is finite."""
    is_finite = True
    for column in range(np.uint64(len(embedder.vector))):
        embedder.vector[column] = embedder.hidden[0, column]
        is_finite &= abs(embedder.hidden[0, column]) < math.inf
    return is_finite


@specialised
def embed_word(width: int) -> Callable[..., int]:
    """The mean of a word's row and those of its n-grams."""
    sum_found = _summing(width)

    def embed(address: int, word: bytes) -> int:
        embedder = _embedder_at(address)
        _copy_text(word, embedder.data)
        _list_word(embedder, np.int64(0), len(word))
        sum_found(embedder)
        return 0 if _publish(embedder) else NOT_FINITE

    return embed


@specialised
def sum_directions(width: int) -> Callable[..., int]:
    """The sum of the unit vectors of a text's words. It returns their number, without those whose vector is zero."""
    sum_found = _summing(width)

    def total(address: int, text: bytes) -> int:
        embedder = _embedder_at(address)
        dimension = len(embedder.vector)
        _copy_text(text, embedder.data)
        _clear(embedder.vector)
        count = 0
        start, stop = _next_token(embedder.data, 0, len(text))
        while start < stop:
            _list_word(embedder, start, stop)
            sum_found(embedder)
            squares = 0.0
            for column in range(np.uint64(dimension)):
                squares += np.float64(embedder.hidden[0, column]) ** 2
            if squares > 0:
                _add_scaled(embedder.hidden[0], 1 / math.sqrt(squares), embedder.vector, dimension)
                count += 1
            start, stop = _next_token(embedder.data, stop, len(text))
        return count

    return total


@helper
def _list_scored_labels(labeller: Labeller, threshold: float) -> None:
    """List all labels that reach the threshold, in their own order, from the probabilities that `best_labels` left."""
    count = 0
    labeller.labels[0, 0] = -1
    for label in range(labeller.layer.labels):
        probability = labeller.layer.scores[HEIGHT * label]
        if probability >= np.float32(threshold):
            labeller.labels[0, count] = label
            labeller.probabilities[0, count] = probability
            count += 1


@helper
def _find_labels(labeller: Labeller, k: int, threshold: float, ranked: bool) -> int:
    """From the hidden vector. Returns how many there are."""
    hidden = labeller.embedder.hidden
    hidden[0, labeller.layer.dimension] = 1  # the biases' column
    labels = labeller.labels[:, :k]
    probabilities = labeller.probabilities[:, :k]
    for place in range(k):
        labels[0, place] = -1
        probabilities[0, place] = -1
    if labeller.layer.loss == HS:
        search_tree(hidden, labeller.tree, threshold, ranked, labels, probabilities)
    else:
        kept = k if ranked else 1
        best_labels(
            hidden, labeller.layer, len(labeller.idf) == 0, threshold, labels[:, :kept], probabilities[:, :kept]
        )
        if not ranked:
            _list_scored_labels(labeller, threshold)
        for place in range(k):
            probabilities[0, place] += ADDED
    count = 0
    while count < k and labels[0, count] >= 0:
        count += 1
    return count


@specialised
def label_line(width: int) -> Callable[..., int]:
    """A line's hidden vector, and at most `k` labels as fastText reports them. It returns how many it found.

    Labels that are not `ranked` come in any order, and `k` must then be the number of all labels.
    """
    sum_found = _summing(width)

    def label(address: int, line: bytes, k: int, threshold: float, ranked: bool) -> int:
        labeller = _labeller_at(address)
        embedder = labeller.embedder
        _copy_text(line, embedder.data)
        _list_line(labeller, len(line))
        sum_found(embedder)
        if not _publish(embedder):
            return NOT_FINITE
        if not k or not embedder.found.ends[1]:
            return 0
        count: int = _find_labels(labeller, k, threshold, ranked)
        return count

    return label
