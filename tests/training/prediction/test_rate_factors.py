"""Rates by frequency."""

import dataclasses

import numpy as np
import pytest

from w2vcli.formats.strings import Strings
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.training.choices import Choices
from w2vcli.training.models import model_type
from w2vcli.training.prediction.network import Network
from w2vcli.training.summary import CorpusSummary

MODEL = model_type("sgns")
VOCABULARY = Vocabulary(Strings.of(["frequent", "usual", "rare", "single"]), np.array([200_000, 12_500, 781, 1]))


def settings_with(**given):
    return MODEL.settings(Choices(**({"epochs": 2, "window": 1, "sample": 0} | given)), CorpusSummary())


def network_of(settings):
    return Network.of(settings, MODEL.inputs(settings), VOCABULARY)


def test_a_word_that_is_sixteen_times_rarer_learns_twice_as_fast():
    factors = network_of(settings_with(lr=0.05)).rate_factors
    assert factors.inputs == pytest.approx([0.5, 1, 2, 4], rel=1e-3)
    assert factors.outputs == pytest.approx([0.5, 1, 2, 2], rel=1e-3)


@pytest.mark.parametrize("lr, largest", [(0.001, 4), (0.1, 2), (0.5, 1)])
def test_no_word_is_raised_to_a_rate_that_overshoots(lr, largest):
    assert network_of(settings_with(lr=lr)).rate_factors.inputs.max() == largest


def test_a_run_of_many_epochs_speeds_up_no_word():
    assert network_of(settings_with(lr=0.05, epochs=40)).rate_factors.inputs.max() == 1


@pytest.mark.parametrize("given", [{"vectors": "input"}, {"loss": "hs"}, {"negatives_per": "pair"}])
def test_the_textbook_settings_keep_one_rate(given):
    assert (np.array(network_of(settings_with(**given)).rate_factors) == 1).all()


def test_a_warm_start_keeps_one_rate():
    assert not settings_with(has_init=True, vectors="blend").frequency_rates


def test_copies_are_merged_by_how_far_their_rows_move():
    settings = settings_with()
    network = network_of(settings)
    plain = network_of(dataclasses.replace(settings, frequency_rates=None)).update_rates()
    rates = network.update_rates()
    assert rates["input"][:4] == pytest.approx(plain["input"][:4] * network.rate_factors.inputs)
    assert rates["output"] == pytest.approx(plain["output"] * network.rate_factors.outputs)
