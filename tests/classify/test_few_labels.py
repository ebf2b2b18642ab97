"""Supervised classifiers that learn from documents with no label, or start from a static model."""

import json
import os
import pickle
import re

import numpy as np
import pytest

import w2vcli
from tests import samples
from tests.static_models import FAMILIES, static_model_of, tiny_static_model, tiny_tokenizer
from w2vcli.classify.labels import LabelIds
from w2vcli.classify.supervised.latent import latent_vectors, sparse_rows, times
from w2vcli.classify.supervised.spreading import discriminant_vectors
from w2vcli.runtime.arrays import unit
from w2vcli.vectors.static.encoder import StaticEncoder

TEXTS = samples.planted(400, 10)
HELD_OUT = [
    {"text": text, "label": samples.topic_of(number)} for number, text in enumerate(samples.planted(400, 10, seed=1))
]
WHOLE_WORDS = {"subwords": "0", "threads": 1}  # the planted words' first letter is their topic

# The last word of each is in no example.
SYNONYMS = {"animal": ["cat", "dog", "bird", "fish"], "person": ["king", "queen", "man", "woman"]}
EXAMPLES = [
    {"text": f"{article} {word}", "label": label}
    for label, words in SYNONYMS.items()
    for word in words[:-1]
    for article in ("The", "a", "red")
]


def with_labels(count):
    """The first so many records have their label."""
    return [
        {"text": text, "label": samples.topic_of(number) if number < count else ""} for number, text in enumerate(TEXTS)
    ]


def static_model(family="wordpiece"):
    """One in which the synonyms lie close together."""
    model = tiny_static_model(family)
    table = model.table.matrix().copy()
    for axis, words in enumerate(SYNONYMS.values()):
        table[model.token_lists([*words, "a " + " ".join(words)]).ids, axis] = 10 * table.std()
        table[model.token_lists(["a"]).ids] = 0
    StaticEncoder.of(model.static_tokenizer.definition, table).save("static.w2v")
    return "static.w2v"


def test_unlabelled_records_raise_the_accuracy_and_keep_the_calibration():
    alone = w2vcli.train(with_labels(12)[:12], "supervised", **WHOLE_WORDS)
    helped = w2vcli.train(with_labels(12), "supervised", **WHOLE_WORDS)
    accuracy = helped.test(HELD_OUT)["accuracy"]
    assert accuracy > alone.test(HELD_OUT)["accuracy"] + 0.04
    answers = helped.predict([record["text"] for record in HELD_OUT])
    assert np.mean([best[0][1] for best in answers if best]) == pytest.approx(accuracy, abs=0.15)


@pytest.mark.parametrize(
    "labelled, options, message",
    [
        (12, {}, "learning also from 388 documents with no label"),
        (300, {}, "left out 100 documents with no label, such as .*: so few"),
        (4, {}, "a label needs two different examples"),
        (12, {"loss": "hs"}, "only under --loss softmax"),
        (12, {"weighting": "counts"}, "left out 388 documents with no label"),
    ],
)
def test_the_run_says_what_becomes_of_lines_with_no_label(capsys, recwarn, labelled, options, message):
    lines = [f"__label__{row['label']} {row['text']}" if row["label"] else row["text"] for row in with_labels(labelled)]
    w2vcli.train(samples.write_lines("t.txt", lines), "supervised", epochs=1, quiet=False, **WHOLE_WORDS, **options)
    said = capsys.readouterr().err + " ".join(str(warning.message) for warning in recwarn)
    assert re.search(message, said)


def test_a_run_with_guessed_labels_resumes_to_the_same_classifier():
    options = {"epochs": 4, "deterministic": True, **WHOLE_WORDS}
    whole = w2vcli.train(with_labels(12), "supervised", **options)
    options |= {"checkpoint": "run.checkpoint", "checkpoint_every": 0}
    w2vcli.train(with_labels(12), "supervised", on_epoch=lambda epoch: True, **options)
    resumed = w2vcli.train(with_labels(12), "supervised", resume=True, **options)
    assert resumed.predict(TEXTS[:5]) == whole.predict(TEXTS[:5])


def test_guessed_labels_go_between_the_given_ones():
    labels = LabelIds(np.array([0, 1, 1, 3, 3]), np.array([7, 8, 9], np.int32))
    filled = labels.filled(np.array([1, 3]), np.array([[1, 2], [3, 4]]))
    assert filled.ids.tolist() == [7, 1, 2, 8, 9, 3, 4]
    assert filled.firsts().ids.tolist() == [7, 1, 8, 3]


