"""A tokenizer in a native file: its name in the metadata, and its phrases and stop words as the strings `joining`."""

from w2vcli.corpus.joining import Joining
from w2vcli.corpus.tokenizers import TOKENIZERS, Tokenizer
from w2vcli.formats.native import NativeFile, StoredForm
from w2vcli.formats.strings import Strings


def tokenizer_form(tokenizer: Tokenizer | None) -> StoredForm:
    """Another tool's vectors have no tokenizer."""
    if tokenizer is None:
        return StoredForm({"tokenizer": ""}, {})
    tensors = {}
    if joining := tokenizer.joining:
        lists = ["\n".join(sorted(entries)) for entries in (joining.phrases, joining.stop_words)]
        tensors = Strings.of(lists).tensors("joining")
    return StoredForm({"tokenizer": tokenizer.name}, tensors)


def stored_tokenizer(file: NativeFile) -> Tokenizer:
    name = file.value("tokenizer", str)
    file.require(name in TOKENIZERS, "its tokenizer is unknown")
    lists = file.optional_strings("joining", 2)
    if lists is None:
        return TOKENIZERS[name]
    joining = Joining(phrases=_entries_of(lists[0]), stop_words=_entries_of(lists[1]))
    return TOKENIZERS[name].with_joining(joining)


def _entries_of(lines: str) -> frozenset[str]:
    return frozenset(lines.split("\n")) - {""}
