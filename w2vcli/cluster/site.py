"""A job's stages on a cluster, with the face of `pipeline.site.LocalSite`."""

import itertools
from collections.abc import Iterator
from typing import Any

from w2vcli.cluster.crew import Crew
from w2vcli.cluster.docmodel import ClusterDocumentTrainer
from w2vcli.cluster.glove import ClusterGloveTrainer
from w2vcli.cluster.prediction import ClusterPredictionTrainer
from w2vcli.cluster.text import ShardedText
from w2vcli.formats.vocabulary import Entry
from w2vcli.models.base import Job, Trainer
from w2vcli.text.encoding import Resources
from w2vcli.text.reading import Order, count_words, encoded_file

_TRAINERS = {"glove": ClusterGloveTrainer, "docmodel": ClusterDocumentTrainer}


class ClusterSite:
    def __init__(self, crew: Crew, resources: Resources) -> None:
        self._crew, self._resources = crew, resources
        self._roles = (f"text {number}" for number in itertools.count())

    def count_words(self, order: Order) -> Iterator[Entry]:
        if encoded_file(order.source):
            return count_words(order, self._resources)
        text = ShardedText(self._crew, next(self._roles), order, self._resources, whole_lines=False, keep_tokens=False)
        return order.selection.choose(text.ranked, text.name, text.words)

    def read(self, order: Order, whole_lines: bool = True) -> ShardedText:
        text = ShardedText(self._crew, next(self._roles), order, self._resources, whole_lines)
        text.settle()
        return text

    def trainer(self, module: Any, job: Job, text: Any) -> Trainer:
        """A model with no trainer for a cluster runs on the driver, on what the workers counted."""
        if module.needs(job.settings) == "corpus":
            return ClusterPredictionTrainer(job, module.design(job.settings), self._crew, text)
        spread = _TRAINERS.get(job.settings.model)
        trainer: Trainer = spread(job, self._crew) if spread else module.trainer(job)
        return trainer
