"""What a model is given, and what the epoch loop asks of it."""

import abc
import dataclasses
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from w2vcli import report
from w2vcli.arrays import Array
from w2vcli.formats.matrix import Matrix
from w2vcli.formats.strings import Strings
from w2vcli.settings import Settings
from w2vcli.text.corpus import Corpus
from w2vcli.vectors.embedding import Embedding
from w2vcli.vectors.table import VectorTable

if TYPE_CHECKING:
    from w2vcli.counts.documents import BagFile
    from w2vcli.text.encoding import Resources

Inferrer = Callable[[Array], Array]  # whole documents, each ended by END -> float32 (documents, d); for any thread
Tally = tuple[float, float]  # a summed loss, and what it is to be divided by
OUTPUT_SHARES = {"sum": 1.0, "blend": 0.25}  # of a word's output row, under each --vectors that adds it


@dataclasses.dataclass
class Job:
    """The input that the model `needs`, and nothing else."""

    chosen: dict[str, Any]  # the settings that the model takes; a trainer fills in those that are None
    resources: "Resources"
    corpus: Corpus | None = None
    matrix: Matrix | None = None
    bags: "dict[str, BagFile]" = dataclasses.field(default_factory=dict)  # for each language
    start: Embedding | None = None  # from --init

    @property
    def settings(self) -> Settings:
        return Settings.of({name: value for name, value in self.chosen.items() if value is not None})

    def derive(self, name: str, value: Any) -> None:
        if self.chosen[name] is None:
            self.chosen[name] = value


@dataclasses.dataclass
class Result:
    words: dict[str, VectorTable]
    documents: Array | None = None
    weights: dict[str, Array] = dataclasses.field(default_factory=dict)


class Trainer(abc.ABC):
    """An epoch is `steps` steps of a fraction of a second. A step's random draws follow from the seed, its epoch and
    its number, so `state` and a position are all that a checkpoint needs."""

    steps: int
    state: dict[str, Array]
    concurrent = False  # whether threads may run steps at the same time; if not, a step uses them itself
    unit = " words"
    units: int  # in an epoch, for the progress bar
    loss_ceiling = math.inf  # a mean loss above it is divergence
    loss_name = "loss"
    fingerprint = ""  # of input that only the trainer has read in full
    arrangement: dict[str, int] = {}  # of threads or workers, where a checkpoint depends on it

    @abc.abstractmethod
    def step(self, epoch: int, index: int) -> Tally: ...

    @abc.abstractmethod
    def result(self) -> Result:
        """The model as it is now."""

    def finish(self) -> None:  # noqa: B027
        """Any work between the last epoch and the last result."""

    def gather(self) -> None:  # noqa: B027
        """Bring `state` up to date, where the work is done elsewhere."""

    def restored(self) -> None:  # noqa: B027
        """`state` has been overwritten from a checkpoint."""


def seed_of(*parts: int) -> np.uint64:
    """One seed from several numbers."""
    return np.random.SeedSequence(parts).generate_state(1, np.uint64)[0]


def randomise(rows: Array, scale: float, *seed: int) -> None:
    """Fill with numbers uniform in ±scale, a block at a time."""
    generator = np.random.default_rng(seed)
    for start in range(0, len(rows), 4096):
        block = rows[start : start + 4096]
        block[:] = (generator.random(block.shape, np.float32) - np.float32(0.5)) * np.float32(2 * scale)


def centre_of(vectors: Array) -> Array:
    """The mean, unless there are so few vectors that taking it away would leave nothing."""
    return vectors.mean(axis=0, dtype=np.float64).astype(np.float32) * (len(vectors) > 2)


def report_empty(vectors: Array, keys: Strings) -> None:
    if len(empty := np.flatnonzero(~vectors.any(axis=1))):
        report.notice(
            f"{report.counted(len(empty), 'document')} with no known word got a zero vector, such as {keys[empty[0]]!r}"
        )
