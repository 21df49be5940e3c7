"""Refusing work that cannot fit in memory, before it starts."""

from pathlib import Path

import psutil

from recsweep.errors import UserError

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
_PROCESS_LIMITS = {"RLIMIT_AS": "vms", "RLIMIT_DATA": "data"}  # `ulimit -v` and `-d`, and what each counts


class TooLarge(UserError):
    def __init__(self, shortage: str, remedy: str) -> None:
        super().__init__(f"{shortage}. {remedy}")
        self.shortage = shortage


def available() -> int:
    """The bytes that the machine, or the container, can still give."""
    free = psutil.virtual_memory().available
    limit = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.exists() else ""
    return min(free, int(limit) - psutil.Process().memory_info().rss) if limit.isdigit() else free


def require(needed: float, job: str, remedy: str, in_other_processes: float = 0) -> None:
    """`needed` is an upper bound on what this process will take beyond what it holds now."""
    demands = [(needed + in_other_processes, available())]
    demands += [(needed, room) for room in _room_under_limits()]
    for wanted, free in demands:
        if wanted > free:
            raise TooLarge(f"{job} needs another {_size(wanted)} of memory, and {_size(free)} is free", remedy)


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
