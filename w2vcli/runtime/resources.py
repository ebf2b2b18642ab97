"""The threads, memory and scratch folder of one job."""

import dataclasses

from w2vcli.api.options import Options
from w2vcli.formats.atomic import folder_of
from w2vcli.runtime import machine
from w2vcli.runtime.errors import UsageError
from w2vcli.runtime.parallel import Pool
from w2vcli.runtime.rules import memory_size


@dataclasses.dataclass(frozen=True)
class Resources:
    pool: Pool
    folder: str  # for scratch files
    memory: int = 2 << 30  # for counting

    @classmethod
    def of(cls, options: Options, output: str | None = None) -> "Resources":
        threads = options.number("threads") or machine.usable_cores()
        return cls(Pool(threads), folder_of(output), memory_size(options.get("memory", "2G")))


def wants_cluster(options: Options) -> bool:
    if "workers" in options and "cluster" not in options:
        raise UsageError("--workers needs --cluster; for threads on this machine use --threads")
    return "cluster" in options
