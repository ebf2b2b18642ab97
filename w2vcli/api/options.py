"""The options that a caller gave, as flags or as keyword arguments. The library below takes typed arguments."""

import codecs
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeVar, cast

from w2vcli.corpus.reading import Reading
from w2vcli.corpus.tokenizers import TOKENIZERS
from w2vcli.runtime.errors import UsageError
from w2vcli.runtime.resources import DEFAULT_MEMORY, Compute
from w2vcli.runtime.rules import ALL_RULES, READING_RULES, checked, flag, memory_size, plain

Value = TypeVar("Value", str, int, float, bool)


def _is_given(value: object) -> bool:
    if isinstance(value, tuple):
        return len(value) > 0
    return value is not None and value is not False


def _checked_option(name: str, value: object) -> object:
    if name in ALL_RULES:
        return checked(name, value)
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _check_reading(given: Mapping[str, Any]) -> None:
    if "label_prefix" in given and len(given["label_prefix"].split()) != 1:
        raise UsageError("--label-prefix takes the start of a token, such as __label__")
    if "order_by" in given and "group_by" not in given:
        raise UsageError("--order-by needs --group-by")
    if "date_format" in given and "order_by" not in given:
        raise UsageError("--date-format needs --order-by")
    if "group_by" in given and (unused := given.keys() & {"id_field", "label_field", "tag_field"}):
        raise UsageError(f"with --group-by a document is a group, so there is no use for {flag(min(unused))}")


def _delimiter(typed: str) -> str:
    if typed in ("\\t", "tab"):
        return "\t"
    if len(typed) != 1 or typed in '"\r\n':
        raise UsageError("--delimiter takes one character, such as ';'")
    return typed


def _encoding(typed: str) -> str:
    try:
        "".encode(typed)  # refuses a codec that is not for text
        return codecs.lookup(typed).name
    except (LookupError, UnicodeError):
        raise UsageError(f"--encoding {typed} is unknown; try latin-1, cp1252 or utf-16") from None


class Options:
    """Each value has passed its rule. None, False and an empty tuple count as not given."""

    def __init__(self, values: Mapping[str, object]) -> None:
        self._given: dict[str, object] = {}
        for name, raw in values.items():
            value = plain(raw)
            if _is_given(value):
                self._given[name] = _checked_option(name, value)

    def __contains__(self, name: str) -> bool:
        return name in self._given

    def __iter__(self) -> Iterator[str]:
        return iter(self._given)

    def value(self, name: str) -> object:
        return self._given.get(name)

    def get(self, name: str, default: Value) -> Value:
        return cast(Value, self._given.get(name, default))

    def number(self, name: str) -> int | None:
        return cast(int | None, self.value(name))

    def text(self, name: str) -> str | None:
        value = self.value(name)
        if not isinstance(value, str | None):
            raise UsageError(f"{flag(name)} must be a string or a path, not {value!r}")
        return value

    def strings(self, name: str) -> list[str]:
        """An option that takes one string or path, or several."""
        value = self._given.get(name, ())
        if isinstance(value, str):
            return [value]
        return [os.fspath(path) for path in cast(Iterable[str], value)]

    def compute(self) -> Compute:
        memory = memory_size(self.get("memory", "")) if "memory" in self else DEFAULT_MEMORY
        return Compute(
            threads=self.number("threads"), memory=memory, cluster=self.text("cluster"), workers=self.number("workers")
        )

    def refuse_include(self) -> None:
        """For a job that was given no corpus."""
        if "include" in self and "parallel" not in self:
            raise UsageError("--include chooses the files of a CORPUS, and there is none; leave it out")

    def reading(self) -> Reading:
        given: dict[str, Any] = {name: self.value(name) for name in READING_RULES if name in self}
        _check_reading(given)
        if "tokenizer" in given:
            given["tokenizer"] = TOKENIZERS.get(given["tokenizer"])  # `auto` leaves it to the text
        if "delimiter" in given:
            given["delimiter"] = _delimiter(given["delimiter"])
        if "encoding" in given:
            given["encoding"] = _encoding(given["encoding"])
        return Reading(given=frozenset(given)).with_options(given)
