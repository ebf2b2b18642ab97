"""Skip-gram: one word's vector predicts each word in its window.

With `--negatives-per block`, four adjacent words predict all of their neighbours against one set of noise words. With
`window`, the words of a window all predict its centre against one set, which gives the same pairs from the other side.
"""

from w2vcli.api.options import Options
from w2vcli.training.prediction.examples import Inputs
from w2vcli.training.prediction.model import PredictionModel
from w2vcli.training.settings import FROM_DATA, WordSettings

_TUNED_TOKENS = 17e6


class SkipGram(PredictionModel[WordSettings]):
    name = "sgns"
    # On English Wikipedia: the least time that matches gensim's default skip-gram on every score, and the best vectors
    # in less time than that takes.
    presets = {
        "fast": {"dim": 96, "window": 2, "epochs": FROM_DATA},
        "best": {"dim": 300, "window": 12, "subwords": "3-6", "vectors": "blend", "lr": 0.06, "epochs": FROM_DATA},
    }

    def preset_epochs(self, preset: str, tokens: int) -> int:
        """A larger corpus needs fewer passes: eight times the text gets half as many."""
        tuned = {"fast": 6, "best": 7}[preset]
        return max(round(tuned * min(_TUNED_TOKENS / max(tokens, 1), 27) ** (1 / 3)), 1)

    def defaults(self, options: Options) -> WordSettings:
        return WordSettings(
            window=5, epochs=5, vectors="blend", lr=0.05 if options.get("loss", "ns") == "ns" else 0.025
        )

    def inputs(self, settings: WordSettings) -> Inputs:
        return Inputs(window=settings.window, fixed=bool(settings.fixed_window), subwords=settings.subwords)


MODEL = SkipGram()
