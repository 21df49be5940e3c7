"""The period that a table's rows cover: `data.since` and `data.until`, and the stray times that lie far outside it.

Ages and a model's cutoff count from the newest row, so one mistyped year would make every other row look old.
"""

from datetime import UTC, datetime

import numpy as np

from recsweep.data.activity import Gaps
from recsweep.data.times import DAY, as_dates, format_period, format_time, is_date
from recsweep.errors import UserError
from recsweep.ingest.settings import DataSettings
from recsweep.ingest.tables.table import Table
from recsweep.util.arrays import Floats, Mask
from recsweep.util.text import plural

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
                f"{format_period(self._times.min(), self._times.max())}. Give a range that has some."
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
            gaps = Gaps.of(times)
            is_long = gaps.are_unusual if self._are_dates and sign > 0 else gaps.exceed_the_rest
            end = gaps.first(is_long & (gaps.lengths > slack))
            if sign * bound > times.max() + slack and (strays := (times > end) & among).any():
                raise self._stray(strays, setting, sign * end, sign * times.max())

    def _stray(self, strays: Mask, setting: str, end: float, farthest: float) -> UserError:
        row = int(strays.argmax())
        place = "after the other times, which end" if setting == "until" else "before the other times, which begin"
        count = f", one of {plural(int(strays.sum()), 'such row')}," if strays.sum() > 1 else ""
        return UserError(
            f"{self._table.where(row)}: {self._table.text(self._column).at(row)[:60]!r}{count} lies far {place} at "
            f"{format_time(end)}. Correct it; drop such rows with data.{setting}={self._as_typed(end)}; or if they are "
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
