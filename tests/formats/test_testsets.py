from pathlib import Path

import pytest

from w2vcli.errors import DataError
from w2vcli.formats.testsets import read_testset
from w2vcli.settings.reading import Reading


def read(text):
    Path("set").write_bytes(text.encode())
    return read_testset("set", Reading())


@pytest.mark.parametrize(
    "text",
    [
        "# a comment\ncat\tdog\t7.5\nsun\tnan\t1\n",
        "\ufeffWord 1,Word 2,Human (mean)\r\ncat,dog,7.5\r\nsun,nan,1\r\n,,\r\n",
        '"cat";"dog";7,5\n"sun";"nan";1',
        "cat  dog 7.5 \n\nsun nan 1\n",
        "first,second,score,remarks\ncat,dog,7.5,checked\nsun,nan,1,\n",
    ],
)
def test_ratings_are_read_as_people_save_them(text):
    assert read(text).pairs == [("cat", "dog", 7.5), ("sun", "nan", 1)]


def test_ratings_with_an_unnamed_column_are_not_taken_for_analogies():
    with pytest.raises(DataError, match="line 1: expected four words"):
        read("cat dog 7.5 checked\nsun moon 1 checked\n")


def test_a_bad_line_is_named():
    with pytest.raises(DataError, match="line 3: expected four words"):
        read(": part\na b c d\na b c\n")
