"""Refusing a corpus whose words cannot be found without the `languages` extra."""

from collections.abc import Iterable, Iterator

from w2vcli.corpus.blocks import TextBlock
from w2vcli.corpus.tokenizers import WordsWithoutIcu
from w2vcli.corpus.word_rule import UNSPACED
from w2vcli.runtime.errors import DataError, import_extra

_LARGEST_SHARE = 0.2  # of the characters; one such character says about as much as three Latin ones
_SAMPLE = 1 << 12  # bytes of each block
_ENOUGH = 1 << 17  # sampled characters, after which the rest of the corpus need not be waited for


def _require_icu() -> None:
    try:
        import_extra("icu4py", "languages")
    except DataError as error:
        raise DataError(
            f"much of this text is Chinese, Japanese, Thai, Lao, Khmer or Burmese; to cut it into words, {error}"
        ) from None


def refusing_uncut(blocks: Iterable[TextBlock]) -> Iterator[TextBlock]:
    """The same blocks, unless they are largely in scripts without spaces, and ICU is not there to cut them."""
    characters = 0
    unspaced = 0
    for block in blocks:
        if isinstance(block.tokenizer, WordsWithoutIcu):
            sample = block.text[:_SAMPLE].decode(errors="ignore")
            characters += len(sample)
            unspaced += sum(map(len, UNSPACED.findall(sample)))
        if characters > _ENOUGH and unspaced > _LARGEST_SHARE * characters:
            _require_icu()
        yield block
    if unspaced > _LARGEST_SHARE * characters:
        _require_icu()
