"""All that a model's defaults may know of the corpus."""

import dataclasses


@dataclasses.dataclass(frozen=True, kw_only=True)
class CorpusSummary:
    """The fields' own defaults describe a typical corpus. A request is checked against that one before any is read.

    So a summary may change the value of a setting, but not which settings a model takes, or its `Traits`.
    """

    known_tokens: int = 1_000_000  # occurrences of the vocabulary's words, in the first language
    documents: int = 10_000
    languages: int = 1
    min_count: int | None = None  # with which the vocabulary was built
    is_matrix: bool = False  # it was counted earlier, and comes from --cooc
    matrix_window: int | None = None  # with which that was counted; another tool's file does not say

    # These take a pass over the data, so only a model that needs them measures them, in `ModelType.summary`.
    tokens: int = 1_000_000  # known or not
    document_weight: float = 100.0  # the mean sum of a document's weighted word counts
    labels: int = 2
    is_multi_label: bool = False

    def window(self, default: int) -> int | None:
        """The window of a model of counts: that of a ready matrix, or else the model's default."""
        return self.matrix_window if self.is_matrix else default
