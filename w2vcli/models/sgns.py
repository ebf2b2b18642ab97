"""Skip-gram: one word's vector predicts each word in its window.

With `--negatives-per window`, the words of a window all predict its centre against one set of noise words, which gives
the same pairs seen from the other side.
"""

from w2vcli.prediction.examples import Inputs
from w2vcli.prediction.model import PredictionModel
from w2vcli.settings.families import WordSettings
from w2vcli.settings.options import Options


class SkipGram(PredictionModel[WordSettings]):
    name = "sgns"
    # The best vectors on English Wikipedia in less time than gensim's default skip-gram takes.
    presets = {"best": {"dim": 200, "window": 12, "epochs": 8, "subwords": "4-6", "vectors": "blend"}}

    def defaults(self, options: Options) -> WordSettings:
        return WordSettings(window=6, epochs=5, lr=0.055 if options.get("loss", "ns") == "ns" else 0.025)

    def inputs(self, settings: WordSettings) -> Inputs:
        return Inputs(window=settings.window, subwords=settings.subwords)


MODEL = SkipGram()
