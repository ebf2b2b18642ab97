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
from w2vcli.training.checkpoint import Checkpoint, Position, stop_saved_run
from w2vcli.training.settings import EpochSettings
from w2vcli.training.trainer import Trainer

Advance = Callable[[float], object]  # moves the progress bar


class EndedEpoch(NamedTuple):
    number: int  # from 1
    loss: float | None  # the mean over its predictions, if it made any
    predictions: float
    stopping: bool  # the run has been told to stop, so nothing slow should follow
    note: str = ""  # from the trainer


class Loop:
    """`label` names the progress bar."""

    def __init__(
        self,
        trainer: Trainer,
        settings: EpochSettings,
        pool: Pool,
        checkpoint: Checkpoint | None = None,
        label: str = "training",
    ) -> None:
        self.settings = settings
        self._trainer = trainer
        self._pool = pool
        self._checkpoint = checkpoint
        self._label = label
        self._position = checkpoint.restore(trainer, settings.epochs) if checkpoint else Position()
        self.resumed = self._position != Position()
        self._lock = threading.Lock()  # guards the position and the progress bar
        self._has_failed = False  # tells the other threads to take no more steps
        self._stop_signals: list[int] = []  # that have arrived, and wait for the checkpoint to be saved
        self._saved_position: Position | None = None
        self._next_save = math.inf  # on the monotonic clock

    def run(self, on_epoch: Callable[[EndedEpoch], object], until: int) -> None:
        """Train until `until` epochs are complete, or `on_epoch` returns True. A later call goes on from there."""
        trainer = self._trainer
        total = trainer.units * self.settings.epochs
        done = trainer.units * (self._position.epoch + self._position.step / trainer.steps)
        self._schedule_save()
        with (
            self._deferring_signals() as self._stop_signals,
            report.progress(self._label, total, trainer.unit, done) as advance,
        ):
            while self._position.epoch < until:
                self._run_steps(advance)
                ended = self._end_epoch() if self._position.step == trainer.steps else None
                # The save comes before any word goes to a pipe, whose reader may have been stopped too.
                self._save_if_due()
                if ended and on_epoch(ended) is True:
                    until = ended.number
                    self._save()
                self._stop_if_asked()
        self._check_weights()

    # Steps.

    def _run_steps(self, advance: Advance) -> None:
        """Until the epoch ends or a pause is due. Every step that was begun is then complete."""
        threads = self._pool.threads if self._trainer.concurrent else 1
        self._has_failed = False
        self._pool.map(lambda _: self._work(advance), range(threads))

    def _work(self, advance: Advance) -> None:
        """One thread's share of the steps."""
        try:
            while (index := self._claim_step()) is not None:
                loss, count = self._trainer.step(self._position.epoch, index)
                self._record_step(loss, count, advance)
                if self._should_pause():
                    return
        except BaseException:
            self._has_failed = True
            raise

    def _claim_step(self) -> int | None:
        with self._lock:
            index = self._position.step
            if self._has_failed or index == self._trainer.steps:
                return None
            self._position.step += 1
            return index

    def _record_step(self, loss: float, count: float, advance: Advance) -> None:
        with self._lock:
            self._position.loss += loss
            self._position.count += count
            advance(self._trainer.units / self._trainer.steps)
            if not math.isfinite(loss) or self._mean_loss_exceeds(self._trainer.loss_ceiling):
                raise self._diverged()

    def _end_epoch(self) -> EndedEpoch:
        position = self._position
        is_last_of_several = 0 < position.epoch == self.settings.epochs - 1
        if is_last_of_several and self._mean_loss_exceeds(self._trainer.last_ceiling):
            raise self._diverged()
        ended = EndedEpoch(
            number=position.epoch + 1,
            loss=position.loss / position.count if position.count else None,
            predictions=position.count,
            stopping=bool(self._stop_signals),
            note=self._trainer.end_epoch(),
        )
        self._position = Position(epoch=ended.number)
        return ended

    # Divergence.

    def _mean_loss_exceeds(self, ceiling: float) -> bool:
        return self._position.loss > ceiling * max(self._position.count, 1)

    def _check_weights(self) -> None:
        self._trainer.gather()
        if not all(self._pool.map(all_finite, self._trainer.state.values())):
            raise self._diverged()

    def _diverged(self) -> DataError:
        epoch = min(self._position.epoch + 1, self.settings.epochs)
        return DataError(
            f"training diverged in epoch {epoch}, so no model was written; use a lower --lr than {self.settings.lr:g}"
        )

    # Checkpoints and interruption.

    def _deferring_signals(self) -> contextlib.AbstractContextManager[list[int]]:
        """With a checkpoint, a signal to stop is only noted, so that the run can be saved first."""
        return signals.deferred() if self._checkpoint else contextlib.nullcontext([])

    def _should_pause(self) -> bool:
        return bool(self._stop_signals) or time.monotonic() >= self._next_save

    def _schedule_save(self) -> None:
        if self._checkpoint:
            self._next_save = time.monotonic() + self._checkpoint.every

    def _is_finished(self) -> bool:
        return self._position.epoch == self.settings.epochs

    def _save(self) -> None:
        if self._checkpoint and self._saved_position != self._position:
            self._check_weights()
            self._checkpoint.save(self._trainer, self._position, self._is_finished())
            self._saved_position = dataclasses.replace(self._position)

    def _save_if_due(self) -> None:
        if self._stop_signals and report.on_terminal():
            report.notice("stopping; a second Ctrl-C abandons the checkpoint")
        if self._should_pause() or self._is_finished():
            self._save()
            self._schedule_save()

    def _stop_if_asked(self) -> None:
        if self._checkpoint and self._stop_signals:
            self._save()
            stop_saved_run(self._checkpoint.path, self._stop_signals[0])
