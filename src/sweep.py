"""`python -m src.sweep ARGS` in a checkout is `recsweep sweep ARGS`."""

import sys

from recsweep.cli.main import run

if __name__ == "__main__":
    run(["sweep", *sys.argv[1:]])
