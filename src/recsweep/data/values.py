"""Turning columns of text into ids, ratings and times. Each distinct value is parsed once."""

import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from recsweep.arrays import Floats, Mask
from recsweep.data.tables import Table
from recsweep.errors import UserError

_LARGEST_RATING = 1e15
_MILLISECONDS_FROM = 1e11  # as seconds this is past the year 5000
_DAY_AND_MONTH = r"^(\d{1,2})[./-](\d{1,2})[./-]\d{2}"


def ids(table: Table, column: int, role: str) -> "pd.Series[str]":
    cells = table.text(column)
    _refuse(table, cells, cells.cat.categories == "", f"is no {role} id. Fill it in, or remove the row.")
    return cells


def ratings(table: Table, column: int, missing: Sequence[float | str] = ()) -> Floats:
    """The ratings as float32, with NaN for the codes that mean "not rated"."""
    cells = table.text(column)
    words = cells.cat.categories
    numbers = _numbers(words)
    codes = [str(code) for code in missing]
    dropped = words.isin(codes) | np.isin(numbers, _numbers(pd.Index(codes, dtype=str)))
    _refuse(
        table,
        cells,
        ~(np.abs(numbers) < _LARGEST_RATING) & ~dropped,
        'is not a number, so it is no rating. Correct it; if it means "not rated", drop it with '
        "data.missing=VALUE; if the row is a header, name the columns with data.columns=[USER,ITEM,RATING].",
    )
    commas = words.str.contains(",") & ~dropped
    grouped = words.str.fullmatch(r"[1-9]\d{0,2},\d{3}")
    if (grouped == commas).all() and not (commas | dropped).all():
        _refuse(table, cells, commas, "may have a decimal comma or a thousands separator. Write it without.")
    return np.where(dropped, np.nan, numbers).astype(np.float32)[cells.cat.codes]


def times(table: Table, column: int, day_first: bool | None, blanks: bool) -> list[Floats]:
    """Seconds since 1970: one reading, or two where the file leaves open whether days or months come first.

    With `blanks`, an empty time is allowed, and is earlier than any other.
    """
    cells = table.text(column)
    words = cells.cat.categories
    filled = words != ""
    readings = [np.full(len(words), -np.inf if blanks else np.nan) for _ in range(2)]
    parsed = _readings(words[filled], day_first) if filled.any() else [np.empty(0)]
    for reading, seconds in zip(readings, parsed, strict=False):
        reading[filled] = seconds
    _refuse(
        table,
        cells,
        np.isnan(readings[0]),
        "is not a time. Write times as epoch seconds or as YYYY-MM-DD, or ignore them with data.columns.time=false.",
    )
    return [reading[cells.cat.codes] for reading in readings[: len(parsed)]]


def _numbers(words: pd.Index) -> Floats:
    words = words.str.replace(",", ".").str.replace("−", "-")
    return pd.to_numeric(words, errors="coerce").to_numpy(np.float64)


def _readings(words: pd.Index, day_first: bool | None) -> list[Floats]:
    if np.isfinite(_numbers(words[:100])).mean() > 0.5:
        numbers = _numbers(words)
        return [np.where(np.abs(numbers) >= _MILLISECONDS_FROM, numbers / 1000, numbers)]
    parts = words.to_series().str.extract(_DAY_AND_MONTH).dropna().astype(int)
    if parts.empty:
        return [_dates(words, day_first=False)]
    if day_first is not None:
        return [_dates(words, day_first)]
    first_may_be_month = parts[0].max() <= 12
    second_may_be_month = parts[1].max() <= 12
    if first_may_be_month != second_may_be_month:
        return [_dates(words, day_first=bool(second_may_be_month))]
    return [_dates(words, day_first=True), _dates(words, day_first=False)]


def _dates(words: pd.Index, day_first: bool) -> Floats:
    """The first date's format reads most of a file quickly, and the rest are read one by one."""
    seconds = np.full(len(words), np.nan)
    year_first = np.asarray(words.str.match(r"\d{4}"))

    def read(rows: Mask, form: str, day_first: bool) -> None:
        dates = pd.to_datetime(words[rows], format=form, dayfirst=day_first, utc=True, errors="coerce")
        seconds[rows] = (dates - pd.Timestamp(0, tz="UTC").as_unit("s")).total_seconds()

    with warnings.catch_warnings(action="ignore"):
        usual = guess_datetime_format(words[0], dayfirst=day_first and not year_first[0]) or "mixed"
        read(np.isnan(seconds), usual, day_first)
        read(np.isnan(seconds) & year_first, "mixed", day_first=False)
        read(np.isnan(seconds), "mixed", day_first)
    return seconds


def _refuse(table: Table, cells: "pd.Series[str]", bad: Mask, complaint: str) -> None:
    """Raise for the first row that holds one of the bad distinct values."""
    if bad.any():
        row = int(np.argmax(bad[cells.cat.codes]))
        raise UserError(f"{table.where(row)}: {cells[row][:60]!r} {complaint}")
