"""The defaults of `svd`, and its trainers."""

from w2vcli.runtime.errors import import_extra
from w2vcli.runtime.resources import Resources
from w2vcli.training.choices import Choices
from w2vcli.training.data import TrainingData
from w2vcli.training.model_type import ModelType, Traits
from w2vcli.training.models.svd.encoder import LsaEncoder
from w2vcli.training.models.svd.trainer import LsaTrainer, PpmiTrainer
from w2vcli.training.settings import SvdSettings
from w2vcli.training.summary import CorpusSummary
from w2vcli.training.trainer import Trainer


class Svd(ModelType[SvdSettings]):
    name = "svd"
    encoder_type = LsaEncoder

    def defaults(self, choices: Choices, corpus: CorpusSummary) -> SvdSettings:
        import_extra("sklearn.utils.extmath", "analysis")  # its absence is reported before the corpus is read
        if choices.kind == "bow":
            return SvdSettings(no_index=False)
        return SvdSettings(window=corpus.window(default=5), spelling=0.0)

    def traits(self, settings: SvdSettings) -> Traits:
        if settings.kind == "bow":
            return Traits("bow", documents=True, index=not settings.no_index, blas=True)
        return Traits("window", window=settings.window, blas=True)

    def trainer(self, settings: SvdSettings, data: TrainingData, resources: Resources) -> Trainer:
        return LsaTrainer(settings, data) if settings.kind == "bow" else PpmiTrainer(settings, data)


MODEL = Svd()
