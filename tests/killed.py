"""`python killed.py DOTTED.NAME N ARGS...` runs recsweep, and kills it outright on entering the Nth call."""

import os
import pkgutil
import signal
import sys
from itertools import count

import recsweep.tracking  # noqa: F401 - before MLflow, to switch its telemetry off
from recsweep.cli.main import run

if __name__ == "__main__":
    point, fatal, *arguments = sys.argv[1:]
    owner_name, _, name = point.rpartition(".")
    owner, calls = pkgutil.resolve_name(owner_name), count(1)
    original = getattr(owner, name)

    def dying(*args, **kwargs):
        if next(calls) == int(fatal):
            os.kill(os.getpid(), signal.SIGKILL)
        return original(*args, **kwargs)

    setattr(owner, name, dying)
    run(arguments)
