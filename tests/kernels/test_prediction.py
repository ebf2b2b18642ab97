"""Every prediction kernel against the twin.

A kernel takes some gradients of one step at the same weights, where the twin takes them in turn. At a small rate that
differs only in the second order, so the changes to the weights must agree within a hundredth.
"""

import itertools

import numpy as np
import pytest

from tests import twins
from w2vcli.formats.strings import Strings
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.runtime.arrays import aligned_rows, row_addresses
from w2vcli.training.choices import Choices
from w2vcli.training.models import model_type
from w2vcli.training.prediction.cbow_learner import POSITION_RATE_FACTOR, longest_stretch
from w2vcli.training.prediction.chunks import new_learner
from w2vcli.training.prediction.hot_rows import HotRows
from w2vcli.training.prediction.learner import Chunk
from w2vcli.training.prediction.network import Network
from w2vcli.training.prediction.weights import empty_weights, output_rows
from w2vcli.training.summary import CorpusSummary

WORDS = 50
RATES = (6e-5, 4e-5)
SEED = 12345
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


def network_of(name, **given):
    model = model_type(name)
    choices = Choices(**({"dim": 16, "window": 3, "sample": 0.02} | given))
    settings = model.settings(choices, CorpusSummary())
    counts = 1000 // np.arange(1, WORDS + 1)
    vocabulary = Vocabulary(Strings.of(f"wörd{number}" for number in range(WORDS)), counts)
    return Network.of(settings, model.inputs(settings), vocabulary)


def views_of(network, weights):
    """The weights without their padding."""
    views = {}
    for name in ("input", "documents", "positions"):
        if name in weights:
            views[name] = weights[name][:, : network.settings.dim]
    views["output"] = output_rows(network, weights)
    views["bias"] = weights.get("bias", np.zeros(WORDS))[:WORDS]
    return views


def snapshot(views):
    copies = {name: view.astype(np.float64) for name, view in views.items()}
    copies["output"] = copies["output"].reshape(len(copies["output"]), -1)
    return copies


def learn_as_twin(network, weights, tokens, learner, rates):
    """The twin takes from the learner only how long its lists of noise words are, and how often they are used."""
    kept = twins.subsample(tokens.tolist(), network.vocabulary.counts, network.settings.sample, SEED)
    if network.settings.negatives_per == "block":
        tables = learner._tables
        uses = 2**tables.reuse // tables.cycle
        examples = twins.block_examples(network, kept, SEED, tables.noise, tables.cycle, uses)
        return twins.learn_blocks(network, weights, kept, examples, rates, POSITION_RATE_FACTOR)
    layer = network.output_layer
    noise = twins.noise_sets(layer.alias, layer.negative, len(learner._plan.noise), learner._targets.noise_uses)
    next(noise)
    return twins.learn(network, weights, kept, noise, rates)


def assert_matches_twin(model, length=90, hot=None, repeated=slice(0), rates=RATES, **given):
    network = network_of(model, **given)
    dimension = network.settings.dim
    generator = np.random.default_rng(0)
    tokens = generator.integers(-1, WORDS, length).astype(np.int32)
    tokens[repeated] = WORDS - 1
    tokens[[20, 21, 23, 60, -1]] = twins.END
    weights = empty_weights(network) | {"documents": aligned_rows(np.zeros((6, dimension)))}
    views = views_of(network, weights)
    for view in views.values():
        view[:] = generator.normal(0, 0.7 / dimension**0.25, view.shape)
    before = snapshot(views)
    expected = snapshot(views)
    learner = new_learner(network, weights, hot=hot)
    expected_loss, expected_count = learn_as_twin(network, expected, tokens, learner, rates)

    chunk = Chunk(tokens, row_addresses(weights["documents"], np.arange(6)))
    loss, count = learner.learn(chunk, np.uint64(SEED), *rates)
    learner.merge()

    assert expected_count > 50
    assert count == pytest.approx(expected_count)
    assert loss == pytest.approx(expected_loss, rel=1e-3)
    for name, found in snapshot(views).items():
        change = np.abs(expected[name] - before[name]).max()
        tolerance = 0.01 * change + 1e-6 if change else 0
        assert np.abs(found - expected[name]).max() <= tolerance, name
    assert not weights["input"][:, dimension:].any()


