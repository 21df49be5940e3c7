"""The real command in a process of its own, forked from a server that has paid for starting up once."""

import multiprocessing.forkserver
import os
import pkgutil
import signal
import sqlite3
import sys
from contextlib import closing, contextmanager, suppress
from itertools import count
from pathlib import Path
from unittest import mock

from recsweep.cli.main import run
from tests.helpers import ROOT


@contextmanager
def forked(*arguments, log="command.log", environment=None, die_at=None):
    """It leads a process group, which is ended afterwards. Its output goes to `log`.

    `die_at` is a dotted name and a number: the process is killed outright on entering that call.
    """
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["tests.warm_up"])
    with mock.patch.dict(os.environ, PYTHONPATH=str(ROOT)):
        multiprocessing.forkserver.ensure_running()
    Path(log).touch()
    process = context.Process(target=_run, args=(arguments, log, os.environ | (environment or {}), die_at))
    process.start()
    try:
        yield process
    finally:
        process.kill()
        process.join()
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def exit_code(process, seconds=120):
    process.join(seconds)
    return process.exitcode


def log():
    return Path("command.log").read_text()


def stored_trials():
    if not Path("optuna.db").exists():
        return 0
    with closing(sqlite3.connect("optuna.db", timeout=60)) as database:
        return database.execute("SELECT count(*) FROM trials").fetchone()[0]


def _run(arguments, log, environment, die_at):
    os.setsid()
    os.environ.clear()
    os.environ.update(environment)
    with Path(log).open("a") as output:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(output.fileno(), stream.fileno())
            stream.reconfigure(encoding=environment.get("PYTHONIOENCODING"), errors=stream.errors)
    if die_at:
        _die_at(*die_at)
    run(arguments)


def _die_at(point, fatal):
    owner_name, _, name = point.rpartition(".")
    owner = pkgutil.resolve_name(owner_name)
    original = getattr(owner, name)
    calls = count(1)

    def dying(*args, **kwargs):
        if next(calls) == fatal:
            os.kill(os.getpid(), signal.SIGKILL)
        return original(*args, **kwargs)

    setattr(owner, name, dying)
