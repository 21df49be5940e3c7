"""Numba's disk cache, made safe across upgrades, between processes and on a read-only disk."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from filelock import FileLock
from numba.core.caching import CompileResultCacheImpl, FunctionCache

_LOCK_SECONDS = 10


def cache_on_disk(dispatcher: Any, function: Callable[..., Any]) -> None:
    """Where no folder can be written, the kernel is compiled in each process instead."""
    with suppress(RuntimeError):
        dispatcher._cache = _Cache(function)  # what Numba's `cache=True` does, with its own class


class _NamedBySource(CompileResultCacheImpl):  # type: ignore[misc]
    """Numba looks only at a kernel's own file, and misses a change to a kernel or intrinsic that it calls."""

    def get_filename_base(self, fullname: str, abiflags: str) -> str:
        return f"{super().get_filename_base(fullname, abiflags)}-{_compiled_source()}"


class _Cache(FunctionCache):  # type: ignore[misc]
    _impl_class = _NamedBySource

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """Without a lock, two processes can give one file to two signatures."""
        with suppress(OSError), FileLock(Path(self.cache_path, "kernels.lock"), timeout=_LOCK_SECONDS):
            super().save_overload(signature, compiled)


@cache
def _compiled_source() -> str:
    """A digest of every module that defines a kernel or uses Numba."""
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
    compiled = [source for source in sources if b"@kernel" in source or b"numba" in source]
    return hashlib.sha256(b"".join(compiled)).hexdigest()[:10]
