"""From a text's tokens to its vector: the mean of their rows, by the rules of the library that the model came from."""

import dataclasses

import numpy as np

from w2vcli.formats.native import NativeFile
from w2vcli.runtime.arrays import Array, unit
from w2vcli.vectors.static.token_lists import TokenLists
from w2vcli.vectors.store import VectorStore

_ROWS_AT_ONCE = 4096  # that NumPy gathers for one sum
_SHORT_TEXT = 8  # tokens; so short a text is quicker summed side by side with the others
_LIMIT_END = 2**62


@dataclasses.dataclass(frozen=True)
class Pooling:
    """The rules apply in the order of these fields."""

    prompt: str = ""  # goes before the text
    max_characters: int | None = None  # the text is cut to so many before it is tokenised
    max_tokens: int | None = None  # unknown ones included
    keep_end: bool = False  # `max_tokens` keeps the last tokens, not the first
    drop_unknown: bool = True
    normalise: bool = True  # to length 1

    def uncut(self) -> "Pooling":
        """With no limit on a text's length."""
        return Pooling(prompt=self.prompt, drop_unknown=self.drop_unknown, normalise=self.normalise)

    def prepared(self, text: str) -> str:
        """What is tokenised."""
        return (self.prompt + text)[: self.max_characters]

    def kept(self, tokens: TokenLists, unknown_id: int | None) -> TokenLists:
        """The tokens that count."""
        if self.max_tokens is not None:
            tokens = tokens.cut(self.max_tokens, self.keep_end)
        if self.drop_unknown and unknown_id is not None:
            tokens = tokens.without(tokens.ids == unknown_id)
        return tokens

    def vectors(self, tokens: TokenLists, table: VectorStore) -> Array:
        """A row for each text, from the tokens that count. It is zero if there are none."""
        with np.errstate(all="ignore"):  # the caller refuses what is not finite
            means = _sums(tokens, table)
            means /= np.maximum(tokens.lengths, 1).astype(np.float32)[:, None]
            return unit(means) if self.normalise else means

    @classmethod
    def stored_in(cls, file: NativeFile) -> "Pooling":
        stored = file.value("pooling", dict)
        fields = dataclasses.fields(cls)
        file.require(stored.keys() == {field.name for field in fields}, "its rules of pooling are unknown")
        for field in fields:
            value = stored[field.name]
            if field.type in (bool, str):
                is_valid = type(value) is field.type
            else:
                is_valid = value is None or (type(value) is int and 0 <= value < _LIMIT_END)
            file.require(is_valid, f"its {field.name} is out of range")
        return cls(**stored)


def _sums(tokens: TokenLists, table: VectorStore) -> Array:
    """In NumPy, so that a query loads no kernel."""
    lengths = tokens.lengths
    sums = np.zeros((len(lengths), table.dimension), np.float32)
    is_short = lengths <= _SHORT_TEXT
    for place in range(_SHORT_TEXT):
        texts = np.flatnonzero(is_short & (lengths > place))
        for first in range(0, len(texts), _ROWS_AT_ONCE):
            some = texts[first : first + _ROWS_AT_ONCE]
            sums[some] += table.rows(tokens.ids[tokens.offsets[some] + place])
    for text in np.flatnonzero(~is_short):
        ids = tokens.ids[tokens.offsets[text] : tokens.offsets[text + 1]]
        for first in range(0, len(ids), _ROWS_AT_ONCE):
            sums[text] += table.rows(ids[first : first + _ROWS_AT_ONCE]).sum(axis=0)
    return sums
