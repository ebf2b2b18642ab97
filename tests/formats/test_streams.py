import pytest
from hypothesis import given
from hypothesis import strategies as st

from w2vcli.formats import streams
from w2vcli.formats.decoding import Decoding
from w2vcli.runtime.errors import DataError

PIECES = [b"a", b"\n", b"a line of ASCII\n", "é".encode(), "€".encode(), "😀".encode(), b"\xe2\x82", b"\xac"]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map(b"".join), st.integers(1, 40))
def test_utf8_is_checked_as_python_checks_it_wherever_blocks_end(data, size):
    blocks = [data[start : start + size] for start in range(0, len(data), size)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(streams, "_LEAST_SHORTENED", 0)
        checked = streams.utf8_blocks(blocks, "text", Decoding())
        try:
            data.decode()
        except UnicodeDecodeError as error:
            line = data[: error.start].count(b"\n") + 1
            with pytest.raises(DataError, match=f"line {line}: not valid"):
                list(checked)
        else:
            assert b"".join(checked) == data
