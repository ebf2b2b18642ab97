"""One job on every part of a corpus, such as labelling its documents, with the results in the corpus's order."""

import collections
import os
from collections.abc import Callable, Iterator
from typing import TypeVar

from w2vcli.api.options import Options
from w2vcli.corpus.sources import Piece, Source, paths_of
from w2vcli.runtime import report
from w2vcli.training.cluster.actor import Worker
from w2vcli.training.cluster.shards import shards_of
from w2vcli.training.cluster.workers import WorkerPool

Result = TypeVar("Result")
_ROLE = "job"
_PART_BYTES = 32 << 20
_AHEAD = 2  # parts that wait for each worker


class JobRole:
    def __init__(self, worker: Worker, folder: str, job: Callable[[Source, Options], object], options: Options) -> None:
        if os.path.isdir(folder):
            os.chdir(folder)  # for relative paths, which ids and messages keep as the user gave them
        given = {name: options.value(name) for name in options if name not in ("cluster", "workers")}
        self._job, self._options = job, Options(given | {"threads": worker.resources.pool.threads})

    def run(self, part: list[Piece]) -> object:
        return self._job(part, self._options)


def mapped(
    workers: WorkerPool, job: Callable[[Source, Options], Result], source: Source, options: Options
) -> Iterator[Result]:
    """The `job` is pickled, with the model that it holds. A part whose worker is lost is done again."""
    size = sum(os.path.getsize(path) for path in paths_of(source) if os.path.isfile(path))
    count = workers.size * -(-max(size, 1) // (workers.size * _PART_BYTES))
    parts, stored = list(filter(None, shards_of(source, options.reading(), count, True))), workers.ray.put(job)
    if len(parts) < workers.size:
        report.notice(
            f"only {len(parts)} of the {workers.size} workers have text; only plain lines and JSON Lines are cut, so "
            "use more files"
        )
    workers.set_up(_ROLE, JobRole, lambda worker: (os.getcwd(), stored, options))
    pending = collections.deque[Callable[[], Result]]()
    for number, part in enumerate(parts):
        pending.append(workers.begin(number % workers.size, _ROLE, "run", part))
        if len(pending) >= _AHEAD * workers.size:
            yield pending.popleft()()
    while pending:
        yield pending.popleft()()
