"""Skip-gram: one word's vector predicts each word in its window.

With `--negatives-per block`, four adjacent words predict all of their neighbours against one set of noise words. With
`window`, the words of a window all predict its centre against one set, which gives the same pairs from the other side.
"""

from w2vcli.training.choices import Choices
from w2vcli.training.epochs import MOST_PREDICTION_EPOCHS, default_epochs
from w2vcli.training.prediction.examples import Inputs
from w2vcli.training.prediction.model import PredictionModel, default_sample, default_spelling
from w2vcli.training.settings import WordSettings
from w2vcli.training.summary import CorpusSummary

_TUNED_TOKENS = 17e6  # in the corpus on which the presets were chosen
_TUNED_EPOCHS = {"fast": 3, "best": 5}
_MOST_SHORTFALL = 27  # a corpus this many times smaller gets three times the epochs, and no corpus gets more


def _preset_epochs(preset: str, corpus: CorpusSummary) -> int:
    """A larger corpus needs fewer passes: eight times the text gets half as many."""
    shortfall = min(_TUNED_TOKENS / max(corpus.known_tokens, 1), _MOST_SHORTFALL)
    epochs = round(_TUNED_EPOCHS[preset] * shortfall ** (1 / 3))
    return max(epochs, 1)


class SkipGram(PredictionModel[WordSettings]):
    name = "sgns"
    # On English Wikipedia: the least time that matches gensim's default skip-gram on every score, and the best vectors
    # in half of the time that gensim takes.
    presets = {
        "fast": Choices(dim=96, window=2),
        "best": Choices(dim=300, window=7, subwords="3-6", vectors="blend", lr=0.06),
    }

    def defaults(self, choices: Choices, corpus: CorpusSummary) -> WordSettings:
        epochs = default_epochs(choices, corpus, usual=7, most=MOST_PREDICTION_EPOCHS)
        return WordSettings(
            window=3,
            epochs=_preset_epochs(choices.preset, corpus) if choices.preset else epochs,
            lr=0.05 if choices.loss in (None, "ns") else 0.025,
            sample=default_sample(corpus),
            vectors="blend",
            spelling=default_spelling(choices),
        )

    def inputs(self, settings: WordSettings) -> Inputs:
        return Inputs(window=settings.window, fixed=bool(settings.fixed_window), subwords=settings.subwords)


MODEL = SkipGram()
