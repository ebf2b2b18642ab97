"""The classifier's kernels against plain Python and NumPy."""

import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import w2vcli
from tests import samples, twins
from w2vcli.api.options import Options
from w2vcli.api.training_job import training_for
from w2vcli.classify.supervised import word_sums
from w2vcli.classify.supervised.output_layer import layer_of
from w2vcli.classify.supervised.predictor import Predictor
from w2vcli.classify.supervised.shrinking import quantised_rows
from w2vcli.classify.supervised.subspace import subspace_dimension, widened
from w2vcli.corpus.sources import source_of
from w2vcli.corpus.tokenizers import WHITESPACE
from w2vcli.formats.ngrams import ngram_hash, spelt_ngrams
from w2vcli.formats.quantised import rows_of
from w2vcli.kernels.block_step import HEIGHT
from w2vcli.kernels.labels import FEATURES, HEADER, MARGIN

LABELS = 7
TEXTS = samples.planted(42, 6)
POSTS = [{"text": f"{text} é日", "label": f"l{number % LABELS}"} for number, text in enumerate(TEXTS)]
DIM = 19  # a hidden vector has one more column, for the bias
RATE = 1e-3
KEY = 7  # of a step's random draws
NEGATIVE = 5
LOSSES = ["softmax", "ova", "hs", "ns"]
WEIGHTINGS = ["counts", "tfidf"]


@pytest.fixture(scope="module", params=WEIGHTINGS)
def model(request):
    features = {"tokenizer": "whitespace", "word_ngrams": 3, "subwords": "1-3", "buckets": 3001}
    classifier = w2vcli.train(POSTS, "supervised", dim=DIM, epochs=3, weighting=request.param, **features)
    return classifier._classifier.label_model


def signed_hash(text):
    return (ngram_hash(text.encode()) + 2**31) % 2**32 - 2**31


def character_ngram_hashes(tokens):
    for token in tokens:
        for ngram in spelt_ngrams(token, 1, 3):
            yield ngram_hash(ngram.encode())


def word_ngram_hashes(tokens):
    for first in range(len(tokens)):
        bits = signed_hash(tokens[first])
        for token in tokens[first + 1 : first + 3]:
            bits = (bits * 116049371 + signed_hash(token)) % 2**64
            yield bits


def hidden_twin(model, tokens):
    words = list(model.words.words)
    used = list(model.used)
    line = tokens if model.has_idf else [*tokens, "</s>"]
    hashes = [*character_ngram_hashes(tokens), *word_ngram_hashes(line)]
    buckets = [bits % model.arguments.buckets for bits in hashes]
    word_rows = [words.index(token) for token in line if token in words]
    bucket_rows = [len(words) + used.index(bucket) for bucket in buckets if bucket in used]
    rows, counts = np.unique(np.array(word_rows + bucket_rows, int), return_counts=True)
    if model.has_idf:
        weights = (1 + np.log(counts)) * model.idf[rows]
        weights /= np.linalg.norm(weights)
    else:
        weights = counts / (len(word_rows) + len(buckets))
    return weights @ rows_of(model.input, rows)


def hidden_vectors(predictor, text):
    return predictor.hidden_of_text(text.encode(), WHITESPACE).vectors


@given(tokens=st.lists(st.one_of(st.sampled_from(["a1", "z2", "é日"]), st.text("ab1zé日𝔸", min_size=1, max_size=5))))
def test_hidden_vectors_match_their_twin(model, tokens):
    found = hidden_vectors(Predictor(model), f"a1\n{' '.join(tokens)}\n")
    assert np.allclose(found[1, :DIM], hidden_twin(model, tokens), atol=1e-5)


@pytest.mark.parametrize("word_ngrams", [1, 3])
@pytest.mark.parametrize("most_words", [3, 1000])
def test_cached_words_give_the_hidden_vectors_of_single_lines(model, monkeypatch, word_ngrams, most_words):
    monkeypatch.setattr(word_sums, "_MOST_WORDS", most_words)
    predictor = Predictor(dataclasses.replace(model, arguments=model.arguments._replace(word_ngrams=word_ngrams)))
    for first in range(0, 12, 3):
        lines = [f"{text}\n".encode() for text in [*TEXTS[first : first + 4], "", f"new{first} é日 é日"]]
        together = predictor.hidden_of_text(b"".join(lines), WHITESPACE)
        alone = [predictor.hidden_of_text(line, WHITESPACE) for line in lines]
        assert np.allclose(together.vectors, np.concatenate([found.vectors for found in alone]), atol=1e-5)
        assert np.array_equal(together.tokens.words, np.concatenate([found.tokens.words for found in alone]))
        assert (together.row_counts > 1).tolist() == [found.row_counts[0] > 1 for found in alone]


