"""The defaults that let a small corpus train."""

import pytest

import w2vcli
from w2vcli.training.choices import Choices
from w2vcli.training.models import model_type
from w2vcli.training.summary import CorpusSummary


@pytest.mark.parametrize(
    ("model", "expected"), [("sgns", [40, 31, 14, 7, 7]), ("cbow", [40, 31, 14, 7, 7]), ("glove", [25, 25, 20, 10, 10])]
)
def test_a_smaller_corpus_gets_more_epochs(model, expected):
    corpora = [CorpusSummary(known_tokens=tokens) for tokens in (100_000, 500_000, 2_500_000, 16_000_000, 10**10)]
    assert [model_type(model).settings(Choices(), corpus).epochs for corpus in corpora] == expected


@pytest.mark.parametrize("model", ["sgns", "cbow"])
@pytest.mark.parametrize("text", ["cat sat", "the cat sat on the mat"])
def test_a_tiny_corpus_trains_with_the_defaults(model, text):
    assert "cat" in w2vcli.train([text], model=model, min_count=1)
