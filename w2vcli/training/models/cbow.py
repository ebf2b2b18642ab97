"""Continuous bag of words: the mean or sum of a window's vectors predicts its centre word.

With `--combine positional` each vector is first multiplied, number by number, by a learnt vector for its offset from
the centre (Mikolov et al., 2018).
"""

from w2vcli.runtime.errors import UsageError
from w2vcli.training.choices import Choices
from w2vcli.training.epochs import MOST_PREDICTION_EPOCHS, default_epochs
from w2vcli.training.prediction.examples import Inputs
from w2vcli.training.prediction.model import PredictionModel, default_sample, default_spelling
from w2vcli.training.settings import WordSettings
from w2vcli.training.summary import CorpusSummary


class Cbow(PredictionModel[WordSettings]):
    name = "cbow"

    def defaults(self, choices: Choices, corpus: CorpusSummary) -> WordSettings:
        if choices.combine == "concat":
            raise UsageError("cbow takes --combine mean, sum or positional; concat is for --model pv-dm")
        rate = 0.015 if choices.combine == "sum" else 0.05
        epochs = default_epochs(choices, corpus, usual=7, most=MOST_PREDICTION_EPOCHS)
        return WordSettings(
            window=5,
            epochs=epochs,
            lr=rate,
            sample=default_sample(corpus),
            combine="mean",
            history=False,
            spelling=default_spelling(choices),
        )

    def inputs(self, settings: WordSettings) -> Inputs:
        return Inputs(
            window=settings.window,
            history=bool(settings.history),
            fixed=bool(settings.fixed_window),
            subwords=settings.subwords,
            combine=settings.combine,
        )


MODEL = Cbow()
