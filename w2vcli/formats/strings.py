"""Many strings as two arrays, which a file can map with no loop over them."""

import array
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import overload

import numpy as np

from w2vcli.formats.pieces import gathered, pieces_of, spread
from w2vcli.runtime.arrays import Array, offsets_of, run_indices

_HEAD_BYTES = 8


class Strings(Sequence[str]):
    """UTF-8 `text` end to end, cut by `offsets`."""

    def __init__(self, text: Array, offsets: Array) -> None:
        self.text = text
        self.offsets = offsets

    @classmethod
    def of(cls, strings: Iterable[str]) -> "Strings":
        return cls.of_bytes([string.encode() for string in strings])

    @classmethod
    def of_bytes(cls, encoded: Sequence[bytes]) -> "Strings":
        lengths = np.fromiter(map(len, encoded), np.int64, len(encoded))
        return cls(np.frombuffer(b"".join(encoded), np.uint8), offsets_of(lengths))

    @classmethod
    def numbered(cls, count: int) -> "Strings":
        """The numbers from 1 to `count`."""
        parts = []
        for length in range(1, len(str(count)) + 1):
            numbers = np.arange(10 ** (length - 1), min(10**length, count + 1))
            digits = np.empty((len(numbers), length), np.uint8)
            for place in reversed(range(length)):
                numbers, digits[:, place] = np.divmod(numbers, 10)
            parts.append(cls(digits.ravel() + ord("0"), np.arange(len(digits) + 1) * length))
        return cls.joined(parts)

    @classmethod
    def joined(cls, parts: Sequence["Strings"]) -> "Strings":
        text = np.concatenate([part.text for part in parts])
        return cls(text, offsets_of(np.concatenate([np.diff(part.offsets) for part in parts])))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def raw(self, index: int) -> bytes:
        return self.text[self.offsets[index] : self.offsets[index + 1]].tobytes()

    @overload
    def __getitem__(self, index: int) -> str: ...

    @overload
    def __getitem__(self, index: slice) -> "Strings": ...

    def __getitem__(self, index: int | slice) -> "str | Strings":
        chosen = range(len(self))[index]
        if isinstance(chosen, range):
            return self.take(np.array(chosen, np.int64))
        return self.raw(chosen).decode(errors="replace")

    def encoded(self) -> list[bytes]:
        text = self.text.tobytes()
        offsets = self.offsets.tolist()
        return [text[start:stop] for start, stop in zip(offsets, offsets[1:])]

    def as_lines(self) -> bytes:
        """With a newline after each."""
        return np.insert(self.text[: self.offsets[-1]], self.offsets[1:], ord("\n")).tobytes()

    def __iter__(self) -> Iterator[str]:
        return (raw.decode(errors="replace") for raw in self.encoded())

    def first(self, count: int) -> "Strings":
        offsets = self.offsets[: count + 1]
        return Strings(self.text[: offsets[-1]], offsets)

    def take(self, indices: Array) -> "Strings":
        starts = self.offsets[indices]
        lengths = self.offsets[indices + 1] - starts
        return Strings(self.text[run_indices(starts, lengths)], offsets_of(lengths))

    def select(self, kept: Array) -> "Strings":
        """The strings whose flag in `kept` is set. It needs far less memory than `take`."""
        lengths = np.diff(self.offsets)
        return self if kept.all() else Strings(self.text[np.repeat(kept, lengths)], offsets_of(lengths[kept]))

    def followed_by(self, new: "Strings", kept: Array, folder: str) -> "Strings":
        """The strings that are `kept`, by a flag for each, and then the new ones. Scratch files go in `folder`."""
        kept_pieces = (piece[spread(kept, self.offsets, span)] for span, piece in pieces_of(self.text))
        text = gathered(itertools.chain(kept_pieces, [new.text]), self.text, folder)
        return Strings(text, offsets_of(np.concatenate([np.diff(self.offsets)[kept], np.diff(new.offsets)])))

    def distinct(self) -> tuple["Strings", Array]:
        """Each string once, and the number among those of every string."""
        lengths = np.diff(self.offsets)
        if lengths.max(initial=0) < _HEAD_BYTES:  # then a string and its length fit in one number
            keys, numbers = np.unique(self.heads() | lengths.astype(np.uint64), return_inverse=True)
            examples = np.empty(len(keys), np.int64)
            examples[numbers] = np.arange(len(self))
            return self.take(examples), numbers
        encoded = self.encoded()
        number_of = {raw: number for number, raw in enumerate(dict.fromkeys(encoded))}
        return Strings.of_bytes(list(number_of)), np.fromiter(map(number_of.__getitem__, encoded), np.int64)

    def heads(self) -> Array:
        """Each string's first eight bytes as a number. Where two numbers differ, they sort as the strings do."""
        padded = np.concatenate([self.text, np.zeros(8, np.uint8)])
        number_at_each_byte = np.ndarray(len(padded) - 7, ">u8", padded, strides=(1,))
        heads = number_at_each_byte[self.offsets[:-1]].astype(np.uint64)
        bits_past_the_end = (64 - 8 * np.minimum(np.diff(self.offsets), 8)).astype(np.uint64)
        return heads >> bits_past_the_end << bits_past_the_end

    def order(self) -> Array:
        """The indices that sort the strings by their bytes."""
        heads = self.heads()
        order = np.argsort(heads)
        is_tie = np.diff(heads[order]) == 0
        is_tied = np.zeros(len(self), bool)
        is_tied[order[:-1][is_tie]] = True
        is_tied[order[1:][is_tie]] = True
        tied = self.select(is_tied).encoded()  # only these are left to Python's sort
        order[is_tied[order]] = np.flatnonzero(is_tied)[sorted(range(len(tied)), key=tied.__getitem__)]
        return order.astype(np.int32)

    def tensors(self, name: str) -> dict[str, Array]:
        return {f"{name}.text": self.text, f"{name}.offsets": self.offsets}


class StringsBuilder:
    def __init__(self) -> None:
        self._text = bytearray()
        self._offsets = array.array("q", [0])

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def append(self, string: str) -> None:
        self._text += string.encode(errors="replace")
        self._offsets.append(len(self._text))

    def pad(self, count: int) -> None:
        """Add empty strings until there are `count`."""
        self._offsets.extend([len(self._text)] * (count - len(self)))

    def build(self) -> Strings:
        return Strings(np.frombuffer(self._text, np.uint8), np.frombuffer(self._offsets, np.int64))
