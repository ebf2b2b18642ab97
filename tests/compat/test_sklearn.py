import pickle

import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from tests import samples
from w2vcli.compat.sklearn import Embedder

TEXTS = samples.planted(120)
TOPICS = list(map(samples.topic_of, range(120)))


def test_a_grid_search_finds_the_better_embedder():
    search = GridSearchCV(make_pipeline(Embedder(threads=1), LogisticRegression()), {"embedder__dim": [1, 8]}, cv=2)
    best = pickle.loads(pickle.dumps(search.fit(TEXTS, TOPICS).best_estimator_))
    assert best.score(samples.planted(120, seed=1), TOPICS) > 0.95
    assert len(best[0].get_feature_names_out()) == 8


def test_a_dimension_that_the_pretrained_model_lacks_is_refused(trained):
    assert Embedder(pretrained=trained("sgns"), dim=16).fit([]).transform(TEXTS).shape[1] == 16
    with pytest.raises(ValueError, match="has 16 dimensions"):
        Embedder(pretrained=trained("sgns"), dim=10).fit([])


def test_a_pretrained_model_is_used_as_it_is(trained):
    assert samples.purity(Embedder(pretrained=trained("sgns")).fit([]).transform(TEXTS), TOPICS) > 0.95
