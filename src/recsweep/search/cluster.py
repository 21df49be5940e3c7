"""Running jobs on the workers of a Dask scheduler, which runs a dead worker's jobs again."""

import pickle
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle
import scipy.linalg  # noqa: F401 - `threadpool_limits` reaches SciPy's BLAS only once that is loaded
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
    """What a worker must have too. `sources` has the digest of each of the user's classes and functions."""

    version: str
    sources: dict[str, str]


class _Holder(WorkerPlugin):  # type: ignore[misc]
    """The scheduler gives a plugin once to each worker, including those that join later."""

    def __init__(self, folds: Folds) -> None:
        self.folds = folds

    def setup(self, worker: Any) -> None:
        self.stop = threading.Event()
        threadpool_limits(1)
        if str(Path.cwd()) not in sys.path:
            sys.path.append(str(Path.cwd()))  # for what a user's model imports while it trains

    def teardown(self, worker: Any) -> None:
        self.stop.set()


@contextmanager
def dask_pool(address: str, plugin_code: Mapping[str, Any], folds: Folds, name: str) -> Iterator[Submit]:
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(
            f"No Dask scheduler answers at {public_address(address)}: {first_line(error)}. Check scheduler=."
        ) from None  # its message may hold a password
    plugin = f"recsweep-{name}"
    imported = {path: each for path, each in plugin_code.items() if each.__module__ != "__main__"}  # that is sent whole
    code = _Code(code_version(), {path: source_digest(each) for path, each in imported.items()})
    executor = client.get_executor(pure=False)

    def submit(job: Callable[..., Any], *arguments: Any) -> Future[Any]:
        """The scheduler opens what it is given, so the job travels sealed: only workers need a user's model."""
        return executor.submit(_run, plugin, code, cloudpickle.dumps((job, arguments)))

    with client:
        try:
            if not client.nthreads():
                note(f"Waiting for a worker to join {public_address(address)}.")
            with step("Sending the ratings to the workers"):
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


def _run(plugin: str, code: _Code, sealed: bytes) -> Any:
    _require(code)
    job, arguments = pickle.loads(sealed)
    holder = get_worker().plugins[plugin]
    return job(holder.folds, holder.stop, *arguments)


def _require(code: _Code) -> None:
    if code.version != code_version():
        raise UserError(
            f"A worker has recsweep {code_version()}, not {code.version}. Install the same code everywhere."
        )
    remedy = "Give every worker the same files, in its working directory or installed, and run the command again."
    for target, wanted in code.sources.items():
        found = None
        with suppress(UserError):
            found = load(target, "")
        if not found:
            raise UserError(f"A worker cannot import {target}. {remedy}")
        if source_digest(found) != wanted:
            raise UserError(f"A worker has other source code for {target}. {remedy}")
