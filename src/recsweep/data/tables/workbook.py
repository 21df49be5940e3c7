"""A sheet of an xlsx workbook."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from recsweep import memory
from recsweep.data.settings import Form
from recsweep.data.sources import Source
from recsweep.data.tables.heading import heading_of, names_columns
from recsweep.data.tables.records import Record, RecordTable, padded, top_of
from recsweep.data.tables.table import NoRows
from recsweep.errors import UserError, first_line

_BYTES_A_BYTE = 8  # of the parts that openpyxl holds: shared text, styles, and a stub for each row
_DAMAGE = (OSError, EOFError, KeyError, IndexError, TypeError, ValueError, SyntaxError, zipfile.BadZipFile, zlib.error)


class Sheet(RecordTable):
    unit = "row"

    def __init__(self, name: str, sheet: Any, top: list[Record], form: Form) -> None:
        self._sheet = sheet
        self._margin = min(next(n for n, cell in enumerate(cells) if cell) for _, cells in top)
        widest = max(len(cells) for _, cells in top)
        top = [Record(line, padded(cells, widest)[self._margin :]) for line, cells in top]
        header, width, self._start = heading_of(name, top, form)
        super().__init__(name, f"sheet {sheet.title}{'' if header else ', no header'}", header, width)

    def _records(self) -> Iterator[Record]:
        for line, cells in _rows(self.name, self._sheet):
            if line >= self._start:
                yield Record(line, padded(cells[self._margin :], self.width))


def sheet_of(source: Source, content: bytes, form: Form) -> Sheet:
    """The sheet that was named, or the only one with a table, or the only one whose header is known."""
    import openpyxl

    name = str(source.path)
    with _explained(name):
        parts = zipfile.ZipFile(io.BytesIO(content)).infolist()
        held = sum(part.file_size // (8 if "worksheets/" in part.filename else 1) for part in parts)
        memory.require(held * _BYTES_A_BYTE, f"Reading {name}", "Save the sheet as CSV.")
        workbook = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True, keep_links=False)
    tops = {sheet.title: top_of(_rows(name, sheet)) for sheet in workbook.worksheets}
    tables = [title for title, top in tops.items() if sum(any(cells[1:]) for _, cells in top) > 1]
    if not tables:
        raise NoRows(name)
    known = [title for title in tables if any(names_columns(cells, form) for _, cells in tops[title])]
    chosen = [title for title in tables if title == source.sheet] if source.sheet else known or tables
    if len(chosen) != 1:
        offers = [source.override(source.path / title) for title in tables]
        doubt = f"has no table in a sheet {source.sheet!r}" if source.sheet else f"has {len(tables)} sheets with tables"
        raise UserError(f"{name} {doubt}. Give one of the paths listed.", "\n".join(offers))
    return Sheet(name, workbook[chosen[0]], tops[chosen[0]], form)


def _rows(name: str, sheet: Any) -> Iterator[Record]:
    sheet.reset_dimensions()  # what a file says of its size is often wrong
    with _explained(name):
        for line, values in enumerate(sheet.iter_rows(values_only=True), start=1):
            if values:
                yield Record(line, list(map(_as_text, values)))


def _as_text(value: Any) -> str:
    if isinstance(value, bool) or (isinstance(value, float) and value.is_integer()):
        return str(int(value))
    return "" if value is None else str(value)


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise UserError(
            f"{name} is no whole xlsx workbook ({first_line(error)}). Save it again as xlsx or CSV; if it is a zip "
            "archive, end its name in .zip."
        ) from error
