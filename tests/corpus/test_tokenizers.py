import unicodedata
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.corpus.blocks import blocks_of_texts
from w2vcli.corpus.loading import CorpusRequest, WordFilter, count_words
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.scanner import Scanner
from w2vcli.corpus.sources import PythonDocuments
from w2vcli.corpus.tokenizers import STORED_TOKENIZERS
from w2vcli.runtime.parallel import Pool
from w2vcli.runtime.resources import Resources

AWKWARD = "aZ9_'’ \t\n\r\0\f\v.-\xa0\u2009é\u0301ΣßİﬁⅣ中文あक्षि\U0001f600"
PIECES = [*"c1 +-#.,:;()'|<=!", "++", ":)", ";-)", " :D ", " <3 ", "3.1", "\xad", "\u200d", "🇫", "🏽", "กาแฟ", "。"]
characters = st.text(st.one_of(st.sampled_from(AWKWARD), st.characters(codec="utf-8")), max_size=80)
texts = st.one_of(characters, st.lists(st.sampled_from(PIECES), max_size=60).map("".join))


@pytest.mark.parametrize(
    "tokenizer, text, tokens",
    [
        ("whitespace", "A-1\0b\fc\vd\xa0e\u2009f \t<unk>", ["A-1", "b", "c", "d\xa0e\u2009f", "<unk>"]),
        ("words", "Don’t 'quote' ME, x_1.5\xa0no\u2009break", ["don't", "quote", "me", "x_1", "5", "no", "break"]),
        ("words", unicodedata.normalize("NFD", "Café") + " ﬁne ＡＢ", ["café", "fine", "ab"]),
        ("words", "हिन्दी، مُحَمَّد", ["हिन्दी", unicodedata.normalize("NFKC", "مُحَمَّد")]),
        ("words", "我爱python。", ["我", "爱", "python"]),
    ],
)
def test_tokens_are_as_documented(tokenizer, text, tokens):
    assert STORED_TOKENIZERS[tokenizer].split(text) == tokens


@pytest.mark.parametrize("tokenizer", STORED_TOKENIZERS.values(), ids=list(STORED_TOKENIZERS))
@given(text=texts)
def test_the_compiled_scanner_equals_the_python_tokenizer(tokenizer, text):
    data, spans = tokenizer.scan(text.encode(), Scanner())
    assert [data[start:stop].tobytes().decode() for start, stop in spans if start >= 0] == tokenizer.split(text)


@pytest.mark.parametrize("tokenizer", STORED_TOKENIZERS.values(), ids=list(STORED_TOKENIZERS))
@given(documents=st.lists(texts, max_size=5), size=st.integers(2, 40))
def test_blocks_never_cut_a_token(tokenizer, documents, size):
    blocks = blocks_of_texts(documents, tokenizer, size, longest=4096)
    found = [token for block in blocks for token in tokenizer.split(block.text.decode())]
    assert found == [token for document in documents for token in tokenizer.split(document)]


@pytest.mark.parametrize("memory", [64 << 10, 2 << 30])
def test_counts_are_exact_with_and_without_spills(memory):
    words = [f"w{number * number % 30011}" * (1 + number % 3) for number in range(100_000)]
    request = CorpusRequest(PythonDocuments([" ".join(words)]), Reading(), WordFilter(min_count=2))
    expected = sorted((-count, word.encode()) for word, count in Counter(words).items() if count >= 2)
    assert list(count_words(request, Resources(Pool(3), ".", memory))) == expected
