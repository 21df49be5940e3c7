"""Running jobs on the workers of a Dask scheduler, which runs a dead worker's jobs again."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from distributed import Client, KilledWorker, WorkerPlugin, get_worker
from threadpoolctl import threadpool_limits

from recsweep.data.splits import Folds
from recsweep.errors import UserError, first_line
from recsweep.progress import note, step
from recsweep.search.pools import Submit
from recsweep.version import code_version

_CONNECT_SECONDS = 15


class _Holder(WorkerPlugin):  # type: ignore[misc]
    """The scheduler gives a plugin once to each worker, including those that join later."""

    def __init__(self, folds: Folds) -> None:
        self.folds = folds

    def setup(self, worker: Any) -> None:
        self.stop = threading.Event()
        threadpool_limits(1)

    def teardown(self, worker: Any) -> None:
        self.stop.set()


@contextmanager
def dask_pool(address: str, folds: Folds, name: str) -> Iterator[Submit]:
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(f"No Dask scheduler answers at {address}: {first_line(error)}. Check scheduler=.") from error
    plugin = f"recsweep-{name}"
    with client:
        try:
            if not client.nthreads():
                note(f"Waiting for a worker to join {address}.")
            with step("Sending the ratings to the workers"):
                client.register_plugin(_Holder(folds), name=plugin)
            yield partial(client.get_executor(pure=False).submit, _run, plugin, code_version())
        except (KilledWorker, CancelledError, ConnectionError) as error:
            raise UserError(
                f"The Dask cluster could not run a trial: {first_line(error)}. "
                "Check the scheduler and the workers' memory, and run the command again to resume."
            ) from error
        finally:
            with suppress(Exception):  # the scheduler may be gone
                client.unregister_worker_plugin(plugin)


def _run(plugin: str, version: str, job: Callable[..., Any], *arguments: Any) -> Any:
    if version != code_version():
        raise UserError(f"A worker has recsweep {code_version()}, not {version}. Install the same code everywhere.")
    holder = get_worker().plugins[plugin]
    return job(holder.folds, holder.stop, *arguments)
