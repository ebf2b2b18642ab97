import pytest

import w2vcli
from w2vcli.api.options import Options
from w2vcli.corpus.sources import source_of
from w2vcli.training.job import Training
from w2vcli.training.request import training_request
from w2vcli.training.settings import FROM_DATA


@pytest.mark.parametrize("model", ["sgns", "glove"])
def test_stages_called_apart_give_the_model_of_one_run(model, corpus):
    options, seen = {"dim": 16, "epochs": 3, "threads": 1}, []
    with Training(training_request(source_of(corpus), model, Options(options))) as training:
        assert training.build_vocabulary().size == 65
        assert FROM_DATA not in vars(training.initialise_weights()).values()
        training.train_epochs(until=1, on_epoch=seen.append)
        early = training.result().words[""].store.matrix().copy()
        training.train_epochs(on_epoch=seen.append)
        final = training.result().words[""].store.matrix()
    assert [epoch.number for epoch in seen] == [1, 2, 3] and (early != final).any()
    assert (final == w2vcli.train(corpus, model, **options).vectors).all()
