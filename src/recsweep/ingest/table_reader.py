"""The steps that turn one table into interactions. `reader` puts them in order."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from recsweep.data import DataKind, EventTypes, Interactions
from recsweep.data.dataset import feedback_kind
from recsweep.data.numbers import parse_numbers
from recsweep.errors import UserError
from recsweep.ingest.columns import checks, id_columns, values
from recsweep.ingest.columns.dates import DateParser, are_blank
from recsweep.ingest.columns.event_types import EventColumn
from recsweep.ingest.columns.period import Timeline
from recsweep.ingest.columns.roles import ColumnRoles, position
from recsweep.ingest.header_names import hints_at, named
from recsweep.ingest.k_core import outside_core
from recsweep.ingest.settings import DEFAULT_ROLES, Column, DataSettings
from recsweep.ingest.tables.cells import Cells
from recsweep.ingest.tables.table import NoRows, Table
from recsweep.util.arrays import Floats, Ints, Mask

_TIMES_FOR_PERIOD = "data.since and data.until need one. Add data.columns.time=POSITION, or leave them out"
_RECALLED = (*DEFAULT_ROLES, "event")
_FEW_BLANKS = 0.05


@dataclass(frozen=True)
class ParsedTable:
    """The interactions of one table, with a record of how they were read.

    Attributes:
        name: The table's name, for messages.
        format: A description of the file's format, such as "commas, utf-8".
        kind: Ratings, clicks or implicit feedback (`log`).
        interactions: The rows that were kept, with indices into `users` and `items`.
        users: The user ids, in order of first appearance.
        items: The item ids, in order of first appearance.
        context: The values of each context column.
        events: The event types that were kept.
        titles: Each item's title, if the table has titles.
        roles: The label of each role's column.
        unused: The labels of the columns that were not used.
        dropped: The number of rows dropped for each reason.
        columns: The column names to try first in a later file, by role. Includes a rating column of only ones.
        returns: The number of negative values in each quantity column that is not used as the count.
    """

    name: str
    format: str
    kind: DataKind
    interactions: Interactions
    users: pd.Index
    items: pd.Index
    context: dict[str, Cells]
    events: EventTypes
    titles: dict[str, str]
    roles: dict[str, str]
    unused: list[str]
    dropped: dict[str, int]
    columns: dict[str, str]
    returns: dict[str, int]


class TableReader:
    """The steps of reading one table. A dropped row is removed from the table and from all that was parsed.

    `earlier` has the column names of an earlier table by role, and `other_events` its event types besides the target.
    """

    def __init__(
        self,
        table: Table,
        settings: DataSettings,
        roles: tuple[str, ...],
        earlier: Mapping[str, str],
        other_events: tuple[str, ...] | None,
    ) -> None:
        self.table = table
        self.settings = settings
        self.roles = ColumnRoles(table, settings, roles, settings.context, earlier)
        self.roles.require("user", "item")
        self.roles.find_rating()
        self.values: Floats = np.empty(0, np.float32)
        self.dropped: dict[str, int] = {}
        self.events = EventTypes()
        self._other_events = other_events
        self._event_codes: Ints | None = None
        self._times: Floats | None = None
        self._keeps_times = False
        self._ones: dict[str, int] = {}

    def title_columns(self, given: Column | None) -> list[int]:
        """Return the columns that may hold item titles."""
        if given is not None:
            return [position(self.table, given, "data.columns.title")]
        return [each for each in named("title", self.table.header or []) if each not in self.roles.columns.values()]

    def read_values(self, extra_columns: list[int], timed: bool) -> None:
        """Read the ids and the ratings or counts, and drop unusable rows.

        The `extra_columns` are loaded in the same pass.
        """
        table = self.table
        columns = self.roles.columns
        essential = list(columns.values())
        if timed or "rating" not in columns:
            self.roles.find_time()
        if "rating" not in columns:
            self.roles.find_event()
        table.load([*columns.values(), *self.roles.context, *extra_columns, *self._quantities()])

        values.drop_blank(table, essential)
        if not len(table.text(columns["user"])):
            raise NoRows(table.name)
        checks.check_not_wide(self.roles)
        if table.header:
            self._drop_headers_and_totals(table.header, [part for column in essential for part in table.parts(column)])
        self._read_ids()
        if self.settings.since is not None or self.settings.until is not None:
            self._parse_times(_TIMES_FOR_PERIOD)
            self._drop(self._timeline(self._times).outside(), "outside data.since and data.until")
        if "rating" in columns:
            self._read_ratings(columns["rating"])
            if self.settings.min_rating is None and (self.values == 1).all():
                self._read_events()
            return
        self._drop(values.holds(table, columns["item"], ""), "without an item")
        self._read_events()
        if "count" in columns:
            self._read_counts(columns["count"])
        else:
            self.values = np.ones(len(table.text(columns["user"])), np.float32)

    def kind(self) -> DataKind:
        """Detect whether the values are ratings, clicks or implicit feedback, and check them."""
        if "rating" in self.roles.columns and (self.values == 1).all():
            self._ones["rating"] = self.roles.columns.pop("rating")
        if "rating" not in self.roles.columns:
            for setting in ("context", "scale", "liked_above"):
                if getattr(self.settings, setting) not in (None, ()):
                    raise self.table.error(
                        f"it is implicit feedback, and data.{setting} is for ratings or clicks. Leave it out, or if a "
                        "column holds them, add data.columns.rating=POSITION."
                    )
            return "log"
        if self.settings.target or self.settings.events or "event" in self.roles.columns:
            raise self.table.error(
                "it has ratings, and event types are for implicit feedback. Add data.columns.rating=false, or leave "
                "out data.target, data.events and data.columns.event."
            )
        if (low := self.values.min()) == self.values.max():
            raise UserError(
                f"{self.table.name}: every rating is {low:g}, so there is nothing to learn from them. "
                "Check data.columns.rating, or read the table as implicit feedback with data.columns.rating=false."
            )
        checks.check_guessed_ratings(self.roles, self.values)
        if not self.settings.scale:
            checks.check_zeros(self.roles, self.values)
        checks.check_scale(self.roles, self.values, self.settings.scale)
        return feedback_kind(self.values)

    def drop_superseded(self, kind: DataKind) -> None:
        """Keep only the latest rating of each pair. Clicks, implicit feedback and rows with context are all kept."""
        if kind != "ratings" or self.roles.context:
            return
        ratings = self._interactions()
        if ratings.repeats():
            superseded = np.ones(len(ratings), bool)
            superseded[self._latest(ratings)] = False
            self._drop(superseded, "repeated (the latest is kept)")

    def keep_high_ratings(self) -> None:
        """Apply `data.min_rating`: drop the lower ratings, and count each of the others as one interaction."""
        least = self.settings.min_rating
        if least is None:
            return
        if "rating" not in self.roles.columns:
            raise self.table.error("data.min_rating needs ratings. Add data.columns.rating=POSITION, or leave it out.")
        if (self.values < np.float32(least)).all():
            raise UserError(f"The highest rating in {self.table.name} is {self.values.max():g}. Lower data.min_rating.")
        self._drop(self.values < np.float32(least), f"below data.min_rating={least:g}")
        self.values = np.ones_like(self.values)

    def keep_core(self) -> None:
        """Apply `data.min_per_user` and `data.min_per_item`, until no more rows are dropped."""
        per_user, per_item = self.settings.min_per_user, self.settings.min_per_item
        if per_user == per_item == 1:
            return
        with_user, with_item = outside_core(self._interactions(), per_user, per_item)
        if (with_user | with_item).all():
            raise UserError(
                f"No row of {self.table.name} is left when every user must have {per_user:,} and every item "
                f"{per_item:,}. Lower data.min_per_user or data.min_per_item."
            )
        self._drop(with_user, f"of users below data.min_per_user={per_user}")
        self._drop(with_item[~with_user], f"of items below data.min_per_item={per_item}")

    def read_times(self, required_by: str = "") -> None:
        """Read the rows' times for the result, and refuse outliers.

        If `required_by` says what needs the times, a table without times is an error.
        """
        self._parse_times(required_by)
        if self._times is not None:
            self._timeline(self._times).refuse_outliers()
        self._keeps_times = True

    def titles(self, candidates: list[int], is_named: bool) -> dict[str, str]:
        """Return each item's title, from the first suitable column.

        Unless the user named it, a column must give each item a single title. This rules out the titles of reviews.
        """
        items = self.roles.cells("item")
        for column in candidates:
            titles = self.table.text(column)
            if is_named or items.determine(titles):
                self.roles.columns["title"] = column
                words = titles.words.tolist()
                return {item: words[code] for item, code in zip(items.words, items.last_of(titles), strict=True)}
        return {}

    def result(self, kind: DataKind, titles: dict[str, str]) -> ParsedTable:
        """Collect the results as a `ParsedTable`."""
        table = self.table
        columns = self.roles.columns
        used = {*self.roles.used, *self.roles.context}
        names = {role: table.label(column) for role, column in (columns | self._ones).items() if role in _RECALLED}
        return ParsedTable(
            name=table.name,
            format=table.format,
            kind=kind,
            interactions=replace(self._interactions(), times=self._times if self._keeps_times else None),
            users=table.text(columns["user"]).words,
            items=table.text(columns["item"]).words,
            context={table.label(column): table.text(column) for column in self.roles.context},
            events=self.events,
            titles=titles,
            roles={role: table.label(columns[role]) for role, _ in self.settings.columns if role in columns},
            unused=[table.label(column) for column in range(table.width) if column not in used],
            dropped=self.dropped,
            columns={role: name for role, name in names.items() if not name.startswith("#")},
            returns={table.label(column): self._negatives(column) for column in self._quantities()},
        )

    def _read_ids(self) -> None:
        table = self.table
        columns = self.roles.columns
        for role, reason in (("user", "without a user"), ("item", "without an item")):
            id_columns.prepare(table, columns[role], role, self.settings)
            self._drop(id_columns.missing_rows(table, columns[role], role, self.settings), reason)
        self._drop(values.holds(table, columns["user"], ""), "without a user")
        id_columns.check_single_items(table, columns["item"], self.settings)

    def _quantities(self) -> list[int]:
        """Return the columns named as quantities, unless the table has ratings or counts."""
        if self.roles.columns.keys() & {"rating", "count"}:
            return []
        return [column for column, name in enumerate(self.table.header or []) if hints_at("quantity", name)]

    def _negatives(self, column: int) -> int:
        cells = self.table.text(column)
        return int(np.count_nonzero((parse_numbers(cells.words) < 0)[cells.codes]))

    def _parse_times(self, required_by: str) -> None:
        column = self.roles.find_time()
        if column is None and required_by:
            raise self.table.error(f"no column is named as the time, and {required_by}.")
        if column is None or self._times is not None:
            return
        cells = self.table.text(column)
        blank = are_blank(cells.words)[cells.codes]
        if blank.all() and not required_by:
            return
        if blank.sum() > _FEW_BLANKS * len(blank):
            raise UserError(
                f"{self.table.where(int(blank.argmax()))}: the time is missing, as in {blank.mean():.0%} of the rows. "
                "Fill them in, remove those rows, or ignore every time with data.columns.time=false."
            )
        self._drop(blank, "without a time")
        self._times = DateParser(self.table, column, self.settings).unambiguous_times()

    def _timeline(self, times: Floats | None) -> Timeline:
        assert times is not None
        return Timeline(self.table, self.roles.columns["time"], times, self.settings)

    def _drop_headers_and_totals(self, header: list[str], columns: list[int]) -> None:
        """Drop the repeated headers of concatenated files, and a spreadsheet's final row of totals."""
        headers = [values.holds(self.table, column, header[column]) for column in columns]
        self._drop(np.logical_and.reduce(headers), "with a repeated header")
        first = self.table.text(min(columns))
        if hints_at("total", first.at(-1)) and np.count_nonzero(first.codes == first.codes[-1]) == 1:
            self._drop(first.codes == first.codes[-1], "of totals")

    def _read_ratings(self, column: int) -> None:
        if self.settings.missing:
            self._drop(values.among(self.table, column, self.settings.missing), "not rated")
        complaint = (
            'is not a number, so it cannot be a rating. Correct it; if it means "not rated", drop it with '
            "data.missing=VALUE; if the table has no ratings, add data.columns.rating=false."
        )
        self.values = values.numbers(self.table, column, complaint)
        id_columns.refuse_empty(self.table, self.roles.columns["item"], "item")

    def _read_events(self) -> None:
        """Read any column of event types, and drop the types that are not in use."""
        position = self.roles.find_event()
        if position is None:
            return
        column = EventColumn(self.table, position, self.settings)
        self.events = column.types(self._other_events)
        if not self.events.target:
            del self.roles.columns["event"]
            return
        codes = column.codes(self.events)
        self._event_codes = codes if self.events.others else None
        self._drop(codes < 0, column.left_out(self.events))

    def _read_counts(self, column: int) -> None:
        """Read the counts. Only target events need one, as a view has no quantity."""
        uncounted = values.among(self.table, column, ["", 0, *self.settings.missing])
        if self._event_codes is not None:
            self.table.put(column, self.table.text(column).with_word("1", uncounted & (self._event_codes > 0)))
            uncounted &= self._event_codes == 0
        self._drop(uncounted, "with no count or a count of 0")
        complaint = "is not a number, so it cannot be a count. Correct it, or drop it with data.missing=VALUE."
        self.values = values.numbers(self.table, column, complaint)
        self._drop(self.values < 0, "with a negative count")

    def _interactions(self) -> Interactions:
        users, items = self.roles.cells("user"), self.roles.cells("item")
        return Interactions(users.codes, items.codes, self.values, events=self._event_codes)

    def _latest(self, ratings: Interactions) -> Ints:
        """Find each pair's latest row. If times are absent or equal, the later row in the file wins."""
        column = self.roles.find_time()
        if column is None:
            return ratings.last_of_each_pair(np.zeros(len(ratings), bool))
        times = self._times
        if times is None:
            parser = DateParser(self.table, column, self.settings)
            times = next(iter(parser.by_order.values()))
            first, *others = map(ratings.last_of_each_pair, parser.by_order.values())
            for other in others:
                parser.require_agreement(first[ratings.values[first] != ratings.values[other]])
        else:
            first = ratings.last_of_each_pair(times)
        if (has_time := np.isfinite(times)).any():
            is_repeated = pd.Index(ratings.pairs()).duplicated(keep=False)
            self._timeline(np.where(has_time, times, np.median(times[has_time]))).refuse_outliers(among=is_repeated)
        return first

    def _drop(self, rows: Mask, reason: str) -> None:
        if rows.all():
            raise self.table.error(f"every row would be dropped ({reason}). Check data.columns and data.missing.")
        if count := self.table.drop(rows):
            self.dropped[reason] = self.dropped.get(reason, 0) + count
            if len(self.values):
                self.values = self.values[~rows]
            if self._times is not None:
                self._times = self._times[~rows]
            if self._event_codes is not None:
                self._event_codes = self._event_codes[~rows]
