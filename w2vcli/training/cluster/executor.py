"""The executor that runs a job's stages on a cluster. `pipeline/executors.py` has the interface."""

import functools
import itertools
from collections.abc import Iterator

from w2vcli.classify.supervised import Supervised
from w2vcli.classify.supervised.distributed import ClusterSupervisedTrainer
from w2vcli.corpus.loading import CorpusRequest, count_words, encoded_file
from w2vcli.formats.vocabulary import Entry
from w2vcli.runtime.resources import Resources
from w2vcli.training.cluster.text import ShardedText
from w2vcli.training.cluster.workers import WorkerPool
from w2vcli.training.model_type import ModelType
from w2vcli.training.models.docmodel.distributed import ClusterDocumentTrainer
from w2vcli.training.models.glove.distributed import ClusterGloveTrainer
from w2vcli.training.prediction.distributed import ClusterPredictionTrainer
from w2vcli.training.prediction.model import PredictionModel
from w2vcli.training.settings import DocModelSettings, GloveSettings, Settings, SupervisedSettings
from w2vcli.training.trainer import Trainer, TrainingData


class ClusterExecutor:
    def __init__(self, workers: WorkerPool, resources: Resources) -> None:
        self._workers, self._resources = workers, resources
        self._roles = (f"text {number}" for number in itertools.count())

    def count_words(self, request: CorpusRequest) -> Iterator[Entry]:
        if encoded_file(request.source):
            return count_words(request, self._resources)
        role = next(self._roles)
        text = ShardedText(self._workers, role, request, self._resources, whole_lines=False, keep_tokens=False)
        return request.word_filter.choose(text.ranked, text.name, text.words)

    def read(self, request: CorpusRequest, whole_lines: bool = True) -> ShardedText:
        self._text = ShardedText(self._workers, next(self._roles), request, self._resources, whole_lines)
        self._text.choose_vocabulary()
        return self._text

    def trainer(self, model: ModelType[Settings], settings: Settings, data: TrainingData) -> Trainer:
        """A model with no trainer for a cluster runs on the driver, on what the workers counted."""
        if isinstance(model, PredictionModel):
            network, start = model.network(settings, self._text.vocabulary, self._text.catalog, data.start)
            return ClusterPredictionTrainer(network, start, self._workers, self._text)
        if isinstance(model, Supervised) and isinstance(settings, SupervisedSettings):
            data.corpus, kind = self._text.corpus(), functools.partial(ClusterSupervisedTrainer, self._workers)
            return model.trainer(settings, data, self._resources, kind)
        if isinstance(settings, GloveSettings):
            return ClusterGloveTrainer(settings, data, self._resources, self._workers)
        if isinstance(settings, DocModelSettings):
            return ClusterDocumentTrainer(settings, data, self._resources, self._workers)
        return model.trainer(settings, data, self._resources)
