"""Where the table of `recommend`, `predict` or `similar` goes."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from recsweep.errors import UserError
from recsweep.util.files import lock_file, locked
from recsweep.util.ownership import OwnedFiles
from recsweep.util.progress import note


@contextmanager
def destination(out: Path | None, command: str) -> Iterator[BinaryIO]:
    """Standard output, a pipe or a file. A link is followed, and stays a link."""
    if out is None:
        yield sys.stdout.buffer
    elif out.is_fifo() or out.is_char_device():
        with _open_stream(out) as stream:
            yield stream
    else:
        with _replacing(Path(os.path.realpath(out)), command) as stream:
            yield stream
        note(f"Wrote {out}.")


def _open_stream(path: Path) -> BinaryIO:
    """A plain open would wait, in silence and for ever, on a pipe that nobody reads."""
    try:
        descriptor = os.open(path, os.O_WRONLY | getattr(os, "O_NONBLOCK", 0))
    except OSError as error:
        if error.errno == errno.ENXIO:
            raise UserError(f"No program is reading from {path}. Start its reader first.") from error
        raise
    if hasattr(os, "O_NONBLOCK"):
        os.set_blocking(descriptor, True)
    return os.fdopen(descriptor, "wb")


@contextmanager
def _replacing(path: Path, command: str) -> Iterator[BinaryIO]:
    if path.is_dir():
        raise UserError(f"out= is the folder {path}, where a file belongs. Give a name, such as {path / 'out.csv'}.")
    files = OwnedFiles(path.parent, command)
    if path.is_file() and not path.stat().st_size:  # as `mktemp` leaves it
        files.adopt(path.name)
    files.check(path.name)
    busy = f"Another command is writing {path}. Wait for it to end, or choose another out=."
    with (
        locked(lock_file(path.parent, f"file-{path.name}"), busy),
        files.replacing(path.name) as draft,
        draft.open("wb") as stream,
    ):
        yield stream
