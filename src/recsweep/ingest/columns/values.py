"""Parsing a column as ratings or counts. Each distinct value is parsed once."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from recsweep.data.interactions import MAX_VALUE
from recsweep.data.numbers import FLAGS, ambiguous_separators, parse_numbers
from recsweep.ingest.tables.table import Table
from recsweep.util.arrays import Floats, Mask


def holds(table: Table, column: int, word: str) -> Mask:
    """Mark the rows whose value in this column is exactly `word`."""
    cells = table.text(column)
    return (cells.words == word)[cells.codes]


def drop_blank(table: Table, columns: Collection[int]) -> None:
    """Load these columns in one pass, and drop the rows in which all of them are empty."""
    table.load(columns)
    table.drop(np.logical_and.reduce([holds(table, column, "") for column in columns]))


def among(table: Table, column: int, codes: Sequence[float | str]) -> Mask:
    """Mark the rows whose value is one of these words or numbers."""
    cells = table.text(column)
    words = pd.Index([str(code) for code in codes], dtype=str)
    return (cells.words.isin(words) | np.isin(parse_numbers(cells.words), parse_numbers(words)))[cells.codes]


def numbers(table: Table, column: int, complaint: str) -> Floats:
    """Parse a column as float32, with true as 1 and false as 0. `complaint` ends the error for any other word."""
    cells = table.text(column)
    words = cells.words
    parsed = parse_numbers(words)
    others = np.isnan(parsed)
    parsed[others] = words[others].str.lower().map(FLAGS)
    table.refuse(column, ~(np.abs(parsed) < MAX_VALUE), complaint)
    table.refuse(
        column, ambiguous_separators(words), "may have a decimal mark or a thousands separator. Write it without."
    )
    return parsed.astype(np.float32)[cells.codes]
