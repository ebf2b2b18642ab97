import numpy as np
import pytest

from w2vcli.training.seeding import randomise


@pytest.mark.parametrize("threads", [1, 3])
def test_random_rows_are_one_generators_on_any_number_of_threads(threads):
    rows = np.zeros((20_001, 8), np.float32)
    randomise(rows[:, :7], 0.25, 5, 1, threads=threads)
    expected = (np.random.default_rng((5, 1)).random((20_001, 7), np.float32) - np.float32(0.5)) * np.float32(0.5)
    assert np.array_equal(rows[:, :7], expected)
    assert not rows[:, 7].any()
