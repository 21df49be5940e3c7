"""Checks that work will fit in memory, made before the work starts."""

import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path, PurePosixPath

import psutil

from recsweep.errors import UserError

_OWN_GROUPS = Path("/proc/self/cgroup")
_GROUPS = Path("/sys/fs/cgroup")
_PROCESS_LIMITS = {"RLIMIT_AS": "vms", "RLIMIT_DATA": "data"}  # `ulimit -v` and `-d`, and what each counts


class TooLarge(UserError):
    """The error for work that would not fit in memory. `shortage` is the message without the remedy."""

    def __init__(self, shortage: str, remedy: str) -> None:
        super().__init__(f"{shortage}. {remedy}")
        self.shortage = shortage


def available() -> int:
    """Return the number of free bytes on the machine, or in the container if that has fewer."""
    free = psutil.virtual_memory().available
    limit = _cgroup_limit()
    return free if limit is None else min(free, limit - psutil.Process().memory_info().rss)


def require(needed: float, job: str, remedy: str, in_other_processes: float = 0) -> None:
    """Raise TooLarge unless the job fits in memory.

    `needed` is an upper bound on the bytes that this process will take in addition to its current use.
    """
    demands = [(needed + in_other_processes, available())]
    demands += [(needed, free) for free in _free_under_limits()]
    for demand, free in demands:
        if demand > free:
            raise TooLarge(f"{job} needs another {_size(demand)} of memory, and {_size(free)} is free", remedy)


@cache
def _cgroup_limit() -> int | None:
    """Return the lowest memory limit on this process's control group or on any of its ancestors."""
    limits = (path.read_text().strip() for path in _limit_files() if os.access(path, os.R_OK))
    return min((int(limit) for limit in limits if limit.isdigit()), default=None)


def _limit_files() -> Iterator[Path]:
    """Yield the files that may hold a memory limit, under cgroup v2 and v1.

    A container may see its control group as the root, which is included as an ancestor.
    """
    for line in _OWN_GROUPS.read_text().splitlines() if _OWN_GROUPS.exists() else ():
        _, controllers, path = line.split(":", 2)
        innermost = PurePosixPath(path.lstrip("/"))
        for group in (innermost, *innermost.parents):
            if not controllers:
                yield _GROUPS / group / "memory.max"
            elif "memory" in controllers.split(","):
                yield _GROUPS / "memory" / group / "memory.limit_in_bytes"


def _free_under_limits() -> Iterator[int]:
    """Yield the number of bytes that remain under each `ulimit` that is set."""
    process = psutil.Process()
    for name, counted in _PROCESS_LIMITS.items():
        if hasattr(psutil, name):
            limit, _ = process.rlimit(getattr(psutil, name))
            if limit != psutil.RLIM_INFINITY:
                yield limit - getattr(process.memory_info(), counted)


def _size(count: float) -> str:
    return f"{max(count, 0) / 1e9:,.2f} GB"
