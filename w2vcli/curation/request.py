"""What a caller asks of `filter`."""

import dataclasses
from collections.abc import Sequence

from w2vcli.corpus.reading import Reading
from w2vcli.corpus.sources import Source
from w2vcli.curation.label_rule import LabelRule
from w2vcli.formats.privacy import Input
from w2vcli.runtime.resources import Compute


@dataclasses.dataclass(frozen=True, kw_only=True)
class FilterRequest:
    source: Source
    given_paths: Sequence[str]  # the corpus as it was named, if it is files
    reading: Reading
    compute: Compute
    output: str
    rejected: str | None = None
    label_rule: LabelRule | None = None
    classifier_file: str | None = None  # that the rule's classifier came from
    min_score: float | None = None  # of a copy; None keeps the copies
    resume: bool = False

    @property
    def outputs(self) -> list[str]:
        return [self.output, self.rejected] if self.rejected else [self.output]

    @property
    def other_inputs(self) -> list[Input]:
        """Beside the corpus."""
        return [self.classifier_file, *self.label_rule.classifier.inputs()] if self.label_rule else []
