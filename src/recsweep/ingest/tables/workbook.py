"""Reading a sheet of a workbook: xlsx, xlsb, xls or ods."""

import io
import zipfile
from collections.abc import Iterator
from datetime import date, datetime
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CellError, SheetTypeEnum, load_workbook

from recsweep.errors import UserError, first_line
from recsweep.ingest.settings import ReadOptions
from recsweep.ingest.sources import Source
from recsweep.ingest.tables.heading import heading_of, names_columns
from recsweep.ingest.tables.records import Record, RecordTable, padded, top_of
from recsweep.ingest.tables.table import NoRows
from recsweep.util import memory

ZIP = b"PK\x03\x04"
SIGNATURES = (ZIP, b"\xd0\xcf\x11\xe0")
_BYTES_PER_BYTE = 12  # unpacked; a whole sheet is held at once
_EXACT_BELOW = 1e15  # a spreadsheet keeps 15 digits of a number


class Sheet(RecordTable):
    """The table in one sheet, without any title above it or empty columns to its left."""

    unit = "row"

    def __init__(self, name: str, sheet: CalamineSheet, options: ReadOptions) -> None:
        self._sheet = sheet
        top = top_of(rows_of(sheet))
        self._margin = min(next(n for n, cell in enumerate(cells) if cell) for _, cells in top)
        top = [Record(line, cells[self._margin :]) for line, cells in top]
        header, width, self._start = heading_of(name, top, options)
        super().__init__(name, f"sheet {sheet.name}{'' if header else ', no header'}", header, width)

    def _records(self) -> Iterator[Record]:
        for line, cells in rows_of(self._sheet):
            if line >= self._start:
                yield Record(line, padded(cells[self._margin :], self.width))


def sheet_of(source: Source, content: bytes, options: ReadOptions) -> CalamineSheet:
    """Choose the sheet that the path names, or the only one with a table, or the only one with a known header."""
    name = str(source.path)
    try:
        parts = zipfile.ZipFile(io.BytesIO(content)).infolist() if content.startswith(ZIP) else []
        size = max(len(content), sum(part.file_size for part in parts))
        memory.require(size * _BYTES_PER_BYTE, f"Reading {name}", "Save the sheet as CSV.")
        workbook = load_workbook(io.BytesIO(content))
        titles = [each.name for each in workbook.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        candidates = [source.sheet] if source.sheet in titles else titles
        sheets = {title: workbook.get_sheet_by_name(title, load_merged_cells=False) for title in candidates if title}
    except (CalamineError, OSError, zipfile.BadZipFile) as error:
        raise UserError(
            f"{name} cannot be read as a workbook ({first_line(error)}). Save it again as xlsx or CSV, without a "
            "password or stray cells far from its table. If it is a zip archive, end its name in .zip."
        ) from error
    tops = {title: top_of(rows_of(sheet)) for title, sheet in sheets.items()}
    tables = [title for title, top in tops.items() if sum(any(cells[1:]) for _, cells in top) > 1]
    if not tables:
        raise NoRows(name)
    known = [title for title in tables if any(names_columns(cells, options) for _, cells in tops[title])]
    chosen = [title for title in tables if title == source.sheet] if source.sheet else known or tables
    if len(chosen) != 1:
        overrides = [source.override(source.path / title) for title in tables]
        cause = f"has no table in a sheet {source.sheet!r}" if source.sheet else f"has {len(tables)} sheets with tables"
        raise UserError(f"{name} {cause}. Give one of the paths listed.", "\n".join(overrides))
    return sheets[chosen[0]]


def rows_of(sheet: CalamineSheet) -> Iterator[Record]:
    """Yield the rows that are not empty, as text."""
    if sheet.start is None:
        return
    rows: Iterator[list[Any]] = sheet.iter_rows(preserve_errors=True)
    for line, values in enumerate(rows, start=1):
        if values.count("") < len(values):
            yield Record(line, list(map(_as_text, values)))


def _as_text(value: Any) -> str:
    """Convert a cell to text. A number that has lost digits gets an exponent, which the id checks detect."""
    if isinstance(value, str):
        return value
    if isinstance(value, float | int) and value % 1 == 0:
        return str(int(value)) if abs(value) < _EXACT_BELOW else f"{value:.16e}"
    if type(value) is date:
        return str(datetime(value.year, value.month, value.day))
    return value.value if isinstance(value, CellError) else str(value)
