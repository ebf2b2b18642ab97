"""GloVe: minimise Σ f(x)(u·v + b + b' - log x)² over the cells x of a window matrix, f(x) = min(1, (x/x_max)^power).

Each cell also adds the penalty f(x) decay (|u|² + |v|²), which keeps rare words' vectors from fitting noise.
"""

from w2vcli.api.options import Options
from w2vcli.runtime.resources import Resources
from w2vcli.training.model_type import ModelType, Traits
from w2vcli.training.models.glove.trainer import GloveTrainer
from w2vcli.training.settings import GloveSettings
from w2vcli.training.trainer import Trainer, TrainingData


class Glove(ModelType[GloveSettings]):
    name = "glove"

    def defaults(self, options: Options) -> GloveSettings:
        return GloveSettings(window=20, epochs=10, lr=0.2)

    def advice(self, tokens: int) -> str | None:
        return (
            "GloVe needs several million tokens; --model sgns learns better vectors from so few"
            if tokens < 3e6
            else None
        )

    def traits(self, settings: GloveSettings) -> Traits:
        return Traits("window", window=settings.window)

    def trainer(self, settings: GloveSettings, data: TrainingData, resources: Resources) -> Trainer:
        return GloveTrainer(settings, data, resources)


MODEL = Glove()
