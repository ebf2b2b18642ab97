import numpy as np
import pytest

from w2vcli.kernels.copies import MERGE_INTERVAL, merge_copies
from w2vcli.runtime.arrays import aligned_zeros
from w2vcli.training.prediction.hot_rows import SETTLING, hot_rows

RATES = 1 / np.arange(1, 100_001)


@pytest.mark.parametrize("threads", [2, 3, 8, 32, 64, 256])
@pytest.mark.parametrize("rate", [0.05, 0.02, 1e-4])
def test_the_threads_changes_together_never_overshoot_far(rate, threads):
    hot = hot_rows(RATES, 448, threads, 0.05, 1e11)
    periods = np.repeat(2 ** np.arange(len(hot.tier_starts) - 1), np.diff(hot.tier_starts))
    closed = 1 - np.exp(-RATES[hot.order] * MERGE_INTERVAL * periods * rate / SETTLING)
    assert len(hot.order) > 500 and (threads * hot.shares(rate) * closed).max() < (np.pi / 2 if threads < 8 else 0.6)


def test_the_hottest_run_is_copied_and_a_short_run_is_not_damped():
    hot = hot_rows(RATES[::-1], 448, 2, 0.05, 1e8)
    assert sorted(hot.order) == list(range(hot.first, len(RATES)))
    assert not len(hot_rows(RATES, 448, 64, 0.05, 1e5).order)


def test_every_row_of_a_small_vocabulary_is_copied_on_many_cores():
    assert len(hot_rows(np.full(2000, 36 / 2000), 448, 64, 0.025, 1e9).order) == 2000


def test_merging_adds_a_share_of_each_copys_change():
    hot, matrix = hot_rows(RATES[::-1], 64, 2, 0.05, 1e8), aligned_zeros((len(RATES), 16))
    matrix[:] = expected = np.random.default_rng(0).normal(size=matrix.shape)
    for change, (copies, memory) in enumerate([hot.copy(matrix), hot.copy(matrix)], 1):
        memory[0] += change
        copies.shares[:] = hot.shares(0.05)
        merge_copies(copies, 0, len(hot.order), 1)
        expected[hot.order] += change * copies.shares[:, None]
        assert np.allclose(matrix, expected, atol=1e-5) and (memory == matrix[hot.first :]).all()
