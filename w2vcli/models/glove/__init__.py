"""GloVe: minimise Σ f(x)(u·v + b + b' - log x)² over the cells x of a window matrix, f(x) = min(1, (x/x_max)^power)."""

from w2vcli.base.model_type import Inferrer as Inferrer
from w2vcli.base.model_type import ModelType, Traits
from w2vcli.base.model_type import damaged_settings as damaged_settings
from w2vcli.base.seeding import randomise as randomise
from w2vcli.base.seeding import seed_of as seed_of
from w2vcli.base.trainer import OUTPUT_SHARES as OUTPUT_SHARES
from w2vcli.base.trainer import LossSum as LossSum
from w2vcli.base.trainer import Result as Result
from w2vcli.base.trainer import Trainer, TrainingData
from w2vcli.models.glove.trainer import GloveTrainer
from w2vcli.resources import Resources
from w2vcli.settings.families import FROM_DATA as FROM_DATA
from w2vcli.settings.families import DocModelSettings as DocModelSettings
from w2vcli.settings.families import GloveSettings
from w2vcli.settings.families import SvdSettings as SvdSettings
from w2vcli.settings.options import Options
from w2vcli.vectors.store import VectorStore as VectorStore


class Glove(ModelType[GloveSettings]):
    name = "glove"

    def defaults(self, options: Options) -> GloveSettings:
        return GloveSettings(window=10, epochs=15, lr=0.2)

    def traits(self, settings: GloveSettings) -> Traits:
        return Traits("window", window=settings.window)

    def trainer(self, settings: GloveSettings, data: TrainingData, resources: Resources) -> Trainer:
        return GloveTrainer(settings, data, resources)


MODEL = Glove()
