"""Reading a table of ratings: one row for each rated pair, the latest if it was rated twice."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from recsweep.arrays import Floats, Ints
from recsweep.data import values
from recsweep.data.columns import Layout, named
from recsweep.data.ratings import Ratings
from recsweep.data.settings import DataSettings
from recsweep.data.sources import File
from recsweep.data.tables import Table, from_frame, read_table
from recsweep.errors import UserError

ROLES = ("user", "item", "rating")


@dataclass(frozen=True)
class Reading:
    """A file's ratings, indexed in order of first appearance, with the words that say how it was read."""

    ratings: Ratings
    users: pd.Index
    items: pd.Index
    times: Floats | None
    titles: dict[str, str]
    how: str
    dropped: list[str]


def open_table(source: File | pd.DataFrame, layout: Layout, encoding: str | None = None) -> Table:
    if isinstance(source, pd.DataFrame):
        return from_frame(source)
    return read_table(source, layout.is_header, encoding)


def read_ratings(source: File | pd.DataFrame, settings: DataSettings, timed: bool = False) -> Reading:
    layout = Layout(ROLES, settings.columns)
    table = open_table(source, layout, settings.encoding)
    columns = layout.resolve(table)
    scores = values.ratings(table, columns["rating"], settings.missing)
    users = values.ids(table, columns["user"], "user")
    items = values.ids(table, columns["item"], "item")
    ratings = Ratings(users.cat.codes.to_numpy(np.int32), items.cat.codes.to_numpy(np.int32), scores)

    rated: Ints = np.flatnonzero(~np.isnan(scores))
    if not len(rated):
        raise UserError(f'{table.name}: data.missing drops every rating. List only the codes for "not rated".')
    pairs = np.sort(ratings[rated].pairs())
    repeats = int(np.count_nonzero(pairs[1:] == pairs[:-1]))
    rows = rated
    times = None
    if timed or repeats:
        clock = _Clock(table, layout.time(table, columns), settings.day_first)
        if clock.column is not None:
            columns["time"] = clock.column
        if timed:
            times = clock.certain()
        if repeats:
            rows = clock.latest(ratings, rated)

    user_codes, user_order = pd.factorize(ratings.users[rows])
    item_codes, item_order = pd.factorize(ratings.items[rows])
    dropped = {"not rated": len(table) - len(rated), "repeated (the latest is kept)": repeats}
    roles = ", ".join(f"{role}={table.label(column)}" for role, column in columns.items())
    return Reading(
        ratings=Ratings(user_codes.astype(np.int32), item_codes.astype(np.int32), scores[rows]),
        users=users.cat.categories[user_order],
        items=items.cat.categories[item_order],
        times=None if times is None else times[rows],
        titles=_titles(table, items, columns),
        how=f"{table.form}; {roles}",
        dropped=[f"{count:,} {reason}" for reason, count in dropped.items() if count],
    )


def _titles(table: Table, items: "pd.Series[str]", columns: dict[str, int]) -> dict[str, str]:
    """A title column counts if it gives each item one title, which a review's own title does not."""
    for column in set(named("title", table.header or [])) - set(columns.values()):
        pairs = pd.DataFrame({"item": items, "title": table.text(column)}).drop_duplicates()
        if pairs["item"].is_unique:
            return dict(zip(pairs["item"], pairs["title"], strict=True))
    return {}


@dataclass(frozen=True)
class _Clock:
    """A table's times. An open order of day and month is an error only where it would change the result."""

    table: Table
    column: int | None
    day_first: bool | None

    def certain(self) -> Floats:
        if self.column is None:
            raise UserError(
                f"{self.table.name} has no time column, and split=temporal needs one. "
                "Name it with data.columns.time, or use split=holdout."
            )
        first, *others = values.times(self.table, self.column, self.day_first, blanks=False)
        for other in others:
            self._agree(np.flatnonzero(first != other))
        return first

    def latest(self, ratings: Ratings, rows: Ints) -> Ints:
        """Each pair's latest row. Without times, or between equal ones, the later row is the latest."""
        readings: list[Floats] = [np.zeros(len(ratings))]
        if self.column is not None:
            readings = values.times(self.table, self.column, self.day_first, blanks=True)
        pairs = ratings[rows].pairs()
        kept = []
        for times in readings:
            order = np.lexsort((times[rows], pairs))
            kept.append(rows[order[np.append(np.diff(pairs[order]) != 0, True)]])
        self._agree(kept[0][ratings.values[kept[0]] != ratings.values[kept[-1]]])
        return np.sort(kept[0])

    def _agree(self, disputed: Ints) -> None:
        if len(disputed) and self.column is not None:
            row = int(disputed[0])
            raise UserError(
                f"{self.table.where(row)}: the day and month of {self.table.text(self.column)[row]!r} are "
                "ambiguous. Say which comes first with data.day_first=true or data.day_first=false."
            )
