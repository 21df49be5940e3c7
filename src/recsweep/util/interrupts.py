"""Deferring Ctrl-C and SIGTERM until a write has finished."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Defer the first KeyboardInterrupt to the end of the block.

    An interrupt that is raised inside SQLAlchemy can leave a database locked.
    """
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    handlers = {int(number): handler for number in numbers if callable(handler := signal.getsignal(number))}
    held = False

    def hold(number: int, frame: FrameType | None) -> None:
        nonlocal held
        try:
            handlers[number](number, frame)
        except KeyboardInterrupt:
            if held:
                raise
            held = True

    for number in handlers:
        signal.signal(number, hold)
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if held:
            raise KeyboardInterrupt
