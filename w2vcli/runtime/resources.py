"""The threads, memory, scratch folder and cluster of one job."""

import dataclasses
import os
import tempfile

from w2vcli.runtime import machine, system
from w2vcli.runtime.errors import UsageError
from w2vcli.runtime.parallel import Pool

DEFAULT_MEMORY = 2 << 30


def scratch_folder(output: str | None) -> str:
    """Scratch files go beside the output, since the system's temporary folder is often memory."""
    if output and not system.is_stream(output):
        return os.path.dirname(os.path.realpath(output))
    return os.getcwd() if system.may_write_in(os.curdir) else tempfile.gettempdir()


@dataclasses.dataclass(frozen=True)
class Resources:
    """What a job has on this machine."""

    pool: Pool
    folder: str  # for scratch files
    memory: int = DEFAULT_MEMORY  # for counting


@dataclasses.dataclass(frozen=True, kw_only=True)
class Compute:
    """What the caller allows a job. None leaves the choice to us."""

    threads: int | None = None  # on a cluster, of each worker
    memory: int = DEFAULT_MEMORY
    cluster: str | None = None  # "local", or the address of Ray's head
    workers: int | None = None

    def __post_init__(self) -> None:
        if self.workers is not None and self.cluster is None:
            raise UsageError("--workers needs --cluster; for threads on this machine use --threads")

    @property
    def thread_count(self) -> int:
        return self.threads or machine.usable_cores()

    def resources(self, output: str | None = None) -> Resources:
        return Resources(Pool(self.thread_count), scratch_folder(output), self.memory)
