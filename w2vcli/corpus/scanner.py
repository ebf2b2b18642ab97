"""The tokenizers on compiled code: from a block of text to the spans of its tokens."""

import numpy as np

from w2vcli.corpus.tokenizers import fold
from w2vcli.kernels.scan import extract_foreign, find_tokens, fold_words
from w2vcli.kernels.table import SLACK
from w2vcli.runtime.arrays import Array

_ASCII_FOLDING = np.frombuffer("".join(fold(chr(code)) for code in range(128)).encode().ljust(256), np.uint8)


def _bytes(text: bytes) -> Array:
    return np.frombuffer(text + bytes(SLACK), np.uint8)


class Scanner:
    """One thread's buffers. What `scan` returns is valid until its next call."""

    def __init__(self) -> None:
        self._buffers: dict[str, Array] = {}

    def _buffer(self, name: str, size: int, dtype: type) -> Array:
        if len(self._buffers.get(name, ())) < size:
            self._buffers[name] = np.empty(size + size // 4, dtype)
        return self._buffers[name]

    def scan(self, text: bytes, tokenizer: str) -> tuple[Array, Array]:
        """The bytes, and each token's (start, end) in them; a newline starts at -1.

        The tokenizer `given` takes tokens that a caller has cut already, joined by NUL.
        """
        data = _bytes(text)
        size = len(data) - SLACK
        if tokenizer == "words":
            data, size = self._fold(data, size)
        edges = self._buffer("edges", 2 * size + 40, np.int64)
        count = find_tokens(data, size, tokenizer == "given", edges)
        return data, edges[: 2 * count].reshape(count, 2)

    def _fold(self, data: Array, size: int) -> tuple[Array, int]:
        # Unicode's rules never reach across a space, so Python need only see the stretches that are not ASCII.
        spans, extracted = self._buffer("edges", size + 2, np.int64), self._buffer("extracted", size + 1, np.uint8)
        count, used = extract_foreign(data, size, spans, extracted)
        replacements = _bytes(fold(extracted[:used].tobytes().decode(errors="ignore")).encode())  # a long token was cut
        folded = self._buffer("folded", size + len(replacements) + 2 + SLACK, np.uint8)
        size = fold_words(data, size, spans, count, replacements, _ASCII_FOLDING, folded)
        view = folded[:]
        view.flags.writeable = False  # the same type as plain bytes, so that no kernel compiles twice
        return view, size
