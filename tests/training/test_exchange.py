import numpy as np
import pytest

import w2vcli
from tests import samples
from w2vcli.arrays import aligned_rows
from w2vcli.training.exchange import Changes, ExchangeSchedule, combine_changes, combine_copies


def rule(changes, boost):
    total = changes.sum(axis=0)
    return total * np.minimum(1, boost * (changes**2).sum(axis=(0, 2)) / ((total**2).sum(axis=1) + 1e-30))[:, None]


@pytest.mark.parametrize("workers", [2, 4, 8])
def test_combining_matches_its_twin(workers):
    generator = np.random.default_rng(0)
    base, boosts = generator.normal(size=(9, 32)), generator.uniform(1, 2, 9).astype(np.float32)
    changes = generator.normal(size=(workers, 9, 32)) + generator.normal(size=(9, 32)) * np.arange(9)[:, None]
    changes[0, 3] = changes[:, 5] = 0
    weights, copies = aligned_rows(base), [aligned_rows(base + change) for change in changes]
    listed = [Changes(rows := np.flatnonzero(own.any(axis=1)), copy[rows]) for own, copy in zip(changes, copies)]
    combine_copies(weights, np.arange(9), copies, boosts)
    assert np.allclose(weights, base + rule(changes, boosts), atol=1e-4)
    assert all((copy == weights).all() for copy in copies)
    combined = combine_changes(other := aligned_rows(base), listed, boosts)
    assert (other == weights).all() and 5 not in combined.rows


def test_equal_changes_are_averaged_and_unrelated_ones_are_added():
    weights, copies = aligned_rows(np.zeros((2, 2))), [aligned_rows(np.array([[1, 0], own])) for own in np.eye(2)]
    combine_copies(weights, np.arange(2), copies, np.ones(2, np.float32))
    assert weights[:, :2].tolist() == [[1, 0], [1, 1]]


def test_frequent_rows_are_due_every_round_and_all_rows_as_an_epoch_ends():
    schedule = ExchangeSchedule({"input": np.array([1, 1e-3, 1e-9])}, 10_000, 64, 8, 0.05)
    due = np.bincount(np.concatenate([schedule.due("input", index) for index in range(64)]))
    assert due[0] == 64 and 4 <= due[1] <= 17 and due[2] == 1


@pytest.mark.parametrize("model", ["sgns", "cbow", "pv-dbow", "pv-dm", "glove", "docmodel", "svd"])
def test_deterministic_gives_the_same_bytes_on_many_threads(model, corpus):
    own = {"sample": 0} if model not in ("glove", "docmodel", "svd") else {}
    for name in ("a.w2v", "b.w2v"):
        trained = w2vcli.train(corpus, model, dim=16, threads=4, deterministic=True, output=name, **own)
    assert corpus.with_name("a.w2v").read_bytes() == corpus.with_name("b.w2v").read_bytes()
    assert samples.word_purity(trained) > 0.9