def test_rows_in_a_subspace_keep_their_scores(model):
    wide = widened(model, 50, seed=1)
    assert rows_of(wide.input).shape[1] == wide.output.shape[1] == 50
    assert np.allclose(rows_of(wide.input) @ wide.output.T, model.input @ model.output.T, atol=1e-4)
    found = hidden_vectors(Predictor(wide), "a1 b2 a1\n")
    assert np.allclose(found[0, :50], hidden_twin(wide, ["a1", "b2", "a1"]), atol=1e-5)


@pytest.mark.parametrize("dimension, labels, used", [(100, 2, 15), (100, 20, 31), (100, 735, 100), (10, 2, 10)])
def test_a_subspace_has_room_for_every_label(dimension, labels, used):
    assert subspace_dimension(dimension, labels) == used


@pytest.mark.parametrize("width, norms_apart", [(2, True), (4, False)])
def test_a_quantised_matrix_sums_as_its_rows_do(model, width, norms_apart):
    small = dataclasses.replace(model, input=quantised_rows(model.input, width, norms_apart))
    found = hidden_vectors(Predictor(small), "a1 b2 a1\n")
    assert np.allclose(found[0, :DIM], hidden_twin(small, ["a1", "b2", "a1"]), atol=1e-5)
    assert np.linalg.norm(rows_of(small.input) - model.input) < 0.5 * np.linalg.norm(model.input)


def trainer_with_random_weights(loss, weighting):
    """Its run is so long that the rate hardly falls within a step."""
    options = {
        "loss": loss,
        "weighting": weighting,
        "dim": DIM,
        "dropout": 0,
        "lr": RATE,
        "epochs": 10**6,
        "threads": 1,
    }
    trainer = training_for(source_of(POSTS), "supervised", None, Options(options))._trainer
    inputs = trainer.state["input"][:, :DIM]
    output_width = DIM + 1 if trainer._start.has_biases else DIM
    outputs = trainer.state["output"][:-1, :output_width]  # the last row is a spare one
    for weights in (inputs, outputs):
        weights[:] = np.random.default_rng(0).normal(0, 0.5, weights.shape)
    return trainer


def shuffled_documents(packed):
    """The label, rows and weights of each stored document, in the order in which the kernel takes them."""
    documents = []
    while len(packed):
        count = packed[FEATURES]
        label = packed[HEADER]
        rows, weights, packed = np.split(packed[HEADER + 1 :], [count, 2 * count])
        document = (label, rows, weights.view(np.float32))
        documents.append(document)
        other = twins.below(twins.mix(KEY, len(documents) - 1), len(documents))
        documents[-1] = documents[other]
        documents[other] = document
    return documents


