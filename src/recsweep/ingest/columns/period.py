"""The period that the data covers: filtering by `data.since` and `data.until`, and detecting outlier times.

The age of an interaction and a model's cutoff are measured from the newest row, so one mistyped year would make every
other row look old.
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
    """The times of a table's rows (in seconds, if they are dates) and the period that the settings select."""

    def __init__(self, table: Table, column: int, times: Floats, settings: DataSettings) -> None:
        dates = as_dates(times)
        self._table = table
        self._column = column
        self._are_dates = dates is not None
        self._times = times if dates is None else dates
        self._since = self._bound("since", settings.since) if settings.since is not None else -np.inf
        self._until = self._bound("until", settings.until) if settings.until is not None else np.inf

    def outside(self) -> Mask:
        """Mark the rows before `data.since` or after `data.until`. Raise an error if no row is left."""
        outside = (self._times < self._since) | (self._times > self._until)
        if outside.all():
            raise UserError(
                f"data.since and data.until leave no row of {self._table.name}, whose times run from "
                f"{format_period(self._times.min(), self._times.max())}. Give a range that has some."
            )
        return outside

    def refuse_outliers(self, among: Mask | bool = True) -> None:
        """Refuse the first outlier time `among` these rows, unless `data.since` or `data.until` confirms it.

        Times that are plain numbers have no ages, so only a late outlier matters: it would become a model's cutoff.
        """
        slack = _SHORTEST_GAP if self._are_dates else 0
        ends = [("until", 1, self._until), ("since", -1, self._since)]
        for setting, sign, bound in ends if self._are_dates else ends[:1]:
            times = sign * self._times
            gaps = Gaps.of(times)
            is_long = gaps.are_unusual if self._are_dates and sign > 0 else gaps.exceed_earlier_period
            end = gaps.first(is_long & (gaps.lengths > slack))
            if sign * bound > times.max() + slack and (outliers := (times > end) & among).any():
                raise self._outlier_error(outliers, setting, sign * end, sign * times.max())

    def _outlier_error(self, outliers: Mask, setting: str, end: float, farthest: float) -> UserError:
        row = int(outliers.argmax())
        relation = "after the other times, which end" if setting == "until" else "before the other times, which begin"
        count = f", one of {plural(int(outliers.sum()), 'such row')}," if outliers.sum() > 1 else ""
        return UserError(
            f"{self._table.where(row)}: {self._table.text(self._column).at(row)[:60]!r}{count} lies far {relation} at "
            f"{format_time(end)}. Correct it; drop such rows with data.{setting}={self._as_typed(end)}; or if they are "
            f"right, keep them with data.{setting}={self._as_typed(farthest)}."
        )

    def _as_typed(self, time: float) -> str:
        return str(np.datetime64(int(time // DAY), "D")) if self._are_dates else f"{time:.16g}"

    def _bound(self, setting: str, given: str | float) -> float:
        """Convert `data.since` or `data.until` to a time. A day given as `data.until` includes that whole day."""
        if (isinstance(given, str) or is_date(given)) != self._are_dates:
            kind = "dates, so give a date such as 2021-04-12" if self._are_dates else "plain numbers, so give a number"
            raise UserError(f"data.{setting} does not match the times of {self._table.name}: they are {kind}.")
        if not isinstance(given, str):
            return given
        seconds = datetime.fromisoformat(given).replace(tzinfo=UTC).timestamp()
        return float(np.nextafter(seconds + DAY, -np.inf)) if setting == "until" and "T" not in given else seconds
