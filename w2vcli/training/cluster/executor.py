"""The executor that runs a job's stages on a cluster. `training/executors.py` has the interface."""

import itertools
from collections.abc import Iterator

from w2vcli.corpus.loading import CorpusRequest, count_words, encoded_file
from w2vcli.formats.vocabulary import Entry
from w2vcli.runtime.resources import Resources
from w2vcli.training.cluster.text import ScannedShards, ShardedText
from w2vcli.training.cluster.workers import WorkerPool
from w2vcli.training.data import TrainingData
from w2vcli.training.model_type import ModelType
from w2vcli.training.settings import Settings
from w2vcli.training.trainer import Trainer


class ClusterExecutor:
    def __init__(self, workers: WorkerPool, resources: Resources) -> None:
        self._workers = workers
        self._resources = resources
        self._text_roles = (f"text {number}" for number in itertools.count())  # a job may read several corpora

    def count_words(self, request: CorpusRequest) -> Iterator[Entry]:
        if encoded_file(request.source):
            return count_words(request, self._resources)
        role = next(self._text_roles)
        shards = ScannedShards(self._workers, role, request, self._resources, whole_lines=False, keep_tokens=False)
        return request.word_filter.choose(shards.ranked, shards.name, shards.words)

    def read(self, request: CorpusRequest, whole_lines: bool = True) -> ShardedText:
        return ShardedText(self._workers, next(self._text_roles), request, self._resources, whole_lines)

    def trainer(self, model: ModelType[Settings], settings: Settings, data: TrainingData) -> Trainer:
        return model.distributed_trainer(settings, data, self._workers, self._resources)
