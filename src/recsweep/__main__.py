"""The entry point of `python -m recsweep`."""

from recsweep.cli.main import run

if __name__ == "__main__":
    run()
