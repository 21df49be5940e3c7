"""Where folds are trained: in threads for the kernels, in processes for torch, or on a Dask cluster.

A job is a function of the folds, a stop signal and its own arguments. The folds go once to each worker.
"""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from typing import Any

import loky
import psutil
from threadpoolctl import threadpool_limits

from recsweep.config.schema import Config
from recsweep.data.splits import Folds
from recsweep.errors import UserError

Submit = Callable[..., Future[Any]]
_SWITCH_SECONDS = 1e-4  # an epoch can take less than Python's usual 5 ms wait for the GIL

_process_folds: Folds


def worker_count(config: Config) -> int:
    """No more than can be busy at once."""
    tasks = min(config.search.parallel, config.budget) * config.split.folds
    return min(config.workers or loky.cpu_count(), tasks)


def uses_torch(config: Config) -> bool:
    return config.model.uses_torch(config.optimizer)


def open_pool(config: Config, folds: Folds, name: str) -> AbstractContextManager[Submit]:
    if config.scheduler:
        try:
            from recsweep.search.cluster import dask_pool
        except ModuleNotFoundError as error:
            raise UserError("scheduler= needs Dask. Install recsweep with its `cluster` extra.") from error
        return dask_pool(config.scheduler, config.model, folds, name)
    workers = worker_count(config)
    return _processes(folds, workers) if workers > 1 and uses_torch(config) else _threads(folds, workers)


@contextmanager
def _threads(folds: Folds, workers: int) -> Iterator[Submit]:
    executor, stop, interval = ThreadPoolExecutor(workers), threading.Event(), sys.getswitchinterval()
    sys.setswitchinterval(_SWITCH_SECONDS)
    try:
        with threadpool_limits(1):
            yield lambda job, *arguments: executor.submit(job, folds, stop, *arguments)
    finally:
        stop.set()
        executor.shutdown(wait=False, cancel_futures=True)
        sys.setswitchinterval(interval)


@contextmanager
def _processes(folds: Folds, workers: int) -> Iterator[Submit]:
    executor = loky.ProcessPoolExecutor(workers, initializer=_start_process, initargs=(folds, os.getpid()))
    try:
        yield partial(executor.submit, _run_in_process)
    except loky.BrokenProcessPool as error:
        raise UserError(
            "A worker process died, perhaps for lack of memory. Run the command again to resume, with fewer workers=."
        ) from error
    finally:
        executor.shutdown(kill_workers=True)


def _start_process(folds: Folds, parent: int) -> None:
    global _process_folds
    _process_folds = folds
    threadpool_limits(1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()


def _exit_with(parent: int) -> None:
    """A parent that is killed cannot stop its workers."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    os._exit(1)


def _run_in_process(job: Callable[..., Any], *arguments: Any) -> Any:
    return job(_process_folds, threading.Event(), *arguments)