def test_sparse_products_and_latent_vectors_agree_with_numpy():
    generator = np.random.default_rng(0)
    matrix = generator.random((40, 12)) * (generator.random((40, 12)) < 0.5)
    sparse = sparse_rows(*np.nonzero(matrix), matrix[matrix > 0], 40)
    np.testing.assert_allclose(times(sparse, np.eye(12)), matrix, atol=1e-6)
    axes, singular_values, _ = np.linalg.svd(matrix, full_matrices=False)
    expected = unit(axes * singular_values)
    expected = unit(expected - expected.mean(axis=0))
    vectors = latent_vectors(sparse, 12, seed=1)
    np.testing.assert_allclose(vectors @ vectors.T, expected @ expected.T, atol=0.01)


def test_discriminants_join_a_class_that_phrasing_splits_even_from_poor_guesses():
    generator = np.random.default_rng(0)
    classes, phrasings = generator.integers(4, size=(2, 400))
    axes = np.eye(8)
    vectors = unit(axes[classes] + 3 * axes[4 + phrasings])
    guesses = np.where(generator.random(400) < 0.6, classes, generator.integers(4, size=400))
    is_same_class = classes[:, None] == classes

    def contrast(rows):
        cosines = rows @ rows.T
        return cosines[is_same_class].mean() - cosines[~is_same_class].mean()

    assert contrast(discriminant_vectors(vectors, np.eye(4)[guesses])) > 4 * contrast(vectors)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_static_model_brings_words_that_the_examples_lack(family):
    classifier = w2vcli.train(EXAMPLES, "supervised", init=static_model(family), threads=1)
    fish, woman, nothing = classifier.predict(["fish", "woman", ""])
    assert (fish[0][0], woman[0][0], nothing) == ("animal", "person", [])
    assert min(fish[0][1], woman[0][1]) > 0.8
    assert pickle.loads(pickle.dumps(classifier)).predict("fish") == fish


def test_a_script_that_the_static_model_lacks_gets_an_even_guess():
    classifier = w2vcli.train(EXAMPLES, "supervised", init=static_model(), threads=1)
    known, foreign = classifier.predict(["fish", "fish " + "привет как дела " * 9])
    assert known[0][1] > 0.8
    assert foreign[0][1] == pytest.approx(0.5, abs=0.03)


def test_the_file_needs_no_model_beside_it(cli):
    samples.write_lines("examples.jsonl", map(json.dumps, EXAMPLES))
    cli(f"train --model supervised examples.jsonl --init {static_model()} --valid examples.jsonl --dim 7 -o c.w2v")
    os.remove("static.w2v")
    samples.write_lines("new.txt", ["__label__king FISH!", "woman"])
    assert [row[1] for row in cli("classify predict c.w2v new.txt").rows] == ["animal", "person"]
    assert w2vcli.info("c.w2v", verify=True)["labels"] == 2
    with pytest.raises(w2vcli.UsageError, match="saved whole"):
        w2vcli.load("c.w2v").save("small.w2v", max_size="1M")


@pytest.mark.parametrize("options", [{"loss": "ova"}, {"loss": "hs"}, {"loss": "ns"}, {"weighting": "counts"}])
def test_every_loss_takes_a_static_model(options):
    classifier = w2vcli.train(EXAMPLES, "supervised", init=static_model(), threads=1, **options)
    assert [best[0][0] for best in classifier.predict(["fish", "woman"])] == ["animal", "person"]


def test_classify_fit_takes_a_static_model():
    w2vcli.load(static_model()).classify(EXAMPLES).save("fitted.w2v")
    assert [best[0][0] for best in w2vcli.load("fitted.w2v").predict(["fish", "woman"])] == ["animal", "person"]


def test_classify_fit_doubts_a_script_that_the_static_model_only_spells():
    tokenizer = tiny_tokenizer()
    tokenizer.add_tokens(["д"])
    model = w2vcli.Model(static_model_of(tokenizer))
    known, mixed, foreign = model.classify(EXAMPLES).predict(["red cat", "red cat " + "д" * 200, "д д?"])
    assert known[0][1] > 0.6
    assert mixed[0][1] == pytest.approx(0.5, abs=0.03)
    assert foreign == []
    with pytest.raises(w2vcli.DataError, match="knows none of its words"):
        model.classify([{"text": "д" * length, "label": str(length % 2)} for length in range(1, 9)])
