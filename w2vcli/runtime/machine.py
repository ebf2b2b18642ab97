"""What this process may use: cores, memory and disk, within a container's limits."""

import contextlib
import math
import shutil
from collections.abc import Iterator
from pathlib import Path

from w2vcli.runtime import system
from w2vcli.runtime.errors import DataError

CGROUPS = Path("/sys/fs/cgroup")
MEMBERSHIP = Path("/proc/self/cgroup")


def _text(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""


def _control_groups(controller: str) -> Iterator[Path]:
    """This process's groups and their parents, any of which may set a limit."""
    yield CGROUPS
    yield CGROUPS / controller
    for line in _text(MEMBERSHIP).splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers:  # version 2 has one tree for all controllers
            roots = {CGROUPS}
        elif controller in controllers.split(","):
            roots = {CGROUPS / controllers, CGROUPS / controller}
        else:
            continue
        innermost = Path(path.lstrip("/"))
        for group in (innermost, *innermost.parents):
            yield from (root / group for root in roots)


def _core_quota(group: Path) -> int | None:
    """Version 2 has the quota and its period in one file, and version 1 in two."""
    fields = " ".join(_text(group / name) for name in ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")).split()
    if len(fields) != 2 or not fields[0].isdigit():
        return None
    return math.ceil(int(fields[0]) / int(fields[1]))


def usable_cores() -> int:
    cores = system.allowed_cores()
    for group in _control_groups("cpu"):
        quota = _core_quota(group)
        if quota is not None:
            cores = min(cores, quota)
    return max(cores, 1)


def usable_memory() -> int:
    limits = [system.physical_memory()]
    if address_space := system.address_space_limit():
        limits.append(address_space)
    for group in _control_groups("memory"):
        for name in ("memory.max", "memory.limit_in_bytes"):
            limit = _text(group / name).strip()
            if limit.isdigit():
                limits.append(int(limit))
    return min(limits)


def readable_size(size: float) -> str:
    for unit in ("bytes", "KB", "MB", "GB"):
        if size < 1000:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:,.1f} TB"


def require_memory(size: int, what: str, mend: str) -> None:
    usable = usable_memory()
    if size > usable:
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
