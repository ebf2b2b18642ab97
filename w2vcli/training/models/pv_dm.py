"""Paragraph vectors, distributed memory: a document's vector and a context's, together, predict a word."""

from w2vcli.api.options import Options
from w2vcli.training.prediction.examples import Inputs
from w2vcli.training.prediction.model import ParagraphModel
from w2vcli.training.settings import ParagraphSettings


class PvDm(ParagraphModel):
    name = "pv-dm"
    # Neighbours explain a word so well that the document learns little beside them. So the defaults are a short window,
    # and much stronger subsampling than the other models have.
    sample_divisor = 25

    def defaults(self, options: Options) -> ParagraphSettings:
        history = options.text("combine") == "concat"
        return ParagraphSettings(window=1, fixed_window=False, epochs=50, lr=0.025, combine="mean", history=history)

    def inputs(self, settings: ParagraphSettings) -> Inputs:
        return Inputs(
            window=settings.window or 1,
            history=bool(settings.history),
            fixed=bool(settings.fixed_window),
            document=True,
            combine=settings.combine,
        )

    def inference_pace(self, settings: ParagraphSettings) -> float:
        """Under the mean, a wider window dilutes the document's vector, which then needs a higher rate."""
        dilution = self.inputs(settings).window if settings.combine == "mean" else 1
        return min(0.2 * dilution**0.5, 1)


MODEL = PvDm()
