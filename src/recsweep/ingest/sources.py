"""Resolving a path to a table: a file, a file in a zip or a folder, Parquet parts, or a workbook's sheet."""

import os
import re
import shlex
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import cast

from recsweep.errors import UserError

File = Path | zipfile.Path

_ZIPS = (".zip", ".whl")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_TABLE = r".*\.(csv|tsv|dat|parquet|jsonl|ndjson|xlsx)(\.(gz|bz2|xz))?"
_LFS_POINTER = b"version https://git-lfs"
# What differs between the parts of one table: Trino's query id, a partition's value, numbers and hashes.
_VARYING = r"\d{8}_\d{6}_\d{5}_\w{5}|=[^/\\]*|[\da-f]"
_LIKELIEST_FIRST = (
    r"u\.data",
    r"ratings\..*",
    r"ml-100k\.inter",
    r".*\.inter",
    _TABLE,
    r"(?!readme|licen[cs]e).*",
)
_MAX_OFFERED = 30


@dataclass(frozen=True)
class Source:
    """The location of one table.

    Attributes:
        setting: The name of the setting that gave the path, such as `data.path`.
        path: A path that resolves to this table.
        files: The table's file, or its Parquet parts.
        sheet: The sheet's name, if the path names one in a workbook.
    """

    setting: str
    path: Path
    files: tuple[File, ...]
    sheet: str | None = None

    @property
    def file(self) -> File:
        """The table's first, or only, file."""
        return self.files[0]

    def beside(self, name: str) -> "Source | None":
        """Return the file of this name in the same folder, or None if there is none."""
        file = cast(File, self.file.parent) / name
        return Source(self.setting, self.path.with_name(name), (file,)) if file.exists() else None

    def override(self, path: Path) -> str:
        """Return the shell-quoted override that selects `path`."""
        return shlex.quote(f"{self.setting}={path}")


def locate(path: Path, setting: str) -> Source:
    """Resolve a path to one table. The path may end in a wildcard, or lead into a zip or a workbook."""
    outer = next((parent for parent in path.parents if parent.is_file()), path)
    if outer.suffix.lower() in _WORKBOOKS and outer != path:
        return Source(setting, outer, (outer,), sheet=path.name)
    entry: File = path
    if outer.suffix.lower() in _ZIPS and outer.is_file():
        entry = _in_zip(outer, path.relative_to(outer))
    if entry.is_dir():
        return _likeliest(_tables_in(entry, path, setting), path)
    if "*" in path.name and not entry.exists():
        return _single_table(_tables_in(cast(File, entry.parent), path.parent, setting, path.name), path)
    return Source(setting, path, (entry,))


def companion_tables(source: Source) -> tuple[Source | None, Source | None]:
    """Find the user and item tables that MovieLens and RecBole keep beside their ratings."""
    stem = source.file.name.removesuffix(".inter")
    names = {
        "u.data": ("u.user", "u.item"),
        "ratings.dat": ("users.dat", "movies.dat"),
        "ratings.csv": (None, "movies.csv"),
        f"{stem}.inter": (f"{stem}.user", f"{stem}.item"),
    }
    users, items = (source.beside(name) if name else None for name in names.get(source.file.name, (None, None)))
    return users, items


def refuse_pointer(start: bytes, name: str) -> None:
    """Refuse a file that is only the placeholder which Git LFS leaves in a clone."""
    if start.startswith(_LFS_POINTER):
        raise UserError(f"{name} is a Git LFS pointer, and not the data itself. Run `git lfs pull` in its repository.")


def _start_of(file: File) -> bytes:
    with suppress(OSError, RuntimeError, zipfile.BadZipFile), file.open("rb") as stream:
        return stream.read(len(_LFS_POINTER))
    return b""  # the error is reported if this file is chosen


def _is_parquet(file: File) -> bool:
    """Recognise Parquet by its suffix, or by its first bytes: Hive and Athena write parts without a suffix."""
    if re.fullmatch(_TABLE, file.name.lower()):
        return file.suffix.lower() == ".parquet"
    return file.is_file() and _start_of(file).startswith(b"PAR1")


