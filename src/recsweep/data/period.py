"""The period that a table's rows cover: `data.since` and `data.until`, and the stray times that lie far outside it.

Ages and a model's cutoff count from the newest row, so one mistyped year would make every other row look old.
"""

from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from recsweep.arrays import Floats, Mask
from recsweep.data.settings import DataSettings
from recsweep.data.tables.table import Table
from recsweep.data.times import DAY, as_dates, is_date, period_text, time_text
from recsweep.errors import UserError
from recsweep.labels import counted

_FEW = 0.1  # of the rows, or of the distinct times
_THINNER = 20  # strays are this many times thinner in time than the rows before them
_SHORTEST_GAP = 3 * DAY


class Timeline:
    """The times of a table's rows, in seconds if they are dates, beside the period that the settings ask for."""

    def __init__(self, table: Table, column: int, times: Floats, settings: DataSettings) -> None:
        dates = as_dates(times)
        self._table = table
        self._column = column
        self._are_dates = dates is not None
        self._times = times if dates is None else dates
        self._since = self._bound("since", settings.since) if settings.since is not None else -np.inf
        self._until = self._bound("until", settings.until) if settings.until is not None else np.inf

    def outside(self) -> Mask:
        """The rows before `data.since` or after `data.until`. It is an error if that is all of them."""
        outside = (self._times < self._since) | (self._times > self._until)
        if outside.all():
            raise UserError(
                f"data.since and data.until leave no row of {self._table.name}, whose times run from "
                f"{period_text(self._times.min(), self._times.max())}. Give a range that has some."
            )
        return outside

    def refuse_strays(self, among: Mask | bool = True) -> None:
        """Stop at the first stray time `among` these rows, unless `data.since` or `data.until` names it as right.

        Plain numbers have no ages, so among them only a late one matters: it would become a model's cutoff.
        """
        slack = _SHORTEST_GAP if self._are_dates else 0
        ends = [("until", 1, self._until), ("since", -1, self._since)]
        for setting, sign, bound in ends if self._are_dates else ends[:1]:
            times = sign * self._times
            gaps = _Gaps.of(times)
            is_long = gaps.are_unusual if self._are_dates and sign > 0 else gaps.exceed_the_rest
            end = gaps.first(is_long & (gaps.lengths > slack))
            if sign * bound > times.max() + slack and (strays := (times > end) & among).any():
                raise self._stray(strays, setting, sign * end, sign * times.max())

    def _stray(self, strays: Mask, setting: str, end: float, farthest: float) -> UserError:
        row = int(strays.argmax())
        place = "after the other times, which end" if setting == "until" else "before the other times, which begin"
        count = f", one of {counted(int(strays.sum()), 'such row')}," if strays.sum() > 1 else ""
        return UserError(
            f"{self._table.where(row)}: {self._table.text(self._column).at(row)[:60]!r}{count} lies far {place} at "
            f"{time_text(end)}. Correct it; drop such rows with data.{setting}={self._as_typed(end)}; or if they are "
            f"right, keep them with data.{setting}={self._as_typed(farthest)}."
        )

    def _as_typed(self, time: float) -> str:
        return str(np.datetime64(int(time // DAY), "D")) if self._are_dates else f"{time:.16g}"

    def _bound(self, setting: str, given: str | float) -> float:
        """`data.until` with a day alone takes in that whole day."""
        if (isinstance(given, str) or is_date(given)) != self._are_dates:
            kind = "dates, so give a date such as 2021-04-12" if self._are_dates else "plain numbers, so give a number"
            raise UserError(f"data.{setting} cannot be placed among the times of {self._table.name}: they are {kind}.")
        if not isinstance(given, str):
            return given
        seconds = datetime.fromisoformat(given).replace(tzinfo=UTC).timestamp()
        return float(np.nextafter(seconds + DAY, -np.inf)) if setting == "until" and "T" not in given else seconds


def end_of_activity(dates: Floats) -> float:
    """The newest time, less any few stragglers that follow a pause: those too near to be refused as strays."""
    gaps = _Gaps.of(dates)
    return gaps.first(gaps.lengths > DAY)


def period_of(times: Floats) -> list[float]:
    """From the first time to the end of the activity, in seconds if they are dates."""
    dates = as_dates(times)
    return [float(times.min()), float(times.max())] if dates is None else [float(dates.min()), end_of_activity(dates)]


class _Gaps(NamedTuple):
    """The gaps between the distinct times. `end_thinly` marks those that only a few, thinly spread rows follow."""

    times: Floats
    middle: int
    end_thinly: Mask

    @classmethod
    def of(cls, times: Floats) -> "_Gaps":
        distinct, counts = np.unique(times, return_counts=True)
        later = len(times) - np.cumsum(counts)[:-1]
        middle = int(np.count_nonzero(later > len(times) / 2))
        are_few = (later <= _FEW * len(times)) | (np.arange(len(later), 0, -1) <= _FEW * len(distinct))
        recent = counts[middle:].sum() - later
        starts = distinct[:-1]
        are_thin = (distinct[-1] - starts) * recent > _THINNER * later * (starts - distinct[middle])
        return cls(distinct, middle, are_few & are_thin & (recent > 0))

    @property
    def lengths(self) -> Floats:
        return np.diff(self.times)

    @property
    def are_unusual(self) -> Mask:
        """Twice as long as any before, in the newer half of the rows: so longer than weekends and holidays."""
        lengths = self.lengths
        lengths[: self.middle] = 0
        return lengths > 2 * np.maximum.accumulate(np.append(0, lengths))[:-1]

    @property
    def exceed_the_rest(self) -> Mask:
        """Longer than all the time before. Logs often begin slowly, and plain numbers need not be evenly spaced."""
        return self.lengths > self.times[:-1] - self.times[0]

    def first(self, chosen: Mask) -> float:
        """Where the first of the chosen gaps begins that ends the data thinly, or else the last time."""
        return float(self.times[np.append(chosen & self.end_thinly, True).argmax()])
