from collections import Counter

import numpy as np
import pytest

from w2vcli.corpus.corpus import END, UNKNOWN
from w2vcli.corpus.corpus_builder import CorpusBuilder
from w2vcli.corpus.narrowing import narrowed_corpus
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.sources import PythonDocuments
from w2vcli.runtime.parallel import Pool
from w2vcli.runtime.resources import Resources

WORDS = [f"a_long_start_{number}" for number in np.random.default_rng(0).zipf(1.2, 150_000) % 20_000]
LINES = [WORDS[start : start + 1000] for start in range(0, len(WORDS), 1000)]


def builder_with(resources):
    return CorpusBuilder(PythonDocuments([" ".join(line) for line in LINES]), Reading(), resources)


def assert_holds(corpus, lines):
    ids = {word: number for number, word in enumerate(corpus.vocabulary.words)} | {"\n": END}
    expected = [ids.get(word, UNKNOWN) for line in lines for word in [*line, "\n"]]
    assert corpus.tokens.read(0, len(corpus.tokens)).tolist() == expected


@pytest.mark.parametrize(("threads", "memory"), [(1, 2 << 30), (5, 2 << 30), (3, 1 << 20)])
def test_words_and_ids_are_the_same_however_the_counting_is_shared(threads, memory):
    builder = builder_with(Resources(Pool(threads), ".", memory))
    expected = sorted((-count, word.encode()) for word, count in Counter(WORDS).items() if count >= 3)
    assert list(builder.counter.ranked(3)) == expected
    vocabulary = builder.counter.vocabulary(3, max_vocab=2000)
    assert list(vocabulary.entries()) == expected[:2000]
    assert_holds(builder.finish(vocabulary), LINES)


def test_a_later_part_of_a_corpus_is_narrowed_in_its_own_place():
    resources = Resources(Pool(3), ".")
    builder = builder_with(resources)
    part = builder.finish(builder.counter.vocabulary(2)).part(1, 2)
    narrowed = narrowed_corpus(part, np.arange(1, part.vocabulary.size, 2), resources)
    assert_holds(narrowed, LINES[len(LINES) // 2 :])
