"""Telling a title and a header from the rows under them."""

import re
from statistics import mode
from typing import NamedTuple

from recsweep.errors import UserError
from recsweep.ingest.header_names import has_a_role, named
from recsweep.ingest.settings import ReadOptions
from recsweep.ingest.tables.records import Record
from recsweep.ingest.tables.table import NoRows
from recsweep.util.text import matching_names

LONGEST_TITLE = 20
_NUMBER = re.compile(r"[+-]?[\d.,]*\d([eE][+-]?\d+)?")


class Heading(NamedTuple):
    """The names of the columns, if they have any, how many columns there are, and the line where the rows start."""

    header: list[str] | None
    width: int
    start: int


def heading_of(name: str, top: list[Record], form: ReadOptions) -> Heading:
    """`top` is the first rows that have content."""
    if not top:
        raise NoRows(name)
    place = None if form.header is False else _header_place(name, top, form)
    if place is None:
        body = top[next((n for n, record in enumerate(top) if not _is_title(record.cells)), 0) :]
        usual = mode(len(record.cells) for record in body)
        return Heading(None, max(_extent(cells) for _, cells in body if len(cells) == usual), body[0].line)
    header = top[place].cells
    body = top[place + 1 :]
    if body and re.fullmatch("-+", "".join(body[0].cells)):  # a rule under the header, or a row of no units
        body = body[1:]
    if not body:
        raise NoRows(name)
    if _lacks_index_name(header, body):
        header = ["", *header]
    width = min(len(header), max(_extent(cells) for cells in (header, *(record.cells for record in body))))
    return Heading(header[:width], width, body[0].line)


def names_columns(cells: list[str], form: ReadOptions) -> bool:
    """Whether a row can only be a header: it has no number, and names the user or the item and one column more."""
    if any(map(_is_number, cells)):
        return False
    given = {column for name in form.names for column in matching_names(name, cells)}
    known = given | {column for column, cell in enumerate(cells) if has_a_role(cell)}
    names_an_id = bool(given or named("user", cells) or named("item", cells))
    return names_an_id and len(known) >= 2


def _is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def _header_place(name: str, top: list[Record], form: ReadOptions) -> int | None:
    for place, record in enumerate(top[:LONGEST_TITLE]):
        if names_columns(record.cells, form):
            return place
    usual = mode(_extent(record.cells) for record in top[len(top) // 2 :])
    place = next(n for n, (_, cells) in enumerate(top) if _extent(cells) >= usual)
    line, first = top[place]
    below = [record.cells for record in top[place + 1 :]]
    if form.header or _is_unlike(first, below, form):
        return place
    if len(first) > 1 and first == [str(column) for column in range(len(first))]:
        raise UserError(
            f"{name}, line {line}: {','.join(first)} may be data, or the header that pandas gives unnamed columns. "
            f"Add {form.prefix}header=false if it is data, or {form.prefix}header=true."
        )
    return None


def _lacks_index_name(header: list[str], body: list[Record]) -> bool:
    """R numbers its rows without a cell above the numbers, and between spaces pandas' empty one is lost."""
    numbers = [cells[0] for _, cells in body if len(cells) == len(header) + 1]
    is_counted = any(numbers == [str(first + row) for row in range(len(body))] for first in (0, 1))
    return is_counted and len(body) > 2 and any(cells[-1] for _, cells in body)


def _is_unlike(first: list[str], below: list[list[str]], form: ReadOptions) -> bool:
    """Whether the first full row is a header, by a name in it or by how it differs from the rows below."""
    columns = [[cells[column] for cells in below if column < len(cells)] for column in range(len(first))]
    if not below or any(
        cell and not _is_number(cell) and cell in column for cell, column in zip(first, columns, strict=True)
    ):
        return False
    is_index = all(map(str.isdecimal, columns[0])) and len(set(columns[0])) == len(below)
    if not first[0] and is_index:
        return True
    known = sum(map(has_a_role, first))
    if known >= 2 or named("user", first[:1]) or any(matching_names(name, first) for name in form.names):
        return True
    if any(map(_is_number, first)):
        return False
    if known or matching_names("id", first):
        return True
    return any(_tops(cell, [value for value in column if value]) for cell, column in zip(first, columns, strict=True))


def _tops(cell: str, values: list[str]) -> bool:
    """Whether it is a word above numbers, or has no digit where every value below it has one."""
    if not cell or not values:
        return False
    return all(map(_is_number, values)) or (not _has_digit(cell) and all(map(_has_digit, values)))


def _has_digit(cell: str) -> bool:
    return any(map(str.isdigit, cell))


def _is_title(cells: list[str]) -> bool:
    """Without a header, only words in a lone cell can be told from a short row of data."""
    return _extent(cells) == 1 and any(map(str.isalpha, cells[0]))


def _extent(cells: list[str]) -> int:
    """The number of cells, without the empty ones at the end."""
    return max((column + 1 for column, cell in enumerate(cells) if cell), default=0)
