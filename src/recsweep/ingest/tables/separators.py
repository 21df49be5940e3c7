"""Detecting the separator of a text file."""

import io
import re
from collections import Counter
from itertools import islice

from recsweep.errors import UserError
from recsweep.ingest.settings import SEPARATORS, ReadOptions
from recsweep.ingest.tables.content import Text
from recsweep.ingest.tables.heading import LONGEST_TITLE, names_columns
from recsweep.ingest.tables.layouts import layout_advice
from recsweep.ingest.tables.table import LONGEST_SAMPLED, SAMPLE_ROWS
from recsweep.ingest.tables.tokenizer import Dialect
from recsweep.util.text import excerpt

_SAMPLE_BYTES = 1 << 18


def dialect_of(text: Text, options: ReadOptions) -> Dialect:
    """Choose the separator that gives a known header, or else that gives the most rows the same number of cells."""
    if options.separator:
        return Dialect.of(options.separator, options)
    lines = first_lines(text)
    dialects = [Dialect.of(separator, options) for separator in SEPARATORS.values()]
    splits = {dialect: _split(lines, dialect) for dialect in dialects}
    for dialect, rows in splits.items():
        if _has_header(rows, options):
            return dialect
    evenness = {dialect: _evenness(rows) for dialect, rows in splits.items()}
    fits = {dialect.separator: dialect for dialect in splits if evenness[dialect] >= 0.5}
    if any(_commas_are_decimal(splits[dialect]) for separator, dialect in fits.items() if separator != ","):
        fits.pop(",", None)
    if "\t" in fits:  # no value holds a tab
        return fits["\t"]
    if "::" in fits and re.match(r"[^,;|]*::", lines[-1]):
        return fits["::"]
    if len(fits) > 1:  # many values hold spaces
        fits.pop(" ", None)
    if not fits:
        remedy = f"If it has an unusual one, add {options.prefix}separator=CHARACTER."
        raise unsupported(text, options, f"{text.name}: no separator gives its lines the same columns. {remedy}")
    best = max(evenness[dialect] for dialect in fits.values())
    return single_dialect([dialect for dialect in fits.values() if evenness[dialect] == best], text, options)


def single_dialect(dialects: list[Dialect], text: Text, options: ReadOptions) -> Dialect:
    """Return the only possible dialect, or raise an error that lists the choices."""
    if len(dialects) > 1:
        choices = " or ".join(f"{options.prefix}separator={dialect.name}" for dialect in dialects)
        raise UserError(f"{text.name}: its lines can be split in several ways. Add {choices}.", _beginning(text))
    return dialects[0]


def first_lines(text: Text, count: int = SAMPLE_ROWS) -> list[str]:
    """Return the first lines that are not blank."""
    sample = io.StringIO(text.content[:_SAMPLE_BYTES].decode(errors="ignore"), newline="\n")
    return list(islice((line for line in sample if line.strip()), count))


def unsupported(text: Text, options: ReadOptions, message: str) -> UserError:
    """Return an error that shows the first lines of the file, and the layouts that can be read."""
    lines = first_lines(text)
    separator = next((each for each in "\t,;|" if each in "".join(lines)), " ")
    advice = layout_advice([line.split(separator) for line in lines], options)
    return UserError(f"{message} recsweep reads a table with a row for each user and item. {advice}.", _beginning(text))


def _beginning(text: Text) -> str:
    return "\n".join(["The file begins:", *(f"  {excerpt(line.strip(), 100)}" for line in first_lines(text, 5))])


def _split(lines: list[str], dialect: Dialect) -> list[list[str]]:
    rows = dialect.rows(line.strip(" \n").replace(dialect.separator, dialect.character) + "\n" for line in lines)
    return [[cell.strip()[:LONGEST_SAMPLED] for cell in cells] for cells in rows]


def _has_header(rows: list[list[str]], options: ReadOptions) -> bool:
    for index, cells in enumerate(rows[:LONGEST_TITLE]):
        if names_columns(cells, options):
            return all(len(below) > 1 for below in rows[index + 1 : index + 2])
    return False


def _evenness(rows: list[list[str]]) -> float:
    """Return the share of rows that have the most common number of cells, among numbers above one."""
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    return max(widths.values()) / len(rows) if widths else 0.0


def _commas_are_decimal(rows: list[list[str]]) -> bool:
    cells = [cell for row in rows[len(rows) // 2 :] for cell in row if "," in cell]
    return bool(cells) and all(re.fullmatch(r"[+-]?\d+,\d+", cell) for cell in cells)
