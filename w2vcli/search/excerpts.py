"""The part of a document's text that a hit shows."""

from collections.abc import Mapping, Sequence

from w2vcli.corpus.tokenizers import Tokenizer

_SHOWN_WORDS = 24
_SHOWN_CHARACTERS = 400
_WORDS_BEFORE = 3  # the first match, so that it is read in its context

Match = tuple[int, str]  # the place of a word in the text, and the query's token that it holds


def _idf_shown_from(matches: Sequence[Match], idfs: Mapping[str, float]) -> float:
    """Of the distinct tokens in an excerpt that starts just before the first of these matches."""
    end = matches[0][0] + _SHOWN_WORDS - _WORDS_BEFORE
    shown_tokens = dict.fromkeys(token for place, token in matches if place < end)
    return sum(idf for token, idf in idfs.items() if token in shown_tokens)


def _best_start(words: Sequence[str], idfs: Mapping[str, float], tokenizer: Tokenizer) -> int:
    matches: list[Match] = []
    for place, word in enumerate(words):
        matches += [(place, token) for token in tokenizer.split(word) if token in idfs]
    if not matches:
        return 0
    worths = [_idf_shown_from(matches[first : first + _SHOWN_WORDS], idfs) for first in range(len(matches))]
    best_place, _ = matches[worths.index(max(worths))]
    return max(min(best_place - _WORDS_BEFORE, len(words) - _SHOWN_WORDS), 0)


def best_excerpt(text: str, idfs: Mapping[str, float], tokenizer: Tokenizer) -> str:
    """The run of the text's words that holds most of the query's, weighted by their idf; or else its first words."""
    words = text.split()
    start = _best_start(words, idfs, tokenizer)
    stop = start + _SHOWN_WORDS
    excerpt = " ".join(words[start:stop])[:_SHOWN_CHARACTERS]
    if start > 0:
        excerpt = f"… {excerpt}"
    if stop < len(words):
        excerpt = f"{excerpt} …"
    return excerpt
