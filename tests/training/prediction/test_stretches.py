"""CBOW and PV-DM take many gradients at the same weights, which must neither overshoot nor leak between documents."""

import math

import numpy as np
import pytest

import w2vcli


@pytest.fixture(scope="module")
def few_words():
    """Documents of one of three overlapping topics, each with four words of which one is most of the text."""
    generator = np.random.default_rng(0)
    documents = []
    for topic in generator.integers(0, 3, 300):
        numbers = 3 * topic + generator.choice(4, 200, p=[0.6, 0.2, 0.1, 0.1])
        documents.append([f"w{number}" for number in numbers])
    return documents


@pytest.mark.parametrize("model", ["cbow", "pv-dm"])
@pytest.mark.parametrize("combine, window", [("mean", 5), ("mean", 20), ("sum", 5)])
def test_a_tiny_vocabulary_without_subsampling_is_learnt(few_words, model, combine, window):
    trained = w2vcli.train(few_words, model=model, combine=combine, window=window, sample=0, epochs=3, threads=1)
    untrained_loss = 6 * math.log(2)
    assert trained.history[-1] < 0.6 * untrained_loss


@pytest.mark.parametrize("negative", [5, 12])
def test_an_inferred_vector_does_not_depend_on_the_other_documents(few_words, negative):
    model = w2vcli.train(few_words, model="pv-dm", window=5, negative=negative, sample=0, epochs=1, threads=1)
    texts = [words[:length] for words, length in zip(few_words, [1, 3, 9, 32, 33, 100])]
    alone = [model.infer([text])[0] for text in texts]
    np.testing.assert_array_equal(model.infer(texts), alone)
