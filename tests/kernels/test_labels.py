"""The classifier's kernels against plain Python and NumPy."""

import collections
import dataclasses
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import w2vcli
from tests import samples, twins
from w2vcli.api.options import Options
from w2vcli.classify.supervised.predictor import Predictor, layer_of
from w2vcli.classify.supervised.shrinking import quantised
from w2vcli.corpus.sources import source_of
from w2vcli.formats.ngrams import ngram_hash, spelt_ngrams
from w2vcli.formats.quantised import rows_of
from w2vcli.kernels.labels import MARGIN
from w2vcli.kernels.numbers import short_rows
from w2vcli.training.job import training_for

POSTS = [{"text": f"{text} é日", "label": f"l{number % 7}"} for number, text in enumerate(samples.planted(42, 6))]


@pytest.fixture(scope="module", params=["counts", "tfidf"])
def model(request):
    options = {
        "weighting": request.param,
        "tokenizer": "whitespace",
        "word_ngrams": 3,
        "subwords": "1-3",
        "buckets": 3001,
    }
    return w2vcli.train(POSTS, "supervised", dim=21, epochs=3, **options)._labeller.model


def hidden_twin(model, tokens):
    def signed(text):
        return (ngram_hash(text.encode()) + 2**31) % 2**32 - 2**31

    words, is_mean, count = list(model.words.words), not len(model.rarities), model.arguments.buckets
    buckets = [ngram_hash(part.encode()) % count for token in tokens for part in spelt_ngrams(token, 1, 3)]
    tokens = tokens + ["</s>"] * is_mean
    for first in range(len(tokens)):
        bits = signed(tokens[first])
        for token in tokens[first + 1 : first + 3]:
            bits = (bits * 116049371 + signed(token)) % 2**64
            buckets.append(bits % count)
    own = [words.index(token) for token in tokens if token in words]
    rows = collections.Counter(own + [len(words) + list(model.used).index(one) for one in buckets if one in model.used])
    weights = np.array([n if is_mean else (1 + math.log(n)) * model.rarities[row] for row, n in rows.items()])
    weights = weights / (len(own) + len(buckets) if is_mean else np.linalg.norm(weights))
    return weights @ rows_of(model.input, np.array(list(rows), int))


@given(tokens=st.lists(st.one_of(st.sampled_from(["a1", "z2", "é日"]), st.text("ab1zé日𝔸", min_size=1, max_size=5))))
def test_hidden_vectors_match_their_twin(model, tokens):
    predictor = Predictor(model)
    found = predictor.hidden(predictor.features(f"a1\n{' '.join(tokens)}\n".encode(), "whitespace"))
    assert np.allclose(found[1, :21], hidden_twin(model, tokens), atol=1e-5)


@pytest.mark.parametrize("width, apart", [(2, True), (4, False)])
def test_a_quantised_matrix_sums_as_its_rows_do(model, width, apart):
    small = dataclasses.replace(model, input=quantised(model.input, width, apart))
    predictor = Predictor(small)
    assert np.allclose(
        predictor.hidden(predictor.features(b"a1 b2 a1\n", "whitespace"))[0, :21],
        hidden_twin(small, ["a1", "b2", "a1"]),
        atol=1e-5,
    )
    assert np.linalg.norm(rows_of(small.input) - model.input) < 0.5 * np.linalg.norm(model.input)


