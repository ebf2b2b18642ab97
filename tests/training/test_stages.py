import pytest

import w2vcli
from w2vcli.api.options import Options
from w2vcli.api.training_job import training_request
from w2vcli.corpus.sources import source_of
from w2vcli.training.job import Training


@pytest.mark.parametrize("model", ["sgns", "glove"])
def test_stages_called_apart_give_the_model_of_one_run(model, corpus):
    options = {"dim": 16, "epochs": 3, "threads": 1}
    seen = []
    with Training(training_request(source_of(corpus), model, Options(options))) as training:
        assert training.build_vocabulary().size == 65
        settings = training.initialise_weights()
        training.train_epochs(until=1, on_epoch=seen.append)
        early = training.result().words[""].store.matrix().copy()
        training.train_epochs(on_epoch=seen.append)
        final = training.result().words[""].store.matrix()
    assert [epoch.number for epoch in seen] == [1, 2, 3] and (early != final).any()
    whole = w2vcli.train(corpus, model, **options)
    assert (final == whole.vectors).all() and settings.record().items() <= whole.settings.items()
