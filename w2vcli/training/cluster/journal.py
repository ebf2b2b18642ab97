"""What keeps a model's weights and its place in training together when every worker is lost.

The driver's weights change only all at once, in `gather`, so they always belong to one place. The journal lists the
steps that have been run since. New workers get those weights and repeat those steps, each at its own learning rate,
before anything else is asked of them. So the epoch loop, and the checkpoints that it writes, never see a gap.
"""

from collections.abc import Callable
from typing import TypeVar

from w2vcli.runtime import report
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.errors import DataError
from w2vcli.training.cluster.workers import MOST_LOSSES, AllWorkersLost
from w2vcli.training.trainer import LossSum

Outcome = TypeVar("Outcome")
Fetched = list[tuple[Array, Array]]  # an array of the driver's, and the workers' values for it


class Journal:
    """`run_step` takes an epoch and a step's number in it. `load` gives the workers the driver's weights."""

    def __init__(self, run_step: Callable[[int, int], LossSum], load: Callable[[], None]) -> None:
        self._run_step = run_step
        self._load = load
        self._steps: list[tuple[int, int]] = []

    @property
    def is_gathered(self) -> bool:
        return not self._steps

    def _replay(self) -> None:
        self._load()
        announced = None
        for epoch, index in self._steps:
            if epoch != announced:
                report.notice(f"every worker was lost, so training goes back: repeating epoch {epoch + 1}")
                announced = epoch
            self._run_step(epoch, index)

    def _complete(self, work: Callable[[], Outcome]) -> Outcome:
        """Do some work on the workers, however often it has to start again."""
        for losses in range(MOST_LOSSES + 1):
            try:
                if losses > 0:
                    self._replay()
                return work()
            except AllWorkersLost:
                continue
        raise DataError("all workers keep dying, perhaps for lack of memory; lower --memory, --dim or --workers")

    def step(self, epoch: int, index: int) -> LossSum:
        loss = self._complete(lambda: self._run_step(epoch, index))
        self._steps.append((epoch, index))
        return loss

    def gather(self, fetch: Callable[[], Fetched]) -> None:
        """Bring the driver's weights up to date. `fetch` itself must leave them alone, since it may be cut short."""
        for array, values in self._complete(fetch):
            array[:] = values
        self._steps.clear()

    def restored(self) -> None:
        """The driver's weights have been overwritten from a checkpoint."""
        self._steps.clear()
        self._complete(self._load)
