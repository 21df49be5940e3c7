"""`python -m benchmarks [NAME ...] [data.sources=[pypi]]` prints a Markdown table. Run nothing else meanwhile."""

import platform
import sys
from importlib import import_module

import loky

from recsweep.errors import UserError, suggest

NAMES = (
    "kernels",
    "sweep",
    "start",
    "fm",
    "bfm",
    "scale",
    "long_sweep",
    "lists",
    "ials",
    "ranking",
    "serving",
    "transitions",
)


def main(arguments: list[str]) -> None:
    overrides = [argument for argument in arguments if "=" in argument]
    names = [argument for argument in arguments if "=" not in argument] or NAMES
    if strays := [name for name in names if name not in NAMES]:
        raise UserError(f"{strays[0]} is no benchmark. {suggest(strays[0], NAMES)}")
    print(f"{platform.machine()}, {loky.cpu_count()} cores, Python {platform.python_version()}\n")
    print("| Work | Measured | Result | Target | |\n|---|---|---|---|---|")
    for name in names:
        for row in import_module(f"benchmarks.{name}").run(overrides):
            print(row, flush=True)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except UserError as error:
        sys.exit(f"error: {error}")
