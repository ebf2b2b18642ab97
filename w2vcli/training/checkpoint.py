"""A run's state on disk, tied to its input and settings."""

import contextlib
import dataclasses
import math
import os
from collections.abc import Iterable
from typing import Any, NoReturn

import numpy as np

from w2vcli.corpus.tokenizers import STORED_TOKENIZERS, Tokenizer
from w2vcli.formats.native import NativeFile, is_native, write_native
from w2vcli.formats.tokenizer_rules import TOKENIZER_NAMES
from w2vcli.runtime import report, signals
from w2vcli.runtime.arrays import all_finite
from w2vcli.runtime.errors import DataError, UsageError
from w2vcli.runtime.rules import RULES, checked, flag
from w2vcli.training.settings import PredictionSettings, Settings
from w2vcli.training.trainer import Trainer

Identity = dict[str, object]  # all that must be the same for a run to go on

_DEFAULTS = 4  # raised by a release that changes a default, or the steps into which an epoch is cut
_FIRST_SPELLING_DEFAULTS = 4  # from which --spelling is not always 0
_FLAGS = {*RULES, "model", "tokenizer", "workers", "threads"}  # the parts of an identity that a caller types
_DIFFERENCES_SHOWN = 4


@dataclasses.dataclass
class Position:
    """The next step to run, and the loss so far in its epoch."""

    epoch: int = 0
    step: int = 0
    loss: float = 0.0
    count: float = 0.0


def _shown(value: object) -> object:
    return "not set" if value is None else value


def _difference(name: str, saved: object, wanted: object) -> str:
    if name == "tokenizer":
        saved = TOKENIZER_NAMES.get(str(saved), saved)
        wanted = TOKENIZER_NAMES.get(str(wanted), wanted)
    if name in _FLAGS and saved != wanted:
        return f"{flag(name)} was {_shown(saved)} and is now {_shown(wanted)}"
    return f"the {name} differs"


def _has_other_defaults(file: NativeFile) -> bool:
    return file.metadata.get("defaults") != _DEFAULTS


def _stored_position(file: NativeFile, trainer: Trainer, epochs: int) -> Position:
    position = Position(
        epoch=file.value("epoch", int),
        step=file.value("step", int),
        loss=file.value("loss", float),
        count=file.value("count", float),
    )
    steps = file.value("steps", int)
    if steps > 0 and _has_other_defaults(file):
        # Its epochs were cut into other steps, so the run goes on from the same share of the epoch.
        position.step = position.step * trainer.steps // steps
        steps = trainer.steps
    is_in_run = steps == trainer.steps and 0 <= position.step < steps and 0 <= position.epoch <= epochs
    has_sound_loss = math.isfinite(position.loss) and 0 <= position.count < math.inf
    file.require(is_in_run and has_sound_loss, "its position is out of range")
    return position


class Checkpoint:
    """The file of --checkpoint, which is written `every` so many seconds. The job sets `identity` before training."""

    def __init__(self, path: str, every: float, resume: bool) -> None:
        self.path = path
        self.every = every
        self.identity: Identity = {}
        self._resumed: NativeFile | None = None
        if resume and os.path.exists(path):
            self._resumed = NativeFile(path, "checkpoint")
            self._resumed.verify()
        elif resume:
            report.notice(f"{path}: no checkpoint yet, so training starts from the beginning")
        elif is_native(path) and not NativeFile(path, "checkpoint").value("finished", bool):
            raise DataError(
                f"{path}: holds an unfinished run; add --resume to go on with it, or delete it to start again"
            )
        # A run stays with the defaults that it began with, however often it is resumed.
        self._defaults = self._resumed.metadata.get("defaults", 0) if self._resumed else _DEFAULTS

    @property
    def tokenizer(self) -> Tokenizer | None:
        """The rule with which the run to resume read its text."""
        if self._resumed is None:
            return None
        return STORED_TOKENIZERS.get(str(self._resumed.value("identity", dict).get("tokenizer")))

    def with_former_defaults(self, settings: Settings, given: set[str]) -> Settings:
        """A run that was begun under other defaults keeps them, for each setting that the caller has not `given`."""
        if self._resumed is None or not _has_other_defaults(self._resumed):
            return settings
        saved = self._resumed.value("identity", dict)
        if saved.get("model") != settings.model:
            return settings
        defaulted = settings.flags() - given - {"min_count", "max_vocab"}
        former: dict[str, Any] = {}
        for name in defaulted & saved.keys():
            with contextlib.suppress(UsageError):  # the comparison of the two runs names a damaged value
                former[name] = None if saved[name] is None else checked(name, saved[name])
        if isinstance(settings, PredictionSettings) and "frequency_rates" not in saved:
            former["frequency_rates"] = None
        if "buckets" in defaulted and "buckets" not in saved:
            former["buckets"] = None
        if "spelling" in defaulted and self._defaults in range(_FIRST_SPELLING_DEFAULTS):
            former["spelling"] = 0.0
        return dataclasses.replace(settings, **former)

    def require_same(self, identity: Identity, names: Iterable[str]) -> None:
        """Refuse to resume a run that differs in any of these parts of its identity."""
        if self._resumed is None:
            return
        saved = self._resumed.value("identity", dict)
        changed = [name for name in sorted(names) if saved.get(name) != identity.get(name)]
        if changed:
            differences = [_difference(name, saved.get(name), identity.get(name)) for name in changed]
            raise DataError(
                f"{self.path}: is from another run: {'; '.join(differences[:_DIFFERENCES_SHOWN])}. "
                "Repeat that run's command, or leave out --resume"
            )

    def restore(self, trainer: Trainer, epochs: int) -> Position:
        """Give the trainer the saved state, if there is a run to resume. Returns where to go on."""
        file = self._resumed
        if file is None:
            return Position()
        self.require_same(self.identity, self.identity.keys() | file.value("identity", dict).keys())
        self._resumed = None  # so that the file is closed before it is replaced
        position = _stored_position(file, trainer, epochs)
        for name, array in trainer.state.items():
            file.read_into(name, array)
            file.require(all_finite(array), f"{name} holds NaN")
        trainer.restored()
        done = (position.epoch + position.step / trainer.steps) / epochs
        report.notice(f"resuming from {self.path}, {done:.0%} done")
        return position

    def save(self, trainer: Trainer, position: Position, finished: bool) -> None:
        metadata = {
            "epoch": position.epoch,
            "step": position.step,
            "loss": float(position.loss),
            "count": float(position.count),
            "identity": self.identity,
            "steps": trainer.steps,
            "finished": finished,
            "defaults": self._defaults,
        }
        tensors = {name: np.asarray(array) for name, array in trainer.state.items()}
        write_native(self.path, "checkpoint", metadata, tensors)


def stop_saved_run(path: str, signal_number: int) -> NoReturn:
    """Act on a signal that has waited until the checkpoint at `path` was written."""
    report.notice(f"stopped; {path} holds the run, and --resume goes on with it")
    raise signals.interruption(signal_number)
