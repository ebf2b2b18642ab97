"""Rates by frequency: a rare word learns faster than the run's rate, and a frequent one slower.

At one rate for all, a rare word's rows are still on their way when a short run ends, while a frequent word's have long
arrived, and only jitter. So a word that takes part in n predictions of the run learns at the run's rate times

    min((_PLAIN_UPDATES / n)^_EXPONENT, the largest factor)

A factor scales all of a row's gradient, so the optimum stays where it is.
"""

from typing import NamedTuple

import numpy as np

from w2vcli.runtime.arrays import Array
from w2vcli.training.prediction.examples import Inputs
from w2vcli.training.settings import PredictionSettings

# These were tuned on skip-gram's scores, on 1 and 17 million words of Wikipedia.
_PLAIN_UPDATES = 50_000  # of a word that learns at the run's own rate
_EXPONENT = 0.25
_LARGEST_INPUT_FACTOR = 4.0
_LARGEST_OUTPUT_FACTOR = 2.0  # as noise, an output row gets many updates in a row
_FASTEST_RATE = 0.2  # to which a factor may raise --lr; beyond it, single updates overshoot
# The most that a factor may make of the rate times the updates from one occurrence, in all epochs together. Beyond it,
# a rare word learns its few contexts by heart.
_MOST_OCCURRENCE_EFFORT = 3.0


class RateFactors(NamedTuple):
    """For each word, how many times faster than the run's rate its rows learn, as float32."""

    inputs: Array
    outputs: Array


def rate_factors(settings: PredictionSettings, inputs: Inputs, kept_counts: Array) -> RateFactors:
    """`kept_counts` says how often each word occurs in an epoch, after subsampling."""
    if not settings.frequency_rates:
        ones = np.ones(len(kept_counts), np.float32)
        return RateFactors(ones, ones)
    occurrence_updates = settings.epochs * inputs.predictions
    updates = np.maximum(kept_counts * settings.epochs * inputs.neighbours, 1)
    fastest_rate = min(_MOST_OCCURRENCE_EFFORT / occurrence_updates, _FASTEST_RATE)
    largest = np.clip(fastest_rate / settings.lr, 1, _LARGEST_INPUT_FACTOR)
    factors = np.minimum((_PLAIN_UPDATES / updates) ** _EXPONENT, largest).astype(np.float32)
    return RateFactors(factors, np.minimum(factors, np.float32(_LARGEST_OUTPUT_FACTOR)))
