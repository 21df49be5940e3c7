"""Running jobs on a Dask cluster. If a worker dies, the scheduler runs its jobs again."""

import pickle
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle
import scipy.linalg  # noqa: F401 - `threadpool_limits` affects SciPy's BLAS only if it is already loaded
from distributed import Client, KilledWorker, WorkerPlugin, get_worker
from threadpoolctl import threadpool_limits

from recsweep.errors import UserError, first_line
from recsweep.models.plugins import load, source_digest
from recsweep.redaction import public_address
from recsweep.search.pools import Submit
from recsweep.splitting.folds import Folds
from recsweep.util.progress import note, step
from recsweep.util.version import code_version

_CONNECT_SECONDS = 15


class _Code(NamedTuple):
    """The code that every worker must have: recsweep's version, and the digest of each plug-in by import path."""

    version: str
    sources: dict[str, str]


class _Holder(WorkerPlugin):  # type: ignore[misc]
    """A Dask plugin that holds the folds. The scheduler sends it once to each worker, even one that joins later."""

    def __init__(self, folds: Folds) -> None:
        self.folds = folds

    def setup(self, worker: Any) -> None:
        self.stop = threading.Event()
        threadpool_limits(1)
        if str(Path.cwd()) not in sys.path:
            sys.path.append(str(Path.cwd()))  # for modules that a plug-in model imports during training

    def teardown(self, worker: Any) -> None:
        self.stop.set()


@contextmanager
def dask_pool(address: str, plugin_code: Mapping[str, Any], folds: Folds, name: str) -> Iterator[Submit]:
    """Connect to a Dask scheduler, send the folds to its workers, and yield a function that submits jobs.

    The scheduler unpickles what it receives. Jobs are sent as bytes, so that only workers need a plug-in's code.
    """
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(
            f"No Dask scheduler answers at {public_address(address)}: {first_line(error)}. Check scheduler=."
        ) from None  # its message may hold a password
    plugin = f"recsweep-{name}"
    # Code that is defined in `__main__` is pickled with each job, so workers need no copy of it.
    imported = {path: source for path, source in plugin_code.items() if source.__module__ != "__main__"}
    code = _Code(code_version(), {path: source_digest(source) for path, source in imported.items()})
    executor = client.get_executor(pure=False)

    def submit(job: Callable[..., Any], *arguments: Any) -> Future[Any]:
        return executor.submit(_run, plugin, code, cloudpickle.dumps((job, arguments)))

    with client:
        try:
            if not client.nthreads():
                note(f"Waiting for a worker to join {public_address(address)}.")
            with step("Sending the data to the workers"):
                client.register_plugin(_Holder(folds), name=plugin)
            yield submit
        except (KilledWorker, CancelledError, ConnectionError) as error:
            raise UserError(
                f"The Dask cluster could not run a trial: {first_line(error)}. "
                "Check the scheduler and the workers' memory, and run the command again to resume."
            ) from error
        finally:
            with suppress(Exception):  # the scheduler may be gone
                client.unregister_worker_plugin(plugin)


def _run(plugin: str, code: _Code, payload: bytes) -> Any:
    """Run a pickled job on a worker."""
    _require_same_code(code)
    job, arguments = pickle.loads(payload)
    holder = get_worker().plugins[plugin]
    return job(holder.folds, holder.stop, *arguments)


def _require_same_code(code: _Code) -> None:
    """Raise UserError unless this worker has the same recsweep version and plug-in code as the driver."""
    if code.version != code_version():
        raise UserError(
            f"A worker has recsweep {code_version()}, not {code.version}. Install the same code everywhere."
        )
    remedy = "Give every worker the same files, in its working directory or installed, restart it, and run again."
    for target, digest in code.sources.items():
        loaded = None
        with suppress(UserError):
            loaded = load(target, "")
        if not loaded:
            raise UserError(f"A worker cannot import {target}. {remedy}")
        if source_digest(loaded) != digest:
            raise UserError(f"A worker has different source code for {target}. {remedy}")
