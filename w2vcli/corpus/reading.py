"""How files become documents and tokens."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from w2vcli.corpus.tokenizers import Tokenizer
from w2vcli.formats.decoding import Decoding
from w2vcli.runtime.rules import LABEL_PREFIX, REMEMBERED

# The options that name one field or several, and the attributes that hold all of their names.
_FIELD_LISTS = {"text_field": "text_fields", "label_field": "label_fields", "order_by": "order_by_fields"}


@dataclasses.dataclass(frozen=True, kw_only=True)
class Reading(Decoding):
    """An attribute has the name of its flag. An empty value leaves the choice to the reader."""

    tokenizer: Tokenizer | None = None
    input_format: str = ""
    text_fields: tuple[str, ...] = ("text",)
    id_field: str = ""
    label_fields: tuple[str, ...] = ()
    label_separator: str = ""
    label_prefix: str = LABEL_PREFIX
    tag_field: str = ""
    group_by: str = ""
    order_by_fields: tuple[str, ...] = ()
    date_format: str = ""
    include: tuple[str, ...] = ()
    sheet: str = ""
    delimiter: str = ""
    no_header: bool = False
    labelled: bool = False  # the command is about labels, so __label__ tokens are expected
    exact_labels: bool = False  # a __label__ token is one label, whatever it holds, as fastText reads it
    given: frozenset[str] = frozenset()  # the options that the caller set, which win over remembered ones

    @property
    def text_field(self) -> str:
        """The first one."""
        return self.text_fields[0]

    @property
    def label_field(self) -> str:
        return self.label_fields[0] if self.label_fields else ""

    @property
    def order_by(self) -> str:
        return self.order_by_fields[0] if self.order_by_fields else ""

    def value_of(self, option: str) -> Any:
        return getattr(self, _FIELD_LISTS.get(option, option))

    def is_set(self, option: str) -> bool:
        """Whether the option differs from its default."""
        return self.value_of(option) != Reading().value_of(option)

    def with_options(self, options: Mapping[str, Any]) -> "Reading":
        """`options` are checked values, by the names of their flags."""
        return dataclasses.replace(self, **{_FIELD_LISTS.get(name, name): value for name, value in options.items()})

    def stored_form(self) -> dict[str, Any]:
        """What a file keeps of how its documents were read: the options that differ from their defaults."""
        return {name: self.value_of(name) for name in REMEMBERED if self.is_set(name)}

    def with_remembered(self, remembered: Mapping[str, Any]) -> "Reading":
        """With the remembered value of each option that the caller did not set."""
        return self.with_options({name: remembered[name] for name in remembered.keys() - self.given})
