"""A chunk of text as the block kernels see it, and the steps through it that all of them take."""

from typing import NamedTuple

from w2vcli.kernels.block_step import HEIGHT, Band
from w2vcli.kernels.copies import MERGE_INTERVAL, Copies, merge_due
from w2vcli.kernels.jit import helper
from w2vcli.kernels.plan import copy_addresses
from w2vcli.kernels.rows import RowList, add_row, copy_row, gathering, scattering
from w2vcli.kernels.simd import ADDRESS_BYTES, FLOAT_BYTES, INT_BYTES, LONG_BYTES, read_int, read_long
from w2vcli.runtime.arrays import Array

MEMBERS_AHEAD = 24  # entries between the n-gram row that is read and the one that is fetched
# The loss is only reported. Its logarithms would take a twentieth of the time, so a long text measures a sample.
_MOST_MEASURED_WORDS = 4096  # of a text that is measured whole
_MEASURED_STRIDE = 8
_gather_one = gathering(1)
_scatter_one = scattering(1)
LossSum = tuple[float, float]


class BlockText(NamedTuple):
    """The addresses of a chunk's arrays. Those by position go on past both ends, with rows that count for nothing."""

    size: int
    learnt: int  # words that this thread has learnt before
    documents: int  # int32 by position
    inputs: int  # by position: the address of its word's row, of its slot, or of its document's vector
    targets: int  # by position: the address of its output row
    noise: int  # the addresses of noise words' rows
    apart: bool  # every document starts with the same noise words, so that it learns the same in any batch
    key: int  # of the windows' reaches
    rate: float  # at a position it is rate + slope * position
    slope: float
    # With slots, an input is the mean of several rows. It stays in a slot while blocks use it, and a copy of it in the
    # next row, so that what it has learnt can then be added to each of them.
    ends: int  # by position: where its entries of the next two lists start
    read: int  # the addresses of those rows
    written: int  # the same, with a spare row for each frozen one


class FactorLists(NamedTuple):
    """The addresses of float32 factors on the learning rate, beside the lists of `BlockText` with the same names."""

    inputs: int
    targets: int
    noise: int


class Tables(NamedTuple):
    """Numbers, and the addresses of one thread's constant tables and scratch memory."""

    vectors: int  # in a row
    row_bytes: int
    window: int
    negative: float
    noise: int  # rows in a block
    cycle: int  # blocks after which the same noise words come again: a power of 2
    reuse: int  # the base 2 logarithm of the blocks that one cycle of noise words serves
    profiles: int  # for each reach, a neighbour's weight by how far it stands before a word; this is 0 for a reach of 0
    profile_bytes: int
    ones: int  # float32 ones, which serve as weights and scales that change nothing
    lists: int  # room for two lists of output rows
    list_bytes: int
    weights: int  # room for a block's weights; for documents, the weights for each number of words
    coefficients: int  # room for a block's coefficients, `list_bytes` twice over; and then for each band's weights


@helper
def entry(addresses: int, index: int) -> int:
    """Where a list of addresses goes on from this index."""
    return addresses + ADDRESS_BYTES * index


@helper
def document_entry(text: BlockText, position: int) -> int:
    return text.documents + INT_BYTES * position


@helper
def document_at(text: BlockText, position: int) -> int:
    return int(read_int(document_entry(text, position)))


@helper
def rate_at(text: BlockText, position: int) -> float:
    return text.rate + text.slope * position


@helper
def loss_stride(text: BlockText) -> int:
    """One block or stretch in so many has its loss measured."""
    return _MEASURED_STRIDE if text.size > _MOST_MEASURED_WORDS else 1


@helper
def noise_set(tables: Tables, block: int) -> int:
    """Which set of noise words a block has. A cycle of sets is used several times before the next one."""
    return (block >> tables.reuse) * tables.cycle + (block & (tables.cycle - 1))


@helper
def list_noise(destination: int, block: int, text: BlockText, tables: Tables) -> None:
    """Copy the addresses of a block's noise words."""
    copy_addresses(destination, entry(text.noise, tables.noise * noise_set(tables, block)), tables.noise)


@helper
def _members(text: BlockText, tables: Tables, addresses: int, position: int) -> RowList:
    """The rows whose mean is a position's input, from `text.read` or `text.written`."""
    first = read_long(text.ends + LONG_BYTES * position)
    stop = read_long(text.ends + LONG_BYTES * (position + 1))
    return RowList(entry(addresses, first), stop - first, tables.vectors)


@helper
def open_slots(text: BlockText, tables: Tables, scale: Array, start: int, stop: int) -> None:
    """Put the mean of each position's rows in its slot, and a copy of it in the row after."""
    for position in range(max(start, 0), min(stop, text.size)):
        rows = _members(text, tables, text.read, position)
        listed_slot = entry(text.inputs, position)
        scale[0] = 1 / rows.length
        _gather_one(listed_slot, scale, rows, tables.ones, entry(rows.start, MEMBERS_AHEAD))
        slot = read_long(listed_slot)
        copy_row(slot + tables.row_bytes, slot, tables.vectors)


@helper
def close_slots(text: BlockText, tables: Tables, start: int, stop: int) -> None:
    """Add what each position's slot has learnt to each of its rows."""
    for position in range(max(start, 0), min(stop, text.size)):
        listed_slot = entry(text.inputs, position)
        slot = read_long(listed_slot)
        add_row(slot, slot + tables.row_bytes, tables.vectors, -1.0)
        _scatter_one(listed_slot, _members(text, tables, text.written, position), tables.ones)


@helper
def merge_if_due(inputs: Copies, outputs: Copies, text: BlockText, start: int, stop: int) -> None:
    """Merge this thread's copies of frequent rows, if a merge interval ends within these positions."""
    turn = (text.learnt + start) // MERGE_INTERVAL
    if turn < (text.learnt + min(stop, text.size)) // MERGE_INTERVAL:
        merge_due(inputs, turn)
        merge_due(outputs, turn)


@helper
def band_of(text: BlockText, start: int, reach: int, profile: int) -> Band:
    """The neighbours of the block from `start`. `profile` is the address of the weight for a distance of 0."""
    return Band(
        length=HEIGHT + 2 * reach,
        profile=profile + FLOAT_BYTES * reach,
        documents=document_entry(text, start - reach),
        word_documents=document_entry(text, start),
    )
