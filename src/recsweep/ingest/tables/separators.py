"""Finding the separator of a text, or asking."""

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


def dialect_of(text: Text, form: ReadOptions) -> Dialect:
    """The separator that gives a known header, or else the one that gives most rows the same number of cells."""
    if form.separator:
        return Dialect.of(form.separator, form)
    lines = first_lines(text)
    tried = {dialect: _tried(lines, dialect) for dialect in (Dialect.of(each, form) for each in SEPARATORS.values())}
    for dialect, rows in tried.items():
        if _has_header(rows, form):
            return dialect
    evenness = {dialect: _evenness(rows) for dialect, rows in tried.items()}
    fits = {dialect.separator: dialect for dialect in tried if evenness[dialect] >= 0.5}
    if any(_commas_are_decimal(tried[dialect]) for separator, dialect in fits.items() if separator != ","):
        fits.pop(",", None)
    if "\t" in fits:  # no value holds a tab
        return fits["\t"]
    if "::" in fits and re.match(r"[^,;|]*::", lines[-1]):
        return fits["::"]
    if len(fits) > 1:  # many values hold spaces
        fits.pop(" ", None)
    if not fits:
        fault = f"{text.name}: no separator gives its lines the same columns. If it has an unusual one, add "
        raise unsupported(text, form, f"{fault}{form.prefix}separator=CHARACTER.")
    best = max(evenness[dialect] for dialect in fits.values())
    return only([dialect for dialect in fits.values() if evenness[dialect] == best], text, form)


def only(dialects: list[Dialect], text: Text, form: ReadOptions) -> Dialect:
    if len(dialects) > 1:
        choices = " or ".join(f"{form.prefix}separator={dialect.name}" for dialect in dialects)
        raise UserError(f"{text.name}: its lines can be split in several ways. Add {choices}.", _beginning(text))
    return dialects[0]


def first_lines(text: Text, count: int = SAMPLE_ROWS) -> list[str]:
    sample = io.StringIO(text.content[:_SAMPLE_BYTES].decode(errors="ignore"), newline="\n")
    return list(islice((line for line in sample if line.strip()), count))


def unsupported(text: Text, form: ReadOptions, fault: str) -> UserError:
    """An error that shows the first lines, and the layouts that can be read."""
    lines = first_lines(text)
    separator = next((each for each in "\t,;|" if each in "".join(lines)), " ")
    advice = layout_advice([line.split(separator) for line in lines], form)
    return UserError(f"{fault} recsweep reads a table with a row for each user and item. {advice}.", _beginning(text))


def _beginning(text: Text) -> str:
    return "\n".join(["The file begins:", *(f"  {excerpt(line.strip(), 100)}" for line in first_lines(text, 5))])


def _tried(lines: list[str], dialect: Dialect) -> list[list[str]]:
    rows = dialect.rows(line.strip(" \n").replace(dialect.separator, dialect.character) + "\n" for line in lines)
    return [[cell.strip()[:LONGEST_SAMPLED] for cell in cells] for cells in rows]


def _has_header(rows: list[list[str]], form: ReadOptions) -> bool:
    for place, cells in enumerate(rows[:LONGEST_TITLE]):
        if names_columns(cells, form):
            return all(len(below) > 1 for below in rows[place + 1 : place + 2])
    return False


def _evenness(rows: list[list[str]]) -> float:
    """The share of the rows that have the commonest number of cells, where that is more than one."""
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    return max(widths.values()) / len(rows) if widths else 0.0


def _commas_are_decimal(rows: list[list[str]]) -> bool:
    cells = [cell for row in rows[len(rows) // 2 :] for cell in row if "," in cell]
    return bool(cells) and all(re.fullmatch(r"[+-]?\d+,\d+", cell) for cell in cells)
