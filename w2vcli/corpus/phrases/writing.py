"""Writing a list of phrases, and a corpus's text with its phrases joined."""

from collections.abc import Iterable, Iterator

import numpy as np

from w2vcli.corpus.catalog import Catalog
from w2vcli.corpus.corpus import END, MARKERS, Corpus
from w2vcli.corpus.joiner import Trie
from w2vcli.corpus.phrases.finding import ScoredPhrases, sentence_break_in
from w2vcli.formats.atomic import atomic_write
from w2vcli.formats.decoding import UTF8
from w2vcli.formats.streams import numbered_lines
from w2vcli.formats.strings import Strings
from w2vcli.kernels.scan import spell
from w2vcli.runtime.arrays import Array

_BATCH_TOKENS = 1 << 18


def save_phrases(path: str, phrases: ScoredPhrases, words: Strings, decimals: int) -> None:
    """A line for each phrase, by falling score: its words and its score, with tabs between them."""
    spellings = words.encoded()
    with atomic_write(path) as file:
        for phrase in sorted(phrases, key=phrases.__getitem__, reverse=True):
            spelt = b"\t".join([spellings[word] for word in phrase])
            file.write(b"%b\t%.*f\n" % (spelt, decimals, phrases[phrase]))


def _tokens_with_joins(corpus: Corpus, phrases: ScoredPhrases) -> Iterator[tuple[Array, Array]]:
    """Batches of tokens, and whether each joins the one before it. The marks of sentences' ends are left out."""
    trie = Trie.of(phrases, corpus.vocabulary.size)
    sentence_break = sentence_break_in(corpus.vocabulary)
    undecided = np.zeros(0, np.int32)  # the start of a phrase that may go on in the next batch
    for batch in corpus.tokens.batches(_BATCH_TOKENS):
        tokens = np.concatenate([undecided, batch])
        joins = trie.joins(tokens)
        undecided = tokens[len(joins) :]
        tokens = tokens[: len(joins)]
        if sentence_break < 0:
            yield tokens, joins
        else:
            is_word = tokens != sentence_break
            yield tokens[is_word], joins[is_word]


def joined_text(corpus: Corpus, phrases: ScoredPhrases) -> Iterator[bytes]:
    """Pieces of a text that has a line for each document."""
    words = Strings(np.array(corpus.vocabulary.words.text), corpus.vocabulary.words.offsets)
    lengths = np.append(np.diff(words.offsets), np.zeros(MARKERS, np.int64))
    is_within_line = False
    for tokens, joins in _tokens_with_joins(corpus, phrases):
        text = np.empty(lengths.take(tokens).sum() + len(tokens) + 1, np.uint8)
        size = spell(tokens, joins, words.text, words.offsets, is_within_line, text)
        yield text[:size].tobytes()
        if len(tokens):
            is_within_line = bool(tokens[-1] != END)


def lines_of(pieces: Iterable[bytes]) -> Iterator[str]:
    return (line for _, line in numbered_lines(pieces, "the joined text", UTF8))


def with_label_tokens(pieces: Iterable[bytes], catalog: Catalog, prefix: str) -> Iterator[bytes]:
    """The text in fastText's format, in which each line starts with its document's labels."""
    for document, line in enumerate(lines_of(pieces)):
        label_tokens = [prefix + label for label in catalog.labels_of(document)]
        yield " ".join([*label_tokens, line]).encode() + b"\n"
