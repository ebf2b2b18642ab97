"""The SGD kernel of CBOW and PV-DM under `--negatives-per block`.

It takes a stretch of adjacent words at a time: it sums their contexts, learns them in COLUMNS steps, each with noise
words of its own, and then adds the gradients to the inputs. In PV-DM a stretch ends where its document does.
"""

from collections.abc import Callable
from typing import NamedTuple

from w2vcli.kernels.block_step import HEIGHT, weigh
from w2vcli.kernels.block_text import (
    BlockText,
    FactorLists,
    LossSum,
    Tables,
    band_of,
    close_slots,
    document_at,
    document_entry,
    entry,
    loss_stride,
    merge_if_due,
    noise_set,
    open_slots,
    rate_at,
)
from w2vcli.kernels.branchless import one_if
from w2vcli.kernels.cbow_step import COLUMNS, NOISE_GROUP, Column, Noise, context_step
from w2vcli.kernels.copies import Copies
from w2vcli.kernels.jit import helper, specialised
from w2vcli.kernels.positional import Positions, gather_positional, scatter_positional
from w2vcli.kernels.random import below, mix
from w2vcli.kernels.rows import RowList
from w2vcli.kernels.simd import FLOAT_BYTES, INT_BYTES, read_long
from w2vcli.kernels.windows import Stretch, Windows, find_windows, spreading_gradients, summing_contexts
from w2vcli.runtime.arrays import Array

STRETCH = 32  # words at most
PAIR_WORDS = 2 * COLUMNS  # of a stretch, that give each step one pair
_MANY_REPEATS = 8  # of a stretch's first and last word together; in prose there are seldom more than three


class Contexts(NamedTuple):
    """How inputs are combined into contexts."""

    longest_stretch: int  # in words, up to STRETCH
    least_reach: int
    # The address of int32 reaches, which rise from the least to the most again and again. A stretch's words take them
    # in turn, from a drawn one on. With one reach for all, some rows would learn five times as much as others.
    reaches: int
    history: bool  # a window holds only words before its own
    mean: bool  # inputs are combined by their mean, not their sum
    document_vectors: int  # by document: the address of its vector
    # For `--combine positional`.
    listed_contexts: int  # by position in a stretch: the address of its row of `Windows.contexts`
    listed_gradients: int
    places: int  # the vector of offset 0
    position_rate_factor: float


@helper
def _within_document(text: BlockText, start: int, stop: int) -> int:
    """Where a stretch ends if it has to stay in its first word's document."""
    while document_at(text, stop - 1) != document_at(text, start):
        stop -= 1
    return stop


@helper
def _is_repetitive(text: BlockText, start: int, stop: int) -> bool:
    """Whether a few words fill a stretch, as in a table of zeros. Their gradients would add up and overshoot."""
    first = read_long(entry(text.targets, start))
    last = read_long(entry(text.targets, stop - 1))
    repeats = 0
    for position in range(start + 1, stop - 1):
        target = read_long(entry(text.targets, position))
        repeats += one_if(target == first) + one_if(target == last)
    return repeats >= _MANY_REPEATS


@helper
def _noise(text: BlockText, tables: Tables, factors: FactorLists, step: int, first: int) -> Noise:
    """A step's group of noise words from the `first` on."""
    index = noise_set(tables, step) * tables.noise + first
    later = noise_set(tables, step + 1) * tables.noise + first
    weight = -tables.negative / tables.noise
    return Noise(entry(text.noise, index), factors.noise + FLOAT_BYTES * index, entry(text.noise, later), weight)


@helper
def _column(text: BlockText, tables: Tables, factors: FactorLists, start: int, stop: int, first: int) -> Column:
    """A stretch's words from the `first` on. They fetch the next column's targets and the next stretch's inputs."""
    next_column = start + 1 if first + 1 < COLUMNS else stop - first
    return Column(
        first=first,
        pairs=(stop - start - first + PAIR_WORDS - 1) // PAIR_WORDS,
        targets=entry(text.targets, start),
        rate_factors=factors.targets + FLOAT_BYTES * start,
        later_inputs=entry(text.inputs, stop + tables.window),
        later_targets=entry(text.targets, next_column),
        rate=rate_at(text, start),
        coefficients=tables.coefficients,
    )


