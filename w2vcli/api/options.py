"""The options that a caller gave, as flags or as keyword arguments."""

import codecs
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple, TypeVar, cast

from w2vcli.corpus.reading import Reading
from w2vcli.corpus.tokenizers import TOKENIZERS
from w2vcli.runtime.errors import UsageError
from w2vcli.runtime.resources import DEFAULT_MEMORY, Compute
from w2vcli.runtime.rules import ALL_RULES, READING_RULES, Scalar, checked, flag, memory_size, plain

Value = TypeVar("Value", str, int, float, bool)


class Preset(NamedTuple):
    """Values for the options that a caller leaves unset."""

    name: str
    values: Mapping[str, Scalar]


def _path_as_text(value: object) -> object:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _check_reading(given: Mapping[str, Any]) -> None:
    if "label_prefix" in given and len(given["label_prefix"].split()) != 1:
        raise UsageError("--label-prefix takes the start of a token, such as __label__")
    if "order_by" in given and "group_by" not in given:
        raise UsageError("--order-by needs --group-by")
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

    def __init__(self, values: Mapping[str, object], preset: Preset | None = None) -> None:
        self._given: dict[str, object] = {}
        self._preset = preset or Preset("", {})
        for name, value in values.items():
            value = plain(value)
            if name.endswith(("_field", "_by")) and type(value) is int:  # a column's number
                value = str(value)
            if not (value is None or value is False or (isinstance(value, tuple) and not value)):
                self._given[name] = checked(name, value) if name in ALL_RULES else _path_as_text(value)

    def __contains__(self, name: str) -> bool:
        """Whether the caller gave this option. One that only a preset sets was not given."""
        return name in self._given

    def __iter__(self) -> Iterator[str]:
        return iter(self._given)

    def with_preset(self, preset: Preset) -> "Options":
        return Options(self._given, preset)

    def value(self, name: str) -> object:
        return self._given.get(name, self._preset.values.get(name))

    def get(self, name: str, default: Value) -> Value:
        return default if (value := self.value(name)) is None else cast(Value, value)

    def number(self, name: str) -> int | None:
        return cast(int | None, self.value(name))

    def text(self, name: str) -> str | None:
        if not isinstance(value := self.value(name), str | None):
            raise UsageError(f"{flag(name)} must be a string or a path, not {value!r}")
        return value

    def paths(self, name: str) -> list[str]:
        """An option that takes one path or several."""
        if hasattr(value := self.value(name), "paths"):  # a loaded model
            return value.paths()
        return [os.fspath(path) for path in ([value] if isinstance(value, str) else cast(Iterable[str], value or ()))]

    def compute(self) -> Compute:
        memory = memory_size(self.get("memory", "")) if "memory" in self else DEFAULT_MEMORY
        return Compute(
            threads=self.number("threads"), memory=memory, cluster=self.text("cluster"), workers=self.number("workers")
        )

    def reading(self) -> Reading:
        given: dict[str, Any] = {name: self.value(name) for name in READING_RULES if name in self}
        _check_reading(given)
        if "tokenizer" in given:
            given["tokenizer"] = TOKENIZERS[given["tokenizer"]]
        if "delimiter" in given:
            given["delimiter"] = _delimiter(given["delimiter"])
        if "encoding" in given:
            given["encoding"] = _encoding(given["encoding"])
        return Reading(**given, given=frozenset(given))

    def blame(self, name: str) -> str:
        """What the caller typed that set this option, for a message."""
        typed = flag(name) if (value := self.value(name)) is True else f"{flag(name)} {value}"
        from_preset = self._preset.name and name not in self and name in self._preset.values
        return f"--preset {self._preset.name} (which sets {typed})" if from_preset else typed
