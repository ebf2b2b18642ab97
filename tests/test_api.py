from pathlib import Path

import numpy as np
import pytest

import w2vcli
from tests import samples


def test_paths_strings_and_token_lists_train_as_the_command_does(cli, corpus):
    cli("train --model sgns corpus.txt --dim 16 --threads 1 --min-count 2")
    texts = samples.planted()
    for source in ("corpus.txt", corpus, iter(texts), (text.split() for text in texts)):
        w2vcli.train(source, model="sgns", dim=16, threads=1, min_count=2).save("m.w2v")
        assert Path("m.w2v").read_bytes() == Path("corpus.sgns.w2v").read_bytes()
    assert not np.allclose(w2vcli.train(corpus, dim=16, threads=1, seed=2).vectors, w2vcli.load("m.w2v").vectors)


def test_a_model_answers_by_key(trained):
    model = w2vcli.load(trained("pv-dbow"))
    assert model.vectors.shape == (len(model.keys), 16) and (model["A1"] == model.vectors[model.keys.index("a1")]).all()
    assert "a1" in model and "e1" not in model and (model.docs["b-1"] == model.docs.vectors[1]).all()
    assert (model.infer([["a1", "a2"]]) == model.infer(["A1, a2!"])).all()
    with pytest.raises(KeyError, match="nearest spellings: a14"):
        model["a144"]


@pytest.mark.parametrize("options", [{"size": 10}, {"dim": 0}, {"dim": "9"}, {"x_max": 3}, {"model": "bert"}])
def test_a_bad_option_is_a_value_error_that_names_it(options):
    with pytest.raises(ValueError, match=next(iter(options)).replace("_", "-")):
        w2vcli.train(["a"], **options)
