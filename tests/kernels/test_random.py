import numpy as np
import pytest

from w2vcli.kernels.random import alias_table
from w2vcli.kernels.sampling import empty_sample, keep_thresholds, subsample


@pytest.mark.parametrize("counts", [[5], [9, 1], [3, 3, 3], [2**40, 1000, 1, 0], list(range(1, 500))])
def test_the_alias_table_holds_the_noise_distribution(counts):
    weights = np.array(counts) ** 0.75
    thresholds, others = np.divmod(alias_table(weights), 2**32)
    stays = thresholds / 2**32
    chances = (stays + np.bincount(others.astype(int), 1 - stays, len(counts))) / len(counts)
    assert np.allclose(chances, weights / weights.sum(), atol=1e-8)


def test_a_word_is_kept_as_often_as_the_formula_says():
    counts = np.array([90_000, 9_000, 1_000])
    tokens = np.repeat(np.arange(3, dtype=np.int32), counts)
    sample = empty_sample(counts.sum())
    size = subsample(tokens, keep_thresholds(counts, 0.01), np.uint64(1), False, sample)
    ratios = 0.01 / (counts / counts.sum())
    assert np.allclose(np.bincount(sample.words[:size]) / counts, np.minimum(np.sqrt(ratios) + ratios, 1), rtol=0.03)
