import json
import math
import random

import numpy as np
import pytest

import w2vcli
from tests import samples
from w2vcli.classify.supervised.learner import LabelLearner
from w2vcli.classify.supervised.sharpening import sharpened

FOREIGN = ["я", "потерял", "карту", "день", "назад", "и", "хочу", "новую", "сейчас", "же"]


def noisy_records(count, seed):
    """Half of the labels are drawn at random, so the best accuracy is 0.625."""
    generator = random.Random(seed)
    return [
        {"text": text, "label": generator.choice([samples.topic_of(number), generator.choice(samples.TOPICS)])}
        for number, text in enumerate(samples.planted(count, 12, seed))
    ]


def clean_records(count, seed=0):
    return [{"text": text, "label": samples.topic_of(n)} for n, text in enumerate(samples.planted(count, 12, seed))]


def gap(classifier, records):
    """Between the best labels' mean probability and their accuracy."""
    answers = classifier.predict([record["text"] for record in records])
    best = [pairs[0] for pairs in answers]
    confidence = np.mean([probability for _, probability in best])
    accuracy = np.mean([label == record["label"] for (label, _), record in zip(best, records)])
    return abs(confidence - accuracy)


def assert_confidence_falls(classifier):
    texts = [" ".join(["a1", "a2", *FOREIGN[:count]]) for count in (0, 2, 5, 10)]
    answers = classifier.predict(texts, k=4)
    probabilities = [pairs[0][1] for pairs in answers]
    assert {pairs[0][0] for pairs in answers} == {"a"}
    assert probabilities[0] > probabilities[1] > probabilities[2] > probabilities[3]
    assert probabilities[0] > 0.8 and probabilities[3] < 0.5
    assert classifier.predict(texts[3:], threshold=0.5) == [[]]
    assert classifier.predict([" ".join(FOREIGN)], threshold=0.3) == [[]]


@pytest.mark.parametrize("options", [{}, {"weighting": "counts", "epochs": 60}, {"loss": "ova"}, {"loss": "hs"}])
def test_confidence_falls_with_the_unknown_share_of_a_text(options):
    w2vcli.train(clean_records(500), "supervised", threads=1, output="c.w2v", **options)
    assert_confidence_falls(w2vcli.load("c.w2v"))


@pytest.mark.parametrize("name", ["sgns", "docmodel"])
def test_a_fitted_classifier_doubts_unknown_text_too(name, trained):
    w2vcli.load(trained(name)).classify(clean_records(100), output="c.w2v")
    assert_confidence_falls(w2vcli.load("c.w2v"))


def test_a_file_for_fasttext_keeps_fasttexts_numbers():
    options = {"weighting": "counts", "tokenizer": "whitespace", "word_ngrams": 1, "epochs": 60}
    w2vcli.train(clean_records(200), "supervised", threads=1, output="c.bin", **options)
    alone, among_others = w2vcli.load("c.bin").predict(["a1 a2", " ".join(["a1", "a2", *FOREIGN])])
    assert alone == among_others


@pytest.mark.parametrize("loss", ["hs", "softmax", "ova", "ns"])
@pytest.mark.parametrize("weighting", ["tfidf", "counts"])
def test_calibration_never_changes_the_best_label(loss, weighting):
    generator = random.Random(0)

    def text(label):
        return " ".join(f"w{label}x{generator.randrange(6)}" for _ in range(3))

    records = [{"text": text(label), "label": str(label)} for label in range(150) for _ in range(5)]
    texts = [f"{text(label)} {text(generator.randrange(150))}" for label in range(150) for _ in range(3)]
    options = {"loss": loss, "weighting": weighting, "dim": 15, "epochs": 15, "subwords": "0", "deterministic": True}
    w2vcli.train(records, "supervised", output="c.w2v", **options)
    calibrated = w2vcli.load("c.w2v").predict(texts)
    plain = w2vcli.train(records, "supervised", no_calibration=True, **options).predict(texts)
    assert [pairs[0][0] for pairs in calibrated] == [pairs[0][0] for pairs in plain]
    assert calibrated != plain


