"""Which count matrix to make. `docs/models.md` defines the five kinds."""

import dataclasses

from w2vcli.runtime.errors import UsageError
from w2vcli.runtime.rules import flag

# Sums of 1/distance are kept in units of 1/lcm(1..22): exact up to that window, and good for cells up to 4e10.
_HARMONIC_UNIT = 232_792_560
_SETTINGS_OF_KIND = {"window": ("window", "weighting"), "context": ("window",), "ngram": ("order",)}


@dataclasses.dataclass(frozen=True)
class CountSettings:
    """The options of `cooc`."""

    kind: str = "window"
    window: int = 10
    weighting: str = "harmonic"
    order: int = 3

    @classmethod
    def of(
        cls, kind: str, *, window: int | None = None, weighting: str | None = None, order: int | None = None
    ) -> "CountSettings":
        """Make settings from what a user gave, and refuse a setting that this kind does not use."""
        for name, value in (("order", order), ("weighting", weighting), ("window", window)):
            if value is not None and name not in _SETTINGS_OF_KIND.get(kind, ()):
                raise UsageError(f"--kind {kind} has no use for {flag(name)}; leave it out")
        return cls(kind, window or cls.window, weighting or cls.weighting, order or cls.order)

    @property
    def unit(self) -> int:
        """The integer that stands for a count of 1 while cells are summed."""
        if self.kind == "window" and self.weighting == "harmonic":
            return _HARMONIC_UNIT
        return 1

    def details(self) -> dict[str, object]:
        """The settings that matter to this kind, by name."""
        return {name: getattr(self, name) for name in _SETTINGS_OF_KIND.get(self.kind, ())}
