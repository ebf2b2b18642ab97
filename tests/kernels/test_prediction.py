"""Every prediction kernel against the twin.

A kernel takes some gradients of one step at the same weights, where the twin takes them in turn. At a small rate that
differs only in the second order, so the changes to the weights must agree within a hundredth.
"""

import itertools

import numpy as np
import pytest

from tests import twins
from w2vcli.api.options import Options
from w2vcli.formats.strings import Strings
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.runtime.arrays import aligned_rows, row_addresses
from w2vcli.training.models import model_type
from w2vcli.training.prediction.chunks import new_learner
from w2vcli.training.prediction.examples import Targets
from w2vcli.training.prediction.hot_rows import HotRows
from w2vcli.training.prediction.learner import Chunk
from w2vcli.training.prediction.network import Network
from w2vcli.training.prediction.weights import empty_weights, output_rows

WORDS, RATES, SEED = 50, (1.5e-4, 1e-4), 12345


def assert_matches_twin(name, length=90, hot=None, labels=None, **given):
    model, generator = model_type(name), np.random.default_rng(0)
    settings = model.settings(Options({"dim": 16, "window": 3, "sample": 0.02} | given))
    counts, dimension = 1000 // np.arange(1, WORDS + 1), settings.dim
    vocabulary = Vocabulary(Strings.of(f"wörd{number}" for number in range(WORDS)), counts)
    targets = Targets(counts) if labels is None else Targets(counts[:9], labels)
    network = Network.of(settings, model.inputs(settings), targets, vocabulary)
    tokens = generator.integers(-1, WORDS, length).astype(np.int32)
    tokens[[20, 21, 23, 60, -1]] = twins.END

    weights = empty_weights(network) | {"documents": aligned_rows(np.zeros((6, dimension)))}
    views = {name: weights[name][:, :dimension] for name in ("input", "documents", "positions") if name in weights}
    views |= {
        "output": output_rows(network, weights),
        "bias": weights.get("bias", np.zeros(WORDS))[: len(targets.counts)],
    }
    for view in views.values():
        view[:] = generator.normal(0, 0.7 / dimension**0.25, view.shape)

    def snapshot():
        flat = {name: view.astype(np.float64) for name, view in views.items()}
        return flat | {"output": flat["output"].reshape(len(flat["output"]), -1)}

    before, expected, learner = snapshot(), snapshot(), new_learner(network, weights, hot=hot)
    kept = twins.subsample(tokens.tolist(), counts, settings.sample, SEED)
    if settings.negatives_per == "block":
        tables = learner._tables
        examples = twins.block_examples(
            network, kept, SEED, tables.noise, tables.cycle, 2**tables.reuse // tables.cycle
        )
        loss, count = twins.learn_blocks(network, expected, kept, examples, RATES, tables.pace)
    else:
        layer = network.output_layer
        noise = twins.noise_sets(layer.alias, layer.negative, len(learner._plan.noise), learner._targets.noise_uses)
        next(noise)
        loss, count = twins.learn(network, expected, kept, noise, RATES)

    tally = learner.learn(
        Chunk(tokens, row_addresses(weights["documents"], np.arange(6)), labels), np.uint64(SEED), *RATES
    )
    learner.merge()
    assert count > 50 and tally == (pytest.approx(loss, rel=1e-3), pytest.approx(count))
    for name, found in snapshot().items():
        change = np.abs(expected[name] - before[name]).max()
        assert np.abs(found - expected[name]).max() <= 0.01 * change + 1e-6 * bool(change), name
    assert not weights["input"][:, dimension:].any()


@pytest.mark.parametrize("negative", [1, 5, 25])
@pytest.mark.parametrize("dim", [1, 7, 16, 100, 300])
@pytest.mark.parametrize("per", ["window", "pair"])
def test_skipgram_matches_its_twin(per, dim, negative):
    assert_matches_twin("sgns", dim=dim, negative=negative, negatives_per=per)


@pytest.mark.parametrize("negative, window", [(1, 1), (5, 4), (11, 7)])
@pytest.mark.parametrize("dim", [1, 16, 100, 300])
@pytest.mark.parametrize("model, combine", [("sgns", None), ("cbow", None), ("cbow", "positional"), ("pv-dbow", None)])
def test_blocks_match_their_twin(model, combine, dim, negative, window):
    assert_matches_twin(model, dim=dim, negative=negative, window=window, combine=combine, negatives_per="block")


@pytest.mark.parametrize("variant", ["cbow-mean", "cbow-sum-history", "pv-dbow"])
def test_noise_for_each_window_matches_its_twin(variant):
    model, given = VARIANTS[variant]
    assert_matches_twin(model, negatives_per="window", **given)


VARIANTS = {
    "sgns": ("sgns", {}),
    "cbow-mean": ("cbow", {}),
    "cbow-sum-history": ("cbow", {"combine": "sum", "history": True}),
    "pv-dbow": ("pv-dbow", {}),
    "pv-dbow-words": ("pv-dbow", {"train_words": True}),
    "pv-dm-mean": ("pv-dm", {}),
    "pv-dm-sum-history": ("pv-dm", {"combine": "sum", "history": True}),
    "pv-dm-concat": ("pv-dm", {"combine": "concat", "history": True}),
}


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("loss", ["ns", "hs", "ns+hs", "softmax"])
def test_every_model_matches_its_twin_under_every_loss(loss, variant):
    model, given = VARIANTS[variant]
    assert_matches_twin(model, loss=loss, **given)


@pytest.mark.parametrize("model, per", [("sgns", "pair"), *itertools.product(["sgns", "cbow"], ["window", "block"])])
def test_subwords_match_their_twin(model, per):
    assert_matches_twin(model, subwords="3-4", negatives_per=per)


@pytest.mark.parametrize("model", ["sgns", "cbow", "pv-dbow"])
@pytest.mark.parametrize("per", ["window", "block"])
def test_a_long_text_matches_its_twin(per, model):
    assert_matches_twin(model, length=2600, negatives_per=per)


@pytest.mark.parametrize("variant", ["sgns", "cbow-mean", "pv-dbow", "pv-dm-concat"])
def test_learning_on_copies_of_some_rows_matches_the_twin(variant):
    copied = HotRows(3, np.arange(3, 23), np.array([0, 8, 20]), np.ones(20, np.float32))
    model, given = VARIANTS[variant]
    assert_matches_twin(model, length=2600, hot={"input": copied, "output": copied}, **given)


@pytest.mark.parametrize("model", ["sgns", "cbow"])
@pytest.mark.parametrize("loss", ["ns", "hs", "softmax"])
def test_labels_as_targets_match_their_twin(loss, model):
    assert_matches_twin(model, loss=loss, labels=np.array([3, 0, 8, 1, 3], np.int32))


@pytest.mark.parametrize("model", ["sgns", "cbow"])
@pytest.mark.parametrize("per", ["window", "block"])
def test_a_fixed_window_matches_its_twin(per, model):
    assert_matches_twin(model, negatives_per=per, fixed_window=True)
