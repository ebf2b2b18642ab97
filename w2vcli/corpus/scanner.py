"""The tokenizers' compiled half: from a block of text to the spans of its tokens."""

import numpy as np

from w2vcli.corpus.tokenizers import fold
from w2vcli.kernels.scan import extract_foreign, find_tokens, fold_words
from w2vcli.kernels.table import SLACK
from w2vcli.runtime.arrays import Array

_FOLDED_ASCII = "".join(fold(chr(code)) for code in range(128))
_BYTE_FOLDING = np.frombuffer(_FOLDED_ASCII.encode().ljust(256), np.uint8)  # Python folds the other bytes
_SPARE_EDGES = 40  # the kernel writes edges in groups, and so past the last one


def _padded(text: bytes) -> Array:
    """The kernels read whole vectors, and so past the text's end."""
    return np.frombuffer(text + bytes(SLACK), np.uint8)


class Scanner:
    """One thread's buffers.

    Each method returns some bytes, and each token's (start, end) in them. Those are valid until the next call.
    """

    def __init__(self) -> None:
        self._buffers: dict[str, Array] = {}

    def between_spaces(self, text: bytes) -> tuple[Array, Array]:
        return self._tokens(_padded(text), len(text), only_nul=False)

    def between_nuls(self, text: bytes) -> tuple[Array, Array]:
        return self._tokens(_padded(text), len(text), only_nul=True)

    def folded_words(self, text: bytes) -> tuple[Array, Array]:
        folded, size = self._fold(_padded(text), len(text))
        return self._tokens(folded, size, only_nul=False)

    def _buffer(self, name: str, size: int, dtype: type) -> Array:
        """It grows by a quarter more than it must, so that blocks of about one size seldom need a new one."""
        if len(self._buffers.get(name, ())) < size:
            self._buffers[name] = np.empty(size + size // 4, dtype)
        return self._buffers[name]

    def _tokens(self, data: Array, size: int, only_nul: bool) -> tuple[Array, Array]:
        edges = self._buffer("edges", 2 * size + _SPARE_EDGES, np.int64)
        count = find_tokens(data, size, only_nul, edges)
        return data, edges[: 2 * count].reshape(count, 2)

    def _fold(self, data: Array, size: int) -> tuple[Array, int]:
        """Unicode's rules never reach across a space, so Python need only see the stretches that are not ASCII."""
        spans = self._buffer("edges", size + 2, np.int64)
        extracted = self._buffer("extracted", size + 1, np.uint8)
        count, used = extract_foreign(data, size, spans, extracted)
        foreign = extracted[:used].tobytes().decode(errors="ignore")  # a token past the limit may have been cut
        replacements = _padded(fold(foreign).encode())
        folded = self._buffer("folded", size + len(replacements) + 2 + SLACK, np.uint8)
        size = fold_words(data, size, spans, count, replacements, _BYTE_FOLDING, folded)
        view = folded[:]
        view.flags.writeable = False  # the same type as plain bytes, so that no kernel compiles twice
        return view, size
