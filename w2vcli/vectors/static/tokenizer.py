"""A transformer's tokenizer, as its tokenizer.json describes it. The `tokenizers` library runs it."""

import contextlib
import dataclasses
import functools
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from w2vcli.runtime.arrays import Array, offsets_of, within
from w2vcli.runtime.errors import DataError, import_extra, printable
from w2vcli.vectors.static.panics import cause_of_panic
from w2vcli.vectors.static.token_lists import TokenLists

_UNIGRAM_UNKNOWN = re.compile(rb'"unk_id"\s*:\s*(\d+)')  # the library does not tell this id
_BATCH_CHARACTERS = 1 << 19  # the library needs about a hundred bytes for each token that it holds
_TEXT_OVERHEAD = 32  # characters that take as much memory there as a text itself does
_PART_CHARACTERS = 1 << 16
_CONTEXT = 512  # characters on each side of a cut that are checked; far more than a word or a phrase has
_CUTS_TRIED = 8
_WORD_END = re.compile(r"(?<=\w)\W")
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclasses.dataclass(eq=False)
class StaticTokenizer:
    """It adds no special tokens, pads nothing and cuts nothing. The library is loaded when a text first needs it."""

    definition: bytes  # the content of tokenizer.json
    size: int  # the number of rows that its ids must fit
    name: str = "the model"  # for messages

    def __reduce__(self) -> tuple[object, ...]:
        return StaticTokenizer, (self.definition, self.size, self.name)

    def _damaged(self, cause: str) -> DataError:
        return DataError(f"{self.name}: its tokenizer is damaged ({printable(cause)}); copy it again or make it anew")

    @contextlib.contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        """The library raises a bare Exception, or a PanicException that cannot be imported."""
        try:
            yield
        except BaseException as error:
            if type(error).__name__ not in ("Exception", "ValueError", "PanicException"):
                raise
            raise self._damaged(str(error)) from None

    @functools.cached_property
    def library(self) -> Any:
        """The `tokenizers.Tokenizer`."""
        tokenizers = import_extra("tokenizers", "pretrained")
        if cause := cause_of_panic(self.definition):
            raise self._damaged(cause)
        with self._explaining_errors():
            tokenizer = tokenizers.Tokenizer.from_buffer(self.definition)
        tokenizer.no_padding()
        tokenizer.no_truncation()
        if getattr(tokenizer.model, "dropout", None):  # it is for training, and makes the tokens random
            tokenizer.model.dropout = None
        return tokenizer

    @functools.cached_property
    def unknown_id(self) -> int | None:
        model = self.library.model
        if hasattr(model, "unk_token"):
            return None if model.unk_token is None else self.library.token_to_id(model.unk_token)
        match = _UNIGRAM_UNKNOWN.search(self.definition)
        return int(match[1]) if match else None

    def tokenize(self, texts: Sequence[str]) -> TokenLists:
        """Every token of each text, the unknown ones too."""
        if max(map(len, texts), default=0) <= _PART_CHARACTERS:
            return self._tokenize_in_batches(texts)
        parts_of_texts = [list(self._parts(text)) for text in texts]
        tokens = self._tokenize_in_batches(list(itertools.chain.from_iterable(parts_of_texts)))
        return tokens.grouped(offsets_of([len(parts) for parts in parts_of_texts]))

    def _tokenize_in_batches(self, texts: Sequence[str]) -> TokenLists:
        characters_before = offsets_of([len(text) + _TEXT_OVERHEAD for text in texts])[:-1]
        _, starts = np.unique(characters_before // _BATCH_CHARACTERS, return_index=True)
        batches = itertools.pairwise([*starts.tolist(), len(texts)])
        return TokenLists.joined([self._tokenize_batch(texts[start:stop]) for start, stop in batches])

    def _tokenize_batch(self, texts: Sequence[str]) -> TokenLists:
        library = self.library
        valid_texts = [text if text.isascii() else _SURROGATE.sub("\ufffd", text) for text in texts]
        with self._explaining_errors():
            encodings = library.encode_batch_fast(valid_texts, add_special_tokens=False)
        lists = [encoding.ids for encoding in encodings]
        ids = np.fromiter(itertools.chain.from_iterable(lists), np.int64)
        return TokenLists(offsets_of([len(tokens) for tokens in lists]), self.checked(ids))

    def spelt(self, tokens: TokenLists) -> list[str]:
        """The texts again, as far as their tokens tell them."""
        lists = [ids.tolist() for ids in np.split(tokens.ids, tokens.offsets[1:-1])]
        with self._explaining_errors():
            return list(self.library.decode_batch(lists))

    def checked(self, ids: Array) -> Array:
        """As int32, if each has a row."""
        if not within(ids, 0, self.size):
            raise self._damaged("a token has no vector")
        return ids.astype(np.int32)

    def _parts(self, text: str) -> Iterator[str]:
        """A long text in parts that have the same tokens, so that the library need not hold all of those at once."""
        start = 0
        for goal in range(_PART_CHARACTERS, len(text) - _CONTEXT, _PART_CHARACTERS):
            cut = self._harmless_cut(text, goal)
            if cut is not None:
                yield text[start:cut]
                start = cut
        yield text[start:]

    def _harmless_cut(self, text: str, goal: int) -> int | None:
        """A place soon after `goal`, before a space or a mark, at which a cut changes none of the tokens around it."""
        for match in itertools.islice(_WORD_END.finditer(text, goal, goal + _CONTEXT), _CUTS_TRIED):
            place = match.start()
            before = text[place - _CONTEXT : place]
            after = text[place : place + _CONTEXT]
            if np.array_equal(self._tokenize_batch([before, after]).ids, self._tokenize_batch([before + after]).ids):
                return place
        return None
