import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from w2vcli.kernels.numbers import short_rows


@given(st.lists(st.floats(width=32, allow_nan=False, allow_infinity=False), min_size=1))
def test_numbers_are_spelt_as_c_spells_them(numbers):
    line = b"".join(short_rows(np.frombuffer(b"key", np.uint8), np.array([0, 3]), np.array([numbers], np.float32)))
    assert line.decode() == "key " + "".join(f"{number:.5g} " for number in numbers) + "\n"
