"""Paragraph vectors, distributed bag of words: a document's vector predicts each of its words.

With `--train-words` the document is one more input of every skip-gram window, so words and documents share a space.
Without it the input rows are never trained, and a word's vector is its output row.
"""

import dataclasses

from w2vcli.runtime.errors import UsageError
from w2vcli.training.choices import Choices
from w2vcli.training.prediction.model import ParagraphModel, default_sample
from w2vcli.training.settings import ParagraphSettings
from w2vcli.training.summary import CorpusSummary


class PvDbow(ParagraphModel):
    name = "pv-dbow"

    def defaults(self, choices: Choices, corpus: CorpusSummary) -> ParagraphSettings:
        common = ParagraphSettings(epochs=20, lr=0.025, sample=default_sample(corpus))
        # A Huffman tree has no output row for a word, so under that loss the input rows have to be trained.
        if choices.train_words or choices.loss == "hs":
            return dataclasses.replace(common, train_words=True, window=5, fixed_window=False, vectors="input")
        if choices.vectors not in (None, "output"):
            raise UsageError(
                "without --train-words, pv-dbow trains only output vectors; add it, or use --vectors output"
            )
        return dataclasses.replace(common, train_words=False, freeze=None, vectors="output")


MODEL = PvDbow()
