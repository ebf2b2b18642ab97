import numpy as np
import pytest

import w2vcli
from tests import samples
from w2vcli.search.ranking import smoothed


@pytest.mark.parametrize("name", ["docmodel", "pv-dbow", "pv-dm", "svd"])
def test_search_finds_the_topic_and_shows_no_text(name, cli, trained):
    hits = cli(f"query search {trained(name)} 'C1, c2 c3 c4 c5!' -k 5 --json").records
    assert [hit["key"][0] for hit in hits] == ["c"] * 5
    assert not any(hit["text"] for hit in hits)


def test_vectors_alone_rank_by_cosine(cli, trained):
    model = w2vcli.load(trained("docmodel"))
    hits = cli(f"query search {trained('docmodel')} 'a1 b2' --lexical 0 --feedback 0 --json").records
    expected = model.nearest(model.infer("a1 b2"), to="docs")
    assert {hit["key"]: hit["score"] for hit in hits} == pytest.approx(dict(expected), abs=1e-3)


def test_other_vectors_are_searched_with_no_index(cli, posts):
    cli("train --model docmodel posts.jsonl --dim 16 --epochs 5 --no-index -o m.w2v")
    assert cli("query search m.w2v a1 -k 1").rows[0][4] == ""
    assert "--no-index" in cli("query search m.w2v a1 --lexical 0.5", code=2).err
    assert "knows no word" in cli("query search m.w2v unheard", code=1).err
    cli("infer m.w2v - -o new.npy", stdin="a1 a2 a3\nd1 d2 d3\nb1 b2 b3\n")
    assert cli("query search m.w2v 'd4 d5' --in new.npy -k 1").rows[0][2] == "2"


def test_smoothing_moves_a_score_towards_those_of_similar_documents():
    is_odd = np.arange(40) % 2
    directions = np.eye(2, dtype=np.float32)[is_odd]
    scores = np.where(is_odd, 0.0, 3.0)
    scores[0] = 0  # it is like the good ones, and has none of the query's words
    moved = smoothed(scores, directions, strength=1)
    assert moved[0] == pytest.approx(2.25)
    assert not moved[1::2].any()


@pytest.mark.parametrize("name", ["docmodel", "pv-dbow"])
def test_a_model_without_an_index_ranks_by_vectors_as_one_with_it(name):
    options = {"model": name, "dim": 8, "epochs": 3, "threads": 1}
    indexed = w2vcli.train(samples.planted(), **options).search("a1 b2", lexical=0)
    bare = w2vcli.train(samples.planted(), no_index=True, **options).search("a1 b2")
    assert [hit[:2] for hit in bare] == [hit[:2] for hit in indexed]


def test_excluded_documents_do_not_steer_the_ranking(trained):
    model = w2vcli.load(trained("docmodel"))
    records = [{"id": number, "text": text, "kept": number % 3 == 0} for number, text in enumerate(samples.planted())]
    filtered = model.index(records).search("a1 b2", 30, lexical=0, where={"kept": True})
    alone = model.index(records[::3]).search("a1 b2", 30, lexical=0)
    assert {hit.key: hit.score for hit in filtered} == pytest.approx({hit.key: hit.score for hit in alone}, abs=1e-4)
    assert model.index(records).search("a1 b2", where={"kept": "neither"}) == []


@pytest.mark.parametrize("count", [2, 5, 30, 700])
def test_the_only_document_with_a_word_comes_first_against_the_vectors(count, trained):
    texts = ["d1 d2 d3 a1 d4 d5"] + ["a2 a3 a4 a5"] * count
    hits = w2vcli.load(trained("docmodel")).index(texts).search("a1", 1000)
    assert "a1" in hits[0].text
    assert len(hits) == len(texts)
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)


def test_a_chance_match_among_missing_words_does_not_outrank_the_vectors(trained):
    collection = w2vcli.load(trained("docmodel")).index(["d1 d2 d3 b1 d4 d5", "a0 a1", "b2 b3", "c1 c2"])
    assert collection.search("b1 a2 a3 a4 a5 a6 a7 a8 a9")[0].text == "a0 a1"
