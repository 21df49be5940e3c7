"""Atomic writes, file locks, paths, and JSON and CSV text."""

import csv
import glob
import json
import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock, Timeout

from recsweep.errors import UserError

if TYPE_CHECKING:
    import pandas as pd

METADATA_FOLDER = ".recsweep"  # holds locks and records, next to the files that they describe
_FORMULA = r"^(?![+-]?\d+\.?\d*(?:e-\d+)?$)(?=\s*[=+\-@]|[\t\r])"


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write, then move that file over `path`.

    A crash leaves either the old file or the new one. The old file's permissions are kept.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".draft-{path.name}")
    try:
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def create_once(path: Path, create: Callable[[Path], None]) -> None:
    """Create a database file if it is missing, so that neither a kill nor a race can leave it half made."""
    if path.exists():
        return
    path = path.resolve()  # write to a symbolic link's target, and keep the link
    with FileLock(lock_file(path.parent, path.name)):
        if not path.exists():
            for leftover in path.parent.glob(f".draft-{glob.escape(path.name)}*"):
                leftover.unlink()
            with atomic_write(path) as draft:
                create(draft)


@contextmanager
def locked(path: Path, busy: str) -> Iterator[None]:
    """Hold a file lock. If it is already taken, raise UserError at once with the message `busy`."""
    try:
        held = FileLock(path, blocking=False).acquire()
    except Timeout:
        raise UserError(busy) from None
    with held:
        yield


def lock_file(folder: Path, name: str) -> Path:
    """Return the path of the lock for `name` in this folder."""
    return folder / METADATA_FOLDER / f"{slug(name)}.lock"


def slug(name: str) -> str:
    """Return a version of the name that is safe as one component of a path."""
    return re.sub(r"[^\w.-]+", "-", name).strip(".-")[:100] or "unnamed"


def expand_path(path: str | os.PathLike[str]) -> Path:
    """Return the absolute path, with a leading ~ expanded to the home folder."""
    try:
        return Path(path).expanduser().absolute()
    except RuntimeError:
        raise UserError(f"{path} begins with ~, but there is no such home folder. Give the whole path.") from None


def relative_path(path: Path) -> str:
    """Return the path for display: relative to the working directory if it lies inside it."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def write_json(path: Path, value: Any) -> None:
    """Write one of recsweep's internal records. Files for the user are written through `OwnedFiles`."""
    with atomic_write(path) as draft:
        draft.write_text(json.dumps(value), encoding="ascii")


def json_text(value: Any) -> str:
    """Format a value as indented, strict JSON."""
    return json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def looks_like_a_formula(text: str) -> bool:
    """Tell whether a spreadsheet would run this cell as a formula."""
    return re.match(_FORMULA, text) is not None


def csv_text(table: "pd.DataFrame", header: bool = True) -> str:
    """Format a table as CSV, with an apostrophe before each cell that a spreadsheet would run as a formula."""
    escaped = table.replace(_FORMULA, "'", regex=True).rename(columns=lambda name: re.sub(_FORMULA, "'", str(name)))
    write = partial(escaped.to_csv, index=False, header=header, lineterminator="\n")
    text = write()
    return write(quoting=csv.QUOTE_NONNUMERIC) if "\r" in text else text  # an unquoted \r would start a new row
