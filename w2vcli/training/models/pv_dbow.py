"""Paragraph vectors, distributed bag of words: a document's vector predicts each of its words.

With `--train-words` the document is one more input of every skip-gram window, so words and documents share a space.
Without it the input rows are never trained, and a word's vector is its output row.
"""

from w2vcli.api.options import Options
from w2vcli.runtime.errors import UsageError
from w2vcli.training.prediction.examples import Inputs
from w2vcli.training.prediction.model import ParagraphModel
from w2vcli.training.settings import ParagraphSettings


class PvDbow(ParagraphModel):
    name = "pv-dbow"

    def defaults(self, options: Options) -> ParagraphSettings:
        if "train_words" in options or options.text("loss") == "hs":
            return ParagraphSettings(
                epochs=20, lr=0.025, train_words=True, window=5, fixed_window=False, vectors="input"
            )
        if options.get("vectors", "output") != "output":
            raise UsageError(
                "without --train-words, pv-dbow trains only output vectors; add it, or use --vectors output"
            )
        return ParagraphSettings(epochs=20, lr=0.025, train_words=False, freeze=None, vectors="output")

    def inputs(self, settings: ParagraphSettings) -> Inputs:
        return (
            Inputs(window=settings.window, fixed=bool(settings.fixed_window), document=True)
            if settings.window
            else Inputs(document=True, combine="mean")
        )

    def inference_pace(self, settings: ParagraphSettings) -> float:
        return 0.3


MODEL = PvDbow()
