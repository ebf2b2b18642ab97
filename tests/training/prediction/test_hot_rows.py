import numpy as np
import pytest

from w2vcli.kernels.copies import MERGE_INTERVAL, merge_copies
from w2vcli.runtime.arrays import aligned_zeros
from w2vcli.training.copies.settling import SETTLING
from w2vcli.training.prediction.hot_rows import hot_rows

RATES = 1 / np.arange(1, 100_001)
ROW_BYTES = 448  # of 100 dimensions, padded


@pytest.mark.parametrize("threads", [2, 3, 8, 32, 64, 256])
@pytest.mark.parametrize("rate", [0.05, 0.02, 1e-4])
def test_the_threads_changes_together_never_overshoot_far(rate, threads):
    hot = hot_rows(RATES, bytes_per_row=ROW_BYTES, threads=threads, lr=0.05, run_words=1e11)
    tier_sizes = np.diff(hot.tier_starts)
    periods = np.repeat(2 ** np.arange(len(tier_sizes)), tier_sizes)
    covered = 1 - np.exp(-RATES[hot.order] * MERGE_INTERVAL * periods * rate / SETTLING)
    gains = threads * hot.shares(rate) * covered
    assert len(hot.order) > 500
    assert gains.max() < (np.pi / 2 if threads < 8 else 0.6)


def test_the_hottest_run_is_copied():
    hot = hot_rows(RATES[::-1], bytes_per_row=ROW_BYTES, threads=2, lr=0.05, run_words=1e8)
    assert sorted(hot.order) == list(range(hot.first, len(RATES)))


def test_a_short_run_is_not_damped():
    hot = hot_rows(RATES, bytes_per_row=ROW_BYTES, threads=64, lr=0.05, run_words=1e5)
    assert len(hot.order) == 0


def test_every_row_of_a_small_vocabulary_is_copied_on_many_cores():
    hot = hot_rows(np.full(2000, 36 / 2000), bytes_per_row=ROW_BYTES, threads=64, lr=0.025, run_words=1e9)
    assert len(hot.order) == 2000


def test_merging_adds_a_share_of_each_copys_change():
    hot = hot_rows(RATES[::-1], bytes_per_row=64, threads=2, lr=0.05, run_words=1e8)
    expected = np.random.default_rng(0).normal(size=(len(RATES), 16))
    matrix = aligned_zeros(expected.shape)
    matrix[:] = expected
    for change, (copies, memory) in enumerate([hot.copy(matrix), hot.copy(matrix)], 1):
        memory[0] += change
        copies.shares[:] = hot.shares(0.05)
        merge_copies(copies, 0, len(hot.order), 1)
        expected[hot.order] += change * copies.shares[:, None]
        assert np.allclose(matrix, expected, atol=1e-5)
        assert (memory == matrix[hot.first :]).all()
