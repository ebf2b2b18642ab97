"""The one epoch loop: steps on threads, progress, the check for divergence, checkpoints and interruption."""

import contextlib
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from w2vcli import report
from w2vcli.arrays import all_finite
from w2vcli.errors import DataError, Terminated
from w2vcli.models.base import Trainer
from w2vcli.parallel import Pool
from w2vcli.settings import Settings
from w2vcli.training.checkpoint import Checkpoint, Position


@contextlib.contextmanager
def _deferred_signals(wanted: bool) -> Iterator[list[type[KeyboardInterrupt]]]:
    """Note the first Ctrl-C or SIGTERM in the list that is yielded, and raise at the second."""
    noted: list[type[KeyboardInterrupt]] = []

    def note(number: int, frame: Any) -> None:
        noted.append(Terminated if number == signal.SIGTERM else KeyboardInterrupt)
        if len(noted) > 1:
            raise noted[-1]

    numbers = (
        [signal.SIGINT, signal.SIGTERM] if wanted and threading.current_thread() is threading.main_thread() else []
    )
    before = [signal.signal(number, note) for number in numbers]
    try:
        yield noted
    finally:
        for number, handler in zip(numbers, before):
            signal.signal(number, handler)


class Loop:
    def __init__(self, trainer: Trainer, settings: Settings, pool: Pool, checkpoint: Checkpoint | None) -> None:
        self._trainer, self._settings, self._pool, self._checkpoint = trainer, settings, pool, checkpoint
        self._position = checkpoint.restore(trainer, settings.epochs) if checkpoint else Position()
        self._lock = threading.Lock()

    def _diverged(self) -> DataError:
        epoch = min(self._position.epoch + 1, self._settings.epochs)
        return DataError(
            f"training diverged in epoch {epoch}, so no model was written; use a lower --lr than {self._settings.lr:g}"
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
        self._check_weights()
        self._checkpoint.save(self._trainer, self._position, self._position.epoch == self._settings.epochs)

    def run(self, scores: Callable[[], str]) -> None:
        """`scores` says more about the model at the end of each epoch."""
        trainer, checkpoint, position, epochs = (self._trainer, self._checkpoint, self._position, self._settings.epochs)
        if trainer.steps:
            every = checkpoint.every if checkpoint else math.inf
            due = time.monotonic() + every
            done = trainer.units * (position.epoch + position.step / trainer.steps)
            with (
                _deferred_signals(checkpoint is not None) as signals,
                report.progress("training", trainer.units * epochs, trainer.unit, done) as advance,
            ):
                while position.epoch < epochs:
                    self._run_steps(lambda: bool(signals) or time.monotonic() >= due, advance)  # noqa: B023
                    if position.step == trainer.steps:
                        mean = position.loss / position.count if position.count else 0.0
                        shown = -mean if trainer.loss_name == "objective" else mean
                        more = "" if signals else scores()
                        report.notice(f"epoch {position.epoch + 1}/{epochs}  {trainer.loss_name} {shown:.6f}{more}")
                        position.epoch, position.step, position.loss, position.count = (position.epoch + 1, 0, 0.0, 0.0)
                    if checkpoint and (signals or time.monotonic() >= due or position.epoch == epochs):
                        if signals:
                            report.notice(
                                f"stopping; writing {checkpoint.path} for --resume (Ctrl-C again abandons it)"
                            )
                        self._save()
                        due = time.monotonic() + every
                    if signals:
                        raise signals[0]
            self._check_weights()
        trainer.finish()
