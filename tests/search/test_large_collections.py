"""What makes a large collection quick and small in memory gives the same results as the plain way."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from safetensors.numpy import load_file

import w2vcli
from tests import samples
from w2vcli.formats import pieces
from w2vcli.formats.strings import Strings
from w2vcli.search import searcher
from w2vcli.search.postings import summed

ENDINGS = ["the cafés of the cities", "a well-known runner is running", "with naïve ponies", ""]
RECORDS = [
    {"id": f"d{number}", "title": f"t{number % 7}", "text": f"{text} u{number} {ENDINGS[number % 4]}", "n": number % 3}
    for number, text in enumerate(samples.planted(40, 60))
]


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_ITEMS", 37)


def tensors_of(collection):
    collection.save("saved.w2v")
    return load_file("saved.w2v")


@pytest.mark.parametrize("name", ["sgns", "svd"])
def test_a_change_in_pieces_gives_the_file_of_indexing_at_once(trained, small_pieces, name):
    model = w2vcli.load(trained(name))
    model.index(RECORDS[:30]).save("first.w2v")
    removed = RECORDS[:30:4]
    changed = w2vcli.load("first.w2v").index(RECORDS[30:], remove=[record["id"] for record in removed])
    found = tensors_of(changed)
    expected = tensors_of(model.index([record for record in RECORDS if record not in removed]))
    assert found.keys() == expected.keys()
    for tensor in expected:
        np.testing.assert_allclose(found[tensor], expected[tensor], atol=1e-4, err_msg=tensor)


def test_many_changes_do_not_let_the_vectors_drift(trained):
    model = w2vcli.load(trained("sgns"))
    grown = model.index(RECORDS[:1])
    for record in RECORDS[1:]:
        grown = grown.index([record])
    assert np.allclose(grown.docs.vectors, model.index(RECORDS).docs.vectors, atol=1e-4)


def test_a_change_finds_the_language_again(trained):
    model = w2vcli.load(trained("sgns"))
    grown = model.index(["der Hund und die Katzen"]).index(["the ponies of the city and the town"] * 5)
    assert grown.search("pony", 1, lexical=1)[0].text.startswith("the ponies")


def test_strings_are_sorted_and_told_apart_whatever_their_lengths():
    generator = np.random.default_rng(1)
    for longest in (0, 3, 7, 8, 12):
        lengths = generator.integers(0, longest + 1, 300)
        encoded = [generator.integers(0, 2, length, np.uint8).tobytes() for length in lengths]
        strings = Strings.of_bytes(encoded)
        assert strings.order().tolist() == sorted(range(len(encoded)), key=encoded.__getitem__)
        distinct, numbers = strings.distinct()
        assert len(distinct) == len(set(encoded))
        assert distinct.take(numbers).encoded() == encoded


def test_summed_postings_are_the_sums_of_their_counts():
    generator = np.random.default_rng(2)
    for _ in range(50):
        table = (generator.random((4, 30)) < generator.random((4, 1)) ** 2) * np.float32(2)
        units, counts = summed([(np.flatnonzero(row), row[row > 0]) for row in table])
        assert units.tolist() == np.flatnonzero(table.any(axis=0)).tolist()
        assert counts.tolist() == table.sum(axis=0)[units].tolist()


def test_a_model_builds_one_searcher_for_each_set_of_options(trained, monkeypatch):
    built = []

    class CountedSearcher(searcher.Searcher):
        def __init__(self, *arguments, **options):
            built.append(options)
            super().__init__(*arguments, **options)

    monkeypatch.setattr(searcher, "Searcher", CountedSearcher)
    collection = w2vcli.load(trained("sgns")).index(RECORDS)
    for _ in range(3):
        assert collection.search("u4", 1)[0].key == "d4"
        assert collection.search("u4", 1, where={"n": 0})[0].key != "d4"
    assert len(built) == 2


@pytest.mark.parametrize("name", ["sgns", "docmodel", "pv-dbow"])
def test_a_model_that_has_searched_serves_threads_and_is_pickled(trained, name):
    collection = w2vcli.load(trained(name)).index(RECORDS)
    queries = [record["text"] for record in RECORDS[:8]]
    with ThreadPoolExecutor(4) as pool:
        at_once = list(pool.map(collection.search, queries))
    copy = pickle.loads(pickle.dumps(collection))
    assert at_once == [copy.search(query) for query in queries]