def _in_zip(archive: Path, inner: Path) -> zipfile.Path:
    try:
        return zipfile.Path(archive).joinpath(*inner.parts)
    except zipfile.BadZipFile as error:
        refuse_pointer(_start_of(archive), str(archive))
        raise UserError(f"{archive} is not a complete zip archive. Download or create it again.") from error


def _tables_in(folder: File, path: Path, setting: str, pattern: str = "*") -> list[Source]:
    """List the tables in a folder.

    Parquet files are parts of one table if their paths differ only in numbers, hashes and partition values.
    """
    groups: dict[str, dict[Path, File]] = {}
    if isinstance(folder, Path):  # the folder may be one partition of a Delta, Hudi or Iceberg table
        inner = folder.resolve()
        while "=" in inner.name or inner.name == "data":
            inner = inner.parent
            _refuse_versioned(inner, inner)
    for file_path, file in _walk(folder, path, depth=4):
        if fnmatch(file.name, pattern):
            key = str(file_path.relative_to(path))
            if _is_parquet(file):
                key = re.sub(_VARYING, "", key)
            groups.setdefault(key, {})[file_path] = file
    return [Source(setting, _path_of(list(group)), tuple(group.values())) for group in groups.values()]


def _path_of(parts: list[Path]) -> Path:
    """Return a path that selects these files, with a wildcard if there are several."""
    if len(parts) == 1:
        return parts[0]
    folder = next(parent for parent in parts[0].parents if all(part.is_relative_to(parent) for part in parts))
    start = os.path.commonprefix([part.stem for part in parts]).rstrip("0123456789")  # noqa: RUF071 - not of paths
    return folder / f"{start}*{parts[0].suffix}"


def _likeliest(tables: list[Source], path: Path) -> Source:
    """Choose the table whose file name is most likely to mean interactions."""
    names = [source.file.name.lower() + ".parquet" * _is_parquet(source.file) for source in tables]
    for pattern in _LIKELIEST_FIRST:
        if matches := [source for source, name in zip(tables, names, strict=True) if re.fullmatch(pattern, name)]:
            return _single_table(matches, path)
    return _single_table([], path)


def _single_table(tables: list[Source], path: Path) -> Source:
    if not tables:
        raise UserError(f"{path} holds no table. Check the path, and give the file itself.")
    if len(tables) > 1:
        overrides = [source.override(source.path) for source in tables[:_MAX_OFFERED]]
        raise UserError(f"{path} holds {len(tables):,} tables. Give one of the paths listed.", "\n".join(overrides))
    return tables[0]


def _walk(folder: File, path: Path, depth: int) -> Iterator[tuple[Path, File]]:
    """List a folder's files, without hidden files or the markers of Spark and macOS.

    Partition folders do not count towards `depth`.
    """
    if not folder.is_dir():
        return
    _refuse_versioned(folder, path)
    entries: list[File] = list(folder.iterdir())
    for entry in sorted(entries, key=lambda entry: entry.name):
        if entry.name.startswith((".", "_", "~$")):
            continue
        if not entry.is_dir():
            yield path / entry.name, entry
        elif "=" in entry.name:
            yield from _walk(entry, path / entry.name, depth)
        elif depth:
            yield from _walk(entry, path / entry.name, depth - 1)


def _refuse_versioned(folder: File, path: Path) -> None:
    metadata = folder / "metadata"
    formats = {
        "a Delta": (folder / "_delta_log").exists(),
        "a Hudi": (folder / ".hoodie").exists(),
        "an Iceberg": metadata.is_dir() and any(".metadata.json" in file.name for file in metadata.iterdir()),
    }
    for name in filter(formats.get, formats):
        raise UserError(
            f"{path} is {name} table, whose files hold deleted and superseded rows too. Export its current rows as "
            "Parquet."
        )
