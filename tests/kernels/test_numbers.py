import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from w2vcli.formats.strings import Strings
from w2vcli.formats.vector_text import text_lines
from w2vcli.kernels.numbers import exact_rows, short_rows
from w2vcli.runtime.parallel import Pool
from w2vcli.vectors import export


@given(st.lists(st.floats(width=32, allow_nan=False, allow_infinity=False), min_size=1))
def test_numbers_are_spelt_as_c_spells_them(numbers):
    line = b"".join(short_rows(np.frombuffer(b"key", np.uint8), np.array([0, 3]), np.array([numbers], np.float32)))
    assert line.decode() == "key " + "".join(f"{number:.5g} " for number in numbers) + "\n"


@given(st.lists(st.floats(width=32, allow_nan=False, allow_infinity=False), min_size=1))
def test_exact_numbers_are_spelt_as_c_spells_them_or_declined(numbers):
    line = exact_rows(np.frombuffer(b"key", np.uint8), np.array([0, 3]), np.array([numbers], np.float32))
    if line is not None:
        assert line.decode() == "key" + "".join(f" {number:.9g}" for number in numbers) + "\n"


def test_only_a_tie_that_float64_may_have_made_is_declined():
    key = np.frombuffer(b"k", np.uint8), np.array([0, 1])
    assert exact_rows(*key, np.float32([[2**-13, -0.0, 100, 1.5e-7]])) == b"k 0.000122070312 -0 100 1.50000005e-07\n"
    assert exact_rows(*key, np.float32([[2**-14]])) is None


def test_lines_that_threads_spell_are_pythons(monkeypatch):
    monkeypatch.setattr(export, "_NUMBERS_AT_ONCE", 500)
    generator = np.random.default_rng(0)
    vectors = np.float32(generator.normal(size=(400, 50)) * 10.0 ** generator.integers(-12, 12, (400, 50)))
    vectors[123, 4] = 2**-14
    keys = Strings.of(f"é{row}" for row in range(400))
    assert b"".join(export._lines_on_threads(Pool(3), keys, vectors)) == b"".join(text_lines(keys, vectors))
