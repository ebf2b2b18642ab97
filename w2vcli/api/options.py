"""The options that a caller gave, as flags or as keyword arguments."""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple, TypeVar, cast

from w2vcli.runtime.errors import UsageError
from w2vcli.runtime.rules import ALL_RULES, Scalar, checked, flag, plain

Value = TypeVar("Value", str, int, float, bool)


class Preset(NamedTuple):
    """Values for the options that a caller leaves unset."""

    name: str
    values: Mapping[str, Scalar]


def _path_as_text(value: object) -> object:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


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

    def blame(self, name: str) -> str:
        """What the caller typed that set this option, for a message."""
        typed = flag(name) if (value := self.value(name)) is True else f"{flag(name)} {value}"
        from_preset = self._preset.name and name not in self and name in self._preset.values
        return f"--preset {self._preset.name} (which sets {typed})" if from_preset else typed
