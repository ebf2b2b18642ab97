import os
import pickle
import random
import struct
import sys
from pathlib import Path

import numpy as np
import pytest

import w2vcli
from tests.faults import damaged
from w2vcli.formats.pickled_values import NotPlain, Values
from w2vcli.formats.pickles import Record, parse

PROTOCOLS = range(pickle.HIGHEST_PROTOCOL + 1)


def read(content):
    return Values(len(content)).plain(parse(content, "file"))


def random_key(generator):
    text = "".join(generator.choices("a \n\\'\0é猫😀", k=generator.choice([0, 1, 5, 300])))
    return generator.choice([text, text.encode(), generator.getrandbits(generator.choice([3, 16, 31, 100])), (1, text)])


def random_value(generator, depth=3):
    kind = generator.choice([list, tuple, dict, set, frozenset, None, None])
    if not depth or kind is None:
        return generator.choice([random_key(generator), None, True, -5, generator.random()])
    keys = [random_key(generator) for _ in range(generator.randrange(5))]
    if kind is dict:
        return {key: random_value(generator, depth - 1) for key in keys}
    if kind in (set, frozenset):
        return kind(keys)
    return kind([random_value(generator, depth - 1) for _ in keys] * generator.choice([1, 2]))


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_plain_values_come_back(protocol):
    for seed in range(100):
        value = random_value(random.Random(seed))
        assert read(pickle.dumps(value, protocol)) == value


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("dtype", ["f2", "f4", ">f8", "i8", "u1", "?", "U3"])
def test_arrays_and_their_scalars_come_back(protocol, dtype):
    matrix = np.arange(6).reshape(2, 3).astype(dtype)
    for array in (matrix, matrix.T, matrix[:0], matrix[1, 2], matrix[0].astype(object)):
        assert np.array_equal(read(pickle.dumps(array, protocol)), array)


def test_an_altered_pickle_is_read_or_refused():
    refused = 0
    for seed in range(1500):
        generator = random.Random(seed)
        value = [random_value(generator, 2), np.ones((2, 2), "f4"), np.str_("a"), np.array([None, "b"])]
        try:
            read(bytes(damaged(pickle.dumps(value, generator.choice(PROTOCOLS)), generator)))
        except (w2vcli.DataError, NotPlain):
            refused += 1
    assert 500 < refused < 1500


class MakesFolder:
    def __reduce__(self):
        return os.mkdir, ("ran",)


class Holder:
    def __init__(self, **attributes):
        vars(self).update({"index_to_key": ["a", "b"], "vectors": np.eye(2, dtype="f4")} | attributes)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_function_that_a_file_names_is_not_run(protocol):
    Path("in.kv").write_bytes(pickle.dumps(Holder(extra=MakesFolder()), protocol))
    assert w2vcli.load("in.kv")["b"].tolist() == [0, 1]
    for content in (MakesFolder(), Holder(vectors=MakesFolder())):
        Path("in.kv").write_bytes(pickle.dumps(content, protocol))
        with pytest.raises(w2vcli.DataError):
            w2vcli.load("in.kv")
    assert not os.path.exists("ran")


def test_a_module_that_a_file_names_is_not_imported():
    assert parse(b"cthis\ns\n)R.", "file").name == "this.s"
    assert "this" not in sys.modules


def test_huge_numbers_in_a_file_take_no_memory():
    assert parse(b"Nr\xff\xff\xff\x7f.", "file") is None
    for content in (b"\x8e" + struct.pack("<Q", 2**62) + b".", b"X\xff\xff\xff\x7fa.", b"j\xff\xff\xff\x7f."):
        with pytest.raises(w2vcli.DataError, match="damaged"):
            parse(content, "file")


@pytest.mark.parametrize(
    "value",
    [
        b"N" + b"\x85" * 50_000,  # deep
        b"]\x94h\x00a",  # holds itself
        b"Nq\x00" + b"h\x00\x86q\x00" * 18 + b"q\x000(" + b"h\x00" * 1000 + b"t",  # shares its parts
    ],
    ids=["deep", "cycle", "shared"],
)
def test_an_endless_value_is_refused(value):
    with pytest.raises(NotPlain):
        read(value + b".")
    [key] = parse(b"(" + value + b"Nd.", "file")
    assert isinstance(key, Record)  # and so was never hashed


def test_an_array_beside_a_file_is_no_pickle_and_lies_in_its_folder():
    Path("in.kv").write_bytes(pickle.dumps(Holder(**{"__numpys": ["vectors"]})))
    with pytest.raises(w2vcli.DataError, match="in.kv.vectors.npy, which is missing"):
        w2vcli.load("in.kv")
    np.save("in.kv.vectors.npy", np.array([[MakesFolder()] * 2] * 2))
    with pytest.raises(w2vcli.DataError, match="in.kv.vectors.npy: the array"):
        w2vcli.load("in.kv")
    assert not os.path.exists("ran")
    Path("in.kv").write_bytes(pickle.dumps(Holder(**{"__numpys": ["/../vectors"]})))
    with pytest.raises(w2vcli.DataError, match="list of arrays"):
        w2vcli.load("in.kv")
