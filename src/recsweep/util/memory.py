"""Refusing work that cannot fit in memory, before it starts."""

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
    def __init__(self, shortage: str, remedy: str) -> None:
        super().__init__(f"{shortage}. {remedy}")
        self.shortage = shortage


def available() -> int:
    """The bytes that the machine, or the container, can still give."""
    free = psutil.virtual_memory().available
    limit = _cgroup_limit()
    return free if limit is None else min(free, limit - psutil.Process().memory_info().rss)


def require(needed: float, job: str, remedy: str, in_other_processes: float = 0) -> None:
    """`needed` is an upper bound on what this process will take beyond what it holds now."""
    demands = [(needed + in_other_processes, available())]
    demands += [(needed, room) for room in _room_under_limits()]
    for wanted, free in demands:
        if wanted > free:
            raise TooLarge(f"{job} needs another {_size(wanted)} of memory, and {_size(free)} is free", remedy)


@cache
def _cgroup_limit() -> int | None:
    """The lowest limit on this process's control group or on any of its ancestors."""
    limits = (path.read_text().strip() for path in _limit_files() if os.access(path, os.R_OK))
    return min((int(limit) for limit in limits if limit.isdigit()), default=None)


def _limit_files() -> Iterator[Path]:
    """Under cgroup v2 and v1. A container may see its own group as the root, which is among the ancestors."""
    for line in _OWN_GROUPS.read_text().splitlines() if _OWN_GROUPS.exists() else ():
        _, controllers, path = line.split(":", 2)
        own = PurePosixPath(path.lstrip("/"))
        for group in (own, *own.parents):
            if not controllers:
                yield _GROUPS / group / "memory.max"
            elif "memory" in controllers.split(","):
                yield _GROUPS / "memory" / group / "memory.limit_in_bytes"


def _room_under_limits() -> list[int]:
    process = psutil.Process()
    rooms = []
    for name, counted in _PROCESS_LIMITS.items():
        if hasattr(psutil, name):
            limit, _ = process.rlimit(getattr(psutil, name))
            if limit != psutil.RLIM_INFINITY:
                rooms.append(limit - getattr(process.memory_info(), counted))
    return rooms


def _size(count: float) -> str:
    return f"{max(count, 0) / 1e9:,.2f} GB"
