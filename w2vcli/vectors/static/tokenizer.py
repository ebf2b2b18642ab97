"""A transformer's tokenizer, as its tokenizer.json describes it. The `tokenizers` library runs it."""

import contextlib
import dataclasses
import functools
import re
from collections.abc import Iterator, Sequence
from typing import Any

from w2vcli.runtime.arrays import within
from w2vcli.runtime.errors import DataError, import_extra, printable
from w2vcli.runtime.parallel import spans
from w2vcli.vectors.static.token_lists import TokenLists

_UNIGRAM_UNKNOWN = re.compile(rb'"unk_id"\s*:\s*(\d+)')  # the library does not tell this id
_TEXTS_AT_ONCE = 4096  # the library needs about a hundred bytes for each token that it holds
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
        parts = [self._tokenize_batch(texts[start:stop]) for start, stop in spans(len(texts), _TEXTS_AT_ONCE)]
        return TokenLists.joined(parts)

    def _tokenize_batch(self, texts: Sequence[str]) -> TokenLists:
        library = self.library
        valid_texts = [text if text.isascii() else _SURROGATE.sub("\ufffd", text) for text in texts]
        with self._explaining_errors():
            encodings = library.encode_batch_fast(valid_texts, add_special_tokens=False)
        try:
            tokens = TokenLists.of([encoding.ids for encoding in encodings])
        except OverflowError:
            raise self._damaged("a token has no vector") from None
        if not within(tokens.ids, 0, self.size):
            raise self._damaged("a token has no vector")
        return tokens
