"""Many workers, and faults at chosen moments, on a stand-in for Ray in this process."""

import collections
import os
import re
from pathlib import Path

import numpy as np
import pytest

import w2vcli
from tests import samples
from tests.simulated_ray import ActorUnavailableError, OutOfMemoryError, RayActorError, simulated_ray
from w2vcli.training.cluster import mapping
from w2vcli.training.prediction import distributed as prediction

TOPICS = [samples.topic_of(number) for number in range(240)]
ON = {"cluster": "local", "threads": 1, "workers": 3}


def best_labels(predictions):
    return [ranking[0][0] for ranking in predictions]


def once(actor, name, error, turn=1):
    """The `turn`-th such call fails. The actor answers later ones, as one that was only unavailable does."""
    calls = collections.Counter()

    def fault(*call):
        calls[call] += 1
        return error if call == (actor, name) and calls[call] == turn else None

    return fault


@pytest.mark.parametrize("model", ["sgns", "docmodel", "glove", "supervised"])
def test_the_driver_only_schedules(model, posts):
    with simulated_ray() as ray:
        w2vcli.train(posts, model, dim=600, epochs=2, **ON)
    scheduling = sum(ray.driver_bytes.get(name, 0) for name in ("rounds", "learn", "step"))
    assert 0 < scheduling < ray.worker_bytes["deliver"] / (5 if model == "glove" else 100)


@pytest.mark.parametrize("error", [ActorUnavailableError, OutOfMemoryError])
@pytest.mark.parametrize("name, turn", [("add_cells", 2), ("load", 1), ("step", 70), ("deliver", 9), ("held", 2)])
def test_glove_has_the_bytes_of_one_machine_whenever_a_worker_fails(corpus, error, name, turn):
    w2vcli.train(corpus, "glove", dim=8, epochs=2, output="one")
    with simulated_ray(fault=once(1, name, error, turn)) as ray:
        w2vcli.train(corpus, "glove", dim=8, epochs=2, output="many", **ON)
    assert ray.started == 4 and Path("one").read_bytes() == Path("many").read_bytes()


@pytest.mark.parametrize(
    "name, turn", [("rounds", 12), ("deliver", 30), ("flush", 1), ("base", 1), ("documents", 1), ("documents", 2)]
)
def test_paragraph_vectors_survive_a_loss_at_any_stage(corpus, name, turn):
    with simulated_ray(fault=once(0, name, RayActorError, turn)) as ray:
        model = w2vcli.train(corpus, "pv-dbow", dim=16, sample=0, epochs=20, **ON)
    assert ray.started == 4 and samples.purity(np.array(model.docs.vectors), TOPICS) > 0.95


@pytest.mark.parametrize(
    "options", [{"subwords": "2-3"}, {"loss": "softmax"}, {"loss": "hs"}, {"threads": 2, "workers": 8}]
)
def test_every_kind_of_row_is_exchanged(corpus, options):
    with simulated_ray():
        assert samples.word_purity(w2vcli.train(corpus, dim=16, sample=0, **ON | options)) > 0.9


def test_the_document_model_reaches_one_machines_objective(corpus):
    with simulated_ray():
        many = w2vcli.train(corpus, "docmodel", dim=16, **ON)
    assert many.history == pytest.approx(w2vcli.train(corpus, "docmodel", dim=16).history, rel=1e-3)


def test_a_classifier_learns_from_a_sorted_file_though_a_worker_is_lost():
    lines = sorted(f"__label__{topic} {text}" for topic, text in zip(TOPICS, samples.planted()))
    corpus = samples.write_lines("sorted.txt", lines)
    with simulated_ray(fault=once(2, "rounds", RayActorError, 3)) as ray:
        classifier = w2vcli.train(corpus, "supervised", valid=corpus, **ON)
    assert ray.started == 4 and classifier.test(corpus)["accuracy"] > 0.98


def test_a_worker_that_keeps_dying_ends_the_job(corpus):
    def fault(actor, name):
        return RayActorError if actor > 1 and name == "rounds" else None

    with simulated_ray(fault=fault), pytest.raises(w2vcli.DataError, match="worker 3 keeps dying"):
        w2vcli.train(corpus, dim=8, **ON)


@pytest.mark.parametrize("name", ["sgns", "pv-dm", "docmodel"])
def test_inference_and_labels_keep_the_inputs_order(name, trained, posts, corpus, monkeypatch):
    monkeypatch.setattr(mapping, "_PART_BYTES", 4000)
    model = w2vcli.load(trained(name))
    files = [corpus, samples.write_lines("empty.txt", []), posts]
    classifier = model.classify(posts)
    with simulated_ray(fault=once(1, "run", RayActorError, 2)) as ray:
        assert np.array_equal(model.infer(files, **ON), model.infer(files)) and ray.started == 4
        assert best_labels(classifier.predict(files, **ON)) == best_labels(classifier.predict(files))


def test_a_job_leaves_nothing_in_the_environment(corpus):
    before = dict(os.environ)
    with simulated_ray():
        w2vcli.vocab(corpus, **ON)
    assert dict(os.environ) == before


@pytest.mark.parametrize("model", ["pv-dbow", "glove", "docmodel", "supervised"])
def test_workers_without_text_do_no_harm(model):
    rows = (f"{topic},{text}" for topic, text in zip(TOPICS, samples.planted()))
    with simulated_ray():
        trained = w2vcli.train(samples.write_lines("one.csv", ["label,text", *rows]), model, dim=8, epochs=3, **ON)
    assert trained.history[-1] < trained.history[0]


def test_a_round_that_spans_several_steps_reads_every_word_once(corpus, monkeypatch, capsys):
    monkeypatch.setattr(prediction, "longest_chunk", lambda network: 8)
    step = prediction.ClusterPredictionTrainer.step
    step_predictions = []

    def recorded_step(trainer, epoch, index):
        loss, count = step(trainer, epoch, index)
        step_predictions.append(count)
        return loss, count

    monkeypatch.setattr(prediction.ClusterPredictionTrainer, "step", recorded_step)
    with simulated_ray():
        w2vcli.train(corpus, "pv-dbow", dim=8, sample=0, epochs=1, quiet=False, **ON)
    rounds = int(re.search(r"(\d+) rounds", capsys.readouterr().err)[1])
    assert len(step_predictions) > 2 * rounds
    assert sum(step_predictions) == len(corpus.read_text().split())
