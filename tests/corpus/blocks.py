"""Texts as the blocks that a corpus is tokenised in."""

from w2vcli.corpus.blocks import blocks_of, with_whole_tokens
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.records import read_batches
from w2vcli.corpus.sources import PythonDocuments


def blocks_of_texts(texts, tokenizer, size, longest):
    blocks = []
    for batch in read_batches(PythonDocuments(texts), Reading(), size=size):
        blocks += blocks_of(batch, tokenizer)
    return with_whole_tokens(blocks, size, longest)
