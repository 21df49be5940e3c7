"""Finding the ratings file in a folder or archive, and the user and item tables that go with it."""

import gzip
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import cast

from recsweep import memory
from recsweep.errors import UserError, first_line

File = Path | zipfile.Path

_RATINGS_NAMES = ("u.data", "ratings.*", "ml-100k.inter", "*.inter", "*.csv", "*.tsv", "*.parquet", "*")
_MEMORY_A_BYTE = 7  # the bytes, their text and the parsed columns exist at once
_LESS_DATA = "Keep only the user, item, rating and time columns, or fewer rows."


@dataclass(frozen=True)
class Source:
    ratings: File
    users: File | None
    items: File | None


def locate(path: Path) -> Source:
    """`path` is a ratings file, or a folder or zip that holds one."""
    ratings: File = path
    if path.is_dir():
        ratings = _ratings_in(path, path)
    elif path.suffix.lower() in (".zip", ".whl") and path.exists():
        if not zipfile.is_zipfile(path):
            raise UserError(f"{path} is not a whole zip archive. Download or create it again.")
        ratings = _ratings_in(zipfile.Path(path), path)
    stem = ratings.name.removesuffix(".inter")
    companions = {
        "u.data": ("u.user", "u.item"),
        "ratings.dat": ("users.dat", "movies.dat"),
        "ratings.csv": (None, "movies.csv"),
        f"{stem}.inter": (f"{stem}.user", f"{stem}.item"),
    }
    users, items = companions.get(ratings.name, (None, None))
    return Source(ratings, _beside(ratings, users), _beside(ratings, items))


def read_bytes(file: File) -> bytes:
    """A file's content, unpacked if it is gzipped. One that is too large to parse is refused, and not read whole."""
    free = memory.addressable()
    most = free // _MEMORY_A_BYTE
    is_gzipped = file.name.lower().endswith(".gz")
    try:
        if isinstance(file, Path) and file.is_file() and not is_gzipped:
            memory.require(file.stat().st_size * _MEMORY_A_BYTE, f"Reading {file}", _LESS_DATA)
            return file.read_bytes()
        with file.open("rb") as raw, gzip.open(raw) if is_gzipped else raw as stream:
            content = stream.read(most + 1)
    except (OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        reason = getattr(error, "strerror", None) or first_line(error)
        raise UserError(f"Cannot read {file}: {reason}. Check the path and the file.") from error
    if len(content) > most:
        raise UserError(f"Reading {file} needs more than the {free / 1e9:,.1f} GB of memory that is free. {_LESS_DATA}")
    return content


def _beside(file: File, name: str | None) -> File | None:
    folder = cast(File, file.parent)
    return folder / name if name and (folder / name).exists() else None


def _ratings_in(folder: File, shown: Path) -> File:
    files = list(_walk(folder, depth=4))
    for pattern in _RATINGS_NAMES:
        matches = [file for file in files if fnmatch(file.name.lower(), pattern)]
        if len(matches) == 1:
            return matches[0]
        if matches:
            names = ", ".join(sorted(str(file) for file in matches)[:5])
            raise UserError(f"{shown} holds several possible ratings files ({names}). Give one as data.path.")
    raise UserError(f"{shown} holds no ratings file. Give the file itself as data.path.")


def _walk(folder: File, depth: int) -> Iterator[File]:
    for entry in folder.iterdir():
        if entry.name.startswith((".", "__MACOSX")):
            continue
        if not entry.is_dir():
            yield entry
        elif depth:
            yield from _walk(entry, depth - 1)
