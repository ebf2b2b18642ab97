import math
import random
from pathlib import Path

import numpy as np
import pytest

import w2vcli
from tests import samples
from w2vcli.classify import explanation
from w2vcli.classify.word_places import PlacedWords
from w2vcli.corpus.tokenizers import WHITESPACE, WORDS

FIXTURES = Path(__file__).parents[1] / "fixtures"
SHORT_TEXTS = samples.planted(24, length=8, seed=1)


def supervised(**options):
    short_posts = samples.write_posts("short.jsonl", samples.planted(length=6))
    return w2vcli.train(short_posts, "supervised", epochs=10, threads=1, **options)


def without(text, words):
    return " ".join(word for word in text.split() if word not in words)


def probability(classifier, text, label):
    return dict(classifier.predict(text, k=len(classifier.labels))).get(label, 1 / len(classifier.labels))


def assert_faithful(classifier, texts):
    """Without the top two words the label is less likely than without two others, and than with them all."""
    generator = random.Random(0)
    falls_by_top = []
    falls_by_others = []
    for text, [(label, whole, because)] in zip(texts, classifier.explain(texts, 2)):
        top = {word for word, _ in because}
        assert top <= set(text.split())
        others = generator.sample(sorted(set(text.split()) - top), 2)
        falls_by_top.append(whole - probability(classifier, without(text, top), label))
        falls_by_others.append(whole - probability(classifier, without(text, others), label))
    assert np.mean(falls_by_top) > 2 * max(np.mean(falls_by_others), 0)
    assert np.mean(np.greater_equal(falls_by_top, falls_by_others)) >= 0.9


@pytest.mark.parametrize("loss", ["softmax", "ova", "ns", "hs"])
def test_the_top_words_matter_more_than_others(loss):
    assert_faithful(supervised(loss=loss), SHORT_TEXTS)


@pytest.mark.parametrize(
    "name", ["classifier", "quantised", "supervised-static", pytest.param("lstm", marks=pytest.mark.slow)]
)
def test_every_kind_of_classifier_is_explained(name):
    classifier = w2vcli.load(FIXTURES / f"version-3/{name}.w2v")
    assert_faithful(classifier, ["a1 z1 z2 a2 z3 z4", "z1 b3 z2 z0 b2 z4", "z3 z1 z2 z4 c1 c2"])
    assert classifier.explain(["", []]) == [[], []]


@pytest.mark.slow
def test_words_that_an_lstm_never_reads_explain_nothing():
    classifier = w2vcli.load(FIXTURES / "version-3/lstm.w2v")
    unread = [f"a2 filler{number}" for number in range(600)]
    [(label, _, because)] = classifier.explain(" ".join(["a1 a1 z1"] * 120 + unread), 1)
    assert (label, because[0].word) == ("a", "a1")


@pytest.mark.parametrize("name", ["fasttext-supervised.bin", "fasttext.ftz", "version-3/supervised-hs.w2v"])
def test_shares_follow_the_predicted_log_odds(name):
    classifier = w2vcli.load(FIXTURES / name)
    words = [word for word in classifier._classifier.label_model.words.words if word.isalnum()]
    text = " ".join(words[:8])
    [(label, whole, because)] = classifier.explain(text, 8)
    left = {word: probability(classifier, without(text, [word]), label) for word in text.split()}
    assert because[0].word == min(left, key=left.get)
    assert sum(share for _, share in because) == pytest.approx(1, abs=0.03)
    assert all(left[word] < whole for word, _ in because)


def test_a_share_is_a_words_part_of_the_fall_in_log_odds():
    classifier = supervised()
    text = "a1 a2 a3 b1 b2 z1"
    [(label, whole, because)] = classifier.explain(text, 6)

    def log_odds(chance):
        return math.log(chance / (1 - chance))

    falls = {
        word: log_odds(whole) - log_odds(probability(classifier, without(text, [word]), label)) for word in text.split()
    }
    total = sum(fall for fall in falls.values() if fall > 0)
    assert dict(because) == pytest.approx({word: falls[word] / total for word, _ in because}, abs=0.01)


def test_a_long_text_has_the_words_that_trying_them_all_would_find(monkeypatch):
    classifier = supervised()
    words = [f"filler{number}" for number in range(400)] + samples.planted(1, length=200)[0].split()
    random.Random(0).shuffle(words)
    [(_, _, shortlisted)] = classifier.explain(" ".join(words), 3)
    monkeypatch.setattr(explanation, "MOST_WORDS_TRIED", 1000)
    [(_, _, exact)] = classifier.explain(" ".join(words), 3)
    assert [word for word, _ in shortlisted] == [word for word, _ in exact]
    assert dict(shortlisted) == pytest.approx(dict(exact), rel=0.3)


def test_tokens_that_are_cut_already_are_explained_as_their_text():
    classifier = supervised()
    assert classifier.explain([text.split() for text in SHORT_TEXTS]) == classifier.explain(SHORT_TEXTS)


@pytest.mark.parametrize("tokenizer", [WORDS, WHITESPACE])
def test_leaving_a_word_out_changes_no_other(tokenizer):
    text = "My top-up isn’t here,\nİstanbul: my CARD (card_2) costs -5.50 € :) ｆｕｌｌ 我的卡丢了 top"
    placed = PlacedWords.of(text, tokenizer)
    words = tokenizer.split(text)
    assert [place.word for place in placed.places] == words
    for left_out in words:
        assert tokenizer.split(placed.without(left_out)) == [word for word in words if word != left_out]


def test_the_command_has_a_column_and_structured_json(cli):
    supervised().save("c.w2v")
    samples.write_lines("new.txt", ["__label__b z1 a1 z2", "", "a1 b1 b2"])
    rows = [line.split("\t") for line in cli("classify predict c.w2v new.txt --explain 1").out.splitlines()]
    assert [(row[1], row[3].partition(" ")[0]) for row in rows[:2]] == [("a", "a1"), ("", "")]
    records = cli("classify predict c.w2v new.txt --explain 2 -k 2 --json").records
    because = {record["label"]: record["because"] for record in records if record["id"] == "3"}
    assert {entry["word"] for entry in because["b"]} == {"b1", "b2"}
    assert because["a"][0]["word"] == "a1"
    assert 0 < because["a"][0]["share"] <= 1


@pytest.mark.slow
def test_the_top_words_of_real_questions_matter_more_than_others(data):
    classifier = w2vcli.train(data / "labelled/cooking-train.txt", "supervised", tokenizer="whitespace", threads=1)
    lines = (data / "labelled/cooking-test.txt").read_text().splitlines()[:200]
    texts = [" ".join(word for word in line.split() if not word.startswith("__label__")) for line in lines]
    assert_faithful(classifier, [text for text in texts if len(set(text.split())) > 5])
