"""Phrases and stop words that a model stores."""

import numpy as np
import pytest
from gensim.models.phrases import ENGLISH_CONNECTOR_WORDS, Phrases
from hypothesis import given
from hypothesis import strategies as st

import w2vcli
from tests import samples
from tests.corpus.blocks import blocks_of_texts
from w2vcli.corpus.joiner import Joiner
from w2vcli.corpus.joining import Joining
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.scanner import Scanner
from w2vcli.corpus.tokenizers import WHITESPACE, WORDS
from w2vcli.corpus.word_lists import with_word_lists

JOINING = Joining(frozenset(["a b", "a b c", "b c d", "d of a", "é a"]), frozenset(["of", "c"]))


def test_the_longest_phrase_wins_and_stop_words_go_afterwards():
    text = "A b c d of a, of c. A. B"
    assert WORDS.with_joining(JOINING).tokens(text) == ["a_b_c", "d_of_a", "a", "b"]


@given(
    st.lists(
        st.lists(st.sampled_from(["a", "b", "c", "d", "of", "é", "A", "b.", "-", "a-b"])).map(" ".join), min_size=1
    ),
    st.sampled_from([WHITESPACE, WORDS]),
    st.integers(4, 64),
)
def test_compiled_joining_is_its_twins_wherever_blocks_end(texts, tokenizer, size):
    joiner = Joiner(JOINING)
    found = []
    for block in joiner.whole_phrases(blocks_of_texts(texts, tokenizer, size, longest=99)):
        data, spans = joiner.scan(Scanner(), block)
        found += ["\n" if start < 0 else data[start:end].tobytes().decode() for start, end in spans]
    assert found == [token for text in texts for token in [*tokenizer.with_joining(JOINING).tokens(text), "\n"]]


@pytest.mark.parametrize(
    "line",
    ["New York", "new\tyork\t0.81", "new_york", '"new"\t"york"\t"7E-01"', "new_york\t12.5", "\ufeffnew york 7\r"],
)
def test_a_list_as_people_write_it(line):
    samples.write_lines("list.txt", [line, ""])
    samples.write_lines("stop.txt", ["The, of", "", "A"])
    tokenizer = with_word_lists(WORDS, "list.txt", "stop.txt", Reading())
    assert tokenizer.joining == Joining(frozenset(["new york"]), frozenset(["a", "of", "the"]))


@pytest.mark.parametrize("name", ["sgns", "glove", "docmodel"])
def test_a_model_joins_in_queries_searches_and_inference(cli, name):
    texts = [f"The {text} {'New York' if n % 4 else 'Bank of America'}" for n, text in enumerate(samples.planted())]
    samples.write_lines("corpus.txt", texts)
    samples.write_lines("phrases.txt", ["new york", "bank of america"])
    samples.write_lines("stop.txt", ["the", "of"])
    lists = "--phrases phrases.txt --stop-words stop.txt"
    cli(f"train --model {name} --dim 8 --tokenizer words {lists} corpus.txt -o m.w2v")
    model = w2vcli.load("m.w2v")
    assert model.counts["bank_of_america"] == len(texts) // 4 and not {"the", "new", "of"} & set(model.keys)
    assert cli("query nn m.w2v 'New York' -k 1").rows[0][2] == model.nearest("new_york")[0][0]
    assert len(cli("query nn m.w2v -k 1", stdin="new york\n").rows) == 1
    assert np.array_equal(model.infer("the New York"), model.infer("new_york")) and model.infer("new york").any()
    with pytest.raises(KeyError, match="'The' is one of the model's stop words"):
        model.nearest("The")
    collection = model.index(texts)
    assert int(collection.search("bank of america")[0].key) % 4 == 1 and "York" in collection.search("york")[0].text
    assert w2vcli.info("m.w2v")["phrases"] == 2 and "new york" in model.convert(limit=50)
    if name == "sgns":
        later = w2vcli.train(["los angeles new york"] * 9, init=model, sample=0)
        assert "angeles" in later and "new" not in later


def test_npmi_with_connectors_finds_and_joins_gensims_phrases(cli):
    random = np.random.default_rng(1)
    parts = [f"w{n}" for n in range(30)]
    parts += ["of", "the", "bank of america", "bank of the america", "new york", "york of new"]
    lines = [" ".join(random.choice(parts, 12)) for _ in range(600)]
    samples.write_lines("corpus.txt", lines)
    theirs = Phrases(list(map(str.split, lines)), 5, 0.3, scoring="npmi", connector_words=ENGLISH_CONNECTOR_WORDS)
    joined = cli("phrases corpus.txt --scoring npmi --threshold 0.3 --connectors english --save p.tsv").out
    ours = {"_".join(row[:-1]): float(row[-1]) for row in map(str.split, open("p.tsv"))}
    assert "bank_of_the_america" in ours and ours == pytest.approx(theirs.export_phrases(), abs=1e-4)
    assert joined.splitlines() == [" ".join(theirs[line.split()]) for line in lines]
    assert cli("phrases corpus.txt --apply p.tsv").out == joined
    assert "from -1 to 1" in cli("phrases corpus.txt --scoring npmi --threshold 100", code=2).err
