"""Telling a table's title and header from its data rows."""

import re
from statistics import mode

from recsweep.errors import UserError
from recsweep.ingest.header_names import has_a_role, named
from recsweep.ingest.settings import ReadOptions
from recsweep.ingest.tables.records import Record
from recsweep.ingest.tables.table import NoRows
from recsweep.util.text import matching_names

LONGEST_TITLE = 20
_NUMBER = re.compile(r"[+-]?[\d.,]*\d([eE][+-]?\d+)?")


def heading_of(name: str, top: list[Record], options: ReadOptions) -> tuple[list[str] | None, int, int]:
    """Return the column names (or None), the number of columns, and the line on which the data starts.

    `top` is the first rows that are not empty.
    """
    if not top:
        raise NoRows(name)
    index = None if options.header is False else _header_index(name, top, options)
    if index is None:
        body = top[next((n for n, record in enumerate(top) if not _is_title(record.cells)), 0) :]
        usual = mode(len(record.cells) for record in body)
        return None, max(_extent(cells) for _, cells in body if len(cells) == usual), body[0].line
    header = top[index].cells
    body = top[index + 1 :]
    if body and re.fullmatch("-+", "".join(body[0].cells)):  # a rule under the header, or a row of dashes for units
        body = body[1:]
    if not body:
        raise NoRows(name)
    if _lacks_index_name(header, body):
        header = ["", *header]
    width = min(len(header), max(_extent(cells) for cells in (header, *(record.cells for record in body))))
    return header[:width], width, body[0].line


def names_columns(cells: list[str], options: ReadOptions) -> bool:
    """Tell whether a row must be a header: it has no number, and names the user or the item and one more column."""
    if any(map(_is_number, cells)):
        return False
    given = {column for name in options.names for column in matching_names(name, cells)}
    known = given | {column for column, cell in enumerate(cells) if has_a_role(cell)}
    names_an_id = bool(given or named("user", cells) or named("item", cells))
    return names_an_id and len(known) >= 2


def _is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def _header_index(name: str, top: list[Record], options: ReadOptions) -> int | None:
    """Return the index of the header in `top`, or None if there is no header."""
    for index, record in enumerate(top[:LONGEST_TITLE]):
        if names_columns(record.cells, options):
            return index
    usual = mode(_extent(record.cells) for record in top[len(top) // 2 :])
    index = next(n for n, (_, cells) in enumerate(top) if _extent(cells) >= usual)
    line, first = top[index]
    below = [record.cells for record in top[index + 1 :]]
    if options.header or _looks_like_header(first, below, options):
        return index
    if len(first) > 1 and first == [str(column) for column in range(len(first))]:
        raise UserError(
            f"{name}, line {line}: {','.join(first)} may be data, or the header that pandas gives unnamed columns. "
            f"Add {options.prefix}header=false if it is data, or {options.prefix}header=true."
        )
    return None


def _lacks_index_name(header: list[str], body: list[Record]) -> bool:
    """Tell whether the rows start with a row number that has no cell in the header.

    R writes its row numbers that way. The empty header cell of pandas is also lost when spaces are the separator.
    """
    numbers = [cells[0] for _, cells in body if len(cells) == len(header) + 1]
    is_counted = any(numbers == [str(first + row) for row in range(len(body))] for first in (0, 1))
    return is_counted and len(body) > 2 and any(cells[-1] for _, cells in body)


def _looks_like_header(first: list[str], below: list[list[str]], options: ReadOptions) -> bool:
    """Tell whether the first full row is a header, from a name in it or from how it differs from the rows below."""
    columns = [[cells[column] for cells in below if column < len(cells)] for column in range(len(first))]
    if not below or any(
        cell and not _is_number(cell) and cell in column for cell, column in zip(first, columns, strict=True)
    ):
        return False
    is_index = all(map(str.isdecimal, columns[0])) and len(set(columns[0])) == len(below)
    if not first[0] and is_index:
        return True
    known = sum(map(has_a_role, first))
    if known >= 2 or named("user", first[:1]) or any(matching_names(name, first) for name in options.names):
        return True
    if any(map(_is_number, first)):
        return False
    if known or matching_names("id", first):
        return True
    return any(_is_a_label(cell, list(filter(None, column))) for cell, column in zip(first, columns, strict=True))


def _is_a_label(cell: str, values: list[str]) -> bool:
    """Tell whether a cell is a word above numbers, or has no digit while every value below it has one."""
    if not cell or not values:
        return False
    return all(map(_is_number, values)) or (not _has_digit(cell) and all(map(_has_digit, values)))


def _has_digit(cell: str) -> bool:
    return any(map(str.isdigit, cell))


def _is_title(cells: list[str]) -> bool:
    """Tell whether a row is a single cell with letters. Without a header, any other short row could be data."""
    return _extent(cells) == 1 and any(map(str.isalpha, cells[0]))


def _extent(cells: list[str]) -> int:
    """Count the cells, without the empty ones at the end."""
    return max((column + 1 for column, cell in enumerate(cells) if cell), default=0)
