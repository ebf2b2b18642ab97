import random

import numpy as np
import pytest

from w2vcli.formats.ngrams import bucket_lists
from w2vcli.formats.strings import Strings
from w2vcli.runtime.arrays import aligned_rows
from w2vcli.runtime.parallel import Pool
from w2vcli.vectors.ngram_regression import NgramModel, NgramRegression, hashed_ngrams


def random_words(count, letters):
    generator = random.Random(1)
    return Strings.of("".join(generator.choices(letters, k=generator.randrange(9))) for _ in range(count))


def lists_of(offsets, buckets):
    return [sorted(part.tolist()) for part in np.split(buckets, offsets[1:-1])]


def regression_twin(words, counts, targets, model, passes):
    """The first pass's predictions, and the last one's rows by bucket."""
    offsets, buckets = bucket_lists(words, *model.lengths, model.buckets)
    uses = np.bincount(buckets)
    rows = {bucket: np.zeros(targets.shape[1]) for bucket in np.flatnonzero(uses >= model.least_uses)}
    variances = dict.fromkeys(rows, 1.0)
    predictions = []
    for ngrams, count, target in passes * list(zip(lists_of(offsets, buckets), counts, targets)):
        size = max(len(ngrams), 1)
        with_rows = [bucket for bucket in ngrams if bucket in rows]
        prediction = sum((rows[bucket] for bucket in with_rows), np.zeros_like(target)) / np.sqrt(size)
        predictions.append(prediction)
        spread = model.noise * (1 + 50 / count) + sum(variances.get(bucket, 1.0) for bucket in ngrams) / size
        for bucket in with_rows:
            rows[bucket] += (target - prediction) * variances[bucket] / (spread * np.sqrt(size))
            variances[bucket] -= variances[bucket] ** 2 / (spread * size)
    return np.array(predictions[: len(words)]), rows


@pytest.mark.parametrize("lengths", [(3, 6), (1, 1), (1, 3), (2, 2), (12, 20)])
def test_compiled_ngrams_are_those_of_queries(lengths):
    words = random_words(300, "ab<é語😀")
    compiled = hashed_ngrams(words, lengths, 2_000_000, Pool(2))
    assert lists_of(*compiled) == lists_of(*bucket_lists(words, *lengths, 2_000_000))


@pytest.mark.parametrize(("dimension", "least_uses"), [(5, 1), (40, 2), (150, 2)])
def test_the_regression_equals_its_twin_on_any_threads(dimension, least_uses):
    words = random_words(120, "abcd")
    counts = np.arange(120, 0, -1)
    targets = np.random.default_rng(0).normal(size=(120, dimension)).astype(np.float32)
    model = NgramModel((3, 5), 500, least_uses, noise=0.7)
    predictions, rows = regression_twin(words, counts, targets.astype(np.float64), model, passes=2)

    order = np.arange(120)[::-1].copy()  # so the regression is given the rarest word first
    arguments = (words.take(order), counts[order], order, model)
    alone = NgramRegression(*arguments, Pool(1))
    shared = NgramRegression(*arguments, Pool(3))
    errors = aligned_rows(targets[order])
    shared_errors = aligned_rows(targets[order])
    alone.subtract_predictions(errors)
    shared.subtract_predictions(shared_errors)

    assert sorted(alone.used) == list(rows)
    np.testing.assert_allclose(errors[order, :dimension], targets - predictions, atol=1e-5)
    np.testing.assert_allclose(alone.rows(targets[order], passes=2), list(rows.values()), atol=1e-5)
    assert np.array_equal(shared_errors, errors)
    assert np.array_equal(shared.rows(targets, passes=2), alone.rows(targets, passes=2))
