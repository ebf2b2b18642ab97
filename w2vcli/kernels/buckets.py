"""Meeting each text with the earlier ones that share one of its keys.

The buckets lie in one hash table with linear probing. An entry has the high half of a key, and below it a text's
position + 1. A bucket takes only its first few texts, and only a few candidates are scored, so the work for a text is
bounded however many others resemble it.
"""

from typing import NamedTuple

import numpy as np

from w2vcli.kernels.edits import Workspace, cannot_match, most_edits, score_of_words
from w2vcli.kernels.fingerprints import NO_KEY, TEXT_KEY, WORDS_KEY
from w2vcli.kernels.jit import helper, kernel
from w2vcli.kernels.random import LOW_HALF, below
from w2vcli.kernels.simd import LONG_BYTES, address_of, prefetch
from w2vcli.runtime.arrays import Array

NO_TEXT = -1
_HIGH_HALF = ~LOW_HALF
_ROWS_AHEAD = 2  # whose buckets are on their way from memory
_PREFETCHED_SLOTS = 7  # after a bucket's first, since probing often runs on into the next cache line
# A full bucket is likely to stand for a template, so all such together count for less than one that has room.
_FULL_BUCKET_VOTES = 1
_BAND_VOTES = 1 << 8
_EXACT_KEY_VOTES = 1 << 16


class SeenTexts(NamedTuple):
    words: Array  # uint64: the hashes of the words of all texts so far, with the batch's
    offsets: Array  # int64 (texts + 1,)
    hashes: Array  # uint64 (texts,): of each text as it was given
    word_bits: Array  # uint64 (texts,): they rule out most candidates, whose words then stay on the disk
    pieces_per_word: Array  # float32 (texts,)


class Ballot(NamedTuple):
    """One text's candidates. There is room for all that its buckets can hold."""

    texts: Array  # int64
    votes: Array  # int64


class Matches(NamedTuple):
    """A row for each text of a batch, and a column for each candidate that may be scored."""

    texts: Array  # int64: earlier texts, or NO_TEXT
    scores: Array  # float64: 0 for NO_TEXT


@helper
def _next_slot(table: Array, slot: int) -> int:
    return slot + 1 if slot + 1 < len(table) else 0


@kernel
def move_entries(old: Array, new: Array) -> None:
    for index in range(len(old)):
        if old[index]:
            slot = below(old[index], len(new))
            while new[slot]:
                slot = _next_slot(new, slot)
            new[slot] = old[index]


@helper
def _bucket_end(table: Array, key: np.uint64) -> tuple[int, int]:
    """The free slot after a key's bucket, and the number of texts in the bucket."""
    slot = below(key, len(table))
    size = 0
    while table[slot]:
        if table[slot] & _HIGH_HALF == key & _HIGH_HALF:
            size += 1
        slot = _next_slot(table, slot)
    return slot, size


@helper
def _enter(table: Array, key: np.uint64, text: int, bucket_size: int) -> int:
    """Put a text in a key's bucket if that has room, and return the number of new entries."""
    if key == NO_KEY:
        return 0
    slot, size = _bucket_end(table, key)
    if size >= bucket_size:
        return 0
    table[slot] = key & _HIGH_HALF | np.uint64(text + 1)
    return 1


@helper
def _vote(ballot: Ballot, count: int, text: int, votes: int) -> int:
    """Return the new number of candidates."""
    for index in range(count):
        if ballot.texts[index] == text:
            ballot.votes[index] += votes
            return count
    ballot.texts[count] = text
    ballot.votes[count] = votes
    return count + 1


@helper
def _gather_candidates(table: Array, keys: Array, bucket_size: int, ballot: Ballot) -> int:
    count = 0
    for column in range(len(keys)):
        key = keys[column]
        if key == NO_KEY:
            continue
        end, size = _bucket_end(table, key)
        votes = _BAND_VOTES if size < bucket_size else _FULL_BUCKET_VOTES
        if column in (TEXT_KEY, WORDS_KEY):
            votes *= _EXACT_KEY_VOTES
        slot = below(key, len(table))
        while slot != end:
            if table[slot] & _HIGH_HALF == key & _HIGH_HALF:
                count = _vote(ballot, count, np.int64(table[slot] & LOW_HALF) - 1, votes)
            slot = _next_slot(table, slot)
    return count


@helper
def _take_likeliest(ballot: Ballot, count: int) -> int:
    """The candidate with the most votes, and the earliest of several such. It loses its votes."""
    best = 0
    for index in range(1, count):
        if (ballot.votes[index], ballot.texts[best]) > (ballot.votes[best], ballot.texts[index]):
            best = index
    ballot.votes[best] = 0
    return ballot.texts[best]


@helper
def _score(seen: SeenTexts, earlier: int, text: int, min_score: float, space: Workspace) -> float:
    if seen.hashes[earlier] == seen.hashes[text]:
        return 1.0
    earlier_words = seen.words[seen.offsets[earlier] : seen.offsets[earlier + 1]]
    words = seen.words[seen.offsets[text] : seen.offsets[text + 1]]
    budget = most_edits(len(earlier_words), len(words), min_score)
    if cannot_match(seen.word_bits[earlier], seen.word_bits[text], budget):
        return 0.0
    pieces_per_word = max(seen.pieces_per_word[earlier], seen.pieces_per_word[text])
    return score_of_words(earlier_words, words, pieces_per_word, min_score, space)


@kernel
def match_batch(
    table: Array,
    keys: Array,
    seen: SeenTexts,
    min_score: float,
    enters_copies: bool,
    ballot: Ballot,
    space: Workspace,
    matches: Matches,
) -> int:
    """Match and then enter each of the last texts of `seen`, whose keys these are. Return the number of new entries."""
    bucket_size = matches.texts.shape[1]
    entries = 0
    for row in range(len(keys)):
        text = len(seen.hashes) - len(keys) + row
        for column in range(keys.shape[1]):
            next_key = keys[min(row + _ROWS_AHEAD, len(keys) - 1), column]
            address = address_of(table) + LONG_BYTES * below(next_key, len(table))
            prefetch(address)
            prefetch(address + LONG_BYTES * _PREFETCHED_SLOTS)

        count = _gather_candidates(table, keys[row], bucket_size, ballot)
        best_score = 0.0
        original = NO_TEXT
        for column in range(min(count, bucket_size)):
            earlier = _take_likeliest(ballot, count)
            score = _score(seen, earlier, text, min_score, space)
            if score > 0:
                matches.texts[row, column] = earlier
                matches.scores[row, column] = score
            if score > best_score:
                best_score = score
                original = earlier
            if score == 1:
                break

        if best_score == 1:
            continue
        if original == NO_TEXT or enters_copies:
            for column in range(keys.shape[1]):
                entries += _enter(table, keys[row, column], text, bucket_size)
        else:  # a text that is identical to this copy must find the same original
            entries += _enter(table, keys[row, TEXT_KEY], original, bucket_size)
    return entries
