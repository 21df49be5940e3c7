"""Parsing a time column as seconds since 1970.

One date layout must fit the whole column. If several fit and disagree, the error names the setting that decides.
"""

import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from recsweep.data.numbers import parse_numbers
from recsweep.data.times import EPOCH_SECONDS, MILLISECONDS_FROM, MIN_DATE_SHARE, epoch_seconds_of
from recsweep.errors import UserError
from recsweep.ingest.columns.id_columns import NULL_WORDS
from recsweep.ingest.settings import ReadOptions
from recsweep.ingest.tables.table import Table
from recsweep.util.arrays import Floats, Ints, Mask

_DAY = r"(0?[1-9]|[12]\d|3[01])"
_MONTH = r"(0?[1-9]|1[0-2])"
_DD = r"(0[1-9]|[12]\d|3[01])"
_MM = r"(0[1-9]|1[0-2])"
_YEAR = r"((?:19|20)?\d\d)"
_GAP = r"(?:[-/., ]|[.,] |[年月년월] ?)"
_CLOCK = r"[日일.,]?((?:[T ].*)?)"
_NAME = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"


class _Layout(NamedTuple):
    """One way of writing a date.

    Attributes:
        order: What comes first (day, month or year). Empty if the layout cannot be confused with another.
        pattern: The regular expression that a date must match.
        template: The substitution that puts the year first, or None for a plain number.
    """

    order: str
    pattern: str
    template: str | None


_LAYOUTS = (
    _Layout("", rf"(\d{{4}}){_GAP}{_MONTH}{_GAP}{_DAY}{_CLOCK}", r"\1-\2-\3\4"),
    _Layout("", rf"(\d{{4}}){_MM}{_DD}([T ].+)", r"\1-\2-\3\4"),
    _Layout("", rf"((?:19|20)\d\d)[-/.]{_MONTH}", r"\1-\2-01"),
    _Layout("", rf"{_MONTH}[-/. ]((?:19|20)\d\d)", r"\2-\1-01"),
    _Layout("", rf"(.*{_NAME}.*\d{{4}}.*|\d{{4}}.{_NAME}.*|\d\d?[-/ ]{_NAME}[-/ ]\d\d(?: .*)?)", r"\1"),
    _Layout("day", rf"{_DAY}{_GAP}{_MONTH}{_GAP}{_YEAR}{_CLOCK}", r"\3-\2-\1\4"),
    _Layout("month", rf"{_MONTH}{_GAP}{_DAY}{_GAP}{_YEAR}{_CLOCK}", r"\3-\1-\2\4"),
    _Layout("year", rf"(\d\d){_GAP}{_MONTH}{_GAP}{_DAY}{_CLOCK}", r"\1-\2-\3\4"),
    _Layout("day", rf"{_DAY}{_MM}{_YEAR}", r"\3-\2-\1"),
    _Layout("month", rf"{_MONTH}{_DD}{_YEAR}", r"\3-\1-\2"),
    _Layout("year", r"\d{5,6}", None),  # 210412 is in order as a plain number, and so is a spreadsheet's day count
)


class DateParser:
    """The possible interpretations of a time column.

    Attributes:
        by_order: The rows' times for each date order that fits every row. A missing time is minus infinity.
    """

    def __init__(self, table: Table, column: int, settings: ReadOptions) -> None:
        self._table = table
        self._column = column
        self._prefix = settings.prefix
        cells = table.text(column)
        filled = ~are_blank(cells.words)
        candidates: dict[str, Floats] = {}
        for order, seconds in _interpret(cells.words[filled], _ruled_out(settings)):
            every = np.full(len(filled), -np.inf)
            every[filled] = seconds
            if order not in candidates or np.isnan(every).sum() < np.isnan(candidates[order]).sum():
                candidates[order] = every
        best = min(candidates.values(), key=lambda seconds: np.isnan(seconds).sum())
        table.refuse(
            column,
            np.isnan(best),
            "is not a time, or is not in the format of the other times. Write all as epoch seconds or as "
            f"YYYY-MM-DD, or ignore them with {self._prefix}columns.time=false.",
        )
        self.by_order = {order: each[cells.codes] for order, each in candidates.items() if not np.isnan(each).any()}

    def unambiguous_times(self) -> Floats:
        """Return the rows' times, or raise an error if the interpretations disagree."""
        first, *others = self.by_order.values()
        for other in others:
            self.require_agreement(np.flatnonzero(first != other))
        return first

    def require_agreement(self, disputed: Ints) -> None:
        """Raise an error if there are `disputed` rows, whose outcome depends on the date order."""
        if not len(disputed):
            return
        row = int(disputed[0])
        overrides = {"day": "day_first=true", "month": "day_first=false", "year": "year_first=true"}
        if "year" in self.by_order:
            overrides["month"] += f" {self._prefix}year_first=false"
        choices = ", or ".join(
            f"{self._prefix}{overrides[order]} if the {order} comes first" for order in self.by_order
        )
        date = self._table.text(self._column).at(row)
        if date.isdecimal() and "year" in self.by_order:
            choices += " or it is a plain number"
        raise UserError(f"{self._table.where(row)}: the date {date!r} is ambiguous. Add {choices}.")


