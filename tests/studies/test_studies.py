"""Changed words, alignment, axes, odd ones out and clusters of words."""

import numpy as np
import pytest

import w2vcli
from tests import samples
from w2vcli.formats.strings import Strings
from w2vcli.vectors.mean_encoder import MeanEncoder
from w2vcli.vectors.store import VectorStore
from w2vcli.vectors.vectors import Vectors

WORDS = [f"w{number}" for number in range(400)]  # in 20 groups, by the number's remainder


def space(path, seed, moved=(), words=WORDS):
    """The same groups under another rotation and other noise. `moved` pairs a word's number with its new group."""
    groups = np.arange(400) % 20
    random = np.random.default_rng(seed)
    for word, group in moved:
        groups[word] = group
    common = np.random.default_rng(0).normal(size=(420, 24))
    vectors = common[groups] + 0.4 * common[20:] + 0.05 * random.normal(size=(400, 24))
    vectors = (vectors @ np.linalg.qr(random.normal(size=(24, 24)))[0]).astype(np.float32)
    table = Vectors(Strings.of(words), VectorStore(vectors), 5000 - 10 * np.arange(400))
    MeanEncoder({"": table}).save(path)
    return w2vcli.load(path)


def groups_of(words):
    return {int(word[1:]) % 20 for word in words}


def test_compare_lists_the_moved_words_with_their_neighbours(cli):
    a = space("a.w2v", 1)
    b = space("b.w2v", 2, [(43, 9), (205, 11)])
    rows = cli("compare a.w2v b.w2v -k 4 --json").records
    assert list(rows[0]) == ["key", "change", "count_a", "count_b", "near_a", "near_b"] and len(rows) == 4
    assert {row["key"] for row in rows[:2]} == {"w43", "w205"} and rows[1]["change"] > 5 * rows[2]["change"]
    moved = next(row for row in rows if row["key"] == "w43")
    assert (moved["count_a"], groups_of(moved["near_a"]), groups_of(moved["near_b"])) == (4570, {3}, {9})
    assert [row.key for row in a.compare(b, k=4)] == [row["key"] for row in rows]
    asked = cli("compare a.w2v b.w2v w1 nothing w43", code=1)
    assert [row[0] for row in asked.rows] == ["w43", "w1"] and "a.w2v: unknown word 'nothing'" in asked.err


def test_a_baseline_discounts_a_word_that_a_second_run_moves_too():
    a = space("a.w2v", 1)
    b = space("b.w2v", 2, [(43, 9), (205, 11)])
    real, noise = a.compare(b, ["w43", "w205"], baseline=space("again.w2v", 3, [(205, 17)]))
    assert real.change == pytest.approx(a.compare(b, "w43")[0].change, rel=0.1)
    assert noise.change < a.compare(b, "w205")[0].change / 2


def test_compare_takes_files_without_counts_and_refuses_strangers(cli):
    space("a.w2v", 1).save("a.vec")
    space("b.w2v", 2, [(43, 9)])
    first = cli("compare a.vec b.w2v --json").records[0]
    assert (first["key"], first["count_a"], first["count_b"]) == ("w43", None, 4570)
    assert {abs(float(row[1])) for row in cli("compare b.w2v b.w2v").rows} == {0}
    space("c.w2v", 3, words=[word.upper() for word in WORDS])
    assert "share only 0 words" in cli("compare a.vec c.w2v", code=1).err


def test_an_aligned_model_keeps_its_cosines_and_finds_its_words(cli):
    a = space("a.w2v", 1)
    b = space("b.w2v", 2)
    cli("convert b.w2v turned.w2v --align-to a.w2v")
    turned = w2vcli.load("turned.w2v")
    assert [a.nearest(turned[word], 1)[0][0] for word in WORDS] == WORDS
    assert turned.similarity("w1", "w2") == pytest.approx(b.similarity("w1", "w2"), abs=1e-5)
    assert np.array_equal(b.convert(align_to=a).vectors, turned.vectors)


