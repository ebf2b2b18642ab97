"""What a prediction model's examples are made of: inputs, and a target. The model chooses both."""

from typing import NamedTuple

from w2vcli.runtime.arrays import Array


class Inputs(NamedTuple):
    """The inputs of the example at each position of the text."""

    window: int = 0  # words on each side; with 0 no word is an input
    history: bool = False  # exactly the `window` preceding words, not a window of random width on both sides
    fixed: bool = False  # the whole window on both sides
    subwords: str = ""  # each word brings its character n-grams of these lengths, such as 3-6
    document: bool = False  # the document's own vector is an input
    combine: str | None = (
        None  # "mean", "sum", "positional" or "concat" joins the inputs; with None each predicts alone
    )

    @property
    def parts(self) -> int:
        """Vectors that lie end to end in the hidden layer."""
        return self.window + self.document if self.combine == "concat" else 1

    @property
    def neighbours(self) -> int:
        """In a window, on average. One of random width 1..w holds w + 1 words."""
        return 2 * self.window if self.fixed else self.window + bool(self.window)

    @property
    def predictions(self) -> int:
        """At a position, on average."""
        return 1 if self.combine else self.neighbours + self.document

    def for_inference(self) -> "Inputs":
        """Words that predict alone teach a document's vector nothing, so with frozen weights they are left out."""
        return self if self.combine else Inputs(document=True, combine="mean")


class Targets(NamedTuple):
    """What the examples predict. The loss sees only ids and counts, so a target may be a word or a label."""

    counts: Array  # int64: how often each target occurs, for the noise distribution and the Huffman tree
    labels: Array | None = None  # int32: the target of each document; with None it is the word at each position