def look_like_times(sample: list[str], numbers: bool = True) -> bool:
    """Tell whether the values are dates. With `numbers`, epoch times in seconds or a smaller unit count too."""
    words = pd.Index(sample, dtype=str)
    words = words[~are_blank(words)]
    parsed = parse_numbers(words)
    if np.isnan(parsed).all():
        return any(_fits(words, layout) == 1 and np.isfinite(_seconds(words, layout)).any() for layout in _LAYOUTS)
    low, high = EPOCH_SECONDS
    return numbers and any(((low * unit <= parsed) & (parsed < high * unit)).all() for unit in (1, 1e3, 1e6, 1e9))


def are_blank(words: pd.Index) -> Mask:
    """Mark the values that mean "no time": an empty cell, NULL and similar words, or MySQL's zero date."""
    return np.asarray(words.str.fullmatch(f"({NULL_WORDS}|0000-00-00.*)?"))


def _ruled_out(settings: ReadOptions) -> set[str]:
    """Return the date orders that `data.day_first` and `data.year_first` exclude."""
    orders = set()
    for order, comes_first in {"day": settings.day_first, "year": settings.year_first}.items():
        if comes_first is not None:
            orders |= {"day", "month", "year"} - {order} if comes_first else {order}
    return orders


def _interpret(words: pd.Index, ruled_out: set[str]) -> list[tuple[str, Floats]]:
    """Parse the values with each plausible layout. A value that does not fit a layout is NaN.

    Numbers are read as dates only if nearly all of them could be dates.
    """
    layouts = [layout for layout in _LAYOUTS if layout.order not in ruled_out and _fits(words[:100], layout) >= 0.5]
    if np.isnan(parse_numbers(words[:100])).sum() <= len(words[:100]) / 2:
        layouts = [layout for layout in layouts if _fits(words, layout) >= MIN_DATE_SHARE]
    return [(layout.order, _seconds(words, layout)) for layout in layouts] or [("", _epoch_seconds(words))]


def _fits(words: pd.Index, layout: _Layout) -> float:
    return float(np.mean(words.str.fullmatch(layout.pattern))) if len(words) else 0.0


def _epoch_seconds(words: pd.Index) -> Floats:
    numbers = parse_numbers(words)
    return np.where(np.abs(numbers) >= MILLISECONDS_FROM, numbers / 1000, numbers)


def _seconds(words: pd.Index, layout: _Layout) -> Floats:
    if layout.template is None:
        return _epoch_seconds(words)
    fits = np.asarray(words.str.fullmatch(layout.pattern))
    dates = words[fits].str.replace(f"^{layout.pattern}$", layout.template, regex=True)
    if layout.order:
        dates = dates.str.replace(r"^([0-6]\d)-", r"20\1-", regex=True).str.replace(r"^(\d\d)-", r"19\1-", regex=True)
    seconds = np.full(len(words), np.nan)
    seconds[fits] = _parsed(dates)
    return seconds


def _parsed(dates: pd.Index) -> Floats:
    """Parse dates whose order is known, but whose time of day may be written in different ways.

    The format of the first date is tried first, because it parses most of them quickly.
    """
    seconds = np.full(len(dates), np.nan)
    with warnings.catch_warnings(action="ignore"):
        for date_format in filter(None, (guess_datetime_format(dates[0]), "mixed")):
            rest = np.isnan(seconds)
            moments = pd.to_datetime(dates[rest], format=date_format, utc=True, errors="coerce")
            seconds[rest] = epoch_seconds_of(moments)
    return seconds
