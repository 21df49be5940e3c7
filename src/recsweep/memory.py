"""Refusing work that cannot fit in memory, before it starts."""

from pathlib import Path

import psutil

from recsweep.errors import UserError

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def available() -> int:
    """The bytes that this process can count on, with what it holds already."""
    usable = psutil.virtual_memory().available + psutil.Process().memory_info().rss
    limit = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.exists() else ""
    return min(usable, int(limit)) if limit.isdigit() else usable


def addressable() -> int:
    """The same for what one process reserves at once, which `ulimit -v` bounds too."""
    process = psutil.Process()
    if hasattr(psutil, "RLIMIT_AS"):
        limit, _ = process.rlimit(psutil.RLIMIT_AS)
        if limit != psutil.RLIM_INFINITY:
            return min(available(), limit - process.memory_info().vms)
    return available()


def require(needed: float, job: str, remedy: str) -> None:
    if needed > (usable := available()):
        raise UserError(
            f"{job} needs about {needed / 1e9:,.1f} GB of memory, and {usable / 1e9:,.1f} GB is free. {remedy}"
        )
