"""The decorators for compiled loops, with a disk cache that survives upgrades, races, crashes and a read-only disk."""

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
_CORRUPTION = (OSError, EOFError, pickle.UnpicklingError)  # Numba does not sync files, so a crash can truncate one
_OPTIONS = {"nogil": True, "fastmath": {"contract"}, "error_model": "numpy", "no_cfunc_wrapper": True}
_Value = TypeVar("_Value")


def kernel(function: Callable[..., _Value]) -> Callable[..., _Value]:
    """Compile a function with Numba, so that it is cached on disk and runs without the GIL.

    The only fast-maths option that is on is fused multiply-add. NaN keeps its meaning, so divergence stays visible.
    Sums keep their order, because reordering lets LLVM turn sparse loops into vector gathers, which are several times
    slower.

    Allocate arrays in the caller: each type of array that a kernel allocates adds a tenth of a second of compile time.
    """
    dispatcher = numba.njit(function, **_OPTIONS)
    with suppress(RuntimeError):  # without a writable folder, each process compiles the kernel again
        dispatcher._cache = _Cache(function)  # as Numba's `cache=True` does, but with our cache class
    return dispatcher


def subroutine(function: Callable[..., _Value]) -> Callable[..., _Value]:
    """Compile a function that only kernels call. It compiles faster than a `kernel`, and Python must never call it."""
    return numba.njit(function, no_cpython_wrapper=True, **_OPTIONS)


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """A listener that says once that kernels are being compiled, as the pause would otherwise look like a hang."""

    has_printed = False

    def on_start(self, started: event.Event) -> None:
        if not self.has_printed and started.data["dispatcher"].py_func.__module__.startswith("recsweep."):
            self.has_printed = True
            note("Compiling numerical kernels. This happens the first time that each model or command needs them.")

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())


class _NamedBySource(CompileResultCacheImpl):  # type: ignore[misc]
    """Cache files that are named by a digest of all compiled source.

    Numba checks only the file that defines a kernel, so it misses a change to a kernel or intrinsic in another file.
    """

    def get_filename_base(self, fullname: str, abiflags: str) -> str:
        return f"{super().get_filename_base(fullname, abiflags)}-{_compiled_source()}"


class _Cache(FunctionCache):  # type: ignore[misc]
    _impl_class = _NamedBySource

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Load a cached kernel, initialising only Numba's runtime.

        Numba's version of this method first sets up the whole compiler, which takes a third of a second.
        """
        rtsys.initialize(context)
        with suppress(*_CORRUPTION):  # the kernel is then compiled again
            return self._load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """Save a kernel under a lock. Without it, two processes can assign one file to two signatures."""
        with suppress(OSError), FileLock(Path(self.cache_path, "kernels.lock"), timeout=_LOCK_SECONDS):
            try:
                super().save_overload(signature, compiled)
            except _CORRUPTION:
                self.flush()  # replaces the corrupt index
                super().save_overload(signature, compiled)


@cache
def _compiled_source() -> str:
    """Return a digest of every module that defines a kernel or uses Numba."""
    sources = (path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
    compiled = [source for source in sources if b"kernels.compiling" in source or b"numba" in source]
    return hashlib.sha256(b"".join(compiled)).hexdigest()[:10]
