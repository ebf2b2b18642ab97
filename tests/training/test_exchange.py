import numpy as np
import pytest

import w2vcli
from tests import samples
from w2vcli.runtime.arrays import aligned_rows
from w2vcli.runtime.parallel import Pool
from w2vcli.training.copies.exchange import ExchangeSchedule, combine_copies
from w2vcli.training.copies.peers import Interrupted, Mailbox, MessageKey, Peers
from w2vcli.training.copies.sharing import SharedWeights


def combined_by_twin(changes, boosts):
    """`changes` is (workers, rows, width)."""
    total = changes.sum(axis=0)
    sum_of_squares = (changes**2).sum(axis=(0, 2))
    square_of_sum = (total**2).sum(axis=1) + 1e-30
    return total * np.minimum(1, boosts * sum_of_squares / square_of_sum)[:, None]


class Workers:
    """Each has a copy of one matrix, and messages pass within this process."""

    def __init__(self, start, count, boosts):
        schedule = ExchangeSchedule({"input": boosts}, round_tokens=1, rounds=1, workers=count, lr=1)
        schedule.boosts["input"] = boosts
        self.copies = [SharedWeights({"input": start}, schedule, Pool(1)) for _ in range(count)]
        self._mailboxes = [Mailbox() for _ in range(count)]
        self._peers = [
            Peers(number, count, generation=1, mailbox=mailbox, post=self._post, check=lambda: None)
            for number, mailbox in enumerate(self._mailboxes)
        ]

    def _post(self, keys, message):
        for worker, key in keys.items():
            self._mailboxes[worker].put(key, message)

    def exchange(self):
        """Returns the last worker's weights."""
        count = len(self.copies)
        Pool(count).map(lambda worker: self.copies[worker].exchange(self._peers[worker], None), range(count))
        return self.copies[-1].weights["input"]


@pytest.mark.parametrize("count", [2, 4, 8])
def test_combining_matches_its_twin(count):
    generator = np.random.default_rng(0)
    base = generator.normal(size=(9, 32))
    boosts = generator.uniform(1, 2, 9).astype(np.float32)
    changes = generator.normal(size=(count, 9, 32))
    changes += generator.normal(size=(9, 32)) * np.arange(9)[:, None]  # the workers agree more on each later row
    changes[0, 3] = 0
    changes[:, 5] = 0

    weights = aligned_rows(base)
    copies = [aligned_rows(base + change) for change in changes]
    combine_copies(weights, np.arange(9), copies, boosts)
    assert np.allclose(weights, base + combined_by_twin(changes, boosts), atol=1e-4)
    assert all((copy == weights).all() for copy in copies)

    workers = Workers(aligned_rows(base), count, boosts)
    for copy, change in zip(workers.copies, changes):
        copy.weights["input"] += change
    workers.exchange()
    agreed = workers.copies[0].base["input"]
    assert np.allclose(agreed, weights, atol=np.abs(changes.sum(axis=0)).max() / 100)
    assert all((copy.base["input"] == agreed).all() for copy in workers.copies)
    assert (agreed[5] == weights[5]).all()


def test_what_rounding_loses_goes_with_the_next_exchange():
    workers = Workers(aligned_rows(np.zeros((1, 32))), 2, np.full(1, 2, np.float32))
    workers.copies[0].weights["input"][0, :2] = 1, 1e-4
    assert workers.exchange()[0, :2] == pytest.approx([1, 0])
    assert workers.exchange()[0, :2] == pytest.approx([1, 1e-4])


def test_an_interruption_ends_a_wait_and_voids_late_messages():
    old = MessageKey(generation=1, sender=0, number=1)
    new = MessageKey(generation=2, sender=0, number=1)
    mailbox = Mailbox()
    with pytest.raises(Interrupted):
        mailbox.take([old], lambda: mailbox.interrupt(1))
    mailbox.put(old, "late")
    mailbox.put(new, "new")
    assert mailbox.take([new], lambda: None) == ["new"]


def test_equal_changes_are_averaged_and_unrelated_ones_are_added():
    weights = aligned_rows(np.zeros((2, 2)))
    copies = [aligned_rows(np.array([[1, 0], [1, 0]])), aligned_rows(np.array([[1, 0], [0, 1]]))]
    combine_copies(weights, np.arange(2), copies, np.ones(2, np.float32))
    assert weights[:, :2].tolist() == [[1, 0], [1, 1]]


def test_frequent_rows_are_due_every_round_and_all_rows_as_an_epoch_ends():
    rates = {"input": np.array([1, 1e-3, 1e-9])}
    schedule = ExchangeSchedule(rates, round_tokens=10_000, rounds=64, workers=8, lr=0.05)
    exchanges = np.bincount(np.concatenate([schedule.due("input", index) for index in range(64)]))
    assert exchanges[0] == 64
    assert 4 <= exchanges[1] <= 17
    assert exchanges[2] == 1


@pytest.mark.parametrize("model", ["sgns", "cbow", "pv-dbow", "pv-dm", "glove", "docmodel", "svd"])
def test_deterministic_gives_the_same_bytes_on_many_threads(model, corpus):
    options = {} if model in ("glove", "docmodel", "svd") else {"sample": 0}
    for name in ("a.w2v", "b.w2v"):
        trained = w2vcli.train(corpus, model, dim=16, threads=4, deterministic=True, output=name, **options)
    assert corpus.with_name("a.w2v").read_bytes() == corpus.with_name("b.w2v").read_bytes()
    assert samples.word_purity(trained) > 0.9
