"""The decorator of every compiled loop. Its disk cache survives upgrades, races, crashes and a read-only disk."""

import hashlib
import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
from filelock import FileLock
from numba.core import event
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.runtime import rtsys

from recsweep.util.progress import note

_LOCK_SECONDS = 10
_DAMAGE = (OSError, EOFError, pickle.UnpicklingError)  # Numba does not sync its files, so a crash can cut them short
_OPTIONS = {"nogil": True, "fastmath": {"contract"}, "error_model": "numpy", "no_cfunc_wrapper": True}
_Value = TypeVar("_Value")


def kernel(function: Callable[..., _Value]) -> Callable[..., _Value]:
    """Compile with Numba: cached on disk and without the GIL.

    Of fast maths only fused multiply-adds are on. NaN keeps its meaning, so divergence stays visible, and sums keep
    their order: reordering lets LLVM turn sparse loops into vector gathers, which are several times slower.
    Arrays are best made by the caller, as each kind that a kernel makes adds a tenth of a second to compiling it.
    """
    dispatcher = numba.njit(function, **_OPTIONS)
    with suppress(RuntimeError):  # where no folder can be written, each process compiles it anew
        dispatcher._cache = _Cache(function)  # what Numba's `cache=True` does, with its own class
    return dispatcher


def subroutine(function: Callable[..., _Value]) -> Callable[..., _Value]:
    """The same for a function that only kernels call. It compiles sooner, and Python must never call it."""
    return numba.njit(function, no_cpython_wrapper=True, **_OPTIONS)


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Say once that kernels are being compiled, since the pause would otherwise look like a hang."""

    has_told = False

    def on_start(self, started: event.Event) -> None:
        if not self.has_told and started.data["dispatcher"].py_func.__module__.startswith("recsweep."):
            self.has_told = True
            note("Compiling numerical kernels. This takes some seconds on first use, and later runs reuse them.")

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())


class _NamedBySource(CompileResultCacheImpl):  # type: ignore[misc]
    """Numba looks only at a kernel's own file, and misses a change to a kernel or intrinsic that it calls."""

    def get_filename_base(self, fullname: str, abiflags: str) -> str:
        return f"{super().get_filename_base(fullname, abiflags)}-{_compiled_source()}"


class _Cache(FunctionCache):  # type: ignore[misc]
    _impl_class = _NamedBySource

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba's own first sets up its whole compiler, for a third of a second. A kernel needs just the runtime."""
        rtsys.initialize(context)
        with suppress(*_DAMAGE):  # it is compiled anew
            return self._load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """Without a lock, two processes can give one file to two signatures."""
        with suppress(OSError), FileLock(Path(self.cache_path, "kernels.lock"), timeout=_LOCK_SECONDS):
            try:
                super().save_overload(signature, compiled)
            except _DAMAGE:
                self.flush()  # which replaces a damaged index
                super().save_overload(signature, compiled)


@cache
def _compiled_source() -> str:
    """A digest of every module that defines a kernel or uses Numba."""
    sources = (path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
    compiled = [source for source in sources if b"kernels.compiling" in source or b"numba" in source]
    return hashlib.sha256(b"".join(compiled)).hexdigest()[:10]
