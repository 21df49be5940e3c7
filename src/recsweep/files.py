"""Writing files so that a crash leaves the old one or the new one, and text stays text."""

import csv
import glob
import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock, Timeout

from recsweep.errors import UserError

if TYPE_CHECKING:
    import pandas as pd

_FORMULA = r"^(?![+-]?\d+\.?\d*$)(?=\s*[=+\-@]|[\t\r])"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a draft to write, and move it over `path` once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".draft-{path.name}")
    try:
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def create_once(path: Path, create: Callable[[Path], None]) -> None:
    """Create a database if it is missing. Neither a kill nor a second creator can leave it half made."""
    if path.exists():
        return
    with FileLock(lock_file(path.parent, path.name)):
        if not path.exists():
            for leftover in path.parent.glob(f".draft-{glob.escape(path.name)}*"):
                leftover.unlink()
            with replacing(path) as draft:
                create(draft)


@contextmanager
def locked(path: Path, busy: str) -> Iterator[None]:
    """Hold a lock, or fail at once with the message `busy`."""
    lock = FileLock(path, blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise UserError(busy) from None
    try:
        yield
    finally:
        lock.release()


def lock_file(folder: Path, name: str) -> Path:
    return folder / ".recsweep" / f"{slug(name)}.lock"


def slug(name: str) -> str:
    """A name that is safe as one part of a path."""
    return re.sub(r"[^\w.-]+", "-", name).strip(".-")[:100] or "unnamed"


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode(errors="replace"))


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def csv_text(table: "pd.DataFrame", header: bool = True) -> str:
    """CSV in which a cell that a spreadsheet would run as a formula has an apostrophe before it."""
    defused = table.replace(_FORMULA, "'", regex=True)
    write = partial(defused.to_csv, index=False, header=header, lineterminator="\n")
    text = write()
    return write(quoting=csv.QUOTE_NONNUMERIC) if "\r" in text else text  # unquoted, it would start a new row