def path_of(turns, label):
    """The (node, sign) pairs from a label up to the tree's root."""
    path = []
    turn = turns[label]
    while turn >= 0:
        path.append((turn // 2, 1 if turn % 2 else -1))
        turn = turns[LABELS + turn // 2]
    return path


def signs_of(label):
    return np.where(np.arange(LABELS) == label, 1, -1)


def targets_of(loss, workspace, number, label):
    """The (row, sign) pairs that the step's `number`-th document is scored against."""
    if loss == "softmax":
        return [(label, 1)]
    if loss == "ova":
        return list(enumerate(signs_of(label)))
    if loss == "hs":
        return path_of(workspace.layer.turns, label)
    batch_key = twins.mix(2**64 - 1 - KEY, number // HEIGHT * HEIGHT)
    key = twins.mix(batch_key, number % HEIGHT)
    noise = [twins.draw(workspace.learning.alias, twins.mix(key, index)) for index in range(NEGATIVE)]
    return [(label, 1)] + [(row, -1) for row in noise if row != label]


def squared_hinge(hidden, output, bias, targets):
    """As the twins' losses, where `targets` has every row."""
    signs = np.array([sign for _, sign in targets])
    shortfalls = np.maximum(MARGIN - signs * (output @ hidden), 0)
    slopes = signs * np.minimum(shortfalls / (2 * MARGIN), 1)
    return (shortfalls**2).sum() / (4 * MARGIN), slopes @ output, np.outer(slopes, hidden), np.zeros_like(bias)


def loss_function(loss, weighting):
    if loss == "softmax":
        return twins.softmax
    return squared_hinge if (loss, weighting) == ("ova", "tfidf") else twins.logistic


def step_twin(trainer, loss, weighting, inputs, outputs):
    """The summed loss, and the changes of the input and the output rows, all taken at the given weights."""
    workspace = trainer._learner._workspaces.get()
    learning = workspace.learning
    output_rates = RATE * np.append(np.full(DIM, learning.output_rate_factor), learning.bias_rate_factor)
    loss_of = loss_function(loss, weighting)
    total = 0
    input_changes = np.zeros_like(inputs)
    output_changes = np.zeros_like(outputs)
    for number, (label, rows, weights) in enumerate(shuffled_documents(trainer._examples.pieces.read(0, 0))):
        hidden = np.append(weights @ inputs[rows], 1 if weighting == "tfidf" else 0)
        targets = targets_of(loss, workspace, number, label)
        value, of_hidden, of_output, _ = loss_of(hidden, outputs[:LABELS], np.zeros(LABELS), targets)
        input_changes[rows] += RATE * np.outer(weights, of_hidden[:DIM])
        output_changes[:LABELS] += output_rates * of_output
        total += value
    return total, input_changes, output_changes


@pytest.mark.parametrize("weighting", WEIGHTINGS)
@pytest.mark.parametrize("loss", LOSSES)
def test_a_step_matches_its_twin(loss, weighting, monkeypatch):
    monkeypatch.setattr("w2vcli.classify.supervised.learner.seed_of", lambda *parts: np.uint64(KEY))
    trainer = trainer_with_random_weights(loss, weighting)
    inputs = trainer.state["input"][:, :DIM].astype(np.float64)
    outputs = trainer.state["output"][:, : DIM + 1].astype(np.float64)
    total, input_changes, output_changes = step_twin(trainer, loss, weighting, inputs, outputs)

    assert trainer.step(0, 0) == (pytest.approx(total, rel=0.06 if loss == "ova" else 0.01), len(POSTS))
    input_errors = trainer.state["input"][:, :DIM] - inputs - input_changes
    output_errors = trainer.state["output"][:, : DIM + 1] - outputs - output_changes
    assert np.abs(input_errors).max() < 0.02 * np.abs(input_changes).max()
    assert np.abs(output_errors).max() < 0.02 * np.abs(output_changes).max() + 2e-6


def sigmoid(score):
    return 1 / (1 + np.exp(-score))


def probabilities_twin(loss, scores, turns):
    if loss == "softmax":
        return np.exp(scores) / np.exp(scores).sum()
    if loss != "hs":
        return sigmoid(scores)
    probabilities = np.ones(LABELS)
    for label in range(LABELS):
        for node, sign in path_of(turns, label):
            probabilities[label] *= sigmoid(sign * scores[node])
    return probabilities


@pytest.mark.parametrize("weighting", WEIGHTINGS)
@pytest.mark.parametrize("loss", LOSSES)
def test_the_best_labels_match_their_twin(loss, weighting):
    model = trainer_with_random_weights(loss, weighting).model()
    predictor = Predictor(model)
    hidden = hidden_vectors(predictor, "a1 a2 b3\n")
    scores = predictor.rows[:LABELS] @ hidden[0]
    expected = probabilities_twin(loss, scores, layer_of(model, predictor.rows).turns)
    best_three = np.sort(expected)[::-1][:3]

    labels, probabilities = predictor.best(hidden, 3)

    tolerance = 0.008 if weighting == "counts" else 1e-5  # with counts, sigmoids have the steps of fastText's table
    assert np.allclose(expected[labels[0]], best_three, atol=tolerance)
    assert np.allclose(probabilities[0], best_three, atol=tolerance)
