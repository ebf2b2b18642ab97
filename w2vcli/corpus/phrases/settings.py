"""What a caller may choose about phrases."""

import dataclasses

from w2vcli.corpus.loading import DEFAULT_MIN_COUNT
from w2vcli.runtime.errors import UsageError
from w2vcli.runtime.rules import flag

_COUNT_THRESHOLD = 100  # word2phrase's default
_NPMI_THRESHOLD = 0.5  # halfway between independent words and words that are never apart
_FOR_LEARNING = ("connectors", "min_count", "save", "scoring", "threshold")


@dataclasses.dataclass(frozen=True, kw_only=True)
class PhraseSettings:
    """A field has the name of its flag, and is None if that was not given."""

    min_count: int | None = None
    threshold: float | None = None
    scoring: str | None = None  # "count" or "npmi"
    connectors: str | None = None  # "english", or a file of words
    save: str | None = None  # the file in which to list the phrases
    apply: str | None = None  # a file of phrases to join, in place of learning any

    def __post_init__(self) -> None:
        unused = [name for name in _FOR_LEARNING if getattr(self, name) is not None]
        if self.apply and unused:
            raise UsageError(f"--apply joins the phrases of its list, so it has no use for {flag(unused[0])}")
        if self.is_npmi and self.least_score > 1:
            raise UsageError(f"--threshold must be a number from -1 to 1 with --scoring npmi, not {self.threshold:g}")
        if not self.is_npmi and self.least_score < 0:
            raise UsageError(f"--threshold must be a number from 0 up, not {self.threshold:g}")

    @property
    def is_npmi(self) -> bool:
        return self.scoring == "npmi"

    @property
    def least_count(self) -> int:
        return DEFAULT_MIN_COUNT if self.min_count is None else self.min_count

    @property
    def least_score(self) -> float:
        """A phrase must score more than this."""
        if self.threshold is not None:
            return self.threshold
        return _NPMI_THRESHOLD if self.is_npmi else _COUNT_THRESHOLD

    @property
    def connectors_file(self) -> str | None:
        return None if self.connectors == "english" else self.connectors
