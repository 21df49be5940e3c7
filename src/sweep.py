"""The entry point of `python -m src.sweep ARGS`, which runs `recsweep sweep ARGS` in a checkout."""

import sys

from recsweep.cli.main import run

if __name__ == "__main__":
    run(["sweep", *sys.argv[1:]])
