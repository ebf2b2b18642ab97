"""gensim's small functions, with gensim itself as the judge."""

import random

import gensim
import numpy as np
import pytest
import scipy.sparse
from gensim.test.utils import common_texts, datapath

from w2vcli.compat.gensim import matutils, utils
from w2vcli.compat.gensim.parsing import PorterStemmer, preprocessing
from w2vcli.compat.gensim.test import utils as test_utils

FILTERS = [name for name in vars(preprocessing) if name.startswith(("strip_", "split_"))]


@pytest.mark.parametrize("name", [*FILTERS, "remove_stopwords", "stem_text", "preprocess_string"])
def test_filters_give_gensims_text(name):
    pieces = ["the", "Otters", "é", "a", "12", "٣", " ", "\t", "\n", "<", ">", "_", "!?", "\\", "possibly"]
    generator = random.Random(0)
    for _ in range(200):
        text = "".join(generator.choices(pieces, k=12)).encode()
        assert getattr(preprocessing, name)(text) == getattr(gensim.parsing.preprocessing, name)(text)


def test_stems_are_gensims():
    words = set(preprocessing.read_file(datapath("lee_background.cor")).decode().split())
    text = " ".join([*words, "archaeology", "possibly", "as"])
    assert PorterStemmer().stem_sentence(text) == gensim.parsing.PorterStemmer().stem_sentence(text)


def test_word_lists_are_gensims():
    assert preprocessing.STOPWORDS == gensim.parsing.preprocessing.STOPWORDS
    assert test_utils.common_texts == common_texts


@pytest.mark.parametrize("norm", ["l1", "l2", "unique"])
def test_unitvec_is_gensims(norm):
    for vector in [np.float32([3, 0, -4]), np.array([3, 0, -4]), np.zeros(2), [(0, 3.0), (5, -4.0)], []]:
        ours, length = matutils.unitvec(vector, norm, return_norm=True)
        theirs, their_length = gensim.matutils.unitvec(vector.copy(), norm, return_norm=True)
        np.testing.assert_allclose(ours, theirs, rtol=1e-6)
        assert np.asarray(ours).dtype == np.asarray(theirs).dtype
        assert length == pytest.approx(their_length)
    sparse = scipy.sparse.csr_matrix([[3, 0, -4]])
    np.testing.assert_allclose(matutils.unitvec(sparse, norm).data, gensim.matutils.unitvec(sparse, norm).data)


@pytest.mark.parametrize("topn", [None, 0, 2, 9])
@pytest.mark.parametrize("reverse", [False, True])
def test_argsort_is_gensims(topn, reverse):
    values = [0.5, -1, 3, 2]
    assert list(matutils.argsort(values, topn, reverse)) == list(gensim.matutils.argsort(values, topn, reverse))


def test_an_encoding_opens_a_file_as_text(tmp_path):
    with utils.open(tmp_path / "text.gz", "wb", encoding="utf8") as file:
        file.write("é")
    assert preprocessing.read_file(tmp_path / "text.gz") == "é".encode()
