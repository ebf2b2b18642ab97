"""What this process may use: cores, memory and disk, within a container's limits."""

import contextlib
import math
import os
import resource
import shutil
from collections.abc import Iterator
from pathlib import Path

from w2vcli.errors import DataError

CGROUPS = Path("/sys/fs/cgroup")


def _words(path: Path) -> list[str]:
    try:
        return path.read_text().split()
    except OSError:
        return []


def _control_groups(root: Path) -> Iterator[Path]:
    """This process's version 2 group and its parents, any of which may set a limit."""
    yield root
    for line in _words(Path("/proc/self/cgroup")):
        if line.startswith("0::/"):
            own = Path(line[4:])
            yield from (root / group for group in (own, *own.parents))


def usable_cores(root: Path = CGROUPS) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quotas = [_words(group / "cpu.max") for group in _control_groups(root)]
    quotas.append(_words(root / "cpu/cpu.cfs_quota_us") + _words(root / "cpu/cpu.cfs_period_us"))
    for quota in quotas:
        if len(quota) == 2 and quota[0].isdigit():
            cores = min(cores, math.ceil(int(quota[0]) / int(quota[1])))
    return max(cores, 1)


def usable_memory() -> int:
    import psutil

    limits = [psutil.virtual_memory().total]
    files = [group / "memory.max" for group in _control_groups(CGROUPS)] + [CGROUPS / "memory/memory.limit_in_bytes"]
    limits += [int(word) for file in files for word in _words(file) if word.isdigit()]
    address_space = resource.getrlimit(resource.RLIMIT_AS)[0]
    return min(limits if address_space == resource.RLIM_INFINITY else [*limits, address_space])


def readable_size(size: float) -> str:
    for unit in ("bytes", "KB", "MB", "GB"):
        if size < 1000:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:,.1f} TB"


def require_memory(size: int, what: str, mend: str) -> None:
    if size > (usable := usable_memory()):
        raise DataError(
            f"{what} needs about {readable_size(size)} of memory, and {readable_size(usable)} is usable; {mend}"
        )


def require_disk(folder: str, size: int, what: str, mend: str) -> None:
    with contextlib.suppress(OSError):
        usage = shutil.disk_usage(folder)
        if usage.total and size > usage.free:  # some network file systems report no size at all
            raise DataError(
                f"{what} needs about {readable_size(size)} of disk space in {folder}, which has "
                f"{readable_size(usage.free)} free; {mend}"
            )
