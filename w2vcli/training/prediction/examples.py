"""What a prediction model's examples are made of. Each predicts the word at one position from some inputs."""

from typing import NamedTuple

from w2vcli.training.settings import ParagraphSettings


class Inputs(NamedTuple):
    """The inputs of the example at each position of the text."""

    window: int = 0  # words on each side; with 0 no word is an input
    history: bool = False  # exactly the `window` preceding words, not a window of random width on both sides
    fixed: bool = False  # the whole window on both sides
    subwords: str = ""  # each word brings its character n-grams of these lengths, such as 3-6
    document: bool = False  # the document's vector is an input
    combine: str | None = None  # "mean", "sum", "positional" or "concat"; with None each input predicts alone

    @property
    def parts(self) -> int:
        """How many vectors lie end to end in the hidden layer."""
        if self.combine != "concat":
            return 1
        return self.window + 1 if self.document else self.window

    @property
    def neighbours(self) -> int:
        """How many words a window holds, on average. One of random width 1..w holds w + 1."""
        if not self.window:
            return 0
        return 2 * self.window if self.fixed else self.window + 1

    @property
    def predictions(self) -> int:
        """How many predictions are made at a position, on average."""
        if self.combine:
            return 1
        return self.neighbours + 1 if self.document else self.neighbours

    @property
    def joins_words_and_document(self) -> bool:
        """Whether context words and the document predict together, as in PV-DM."""
        return bool(self.document and self.window and self.combine)

    @property
    def fit_blocks(self) -> bool:
        """Whether a kernel of `--negatives-per block` learns such examples."""
        if self.combine:
            return self.combine != "concat"
        return not self.document

    def for_inference(self) -> "Inputs":
        """Words that predict alone teach a document's vector nothing, so with frozen weights they are left out."""
        return self if self.combine else DOCUMENT_ALONE


DOCUMENT_ALONE = Inputs(document=True, combine="mean")


def paragraph_inputs(settings: ParagraphSettings) -> Inputs:
    """The document, and any window of words. PV-DM combines them, and in PV-DBOW each predicts alone."""
    if not settings.window:
        return DOCUMENT_ALONE
    return Inputs(
        window=settings.window,
        history=bool(settings.history),
        fixed=bool(settings.fixed_window),
        document=True,
        combine=settings.combine,
    )
