"""Run recsweep in a process of its own, and kill it outright at a chosen call."""

import multiprocessing
import os
import pkgutil
import signal
from itertools import count

from recsweep.cli.main import run


def killed_at(point, call, arguments):
    """The exit code of a run that dies on entering the `call`th call of the dotted name `point`."""
    context = multiprocessing.get_context("forkserver")  # so that the slow imports happen once for all runs
    context.set_forkserver_preload(["recsweep.tracking.tracker", "recsweep.workflows.sweep", "recsweep.report.plots"])
    process = context.Process(target=_run, args=(point, call, arguments))
    process.start()
    process.join()
    return process.exitcode


def _run(point, fatal, arguments):
    owner_name, _, name = point.rpartition(".")
    owner, calls = pkgutil.resolve_name(owner_name), count(1)
    original = getattr(owner, name)

    def dying(*args, **kwargs):
        if next(calls) == fatal:
            os.kill(os.getpid(), signal.SIGKILL)
        return original(*args, **kwargs)

    setattr(owner, name, dying)
    run(arguments)