@pytest.mark.parametrize("negative", [1, 5, 25])
@pytest.mark.parametrize("dim", [1, 7, 16, 100, 300])
@pytest.mark.parametrize("per", ["window", "pair"])
def test_skipgram_matches_its_twin(per, dim, negative):
    assert_matches_twin("sgns", dim=dim, negative=negative, negatives_per=per)


@pytest.mark.parametrize("negative, window", [(1, 1), (5, 4), (11, 7)])
@pytest.mark.parametrize("dim", [1, 16, 100, 300])
@pytest.mark.parametrize(
    "model, combine", [("sgns", None), ("cbow", None), ("cbow", "positional"), ("pv-dbow", None), ("pv-dm", None)]
)
def test_blocks_match_their_twin(model, combine, dim, negative, window):
    assert_matches_twin(model, dim=dim, negative=negative, window=window, combine=combine, negatives_per="block")


@pytest.mark.parametrize("variant", ["cbow-mean", "cbow-sum-history", "pv-dbow", "pv-dm-mean", "pv-dm-sum-history"])
def test_noise_for_each_window_matches_its_twin(variant):
    model, given = VARIANTS[variant]
    assert_matches_twin(model, negatives_per="window", **given)


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("loss", ["ns", "hs", "ns+hs", "softmax"])
def test_every_model_matches_its_twin_under_every_loss(loss, variant):
    model, given = VARIANTS[variant]
    assert_matches_twin(model, loss=loss, **given)


@pytest.mark.parametrize("model, per", [("sgns", "pair"), *itertools.product(["sgns", "cbow"], ["window", "block"])])
def test_subwords_match_their_twin(model, per):
    assert_matches_twin(model, subwords="3-4", negatives_per=per)


@pytest.mark.parametrize("model", ["sgns", "cbow", "pv-dbow", "pv-dm"])
@pytest.mark.parametrize("per", ["window", "block"])
def test_a_long_text_matches_its_twin(per, model):
    assert_matches_twin(model, length=2600, negatives_per=per)


@pytest.mark.parametrize("variant", ["sgns", "cbow-mean", "pv-dbow", "pv-dm-concat"])
def test_learning_on_copies_of_some_rows_matches_the_twin(variant):
    copied = HotRows(3, np.arange(3, 23), np.array([0, 8, 20]), np.ones(20, np.float32))
    model, given = VARIANTS[variant]
    assert_matches_twin(model, length=2600, hot={"input": copied, "output": copied}, **given)


@pytest.mark.parametrize("model", ["sgns", "cbow"])
@pytest.mark.parametrize("per", ["window", "block"])
def test_a_fixed_window_matches_its_twin(per, model):
    assert_matches_twin(model, negatives_per=per, fixed_window=True)


@pytest.mark.parametrize("model", ["cbow", "pv-dm"])
@pytest.mark.parametrize("rate", [0.1, 0.5])
def test_the_short_stretches_of_a_high_rate_match_their_twin(model, rate):
    assert_matches_twin(model, lr=rate)


def test_a_positional_stretch_leaves_room_for_its_vectors_to_grow():
    """At the default rate on Wikipedia, stretches of 32 words diverge, and those of 8 do not."""
    assert longest_stretch(network_of("cbow", window=1, sample=1e-4, combine="mean", vectors="input")) == 32
    assert longest_stretch(network_of("cbow", window=1, sample=1e-4, combine="positional")) == 8


@pytest.mark.parametrize("model, combine", [("cbow", "mean"), ("cbow", "positional"), ("pv-dm", "mean")])
def test_a_repetitive_stretch_matches_its_twin(model, combine):
    steady_rates = (2e-5, 2e-5)  # the twin learns it whole, at the rate of its first word
    assert_matches_twin(model, length=200, repeated=slice(90, 150), rates=steady_rates, combine=combine, window=7)


@pytest.mark.parametrize("model", ["sgns", "cbow", "pv-dm"])
def test_the_loss_of_a_long_text_is_estimated_from_a_sample(model):
    """While the output rows are zero, every prediction has the same loss."""
    network = network_of(model, sample=0)
    tokens = np.random.default_rng(0).integers(0, WORDS, 20_000).astype(np.int32)
    weights = empty_weights(network)
    documents = aligned_rows(np.zeros((1, network.settings.dim)))
    chunk = Chunk(tokens, row_addresses(documents, np.arange(1)))
    loss, count = new_learner(network, weights).learn(chunk, np.uint64(SEED), *RATES)
    assert loss / count == pytest.approx(6 * np.log(2), rel=0.01)
