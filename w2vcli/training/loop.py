"""The one epoch loop: steps on threads, progress, the check for divergence, checkpoints and interruption."""

import contextlib
import dataclasses
import math
import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from w2vcli.runtime import report, signals
from w2vcli.runtime.arrays import all_finite
from w2vcli.runtime.errors import DataError
from w2vcli.runtime.parallel import Pool
from w2vcli.training.checkpoint import Checkpoint, Position
from w2vcli.training.settings import EpochSettings
from w2vcli.training.trainer import Trainer


class Epoch(NamedTuple):
    """One that has just ended."""

    number: int  # from 1
    loss: float | None  # the mean over its predictions, if it made any
    predictions: float
    stopping: bool  # the run has been told to stop, so nothing slow should follow
    note: str = ""  # from the trainer


class Loop:
    def __init__(self, trainer: Trainer, settings: EpochSettings, pool: Pool, checkpoint: Checkpoint | None) -> None:
        self._trainer, self.settings, self._pool, self._checkpoint = trainer, settings, pool, checkpoint
        self._position = checkpoint.restore(trainer, settings.epochs) if checkpoint else Position()
        self.resumed = self._position != Position()
        self._lock = threading.Lock()
        self._saved: Position | None = None

    def _diverged(self) -> DataError:
        epoch = min(self._position.epoch + 1, self.settings.epochs)
        return DataError(
            f"training diverged in epoch {epoch}, so no model was written; use a lower --lr than {self.settings.lr:g}"
        )

    def _check_weights(self) -> None:
        self._trainer.gather()
        if not all(map(all_finite, self._trainer.state.values())):
            raise self._diverged()

    def _run_steps(self, pausing: Callable[[], bool], advance: Callable[[float], object]) -> None:
        """Until the epoch ends or a pause is due. Every step that was begun is then complete."""
        trainer, position, failed = self._trainer, self._position, False

        def work(_: int) -> None:
            nonlocal failed
            try:
                while True:
                    with self._lock:
                        if failed or position.step == trainer.steps:
                            return
                        index, position.step = position.step, position.step + 1
                    loss, count = trainer.step(position.epoch, index)
                    with self._lock:
                        position.loss, position.count = position.loss + loss, position.count + count
                        advance(trainer.units / trainer.steps)
                        if not math.isfinite(loss) or position.loss > trainer.loss_ceiling * max(position.count, 1):
                            raise self._diverged()
                    if pausing():
                        return
            except BaseException:
                failed = True
                raise

        self._pool.map(work, range(self._pool.threads if trainer.concurrent else 1))

    def _save(self) -> None:
        assert self._checkpoint is not None
        if self._saved != self._position:
            self._check_weights()
            self._checkpoint.save(self._trainer, self._position, self._position.epoch == self.settings.epochs)
            self._saved = dataclasses.replace(self._position)

    def _end_epoch(self, stopping: bool) -> Epoch:
        position = self._position
        if 0 < position.epoch == self.settings.epochs - 1 and position.loss > self._trainer.last_ceiling * max(
            position.count, 1
        ):
            raise self._diverged()
        ended = Epoch(
            position.epoch + 1,
            position.loss / position.count if position.count else None,
            position.count,
            stopping,
            self._trainer.end_epoch(),
        )
        self._position = Position(epoch=ended.number)
        return ended

    def run(self, on_epoch: Callable[[Epoch], object], until: int) -> None:
        """Train until `until` epochs are complete, or `on_epoch` returns True. A later call goes on from there."""
        trainer, checkpoint, epochs = self._trainer, self._checkpoint, self.settings.epochs
        every = checkpoint.every if checkpoint else math.inf
        due = time.monotonic() + every
        done = trainer.units * (self._position.epoch + self._position.step / trainer.steps)
        with (
            signals.deferred() if checkpoint else contextlib.nullcontext(list[int]()) as stops,
            report.progress("training", trainer.units * epochs, trainer.unit, done) as advance,
        ):
            while self._position.epoch < until:
                self._run_steps(lambda: bool(stops) or time.monotonic() >= due, advance)  # noqa: B023
                ended = self._end_epoch(bool(stops)) if self._position.step == trainer.steps else None
                if stops and report.on_terminal():
                    report.notice("stopping; a second Ctrl-C abandons the checkpoint")
                if checkpoint and (stops or time.monotonic() >= due or self._position.epoch == epochs):
                    self._save()  # before any word goes to a pipe, whose reader may have been stopped too
                    due = time.monotonic() + every
                if ended and on_epoch(ended) is True:
                    until = ended.number
                if checkpoint and stops:
                    self._save()
                    report.notice(f"stopped; {checkpoint.path} holds the run, and --resume goes on with it")
                    raise signals.interruption(stops[0])
        self._check_weights()
