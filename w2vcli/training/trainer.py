"""What the epoch loop asks of a model's trainer."""

import abc
import dataclasses
import math

from w2vcli.runtime.arrays import Array
from w2vcli.training.settings import Settings
from w2vcli.vectors.vectors import Vectors

LossSum = tuple[float, float]  # a summed loss, and the count that turns it into a mean
OUTPUT_SHARES = {"sum": 1.0, "blend": 0.25}  # of a word's output row, under each --vectors that adds it


@dataclasses.dataclass
class Result:
    words: dict[str, Vectors]  # by language
    documents: Array | None = None
    weights: dict[str, Array] = dataclasses.field(default_factory=dict)  # for inference and further training


class Trainer(abc.ABC):
    """An epoch is `steps` steps of a fraction of a second each.

    A step's random draws follow from the seed, its epoch and its number, so `state` and a position are all that a
    checkpoint needs.
    """

    settings: Settings
    steps: int
    state: dict[str, Array]
    concurrent = False  # whether threads may run steps at the same time; if not, a step uses them itself
    unit = " words"
    units: int  # in an epoch, for the progress bar
    loss_ceiling = math.inf  # a mean loss above it is divergence
    last_ceiling = math.inf  # the same for the last of several epochs
    maximises = False  # whether progress is shown as an objective, which is minus the loss
    fingerprint = ""  # of input that only the trainer has read in full
    arrangement: dict[str, int] = {}  # of threads or workers, where a checkpoint depends on it

    @abc.abstractmethod
    def step(self, epoch: int, index: int) -> LossSum:
        """Learn from the `index`-th part of an epoch's data, and return the loss on it."""

    @abc.abstractmethod
    def result(self) -> Result:
        """The model as it is now."""

    @abc.abstractmethod
    def stored_floats(self) -> int:
        """About how many numbers `result` will hold, for the check of the disk."""

    def check_progress(self, predictions: float) -> None:  # noqa: B027
        """Refuse, or warn of, a whole run that made too few predictions to have learnt anything."""

    def end_epoch(self) -> str:
        """Any work between two epochs. Returns what to add to the epoch's line."""
        return ""

    def finish(self) -> None:  # noqa: B027
        """Any work between the last epoch and the last result."""

    def gather(self) -> None:  # noqa: B027
        """Bring `state` up to date, where the work is done elsewhere."""

    def restored(self) -> None:  # noqa: B027
        """`state` has been overwritten from a checkpoint."""
