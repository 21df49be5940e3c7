"""Run a command, and print its peak memory beside the most that recsweep's own estimates allowed for."""

import json
import sys
from importlib import import_module
from pathlib import Path

import psutil

from recsweep.cli.main import main
from recsweep.util import memory


def peak():
    return next(int(line.split()[1]) for line in Path("/proc/self/status").open() if line.startswith("VmHWM")) * 1024


def measure(arguments):
    import_module("recsweep.ingest.load")
    process = psutil.Process()
    start = process.memory_info().rss
    allowed = [start]
    require = memory.require

    def recording(needed, *words, **options):
        allowed.append(process.memory_info().rss + needed)
        require(needed, *words, **options)

    memory.require = recording
    status = main(arguments)
    return {"status": status, "peak": peak() - start, "allowed": max(allowed) - start}


if __name__ == "__main__":
    print(json.dumps(measure(sys.argv[1:])))
