"""Paragraph vectors, distributed memory: a document's vector and a context's, together, predict a word.

Neighbours explain a word so well that the document learns little beside them. So the defaults are a short window, and
much stronger subsampling than the other models have.
"""

from w2vcli.training.choices import Choices
from w2vcli.training.prediction.model import ParagraphModel, default_sample
from w2vcli.training.settings import ParagraphSettings
from w2vcli.training.summary import CorpusSummary

_SAMPLE_DIVISOR = 25


class PvDm(ParagraphModel):
    name = "pv-dm"

    def defaults(self, choices: Choices, corpus: CorpusSummary) -> ParagraphSettings:
        return ParagraphSettings(
            window=1,
            fixed_window=False,
            epochs=50,
            lr=0.025,
            sample=default_sample(corpus, _SAMPLE_DIVISOR),
            combine="mean",
            history=choices.combine == "concat",
        )


MODEL = PvDm()
