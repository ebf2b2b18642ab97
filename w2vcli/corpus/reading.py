"""The options that say how files become documents and tokens."""

import codecs
import dataclasses
from collections.abc import Mapping
from typing import NamedTuple

from w2vcli.api.options import Options
from w2vcli.runtime.errors import UsageError
from w2vcli.runtime.rules import READING_RULES, Scalar, checked, flag

LABEL_PREFIX = "__label__"
# An encoding is not remembered: latin-1 would read a later file of UTF-8 without an error, and garble it.
REMEMBERED = (
    "input_format",
    "text_field",
    "id_field",
    "label_field",
    "label_prefix",
    "group_by",
    "order_by",
    "delimiter",
    "no_header",
)


class Joining(NamedTuple):
    """What a model does to its tokens: join phrases, and then drop stop words. Each list has one entry a line."""

    phrases: str = ""  # with spaces between a phrase's words
    stop_words: str = ""


@dataclasses.dataclass(frozen=True)
class Reading:
    """An empty value was not given."""

    tokenizer: str = ""
    input_format: str = ""
    text_field: str = "text"
    id_field: str = ""
    label_field: str = ""
    label_prefix: str = LABEL_PREFIX
    tag_field: str = ""
    group_by: str = ""
    order_by: str = ""
    delimiter: str = ""
    encoding: str = "utf-8"
    errors: str = "strict"
    no_header: bool = False
    labelled: bool = False  # the command is about labels, so lines that start with __label__ are read as fastText's
    beside_text: bool = False  # for a vocabulary or model in a command whose --encoding describes other text
    joining: Joining | None = None
    cr_is_space: bool = False  # only LF ends a line, as in fastText's program

    def stored_form(self) -> dict[str, Scalar]:
        """What a file keeps of how its documents were read: the options that differ from their defaults."""
        default = Reading()
        return {name: getattr(self, name) for name in REMEMBERED if getattr(self, name) != getattr(default, name)}

    def for_side_file(self) -> "Reading":
        return Reading(self.tokenizer, errors=self.errors, beside_text=True)

    @classmethod
    def of(cls, options: Options) -> "Reading":
        given = {name: options.get(name, "") for name in READING_RULES if name in options and name != "no_header"}
        if "label_prefix" in given and len(given["label_prefix"].split()) != 1:
            raise UsageError("--label-prefix takes the start of a token, such as __label__")
        if "order_by" in given and "group_by" not in given:
            raise UsageError("--order-by needs --group-by")
        if "group_by" in given and (unused := given.keys() & {"id_field", "label_field", "tag_field"}):
            raise UsageError(f"with --group-by a document is a group, so there is no use for {flag(min(unused))}")
        if given.get("delimiter") in ("\\t", "tab"):
            given["delimiter"] = "\t"
        if len(given.get("delimiter", ",")) != 1 or given.get("delimiter", ",") in '"\r\n':
            raise UsageError("--delimiter takes one character, such as ';'")
        if "encoding" in given:
            try:
                "".encode(given["encoding"])
                given["encoding"] = codecs.lookup(given["encoding"]).name
            except (LookupError, UnicodeError):
                raise UsageError(f"--encoding {given['encoding']} is unknown; try latin-1, cp1252 or utf-16") from None
        return cls(
            **given,
            no_header="no_header" in options,
            labelled=False,
            beside_text=False,
            joining=None,
            cr_is_space=False,
        )


def checked_reading(stored: Mapping[str, object]) -> dict[str, Scalar]:
    """A `Reading.stored_form` from a file. A value that breaks its rule is a UsageError."""
    return {name: checked(name, stored[name]) for name in REMEMBERED if name in stored}


def with_remembered(options: Options, remembered: Mapping[str, Scalar]) -> Options:
    """The options, and the remembered value of each that was not given."""
    return Options(dict(remembered) | {name: options.value(name) for name in options})
