"""Opening the output of `recommend`, `predict` and `similar`."""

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
    """Open `out` for writing: a file or a pipe, or standard output if it is None. A symbolic link is followed."""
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
    """Open a pipe or a device. A pipe without a reader is an error, because a plain open would block for ever."""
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
    """Write to a temporary file that then replaces `path`. A file that recsweep did not write is refused."""
    if path.is_dir():
        raise UserError(f"out= must be a file, but {path} is a folder. Give a name, such as {path / 'out.csv'}.")
    files = OwnedFiles(path.parent, command)
    if path.is_file() and not path.stat().st_size:  # an empty file, as from `mktemp`, may be replaced
        files.adopt(path.name)
    files.check(path.name)
    busy = f"Another command is writing {path}. Wait for it to end, or choose another out=."
    with (
        locked(lock_file(path.parent, f"file-{path.name}"), busy),
        files.replacing(path.name) as draft,
        draft.open("wb") as stream,
    ):
        yield stream