def path_of(model, turns, label):
    turn, path = turns[label], []
    while turn >= 0:
        path.append((turn // 2, 1 if turn % 2 else -1))
        turn = turns[model.labels.size + turn // 2]
    return path


@pytest.mark.parametrize("weighting", ["counts", "tfidf"])
@pytest.mark.parametrize("loss", ["softmax", "ova", "hs", "ns"])
def test_a_step_and_the_probabilities_match_their_twins(loss, weighting, monkeypatch):
    monkeypatch.setattr("w2vcli.classify.supervised.learner.seed_of", lambda *parts: np.uint64(7))
    options = {"loss": loss, "weighting": weighting, "dim": 19, "dropout": 0, "lr": 1e-3, "epochs": 10**6, "threads": 1}
    trainer = training_for(source_of(POSTS), "supervised", None, Options(options))._trainer
    model, state, (layer, learning, *_) = trainer._start, trainer.state, trainer._learner._rooms.get()
    for name, width in (("input", 19), ("output", 19 + len(model.biases[:1]))):
        state[name][: len(state[name]) - (name == "output"), :width] = np.random.default_rng(0).normal(
            0, 0.5, (len(state[name]) - (name == "output"), width)
        )
    inputs, outputs = before = [state[name][:, :20].astype(np.float64) for name in ("input", "output")]
    changes, packed, documents, total = (
        [np.zeros_like(own) for own in before],
        trainer._examples.pieces.read(0, 0),
        [],
        0,
    )
    while len(packed):
        documents.append(packed[: 4 + 2 * packed[0]])
        other, packed = twins.below(twins.mix(7, len(documents) - 1), len(documents)), packed[len(documents[-1]) :]
        documents[other], documents[-1] = documents[-1], documents[other]
    for number, (count, _, _, label, *rest) in enumerate(documents):
        rows, weights = rest[:count], np.array(rest[count:], np.int32).view(np.float32)
        hidden = np.append(weights @ inputs[rows, :19], weighting == "tfidf")
        signs = np.where(np.arange(7) == label, 1, -1)
        bits = twins.mix(twins.mix(2**64 - 8, number // 4 * 4), number % 4)
        noise = [twins.draw(learning.alias, twins.mix(bits, index)) for index in range(5)]
        if loss == "softmax":
            own, of_hidden, of_output, _ = twins.softmax(hidden, outputs[:7], np.zeros(7), [(label, 1)])
        elif loss == "ova" and weighting == "tfidf":
            short = np.maximum(MARGIN - signs * (outputs[:7] @ hidden), 0)
            slopes = signs * np.minimum(short / (2 * MARGIN), 1)
            own, of_hidden, of_output = (short**2).sum() / (4 * MARGIN), slopes @ outputs[:7], np.outer(slopes, hidden)
        else:
            sampled = [(label, 1), *((row, -1) for row in noise if row != label)]
            targets = (
                list(enumerate(signs))
                if loss == "ova"
                else sampled
                if loss == "ns"
                else path_of(model, layer.turns, label)
            )
            own, of_hidden, of_output, _ = twins.logistic(hidden, outputs[:7], np.zeros(7), targets)
        changes[0][rows] += 1e-3 * np.outer(weights, of_hidden)
        changes[1][:7] += 1e-3 * of_output * np.append(np.full(19, learning.output_pace), learning.bias_pace)
        total += own

    assert trainer.step(0, 0) == (pytest.approx(total, rel=0.06 if loss == "ova" else 0.01), 42)
    assert np.abs(state["input"][:, :19] - (inputs + changes[0])[:, :19]).max() < 0.02 * np.abs(changes[0]).max()
    assert np.abs(state["output"][:, :20] - outputs - changes[1]).max() < 0.02 * np.abs(changes[1]).max() + 2e-6

    predictor = Predictor(trained := trainer.result().classifier)
    hidden = predictor.hidden(predictor.features(b"a1 a2 b3\n", "whitespace"))
    scores, turns = predictor.rows[:7] @ hidden[0], layer_of(trained, predictor.rows).turns
    expected = np.exp(scores) / np.exp(scores).sum() if loss == "softmax" else 1 / (1 + np.exp(-scores))
    if loss == "hs":
        expected = np.array(
            [
                math.prod(1 / (1 + math.exp(-sign * scores[row])) for row, sign in path_of(model, turns, own))
                for own in range(7)
            ]
        )
    (labels,), (chances,) = predictor.best(hidden, 3, 0.0)
    assert np.allclose(
        [expected[labels], chances], np.sort(expected)[:-4:-1], atol=0.008 if weighting == "counts" else 1e-5
    )


@given(st.lists(st.floats(width=32, allow_nan=False, allow_infinity=False), min_size=1))
def test_numbers_are_spelt_as_c_spells_them(numbers):
    line = b"".join(short_rows(np.frombuffer(b"key", np.uint8), np.array([0, 3]), np.array([numbers], np.float32)))
    assert line.decode() == "key " + "".join(f"{number:.5g} " for number in numbers) + "\n"
