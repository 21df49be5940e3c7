"""Reading a table of users and items as ratings, as clicks or as a log."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from recsweep.data import DataKind, Dataset, Interactions
from recsweep.data.dataset import feedback_kind
from recsweep.data.numbers import parse_numbers
from recsweep.errors import UserError
from recsweep.ingest.columns import checks, id_columns, values
from recsweep.ingest.columns.dates import DateParser, are_blank
from recsweep.ingest.columns.period import Timeline
from recsweep.ingest.columns.roles import ColumnRoles, position
from recsweep.ingest.header_names import hints_at, named
from recsweep.ingest.settings import DEFAULT_ROLES, Column, DataSettings
from recsweep.ingest.tables.cells import Cells
from recsweep.ingest.tables.table import NoRows, Table
from recsweep.util.arrays import Floats, Ints, Mask

_TIMED = (
    "split=temporal and model.half_life need one. Add data.columns.time=POSITION, or use split=holdout without a "
    "half-life"
)
_IN_A_PERIOD = "data.since and data.until need one. Add data.columns.time=POSITION, or leave them out"
_FEW_BLANKS = 0.05
_KINDS = {"ratings": "ratings", "clicks": "clicks", "log": "a log"}


class ExpectedSchema(NamedTuple):
    """How a run read its data, so that a later file is read the same way: its kind, and each role's column."""

    kind: DataKind | None
    columns: Mapping[str, str]


@dataclass(frozen=True)
class ParsedTable:
    """A table's rows, with ids indexed in order of first appearance, and what there is to say of how it was read.

    `roles` has the name of each role's column, and `dropped` the number of rows for each reason. `columns` has the
    names by which a later file's roles are looked for first. A log's has any rating column that held only ones.
    `returns` has the number of negative values in each column of quantities that is not the count.
    """

    name: str
    form: str
    kind: DataKind
    interactions: Interactions
    users: pd.Index
    items: pd.Index
    context: dict[str, Cells]
    titles: dict[str, str]
    roles: dict[str, str]
    unused: list[str]
    dropped: dict[str, int]
    columns: dict[str, str]
    returns: dict[str, int]


def read_training(
    table: Table, settings: DataSettings, timed: bool, title: Column | None, expected: ExpectedSchema | None = None
) -> ParsedTable:
    """If `timed`, it must have times. Otherwise any times are read for a log, and for a file with an `expected` schema."""
    expected_kind, columns = expected or (None, {})
    has_no_rating = expected_kind == "log" and settings.columns.rating is None and "rating" not in columns
    reader = _Reader(table, settings, ("user", "item") if has_no_rating else ("user", "item", "rating"), columns)
    titles = reader.title_columns(title)
    reader.read_values(titles, timed or expected is not None)
    if table.header is None and settings.header is None and reader.roles.guessed:
        checks.check_first_row(reader.roles)
    checks.check_guessed_ids(reader.roles)
    id_columns.check_placeholders(table, reader.roles.columns, settings, known={})
    kind = reader.kind()
    if expected_kind not in (None, kind):
        raise table.question(
            f"it reads as {_KINDS[kind]}, and the run was tuned on {_KINDS[expected_kind or kind]}. Check the file, or if "
            "that is meant, add data.columns.rating=POSITION, or data.columns.rating=false for a log."
        )
    reader.keep_rows(kind)
    times = reader.times(_TIMED if timed else "") if timed or expected or kind == "log" else None
    return reader.reading(kind, times, reader.titles(titles, is_named=title is not None))


def read_test(table: Table, settings: DataSettings, training: Dataset, timed: bool) -> ParsedTable:
    """With the kind and the columns of the training data, whatever its values are. If `timed`, any times are read."""
    if settings.layout == "baskets":
        raise UserError(
            f"{table.name}: baskets have no ids, so those of a second file cannot be matched with the model's users. "
            "Put all baskets in data.path, and let split=holdout hold some of their items out."
        )
    kind = training.kind
    roles = ("user", "item") if kind == "log" else ("user", "item", "rating")
    reader = _Reader(table, settings, roles, training.columns)
    reader.roles.require(*roles)
    reader.read_values([], timed)
    known = {"user": training.users.ids, "item": training.items.ids}
    id_columns.check_placeholders(table, reader.roles.columns, settings, known)
    if kind != "log" and settings.scale:
        checks.check_scale(reader.roles, reader.values, settings.scale)
    reader.keep_rows(kind)
    return reader.reading(kind, reader.times() if timed else None, {})


