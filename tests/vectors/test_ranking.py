import numpy as np
import pytest
from gensim.models import KeyedVectors

import w2vcli
from tests import samples
from w2vcli.vectors import store


@pytest.fixture
def theirs():
    vectors = KeyedVectors(6)
    keys = [f"w{number}" for number in range(300)] + ["W1", "W2"]
    vectors.add_vectors(keys, np.random.default_rng(0).normal(size=(302, 6)))
    vectors.save_word2vec_format("m.bin", binary=True)
    return vectors


def assert_same(ours, theirs):
    assert [key for key, _ in ours] == [key for key, _ in theirs]
    assert [score for _, score in ours] == pytest.approx([score for _, score in theirs], rel=1e-4, abs=1e-5)


@pytest.mark.parametrize("tile", [50, 1 << 21])
def test_answers_are_gensims(theirs, tile, monkeypatch):
    monkeypatch.setattr(store, "TILE_SCORES", tile)
    ours = w2vcli.load("m.bin")
    assert_same(ours.nearest("w5"), theirs.most_similar("w5"))
    assert_same(ours.nearest("w5", 1000), theirs.most_similar("w5", topn=1000))
    assert_same(ours.nearest("w50", restrict=20), theirs.most_similar("w50", restrict_vocab=20))
    assert_same(ours.analogy("w1", "w2", "w3"), theirs.most_similar(["w2", "w3"], ["w1"]))
    assert_same(ours.analogy("w1", "w2", "w3", method="3cosmul"), theirs.most_similar_cosmul(["w2", "w3"], ["w1"]))
    assert ours.similarity("w1", "w2") == pytest.approx(theirs.similarity("w1", "w2"), abs=1e-6)


@pytest.mark.parametrize("restrict", [200, 1000])
def test_eval_gives_gensims_scores(theirs, restrict, cli):
    generator = np.random.default_rng(1)
    lines = []
    for number in range(300):
        a, b, c = (f"w{index}" for index in generator.choice(300, 3, replace=False))
        answer = theirs.most_similar([b, c], [a])[number % 3][0]
        if number % 100 == 0:
            lines.append(f": part{number}")
        lines.append(f"{a.upper()} {b} {c} {answer}")
    samples.write_lines("analogies.txt", lines)
    samples.write_lines("pairs.tsv", [f"w{n}\tW{n * 7 % 320}\t{generator.integers(9)}" for n in range(1, 99)])
    rows = cli(f"eval m.bin analogies.txt pairs.tsv --restrict {restrict} --json").records
    score, sections = theirs.evaluate_word_analogies("analogies.txt", restrict_vocab=restrict)
    correlation = theirs.evaluate_word_pairs("pairs.tsv", restrict_vocab=restrict)[1][0]
    assert [row["section"] for row in rows] == ["part0", "part100", "part200", "all", "all"]
    assert [row["answered"] for row in rows[:4]] == [len(part["correct"] + part["incorrect"]) for part in sections]
    assert [row["score"] for row in rows[3:]] == pytest.approx([score, correlation], abs=1e-6) and score > 0.2


def test_eval_finds_a_word_however_its_accent_is_encoded(cli):
    samples.write_lines("m.txt", ["caf\u00e9 1 0", "tea 1 1", "stone 0 1"])
    samples.write_lines("pairs.tsv", ["cafe\u0301\ttea\t8", "cafe\u0301\tstone\t1"])
    [row] = cli("eval m.txt pairs.tsv --json").records
    assert (row["score"], row["answered"]) == (pytest.approx(1), 2)
