"""A tokenizer in a native file: its rule in the metadata, and its lists of strings as tensors."""

from w2vcli.corpus.tokenizers import STORED_TOKENIZERS, Tokenizer
from w2vcli.formats.native import NativeFile, StoredForm
from w2vcli.formats.strings import Strings
from w2vcli.runtime.arrays import Array


def tokenizer_form(tokenizer: Tokenizer | None) -> StoredForm:
    """Another tool's vectors have no tokenizer."""
    if tokenizer is None:
        return StoredForm({"tokenizer": ""}, {})
    tensors: dict[str, Array] = {}
    for name, strings in tokenizer.stored_lists().items():
        tensors |= Strings.of(strings).tensors(name)
    return StoredForm({"tokenizer": tokenizer.rule}, tensors)


def stored_tokenizer(file: NativeFile) -> Tokenizer:
    def read_list(name: str, length: int | None) -> list[str] | None:
        strings = file.optional_strings(name, length)
        return None if strings is None else list(strings)

    rule = file.value("tokenizer", str)
    file.require(rule in STORED_TOKENIZERS, "its tokenizer is unknown")
    return STORED_TOKENIZERS[rule].with_stored_lists(read_list)