@pytest.mark.parametrize("exponent", [0.2, 3.0])
def test_sharpened_probabilities_keep_their_order_and_their_sum(exponent):
    probabilities = -np.sort(-np.random.default_rng(0).dirichlet(np.full(100, 0.3), 20))
    found = sharpened(probabilities, exponent, 100)
    assert (np.diff(found) <= 0).all()
    assert np.allclose(found.sum(axis=1), 1)
    assert np.allclose(sharpened(probabilities[:, :20], exponent, 100), found[:, :20])


def test_probabilities_are_calibrated_where_labels_are_noisy():
    options = {"corpus": noisy_records(3000, 1), "model": "supervised", "weighting": "counts", "epochs": 150}
    assert gap(w2vcli.train(**options), noisy_records(2000, 2)) < 0.06
    assert gap(w2vcli.train(**options, no_calibration=True), noisy_records(2000, 2)) > 0.12


def test_the_calibration_run_is_checked_for_divergence(monkeypatch):
    learn = LabelLearner.learn

    def diverge_without_held_out(learner, epoch, step, with_held_out):
        loss, count = learn(learner, epoch, step, with_held_out)
        return (loss if with_held_out else math.nan), count

    monkeypatch.setattr(LabelLearner, "learn", diverge_without_held_out)
    with pytest.raises(w2vcli.DataError, match="diverged"):
        w2vcli.train(clean_records(500), "supervised", epochs=2, threads=1)


def test_copies_of_an_example_are_held_out_together():
    classifier = w2vcli.train(noisy_records(1000, 1) * 5, "supervised", threads=1)
    assert gap(classifier, noisy_records(2000, 2)) < 0.08


@pytest.mark.parametrize("copies", [1, 5])
def test_a_classifier_fitted_on_five_examples_a_class_is_calibrated(copies):
    generator = np.random.default_rng(0)
    vectors = np.repeat(generator.normal(size=(40, 30)), 50, axis=0) + 1.5 * generator.normal(size=(2000, 30))
    samples.write_lines("v.vec", ["2000 30", *(f"w{n} {' '.join(map(str, row))}" for n, row in enumerate(vectors))])
    records = [{"text": f"w{number}", "label": str(number // 50)} for number in range(2000)]
    classifier = w2vcli.load("v.vec").classify(records[::10] * copies)
    assert gap(classifier, [record for number, record in enumerate(records) if number % 10]) < 0.08


@pytest.mark.slow
def test_the_lstm_is_calibrated(trained):
    pytest.importorskip("torch")
    classifier = w2vcli.load(trained("sgns")).classify(noisy_records(400, 1), "lstm", epochs=30, threads=1)
    assert gap(classifier, noisy_records(1000, 2)) < 0.12
    assert np.float32(1e-38) / np.float32(10) > 0  # the caller's subnormal numbers are not flushed


def test_a_model_that_knows_no_word_of_the_corpus_is_refused(trained):
    records = [{"text": word, "label": str(number % 2)} for number, word in enumerate(FOREIGN)]
    with pytest.raises(w2vcli.DataError, match="knows none of its words"):
        w2vcli.load(trained("sgns")).classify(records)


def test_a_fitted_classifier_remembers_its_fields(cli, trained):
    records = [{"body": record["text"], "topic": record["label"], "text": "z1"} for record in clean_records(40)]
    samples.write_lines("p.jsonl", map(json.dumps, records))
    cli(f"classify fit {trained('sgns')} p.jsonl --text-field body --label-field topic -o c.w2v")
    classifier = w2vcli.load("c.w2v")
    assert classifier.test("p.jsonl")["accuracy"] > 0.9
    samples.write_lines("new.jsonl", [json.dumps({"body": "b1 b2 b3", "text": "a1 a2 a3"})])
    assert cli("classify predict c.w2v new.jsonl --json").records[0]["label"] == "b"
