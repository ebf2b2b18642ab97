"""BM25 against a plain twin, on texts of different lengths."""

import math

import numpy as np
import pytest

import w2vcli
from w2vcli.search.bm25 import bm25

WORDS = [f"w{number}" for number in range(30)]
QUERIES = [["w0"], ["w29"], ["w1", "w7", "w20"], ["w3", "w3", "w12"]]


def random_texts(lengths, seed):
    generator = np.random.default_rng(seed)
    frequencies = 1 / np.arange(1, len(WORDS) + 1)
    return [generator.choice(WORDS, length, p=frequencies / frequencies.sum()).tolist() for length in lengths]


# Some are empty, and some end just before, at and after the end of a passage.
TEXTS = random_texts([5, 0, 1, 47, 48, 49, 96, 300, 12, 2, 150, 0, 30], seed=1)
TITLES = random_texts([2, 3, 0, 1, 0, 60, 2, 1, 0, 4, 2, 0, 1], seed=2)


def plain_bm25(documents, query):
    mean_length = sum(map(len, documents)) / len(documents)
    scores = []
    for document in documents:
        score = 0
        for word in query:
            having = len([other for other in documents if word in other])
            idf = math.log(1 + (len(documents) - having + 0.5) / (having + 0.5))
            count = document.count(word)
            score += idf * count * 2.2 / (count + 1.2 * (0.25 + 0.75 * len(document) / mean_length))
        scores.append(score)
    return scores


def assert_matches_twin(model, documents):
    index = model._model.index()
    for query in QUERIES:
        scores = bm25(index, [(index.find(word),) for word in query])
        assert scores == pytest.approx(plain_bm25(documents, query), rel=1e-5)


@pytest.fixture(scope="module")
def model():
    return w2vcli.train(TEXTS, model="docmodel", dim=4, epochs=1, min_count=1, threads=1)


def test_a_trained_model_of_documents(model):
    assert_matches_twin(model, TEXTS)


def test_a_collection_without_titles(model):
    assert_matches_twin(model.index([" ".join(text) for text in TEXTS]), TEXTS)


def test_a_word_of_a_title_counts_three_times_also_in_a_collection_that_grew(model):
    records = [{"title": " ".join(title), "text": " ".join(text)} for title, text in zip(TITLES, TEXTS)]
    documents = [3 * title + text for title, text in zip(TITLES, TEXTS)]
    assert_matches_twin(model.index(records), documents)
    assert_matches_twin(model.index(records[:6]).index(records[6:], remove="1"), documents[1:])
