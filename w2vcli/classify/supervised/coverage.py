"""How much of a text a supervised classifier knows. `classify/unknown_text.py` says what follows from that."""

import numpy as np

from w2vcli.classify.supervised.listing import Tokens
from w2vcli.classify.unknown_text import FULL_TRUST, document_shares, known_ngram_shares
from w2vcli.corpus.corpus import END, UNKNOWN
from w2vcli.formats.label_model import LabelModel
from w2vcli.formats.strings import Strings
from w2vcli.kernels.features import Hashing
from w2vcli.runtime.arrays import Array, offsets_of, run_indices
from w2vcli.runtime.parallel import spans

_LONGEST_WORD = 16  # bytes that a token counts for at most, so that one address or code does not outweigh a sentence
_LONGEST_SPELLING = 64  # bytes of a token whose n-grams are looked up
_TOKENS_AT_ONCE = 1 << 16  # so that a very long line needs little more memory


def _capped_lengths(tokens: Tokens) -> Array:
    lengths = np.empty(len(tokens.words), np.uint8)
    for first, last in spans(len(lengths), _TOKENS_AT_ONCE):
        piece = tokens.spans[first:last]
        lengths[first:last] = np.clip(piece[:, 1] - piece[:, 0], 0, _LONGEST_WORD)
    return lengths


class Coverage:
    def __init__(self, model: LabelModel, hashing: Hashing) -> None:
        self._hashing = hashing
        self._used = model.used
        # The share of tokens with a row, in new text that is like the training corpus. As many tokens are new there
        # as occurred only once in the corpus (Good, 1953). Pruning lowers the share.
        counts = model.words.counts
        self.usual_share = float(counts[counts > 1].sum() / max(model.tokens, 1))

    def known_shares(self, tokens: Tokens) -> Array:
        """For each document. A word without a row counts as far as its n-grams have rows."""
        known = (tokens.words >= 0).astype(np.float32)
        is_end = tokens.words == END
        lengths = _capped_lengths(tokens)
        shares = document_shares(known, lengths, is_end)
        is_doubtful = shares < FULL_TRUST * self.usual_share  # for most documents, the words alone settle it
        if not self._hashing.longest or not is_doubtful.any():
            return shares
        token_counts = np.diff(np.flatnonzero(is_end), prepend=-1)
        is_looked_up = (tokens.words == UNKNOWN) & np.repeat(is_doubtful, token_counts)
        for first, last in spans(len(known), _TOKENS_AT_ONCE):
            looked_up = first + np.flatnonzero(is_looked_up[first:last])
            known[looked_up] = self._ngram_shares(tokens.data, tokens.spans[looked_up])
        return document_shares(known, lengths, is_end)

    def _ngram_shares(self, data: Array, word_spans: Array) -> Array:
        starts = word_spans[:, 0]
        sizes = np.minimum(word_spans[:, 1] - starts, _LONGEST_SPELLING)
        spellings = Strings(data[run_indices(starts, sizes)], offsets_of(sizes))
        hashing = self._hashing
        return known_ngram_shares(spellings, hashing.shortest, hashing.longest, hashing.buckets, self._used)
