"""Writing files so that a crash leaves the old one or the new one, and text stays text."""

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

METADATA_FOLDER = ".recsweep"  # the folder of locks and records, beside the files that they are about
_FORMULA = r"^(?![+-]?\d+\.?\d*(?:e-\d+)?$)(?=\s*[=+\-@]|[\t\r])"


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Give a draft to write, and move it over `path` once it is whole. A private file stays private."""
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
    """Create a database if it is missing. Neither a kill nor a second creator can leave it half made."""
    if path.exists():
        return
    path = path.resolve()  # a link stays one
    with FileLock(lock_file(path.parent, path.name)):
        if not path.exists():
            for leftover in path.parent.glob(f".draft-{glob.escape(path.name)}*"):
                leftover.unlink()
            with atomic_write(path) as draft:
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
    return folder / METADATA_FOLDER / f"{slug(name)}.lock"


def slug(name: str) -> str:
    """A name that is safe as one part of a path."""
    return re.sub(r"[^\w.-]+", "-", name).strip(".-")[:100] or "unnamed"


def expand_path(path: str | os.PathLike[str]) -> Path:
    """The absolute path, with a leading ~ as the home folder."""
    try:
        return Path(path).expanduser().absolute()
    except RuntimeError:
        raise UserError(f"{path} begins with ~, but there is no such home folder. Give the whole path.") from None


def relative_path(path: Path) -> str:
    """As a user would type it here."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def write_json(path: Path, value: Any) -> None:
    """For recsweep's private records. What a user gets goes through `OwnFiles`."""
    with atomic_write(path) as draft:
        draft.write_text(json.dumps(value), encoding="ascii")


def json_text(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def looks_like_a_formula(text: str) -> bool:
    return re.match(_FORMULA, text) is not None


def csv_text(table: "pd.DataFrame", header: bool = True) -> str:
    """CSV in which a cell that a spreadsheet would run as a formula has an apostrophe before it."""
    defused = table.replace(_FORMULA, "'", regex=True).rename(columns=lambda name: re.sub(_FORMULA, "'", str(name)))
    write = partial(defused.to_csv, index=False, header=header, lineterminator="\n")
    text = write()
    return write(quoting=csv.QUOTE_NONNUMERIC) if "\r" in text else text  # unquoted, it would start a new row
