"""Running jobs on this machine, in threads or in processes.

A job is a function that takes the folds, a stop event and then its arguments. Each worker receives the folds only once.
"""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import loky
import psutil
from threadpoolctl import threadpool_limits

from recsweep.errors import UserError
from recsweep.splitting.folds import Folds

Submit = Callable[..., Future[Any]]
_SWITCH_SECONDS = 1e-4  # an epoch can take less than Python's usual 5 ms wait for the GIL
_WORKER_ENV = {
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e18",  # otherwise loky mistakes a growing cache for a leak, and restarts the worker
    # `threadpool_limits` affects only the libraries that are already loaded.
    **{f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "BLIS")},
}

_process_folds: Folds


@contextmanager
def thread_pool(folds: Folds, workers: int) -> Iterator[Submit]:
    """Yield a function that submits jobs to a pool of threads. Leaving the context tells running jobs to stop."""
    executor = ThreadPoolExecutor(workers)
    stop = threading.Event()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(_SWITCH_SECONDS)
    try:
        with threadpool_limits(1):
            yield lambda job, *arguments: executor.submit(job, folds, stop, *arguments)
    finally:
        stop.set()
        executor.shutdown(wait=False, cancel_futures=True)
        sys.setswitchinterval(interval)


@contextmanager
def process_pool(folds: Folds, workers: int) -> Iterator[Submit]:
    """Yield a function that submits jobs to a pool of processes. Leaving the context kills the processes."""
    arguments = (folds, os.getpid())
    executor = loky.ProcessPoolExecutor(workers, initializer=_start_process, initargs=arguments, env=_WORKER_ENV)
    try:
        yield partial(executor.submit, _run_in_process)
    except loky.BrokenProcessPool as error:
        raise UserError(
            "A worker process died, perhaps for lack of memory. Run the command again to resume, with fewer workers=."
        ) from error
    finally:
        executor.shutdown(kill_workers=True)


def _start_process(folds: Folds, parent: int) -> None:
    """Set up a worker process: keep the folds, leave Ctrl-C to the parent, and watch for the parent's death."""
    global _process_folds
    _process_folds = folds
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()


def _exit_with(parent: int) -> None:
    """End this worker when its parent process dies, because a parent that is killed cannot stop its workers."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    os._exit(1)


def _run_in_process(job: Callable[..., Any], *arguments: Any) -> Any:
    return job(_process_folds, threading.Event(), *arguments)
