"""Opening any file or DataFrame as a Table: an optional header, and text columns that are read on demand."""

import re
from functools import partial
from typing import TypeAlias

import pandas as pd

from recsweep.errors import UserError
from recsweep.ingest.header_names import named
from recsweep.ingest.settings import ReadOptions
from recsweep.ingest.sources import Source
from recsweep.ingest.tables.content import Text, is_packed, opened, read_bytes, read_text, require_file_memory
from recsweep.ingest.tables.delimited import Delimited
from recsweep.ingest.tables.frame import Frame
from recsweep.ingest.tables.json_objects import JsonObjects, array_of_values, is_json
from recsweep.ingest.tables.lists import Baskets, Lists, lines_of
from recsweep.ingest.tables.parquet import Parquet
from recsweep.ingest.tables.table import Table
from recsweep.ingest.tables.workbook import SIGNATURES, Sheet, rows_of, sheet_of

Input: TypeAlias = Source | pd.DataFrame
_LAYOUTS = {"lists": Lists, "baskets": Baskets}


def open_table(source: Input, options: ReadOptions, frame_name: str = "the DataFrame", lone_role: str = "") -> Table:
    """Open a file or a DataFrame as a table.

    With `lone_role`, a text without any separator is read as a single column with that role.
    """
    if isinstance(source, pd.DataFrame):
        table: Table = Frame(frame_name, source)
    else:
        table = _open_file(source, options, lone_role)
    if options.layout in _LAYOUTS and not isinstance(table, Lists | Baskets):
        raise UserError(
            f"{table.name} is {table.format}, and {options.prefix}layout={options.layout} is for text and workbooks. "
            "Leave it out."
        )
    return table


def _open_file(source: Source, options: ReadOptions, lone_role: str) -> Table:
    """Open a file in the format that its content shows, whatever its name is."""
    name = str(source.path)
    with opened(source.file, name) as stream:
        start = stream.peek(4)
        if len(source.files) > 1 or (start.startswith(b"PAR1") and not is_packed(source.file)):
            return Parquet(source)
        require_file_memory(source.file, name)
        if start.startswith(b"PAR1"):
            return Parquet(source, read_bytes(stream, name))
        if start.startswith(SIGNATURES):
            sheet = sheet_of(source, read_bytes(stream, name), options)
            if options.layout in _LAYOUTS:
                return _LAYOUTS[options.layout](name, f"in sheet {sheet.name}", partial(rows_of, sheet), options)
            return Sheet(name, sheet, options)
        text = read_text(stream, name, options)
    if lone_role and (values := array_of_values(text)):
        return Frame(name, pd.DataFrame({lone_role: values}))
    if is_json(text):
        return JsonObjects(text)
    if options.layout in _LAYOUTS:
        return _LAYOUTS[options.layout](name, *lines_of(text, options), options)
    if lone_role and not options.separator and not re.search(rb"[\t,;|]|::", text.content):
        return _lone_column(text, lone_role)
    return Delimited(text, options)


def _lone_column(text: Text, role: str) -> Table:
    cells = [line.strip().strip('"') for line in text.content.decode().splitlines() if line.strip()]
    return Frame(text.name, pd.DataFrame({role: cells[1:] if named(role, cells[:1]) else cells}))
