"""Training a pruned classifier further, so that the features that it has kept make up for the others."""

import dataclasses

from w2vcli.classify.supervised.static_features import FeatureCorpus
from w2vcli.classify.supervised.trainer import Lessons, SupervisedTrainer
from w2vcli.corpus.loading import CorpusRequest, WordFilter, read_corpus
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.sources import Source, paths_of
from w2vcli.corpus.tokenizers import STORED_TOKENIZERS
from w2vcli.formats.label_model import LabelModel
from w2vcli.formats.privacy import Privacy
from w2vcli.runtime.resources import Compute
from w2vcli.training.loop import Loop
from w2vcli.training.settings import SupervisedSettings


def retrained(
    model: LabelModel, source: Source, reading: Reading, compute: Compute, *, epochs: int, lr: float
) -> LabelModel:
    """As fastText does it: with no dropout, and no calibration afterwards."""
    resources = compute.resources()
    reading = dataclasses.replace(
        reading, tokenizer=STORED_TOKENIZERS[model.tokenizer], label_prefix=model.prefix, labelled=True
    )
    corpus = read_corpus(CorpusRequest(source, reading, WordFilter(min_count=1)), resources)
    settings = SupervisedSettings(
        dim=model.arguments.dim,
        epochs=epochs,
        lr=lr,
        loss=model.arguments.loss,
        negative=model.arguments.negative,
        subwords="",  # the trainer takes the features from the model, and not from these two
        buckets=0,
        dropout=0.0,
        no_calibration=True,
    )
    trainer = SupervisedTrainer(settings, model, Lessons(FeatureCorpus(corpus), is_pruned=True), resources)
    Loop(trainer, settings, resources.pool).run(lambda epoch: None, epochs)
    return dataclasses.replace(trainer.model(), privacy=model.privacy | Privacy.of(paths_of(source)))
