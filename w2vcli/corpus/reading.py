"""How files become documents and tokens."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from w2vcli.corpus.tokenizers import Tokenizer
from w2vcli.formats.decoding import Decoding
from w2vcli.runtime.rules import LABEL_PREFIX, REMEMBERED, Scalar


@dataclasses.dataclass(frozen=True, kw_only=True)
class Reading(Decoding):
    """A field has the name of its flag. An empty value leaves the choice to the reader."""

    tokenizer: Tokenizer | None = None
    input_format: str = ""
    text_field: str = "text"
    id_field: str = ""
    label_field: str = ""
    label_prefix: str = LABEL_PREFIX
    tag_field: str = ""
    group_by: str = ""
    order_by: str = ""
    delimiter: str = ""
    no_header: bool = False
    labelled: bool = False  # the command is about labels, so __label__ tokens are expected
    given: frozenset[str] = frozenset()  # the fields that the caller set, which win over remembered ones

    def stored_form(self) -> dict[str, Scalar]:
        """What a file keeps of how its documents were read: the options that differ from their defaults."""
        return {name: getattr(self, name) for name in REMEMBERED if getattr(self, name) != getattr(Reading, name)}

    def with_remembered(self, remembered: Mapping[str, Any]) -> "Reading":
        """With the remembered value of each field that the caller did not set."""
        return dataclasses.replace(self, **{name: remembered[name] for name in remembered.keys() - self.given})
