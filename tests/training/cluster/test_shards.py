from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from w2vcli.corpus.reading import Reading
from w2vcli.corpus.sources import Piece
from w2vcli.training.cluster.shards import shards_of


@given(
    texts=st.lists(st.text("aé \n", max_size=60), min_size=1, max_size=3),
    workers=st.integers(1, 5),
    whole=st.booleans(),
)
def test_shards_hold_every_byte_in_order_and_cut_no_token(texts, workers, whole):
    files = {f"{number}.txt": text.encode() for number, text in enumerate(texts)}
    for name, content in files.items():
        Path(name).write_bytes(content)
    pieces = sum(shards_of(list(map(Piece, files)), Reading(), workers, whole), [])
    assert b"".join(files[path][start:stop] for path, start, stop, *_ in pieces) == b"".join(files.values())
    assert all(files[path][start - 1] in (b"\n" if whole else b"\n ") for path, start, *_ in pieces if start)
