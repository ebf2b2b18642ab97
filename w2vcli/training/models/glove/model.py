"""GloVe's defaults, and its trainers."""

from typing import TYPE_CHECKING

from w2vcli.runtime.resources import Resources
from w2vcli.training.choices import Choices
from w2vcli.training.data import TrainingData
from w2vcli.training.epochs import default_epochs
from w2vcli.training.model_type import ModelType, Traits
from w2vcli.training.models.glove.trainer import GloveTrainer
from w2vcli.training.settings import GloveSettings
from w2vcli.training.summary import CorpusSummary
from w2vcli.training.trainer import Trainer

if TYPE_CHECKING:
    from w2vcli.training.cluster.workers import WorkerPool

_FEW_TOKENS = 3e6  # below which skip-gram does better
_MOST_EPOCHS = 25  # on 100,000 words, more gain nothing
_MANY_TOKENS = 5e8  # Stanford's x_max is 10 for its demo on 17 million words, and 100 for billions


class Glove(ModelType[GloveSettings]):
    name = "glove"

    def defaults(self, choices: Choices, corpus: CorpusSummary) -> GloveSettings:
        x_max = 10.0 if corpus.known_tokens < _MANY_TOKENS else 100.0
        epochs = default_epochs(choices, corpus, usual=10, most=_MOST_EPOCHS)
        return GloveSettings(window=corpus.window(default=20), epochs=epochs, lr=0.2, x_max=x_max)

    def advice(self, corpus: CorpusSummary) -> str | None:
        if corpus.known_tokens < _FEW_TOKENS:
            return "GloVe needs several million tokens; --model sgns learns better vectors from so few"
        return None

    def traits(self, settings: GloveSettings) -> Traits:
        return Traits("window", window=settings.window)

    def trainer(self, settings: GloveSettings, data: TrainingData, resources: Resources) -> Trainer:
        return GloveTrainer(settings, data, resources)

    def distributed_trainer(
        self, settings: GloveSettings, data: TrainingData, workers: "WorkerPool", resources: Resources
    ) -> Trainer:
        from w2vcli.training.models.glove.distributed import ClusterGloveTrainer

        return ClusterGloveTrainer(settings, data, resources, workers)


MODEL = Glove()
