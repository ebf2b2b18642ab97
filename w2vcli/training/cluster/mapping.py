"""One job on every part of a corpus, such as labelling its documents, with the results in the corpus's order."""

import collections
import math
import os
from collections.abc import Callable, Iterator
from typing import TypeVar

from w2vcli.corpus.reading import Reading
from w2vcli.corpus.sources import Piece, Source
from w2vcli.runtime import report
from w2vcli.runtime.resources import Compute
from w2vcli.training.cluster.actor import Worker, enter_drivers_folder
from w2vcli.training.cluster.shards import files_for_workers, shards_of
from w2vcli.training.cluster.workers import WorkerPool

PartResult = TypeVar("PartResult")
Job = Callable[[Source, Reading, Compute], PartResult]

_ROLE = "job"
_PART_BYTES = 32 << 20
_QUEUED_PARTS = 2  # for each worker, so that it never waits for the driver


class JobRole:
    def __init__(self, worker: Worker, folder: str, job: Job[object], reading: Reading, memory: int) -> None:
        enter_drivers_folder(folder)
        self._job = job
        self._reading = reading
        self._compute = Compute(threads=worker.resources.pool.threads, memory=memory)

    def run(self, part: list[Piece]) -> object:
        return self._job(part, self._reading, self._compute)


def _parts_of(source: Source, reading: Reading, workers: int) -> list[list[Piece]]:
    """Equally many for each worker, as far as the files can be cut."""
    size = sum(file.stored_size for file in files_for_workers(source, reading))
    parts_per_worker = max(math.ceil(size / (workers * _PART_BYTES)), 1)
    shards = shards_of(source, reading, workers * parts_per_worker, whole_lines=True)
    return [shard for shard in shards if shard]


def mapped(
    workers: WorkerPool, job: Job[PartResult], source: Source, reading: Reading, compute: Compute
) -> Iterator[PartResult]:
    """The `job` is pickled, with the model that it holds. A part whose worker is lost is done again."""
    parts = _parts_of(source, reading, workers.size)
    if len(parts) < workers.size:
        report.notice(
            f"only {len(parts)} of the {workers.size} workers have text; only plain lines, JSON Lines and the row "
            "groups of Parquet are cut, so use more files"
        )
    stored_job = workers.ray.put(job)
    workers.set_up(_ROLE, JobRole, lambda worker: [os.getcwd(), stored_job, reading, compute.memory])

    pending: collections.deque[Callable[[], PartResult]] = collections.deque()
    for number, part in enumerate(parts):
        pending.append(workers.begin(number % workers.size, _ROLE, "run", part))
        if len(pending) >= _QUEUED_PARTS * workers.size:
            wait_for_oldest = pending.popleft()
            yield wait_for_oldest()
    while pending:
        wait_for_oldest = pending.popleft()
        yield wait_for_oldest()