@helper
def _weigh_band(text: BlockText, tables: Tables, sums: Array, start: int, reach: int) -> RowList:
    """Write the weights of the neighbours of the block from `start`, and return their rows."""
    band = band_of(text, start, reach, tables.profiles + reach * tables.profile_bytes)
    weigh(band, 0, 0.0, tables.weights, sums)
    return RowList(entry(text.inputs, start - reach), band.length, tables.vectors)


@helper
def _positions(tables: Tables, contexts: Contexts, reach: int) -> Positions:
    return Positions(contexts.places - reach * tables.row_bytes, tables.row_bytes, contexts.position_rate_factor)


@specialised
def cbow_sgd(slots: bool, positional: bool, documents: bool, much_noise: bool) -> Callable[..., LossSum]:
    """`much_noise` is more than one group of it for each step."""
    sum_contexts = summing_contexts(documents)
    spread_gradients = spreading_gradients(documents)
    first_step = context_step(with_targets=True)
    further_step = context_step(with_targets=False)
    other_inputs = 1 if documents else 0

    def learn(
        text: BlockText,
        tables: Tables,
        sums: Array,
        inputs: Copies,
        outputs: Copies,
        contexts: Contexts,
        windows: Windows,
        factors: FactorLists,
    ) -> LossSum:
        loss = 0.0
        predictions = 0.0
        measured_predictions = 0.0  # those whose loss is in `loss`
        start = 0
        step = 0  # its number decides the noise words, and a stretch's first one the reaches
        end = 0  # of the whole stretch, where a repetitive one is learnt in pieces
        in_pieces = False
        reach_count = tables.window + 1 - contexts.least_reach
        while start < text.size:
            if start == end:
                end = min(start + contexts.longest_stretch, text.size)
                if documents:
                    end = _within_document(text, start, end)
                in_pieces = _is_repetitive(text, start, end)
            stop = min(start + COLUMNS, end) if in_pieces else end
            document_vector = 0
            if documents:
                document_vector = read_long(entry(contexts.document_vectors, document_at(text, start)))
            drawn = below(mix(text.key, step), reach_count)
            reach = tables.window  # the farthest in this stretch
            if positional:  # all of its words have the drawn reach
                reach = contexts.least_reach + drawn
            stretch = Stretch(
                words=stop - start,
                before=reach,
                after=0 if contexts.history else reach,
                reaches=contexts.reaches + INT_BYTES * ((drawn + start) % reach_count),
                documents=document_entry(text, start),
                inputs=entry(text.inputs, start),
                rate_factors=factors.inputs + FLOAT_BYTES * start,
                document_vector=document_vector,
            )
            if slots:
                open_slots(text, tables, sums, start + tables.window if start else 0, stop + tables.window)

            stretch_predictions = find_windows(stretch, windows, other_inputs, contexts.mean)
            predictions += stretch_predictions
            is_measured = measured_predictions * loss_stride(text) <= predictions
            if is_measured:
                measured_predictions += stretch_predictions
            if positional:
                for word in range(0, stretch.words, HEIGHT):
                    rows = _weigh_band(text, tables, sums, start + word, reach)
                    sinks = entry(contexts.listed_contexts, word)
                    scales = windows.scales + FLOAT_BYTES * word
                    gather_positional(sinks, scales, rows, tables.weights, _positions(tables, contexts, reach))
            else:
                sum_contexts(stretch, windows)

            for first in range(min(COLUMNS, stretch.words)):
                column = _column(text, tables, factors, start, stop, first)
                loss += first_step(column, windows, _noise(text, tables, factors, step + first, 0), is_measured)
                if much_noise:
                    for group in range(NOISE_GROUP, tables.noise, NOISE_GROUP):
                        noise = _noise(text, tables, factors, step + first, group)
                        loss += further_step(column, windows, noise, is_measured)
            if stop == end:
                step += COLUMNS

            if positional:
                for word in range(0, stretch.words, HEIGHT):
                    rows = _weigh_band(text, tables, sums, start + word, reach)
                    sources = entry(contexts.listed_gradients, word)
                    row_factors = stretch.rate_factors + FLOAT_BYTES * (word - reach)
                    scatter_positional(sources, rows, tables.weights, _positions(tables, contexts, reach), row_factors)
            else:
                spread_gradients(stretch, windows)

            if slots:
                still_needed = text.size if stop >= text.size else stop - tables.window
                close_slots(text, tables, start - tables.window, still_needed)
            merge_if_due(inputs, outputs, text, start, stop)
            start = stop
        return loss * predictions / max(measured_predictions, 1), predictions

    return learn
