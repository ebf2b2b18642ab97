"""A run's state on disk, tied to its input and settings."""

import contextlib
import dataclasses
import math
import os
from collections.abc import Iterable

import numpy as np

from w2vcli.api.options import Options
from w2vcli.formats.native import NativeFile, is_native, write_native
from w2vcli.runtime import report
from w2vcli.runtime.arrays import all_finite
from w2vcli.runtime.errors import DataError, UsageError
from w2vcli.runtime.rules import RULES, checked, flag
from w2vcli.training.settings import Settings
from w2vcli.training.trainer import Trainer

_DEFAULTS = 2  # raised by a release that changes a default, or the steps into which an epoch is cut
_LATER_SETTINGS = ("ns_exponent", "min_lr", "fixed_window", "decay", "buckets")  # which format version 1 lacks


@dataclasses.dataclass
class Position:
    """The next step to run, and the loss so far in its epoch."""

    epoch: int = 0
    step: int = 0
    loss: float = 0.0
    count: float = 0.0


def _differences(saved: dict[str, object], wanted: dict[str, object], names: Iterable[str]) -> list[str]:
    return [
        f"{flag(name)} was {saved.get(name, 'not set')} and is now {wanted.get(name, 'not set')}"
        if name in (*RULES, "model", "tokenizer", "workers", "threads")
        else f"the {name} differs"
        for name in sorted(names)
        if saved.get(name) != wanted.get(name)
    ]


def with_former_defaults(path: str, settings: Settings, options: Options) -> Settings:
    """A checkpoint that was begun under other defaults keeps them for the rest of its run."""
    if not os.path.exists(path) or (file := NativeFile(path, "checkpoint")).metadata.get("defaults") == _DEFAULTS:
        return settings
    saved = file.value("identity", dict)
    for name in settings.flags() - set(options) if saved.get("model") == settings.model else ():
        with contextlib.suppress(UsageError):  # the comparison of the two runs names a damaged value
            if name in saved or name in _LATER_SETTINGS:
                settings = settings.replaced(name, checked(name, saved[name]) if name in saved else None)
    return settings


class Checkpoint:
    """`identity` is all that must be the same for a run to go on; it grows as the input is read."""

    def __init__(self, path: str, every: float, resume: bool, identity: dict[str, object]) -> None:
        self.path, self.every, self.identity = path, every, identity
        self._file = NativeFile(path, "checkpoint") if resume and os.path.exists(path) else None
        if self._file:
            self._file.verify()
            self._compare([name for name, value in identity.items() if value is not None])
        elif resume:
            report.notice(f"{path}: no checkpoint yet, so training starts from the beginning")
        elif is_native(path) and not NativeFile(path, "checkpoint").value("finished", bool):
            raise DataError(
                f"{path}: holds an unfinished run; add --resume to go on with it, or delete it to start again"
            )

    def _compare(self, names: Iterable[str]) -> None:
        assert self._file is not None
        if differences := _differences(self._file.value("identity", dict), self.identity, names):
            raise DataError(
                f"{self.path}: is from another run: {'; '.join(differences[:4])}. "
                "Repeat that run's command, or leave out --resume"
            )

    def restore(self, trainer: Trainer, epochs: int) -> Position:
        file = self._file
        if file is None:
            return Position()
        self._compare(self.identity.keys() | file.value("identity", dict).keys())
        self._file = None
        position = Position(
            file.value("epoch", int), file.value("step", int), file.value("loss", float), file.value("count", float)
        )
        if (steps := file.value("steps", int)) > 0 and file.metadata.get("defaults") != _DEFAULTS:
            position.step, steps = position.step * trainer.steps // steps, trainer.steps
        fits = 0 <= position.step < trainer.steps == steps and 0 <= position.epoch <= epochs
        file.require(
            fits and math.isfinite(position.loss) and 0 <= position.count < math.inf, "its position is out of range"
        )
        for name, array in trainer.state.items():
            file.read_into(name, array)
            file.require(all_finite(array), f"{name} holds NaN")
        trainer.restored()
        report.notice(
            f"resuming from {self.path}, {(position.epoch + position.step / trainer.steps) / epochs:.0%} done"
        )
        return position

    def save(self, trainer: Trainer, position: Position, finished: bool) -> None:
        place = {
            "epoch": position.epoch,
            "step": position.step,
            "loss": float(position.loss),
            "count": float(position.count),
        }
        metadata = place | {
            "identity": self.identity,
            "steps": trainer.steps,
            "finished": finished,
            "defaults": _DEFAULTS,
        }
        write_native(
            self.path, "checkpoint", metadata, {name: np.asarray(array) for name, array in trainer.state.items()}
        )
