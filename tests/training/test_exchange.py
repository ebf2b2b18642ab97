import numpy as np
import pytest

import w2vcli
from tests import samples
from w2vcli.runtime.arrays import aligned_rows
from w2vcli.runtime.parallel import Pool
from w2vcli.training.copies.exchange import ExchangeSchedule, combine_copies
from w2vcli.training.copies.peers import Interrupted, Mailbox, Peers
from w2vcli.training.copies.sharing import SharedWeights


def rule(changes, boost):
    total = changes.sum(axis=0)
    return total * np.minimum(1, boost * (changes**2).sum(axis=(0, 2)) / ((total**2).sum(axis=1) + 1e-30))[:, None]


def copies_of(start, workers, boosts):
    mailboxes, schedule = [Mailbox() for _ in range(workers)], ExchangeSchedule({"input": boosts}, 1, 1, workers, 1)
    schedule.boosts["input"] = boosts

    def post(keys, message):
        for worker, key in keys.items():
            mailboxes[worker].put(key, message)

    return [
        (Peers(number, workers, 1, mailbox, post, list), SharedWeights({"input": start}, schedule, Pool(1)))
        for number, mailbox in enumerate(mailboxes)
    ]


def exchange(shared):
    Pool(len(shared)).map(lambda pair: pair[1].exchange(pair[0], None), shared)
    return shared[-1][1].weights["input"]


@pytest.mark.parametrize("workers", [2, 4, 8])
def test_combining_matches_its_twin(workers):
    generator = np.random.default_rng(0)
    base, boosts = generator.normal(size=(9, 32)), generator.uniform(1, 2, 9).astype(np.float32)
    changes = generator.normal(size=(workers, 9, 32)) + generator.normal(size=(9, 32)) * np.arange(9)[:, None]
    changes[0, 3] = changes[:, 5] = 0
    weights, copies = aligned_rows(base), [aligned_rows(base + change) for change in changes]
    combine_copies(weights, np.arange(9), copies, boosts)
    assert np.allclose(weights, base + rule(changes, boosts), atol=1e-4)
    assert all((copy == weights).all() for copy in copies)
    shared = copies_of(aligned_rows(base), workers, boosts)
    for (_, own), change in zip(shared, changes):
        own.weights["input"] += change
    exchange(shared)
    first = shared[0][1].base["input"]
    assert np.allclose(first, weights, atol=np.abs(changes.sum(axis=0)).max() / 100)
    assert all((own.base["input"] == first).all() for _, own in shared) and (first[5] == weights[5]).all()


def test_what_rounding_loses_goes_with_the_next_exchange():
    shared = copies_of(aligned_rows(np.zeros((1, 32))), 2, np.full(1, 2, np.float32))
    shared[0][1].weights["input"][0, :2] = 1, 1e-4
    assert exchange(shared)[0, :2] == pytest.approx([1, 0]) and exchange(shared)[0, :2] == pytest.approx([1, 1e-4])


def test_an_interruption_ends_a_wait_and_voids_late_messages():
    mailbox = Mailbox()
    with pytest.raises(Interrupted):
        mailbox.take([(1, 0, 1)], lambda: mailbox.interrupt(1))
    mailbox.put((1, 0, 1), "late")
    mailbox.put((2, 0, 1), "new")
    assert mailbox.take([(2, 0, 1)], list) == ["new"]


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
