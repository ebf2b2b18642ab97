"""What this process may use: cores, memory and disk, within a container's limits."""

import contextlib
import math
import shutil
from collections.abc import Iterator
from pathlib import Path

from w2vcli.runtime import system
from w2vcli.runtime.errors import DataError

CGROUPS, MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def _text(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""


def _control_groups(controller: str) -> Iterator[Path]:
    """This process's groups and their parents, any of which may set a limit: in version 2, and in version 1."""
    yield from (CGROUPS, CGROUPS / controller)
    for line in _text(MEMBERSHIP).splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            own, roots = Path(path.lstrip("/")), {CGROUPS / controllers, CGROUPS / (controllers and controller)}
            yield from (root / group for root in roots for group in (own, *own.parents))


def usable_cores() -> int:
    cores = system.allowed_cores()
    for group in _control_groups("cpu"):
        quota = " ".join(_text(group / name) for name in ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")).split()
        if len(quota) == 2 and quota[0].isdigit():
            cores = min(cores, math.ceil(int(quota[0]) / int(quota[1])))
    return max(cores, 1)


def usable_memory() -> int:
    import psutil

    files = [group / name for group in _control_groups("memory") for name in ("memory.max", "memory.limit_in_bytes")]
    limits = [int(text) for file in files if (text := _text(file).strip()).isdigit()]
    return min(psutil.virtual_memory().total, system.address_space_limit() or 2**62, *limits)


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
