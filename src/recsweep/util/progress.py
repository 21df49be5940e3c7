"""Notes and progress bars. They go to standard error, which leaves standard output to results."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tqdm import tqdm

from recsweep.redaction import redact


def note(message: str) -> None:
    """Print a message, without secrets and without disturbing a progress bar."""
    tqdm.write(redact(message), file=sys.stderr)


def bar(label: str | None, **options: Any) -> "tqdm[Any]":
    """Make a progress bar that redraws on `update`, even by 0: often on a terminal, and rarely in a log file."""
    interval = 0.2 if sys.stderr.isatty() else 10
    return tqdm(desc=label, mininterval=interval, maxinterval=60, miniters=0, dynamic_ncols=True, **options)


@contextmanager
def step(label: str) -> Iterator[None]:
    """Show a running clock for a step of unknown length, once it has lasted two seconds."""
    done = threading.Event()

    def tick() -> None:
        with bar(label, bar_format="{desc} [{elapsed}]", delay=2, leave=False) as clock:
            while not done.wait(0.5):
                clock.update(0)

    ticker = threading.Thread(target=tick, daemon=True)
    ticker.start()
    try:
        yield
    finally:
        done.set()
        ticker.join()
