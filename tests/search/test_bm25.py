"""The words' scores against a plain twin, on texts of different lengths."""

import math

import numpy as np
import pytest

import w2vcli
from w2vcli.search.bm25 import WordScorer

WORDS = [f"w{number}" for number in range(30)]
QUERIES = [["w0"], ["w29"], ["w1", "w7", "w20"], ["w3", "w3", "w12"]]


def random_texts(lengths, seed):
    generator = np.random.default_rng(seed)
    frequencies = 1 / np.arange(1, len(WORDS) + 1)
    return [generator.choice(WORDS, length, p=frequencies / frequencies.sum()).tolist() for length in lengths]


# Some are empty, and some end just before, at and after the end of a passage.
TEXTS = random_texts([5, 0, 1, 47, 48, 49, 96, 300, 12, 2, 150, 0, 30], seed=1)
TITLES = random_texts([2, 3, 0, 1, 0, 60, 2, 1, 0, 4, 2, 0, 1], seed=2)


def plain_idf(documents, word):
    having = len([document for document in documents if word in document])
    return math.log(1 + (len(documents) - having + 0.5) / (having + 0.5))


def plain_scores(texts, titles, query, passage_words):
    documents = [3 * title + text for title, text in zip(titles, texts)]
    mean_length = sum(map(len, documents)) / len(documents)
    idfs = {word: plain_idf(documents, word) for word in query}
    scores = []
    for text, title, document in zip(texts, titles, documents):
        score = 0
        for word in query:
            count = document.count(word)
            score += idfs[word] * count * 2.2 / (count + 1.2 * (0.25 + 0.75 * len(document) / mean_length))
        for width in (passage_words, 2 * passage_words):
            runs = [text[start : start + width] for start in range(0, len(text), passage_words)]
            score += max((sum(idfs[word] for word in idfs if word in run) for run in runs), default=0)
        share_of_title = sum(min(title.count(word), query.count(word)) for word in idfs) / max(len(title), 1)
        scores.append(score + 2 * share_of_title * sum(idfs[word] for word in idfs if word in title))
    return scores


def assert_matches_twin(model, texts, titles=None, passage_words=48):
    index = model._model.index()
    for query in QUERIES:
        terms = [(index.find(word),) for word in query]
        expected = plain_scores(texts, titles or [[]] * len(texts), query, passage_words)
        assert WordScorer(index).scores(terms, terms) == pytest.approx(expected, rel=1e-5)


@pytest.fixture(scope="module")
def model():
    return w2vcli.train(TEXTS, model="docmodel", dim=4, epochs=1, min_count=1, threads=1)


def test_a_trained_model_of_documents(model):
    assert_matches_twin(model, TEXTS, passage_words=1000)


def test_a_collection_without_titles(model):
    assert_matches_twin(model.index([" ".join(text) for text in TEXTS]), TEXTS)


def test_a_word_of_a_title_counts_three_times_also_in_a_collection_that_grew(model):
    records = [{"title": " ".join(title), "text": " ".join(text)} for title, text in zip(TITLES, TEXTS)]
    assert_matches_twin(model.index(records), TEXTS, TITLES)
    assert_matches_twin(model.index(records[:6]).index(records[6:], remove="1"), TEXTS[1:], TITLES[1:])