@pytest.mark.parametrize("gap", [" ", "\t", ",", ", ", ";"])
def test_a_dictionary_joins_two_languages(gap):
    english = space("en.w2v", 1)
    other = space("xx.w2v", 2, words=[word.upper() for word in WORDS])
    samples.write_lines(
        "pairs.txt", [f"{word.upper()}{gap}{word}" for word in WORDS[:200]] + ["", f"no{gap}such", "W1\tw1\t0.9"]
    )
    turned = other.convert(align_to="en.w2v", dictionary="pairs.txt")
    assert [english.nearest(turned[word.upper()], 1)[0][0] for word in WORDS[200:]] == WORDS[200:]
    with pytest.raises(w2vcli.DataError, match="give pairs of words with --dictionary"):
        other.convert(align_to=english)
    with pytest.raises(w2vcli.DataError, match="a word of en.w2v comes first"):
        english.convert(align_to=other, dictionary="pairs.txt")


def test_an_axis_scores_words_and_has_two_ends(cli):
    model = space("a.w2v", 1)
    she, he, word = (model[key] / np.linalg.norm(model[key]) for key in ("w1", "w2", "w21"))
    ((key, score),) = cli("query axis a.w2v --plus w1 --minus w2 w21").rows
    assert (key, float(score)) == ("w21", pytest.approx(word @ (she - he) / np.linalg.norm(she - he), abs=1e-5))
    keys, scores = zip(*cli("query axis a.w2v --plus w1 --plus w21 --minus w2 -k 3").rows)
    others = model.axis(set(WORDS) - {"w1", "w21", "w2"}, plus=["w1", "w21"], minus="w2")
    ranked = [key for key, _ in sorted(others, key=lambda pair: -pair[1])]
    assert list(keys) == ranked[:3] + ranked[-3:] and groups_of(keys[:3]) == {1}
    assert list(map(float, scores)) == sorted(map(float, scores), reverse=True)
    assert [key for key, _ in model.axis(plus=["w1", "w21"], minus="w2", k=3)] == list(keys)
    assert "no direction" in cli("query axis a.w2v --plus w1 --minus w1", code=1).err


def test_the_odd_one_comes_first(cli):
    assert space("a.w2v", 1).odd(["w1", "w21", "w7", "w41"])[0][0] == "w7"
    rows = cli("query odd a.w2v --header", stdin="w1 w7 w21\nw2 w22 w9\n").rows
    assert (rows[0], rows[1][0], rows[4][0], len(rows)) == (["key", "score"], "w7", "w9", 7)
    cli("query odd a.w2v w1 w2", code=2)


def test_topics_of_words(cli):
    space("a.w2v", 1)
    rows = cli("topics a.w2v --of words -k 20 --assignments words.csv").rows
    assert [(row[1], len(groups_of(row[3].split()))) for row in rows] == [("20", 1)] * 20
    assert open("words.csv").readline().strip() == "word,topic"
    assert "--of words" in cli("topics a.w2v", code=1).err


def test_eval_sets_models_side_by_side(cli):
    space("a.w2v", 1)
    space("b.w2v", 2, [(21, 9)])
    samples.write_lines("pairs.tsv", ["w1\tw21\t9", "w1\tw2\t1", "w3\tw23\t8", "w21\tw9\t2"])
    alone = [cli(f"eval {name}.w2v pairs.tsv").rows[0] for name in "ab"]
    header, *rows = cli("eval a.w2v pairs.tsv --also b.w2v --header").rows
    assert header[:2] == ["model", "testset"] and rows == [["a.w2v", *alone[0]], ["b.w2v", *alone[1]]]
    assert alone[0] != alone[1]


def test_the_shell_takes_sums_axes_and_odd_ones(cli):
    model = space("a.w2v", 1)
    shown = cli("query shell a.w2v -k 1", stdin="w1 - w21 + w2\naxis w1 - w2 : w41\naxis w1 - w2\nodd w1 w21 w7\nw5\n")
    assert shown.rows[0][2] == model.nearest(plus=["w1", "w2"], minus="w21")[0][0]
    assert shown.rows[1][0] == "w41" and groups_of([shown.rows[2][0]]) == {1} and shown.rows[4][0] == "w7"
    assert "w5: count 4,950, rank 6 of 400" in shown.err


def test_a_header_names_every_column(cli):
    space("a.w2v", 1)
    header, row = cli("query vector a.w2v w1 --header").rows
    assert len(header) == len(row) == 25 and header[-1] == "vector_24"
    assert cli("info a.w2v --header").rows[0] == ["name", "value"]
    assert "no use for --header" in cli("query nn a.w2v w1 --header --json", code=2).err