class _Reader:
    """Each step drops rows from the table, from `values` and from any times alike."""

    def __init__(
        self, table: Table, settings: DataSettings, roles: tuple[str, ...], earlier: Mapping[str, str]
    ) -> None:
        self.table = table
        self.settings = settings
        self.roles = ColumnRoles(table, settings, roles, settings.context, earlier)
        self.roles.require("user", "item")
        self.roles.find_rating()
        self.values: Floats = np.empty(0, np.float32)
        self.dropped: dict[str, int] = {}
        self._times: Floats | None = None
        self._ones: dict[str, int] = {}

    def title_columns(self, given: Column | None) -> list[int]:
        if given is not None:
            return [position(self.table, given, "data.columns.title")]
        return [each for each in named("title", self.table.header or []) if each not in self.roles.columns.values()]

    def read_values(self, also: list[int], timed: bool) -> None:
        table = self.table
        columns = self.roles.columns
        essential = list(columns.values())
        if timed or "rating" not in columns:
            self.roles.find_time()
        table.load([*columns.values(), *self.roles.context, *also, *self._quantities()])

        values.drop_blank(table, essential)
        if not len(table.text(columns["user"])):
            raise NoRows(table.name)
        checks.check_not_wide(self.roles)
        if table.header:
            self._drop_headers_and_totals(table.header, [part for each in essential for part in table.parts(each)])
        self._read_ids()
        if self.settings.since is not None or self.settings.until is not None:
            self._read_times(_IN_A_PERIOD)
            self._drop(self._timeline(self._times).outside(), "outside data.since and data.until")
        if "rating" in columns:
            self._read_ratings(columns["rating"])
            return
        self._drop(values.holds(table, columns["item"], ""), "without an item")
        if "count" in columns:
            self._read_counts(columns["count"])
        else:
            self.values = np.ones(len(table.text(columns["user"])), np.float32)

    def kind(self) -> DataKind:
        if "rating" not in self.roles.columns:
            return self._log()
        low = self.values.min()
        high = self.values.max()
        if low == high == 1:
            self._ones["rating"] = self.roles.columns.pop("rating")
            return self._log()
        if low == high:
            raise UserError(
                f"{self.table.name}: every rating is {low:g}, so there is nothing to learn from them. "
                "Check data.columns.rating, or read the table as a log with data.columns.rating=false."
            )
        checks.check_guessed_ratings(self.roles, self.values)
        if not self.settings.scale:
            checks.check_zeros(self.roles, self.values)
        checks.check_scale(self.roles, self.values, self.settings.scale)
        return feedback_kind(self.values)

    def keep_rows(self, kind: DataKind) -> None:
        """A rating replaces an earlier one of its pair. Any other row is an event of its own."""
        if kind != "ratings" or self.roles.context:
            return
        ratings = self._ratings()
        if ratings.repeats():
            superseded = np.ones(len(ratings), bool)
            superseded[self._latest(ratings)] = False
            self._drop(superseded, "repeated (the latest is kept)")

    def times(self, need: str = "") -> Floats | None:
        """The rows' times, none of which is a stray. With a `need` for them, it is an error to have none."""
        self._read_times(need)
        if self._times is not None:
            self._timeline(self._times).refuse_strays()
        return self._times

    def titles(self, candidates: list[int], is_named: bool) -> dict[str, str]:
        """Unless it was named, a column counts only if it gives each item one title, which a review's does not."""
        items = self.table.text(self.roles.columns["item"])
        for column in candidates:
            titles = self.table.text(column)
            if is_named or items.determine(titles):
                self.roles.columns["title"] = column
                words = titles.words.tolist()
                return {item: words[code] for item, code in zip(items.words, items.last_of(titles), strict=True)}
        return {}

    def reading(self, kind: DataKind, times: Floats | None, titles: dict[str, str]) -> ParsedTable:
        table = self.table
        columns = self.roles.columns
        used = {*self.roles.used, *self.roles.context}
        names = {role: table.label(column) for role, column in (columns | self._ones).items() if role in DEFAULT_ROLES}
        return ParsedTable(
            name=table.name,
            form=table.form,
            kind=kind,
            interactions=replace(self._ratings(), times=times),
            users=table.text(columns["user"]).words,
            items=table.text(columns["item"]).words,
            context={table.label(column): table.text(column) for column in self.roles.context},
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
        """A log's columns of quantities, unless it has a count."""
        if self.roles.columns.keys() & {"rating", "count"}:
            return []
        return [column for column, name in enumerate(self.table.header or []) if hints_at("quantity", name)]

    def _negatives(self, column: int) -> int:
        cells = self.table.text(column)
        return int(np.count_nonzero((parse_numbers(cells.words) < 0)[cells.codes]))

    def _read_times(self, need: str) -> None:
        column = self.roles.find_time()
        if column is None and need:
            raise self.table.question(f"no column is named as the time, and {need}.")
        if column is None or self._times is not None:
            return
        cells = self.table.text(column)
        blank = are_blank(cells.words)[cells.codes]
        if blank.all() and not need:
            return
        if blank.sum() > _FEW_BLANKS * len(blank):
            raise UserError(
                f"{self.table.where(int(blank.argmax()))}: the time is missing, as in {blank.mean():.0%} of the rows. "
                "Fill them in, remove those rows, or ignore every time with data.columns.time=false."
            )
        self._drop(blank, "without a time")
        self._times = DateParser(self.table, column, self.settings).certain()

    def _timeline(self, times: Floats | None) -> Timeline:
        assert times is not None
        return Timeline(self.table, self.roles.columns["time"], times, self.settings)

    def _log(self) -> DataKind:
        for setting in ("context", "scale", "liked_above"):
            if getattr(self.settings, setting) not in (None, ()):
                raise self.table.question(
                    f"it is a log, and data.{setting} is for ratings or clicks. Leave it out, or if a column holds "
                    "them, add data.columns.rating=POSITION."
                )
        return "log"

    def _drop_headers_and_totals(self, header: list[str], columns: list[int]) -> None:
        """Files that were joined repeat their header, and a spreadsheet may end in a row of sums."""
        headers = [values.holds(self.table, column, header[column]) for column in columns]
        self._drop(np.logical_and.reduce(headers), "with the header again")
        first = self.table.text(min(columns))
        if hints_at("total", first.at(-1)) and np.count_nonzero(first.codes == first.codes[-1]) == 1:
            self._drop(first.codes == first.codes[-1], "of totals")

    def _read_ratings(self, column: int) -> None:
        if self.settings.missing:
            self._drop(values.among(self.table, column, self.settings.missing), "not rated")
        complaint = (
            'is not a number, so it is no rating. Correct it; if it means "not rated", drop it with '
            "data.missing=VALUE; if the table has no ratings, add data.columns.rating=false."
        )
        self.values = values.numbers(self.table, column, complaint)
        id_columns.refuse_empty(self.table, self.roles.columns["item"], "item")

    def _read_counts(self, column: int) -> None:
        none = "with no count or a count of 0"
        self._drop(values.among(self.table, column, ["", 0, *self.settings.missing]), none)
        complaint = "is not a number, so it is no count. Correct it, or drop it with data.missing=VALUE."
        self.values = values.numbers(self.table, column, complaint)
        self._drop(self.values < 0, "with a negative count")

    def _ratings(self) -> Interactions:
        users, items = (self.table.text(self.roles.columns[role]) for role in ("user", "item"))
        return Interactions(users.codes, items.codes, self.values)

    def _latest(self, ratings: Interactions) -> Ints:
        """Each pair's latest row. Without times, or between equal ones, the later row is the latest."""
        column = self.roles.find_time()
        if column is None:
            return ratings.last_of_each_pair(np.zeros(len(ratings), bool))
        times = self._times
        if times is None:
            clock = DateParser(self.table, column, self.settings)
            times = next(iter(clock.readings.values()))
            first, *others = map(ratings.last_of_each_pair, clock.readings.values())
            for other in others:
                clock.require_agreement(first[ratings.values[first] != ratings.values[other]])
        else:
            first = ratings.last_of_each_pair(times)
        if (has_time := np.isfinite(times)).any():
            is_repeated = pd.Index(ratings.pairs()).duplicated(keep=False)
            self._timeline(np.where(has_time, times, np.median(times[has_time]))).refuse_strays(among=is_repeated)
        return first

    def _drop(self, rows: Mask, reason: str) -> None:
        if rows.all():
            raise self.table.question(f"every row would be dropped, as {reason}. Check data.columns and data.missing.")
        if count := self.table.drop(rows):
            self.dropped[reason] = self.dropped.get(reason, 0) + count
            if len(self.values):
                self.values = self.values[~rows]
            if self._times is not None:
                self._times = self._times[~rows]
