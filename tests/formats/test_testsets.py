from pathlib import Path

import pytest

from w2vcli.formats.decoding import UTF8
from w2vcli.formats.testsets import read_testset
from w2vcli.runtime.errors import DataError


def read(text):
    Path("set").write_bytes(text.encode())
    return read_testset("set", UTF8)


@pytest.mark.parametrize(
    "text",
    [
        "# a comment\ncat\tdog\t7.5\nsun\tnan\t1\n",
        "\ufeffWord 1,Word 2,Human (mean)\r\ncat,dog,7.5\r\nsun,nan,1\r\n,,\r\n",
        '"cat";"dog";7,5\n"sun";"nan";1',
        "cat  dog 7.5 \n\nsun nan 1\n",
        "first,second,score,remarks\ncat,dog,7.5,checked\nsun,nan,1,\n",
        "cat dog 7.5 checked\nsun nan 1 checked\n",
        "cat\tdog\tV\t7.5\tSYNONYMS\nsun\tnan\tV\t1\tNONE\n",  # SimVerb-3500
        "cat\tdog\t7.5\t7\t8\nsun\tnan\t1\t0\t2\t1\n",  # Rare Words
        "Word 1,Word 2,Human (mean),1,2\ncat,dog,7.5,7,8\nsun,nan,1,0,2\n",  # WordSim-353's two halves
        "WORD1 WORD2 POS TYPE AVG_SCORE STD\ncat dog N cohyp 7.5 1.1\nsun nan N no-rel 1 0.2\n",  # HyperLex
        '"","a","b","sd","rating"\n"1","cat","dog",2,7.5\n"2","sun","nan",3,1\n',  # R's write.csv
        "1;cat;dog;7,5\n2;sun;nan;1\n",
        "Our ratings,,\n\nfirst,second,score\ncat,dog,7.5\nsun,nan,1\n",
        "# Word 1\tWord 2\traters\tHuman (mean)\ncat\tdog\t9\t7.5\nsun\tnan\t12\t1\n",
    ],
)
def test_ratings_are_read_as_people_save_them(text):
    assert read(text).pairs == [("cat", "dog", 7.5), ("sun", "nan", 1)]


def test_several_unnamed_columns_of_numbers_are_ambiguous():
    with pytest.raises(DataError, match="2 columns of numbers and no header"):
        read("cat dog 12 7.5\nsun moon 11 1\n")


def test_words_may_be_numbers():
    assert read("12 13 0.5\n14 15 1\n").pairs == [("12", "13", 0.5), ("14", "15", 1)]
    assert read("1 one 2 two\none 1 two 2\n").sections[0][1][1].answers == ["2"]


def test_too_many_pairs_to_set_against_each_other_are_refused():
    with pytest.raises(DataError, match="the limit is 1,000"):
        read("a b\n" * 1001)


def test_a_bad_line_is_named():
    with pytest.raises(DataError, match="line 3: expected four words"):
        read(": part\na b c d\na b c\n")


@pytest.mark.parametrize("header", ["", "score\tfirst\tsecond\tkind\n"])
def test_a_rating_may_come_before_its_words(header):
    text = header + "9.1\tkettle\tladle\tnoun\n8\totter\theron\tnoun\n"
    assert read(text).pairs == [("kettle", "ladle", 9.1), ("otter", "heron", 8)]
