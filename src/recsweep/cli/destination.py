"""Where the CSV of `recommend`, `predict` or `similar` goes."""

import errno
import io
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from recsweep.errors import UserError
from recsweep.files import lock_file, locked
from recsweep.ownership import OwnFiles
from recsweep.progress import note

_HEADERS = {
    "recommend": rb"user,rank,item,(title,)?score,because(,because_titles)?\n",
    "predict": rb"user,item,prediction,status\n",
    "similar": rb"rank,item,(title,)?cosine\n",
}


@contextmanager
def destination(out: Path | None, command: str) -> Iterator[TextIO]:
    """Standard output, a pipe or a file, always in UTF-8. A link is followed, and stays a link."""
    if out is None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", newline="")
        yield sys.stdout
    elif out.is_fifo() or out.is_char_device():
        with _open_stream(out) as stream:
            yield stream
    else:
        with _replacing(Path(os.path.realpath(out)), command) as stream:
            yield stream
        note(f"Wrote {out}.")


def _open_stream(path: Path) -> TextIO:
    """A plain open would wait, in silence and for ever, on a pipe that nobody reads."""
    try:
        descriptor = os.open(path, os.O_WRONLY | getattr(os, "O_NONBLOCK", 0))
    except OSError as error:
        if error.errno == errno.ENXIO:
            raise UserError(f"No program is reading from {path}. Start its reader first.") from error
        raise
    if hasattr(os, "O_NONBLOCK"):
        os.set_blocking(descriptor, True)
    return os.fdopen(descriptor, "w", encoding="utf-8", newline="")


@contextmanager
def _replacing(path: Path, command: str) -> Iterator[TextIO]:
    if path.is_dir():
        raise UserError(f"out= is the folder {path}, where a file belongs. Give a name, such as {path / 'out.csv'}.")
    files = OwnFiles(path.parent, command)
    if _is_empty_or_ours(path, command):
        files.adopt(path.name)
    files.check(path.name)
    busy = f"Another command is writing {path}. Wait for it to end, or choose another out=."
    with (
        locked(lock_file(path.parent, f"file-{path.name}"), busy),
        files.replacing(path.name) as draft,
        draft.open("w", encoding="utf-8", newline="") as stream,
    ):
        yield stream


def _is_empty_or_ours(path: Path, command: str) -> bool:
    """A CSV travels without its record, and is then known by the command's own header."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        first = file.readline(100)
    return not first or re.fullmatch(_HEADERS[command], first) is not None
