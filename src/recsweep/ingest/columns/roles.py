"""Deciding which column is the user, the item, the rating, the time and the event type.

A role comes from the settings, or else from the header. Failing both, it is guessed if only one column is possible.
"""

from collections.abc import Mapping, Sequence

from recsweep.data.numbers import are_numbers
from recsweep.errors import UserError
from recsweep.ingest.columns.column_errors import ColumnErrors
from recsweep.ingest.columns.dates import look_like_times
from recsweep.ingest.header_names import hints_at, named
from recsweep.ingest.settings import DEFAULT_ROLES, Column, ReadOptions
from recsweep.ingest.tables.cells import Cells
from recsweep.ingest.tables.table import Table
from recsweep.util.settings import as_list
from recsweep.util.text import matching_names


class ColumnRoles:
    """The assignment of a table's columns to roles.

    `order` lists the roles to look for, in the order of a table without a header. `earlier` has the column names of an
    earlier file by role, and those names are tried first.

    Attributes:
        columns: The position of each role that was found.
        guessed: The roles that were assigned without a setting or a usual name.
        context: The positions of the context columns.
        errors: The builder of errors about these columns.
    """

    def __init__(
        self,
        table: Table,
        options: ReadOptions,
        order: Sequence[str] = ("user", "item", "rating"),
        context: Sequence[Column] = (),
        earlier: Mapping[str, str] | None = None,
    ) -> None:
        self._earlier = earlier or {}
        self.table = table
        self.options = options
        self.context = list(dict.fromkeys(position(table, column, "data.context") for column in context))
        self.columns: dict[str, int] = {}
        self.guessed: set[str] = set()
        self._looked_for_time = False
        self._header = _names_of(table)
        self.errors = ColumnErrors(table, options, self._header)
        has_no_rating = options.columns.rating is False or options.columns.count is not None
        self._order = [role for role in order if not (role == "rating" and has_no_rating)]
        for role in (*self._order, "count", "event"):
            if (column := self._given(role)) is not None:
                self._take(role, column)
        if "count" in self.columns and self._given("rating") not in (None, self.columns["count"]):
            raise UserError(
                f"A table has ratings or counts. Add {self.errors.setting}.rating=false, or leave out the count."
            )
        for role in self._order:
            if role not in self.columns:
                self._take_the_only(role, self._named(role))

    def require(self, *roles: str) -> None:
        """Guess the column of each of these roles that has none yet, or raise an error."""
        if "user" in roles and "user" not in self.columns and self._header and not self._by_elimination("user"):
            self._take_the_only("user", self._sessions())
        missing = [role for role in roles if role not in self.columns]
        for role in missing:
            guesses = self._by_position(role) if self._header is None else self._by_elimination(role)
            if len(guesses) != 1 or (self._header and len(missing) > 1):
                raise self.errors.missing_roles(missing, self.columns, self._order)
            self._take(role, guesses[0])
            self.guessed.add(role)

    def find_rating(self) -> None:
        """Find the rating column. A table without one is implicit feedback.

        A numeric column that could hold ratings, but has no usual name, raises an error that asks what it holds.
        """
        if "rating" in self.columns or "rating" not in self._order:
            return
        spare = [column for column in self._spare() if not self._sounds_like(column, "id")]
        if not spare or (len(spare) == 1 and look_like_times(self.table.sample(spare[0]))):
            return
        likely = [column for column in spare if self._sounds_like(column, "rating")]
        if self._header is None:
            self.require("rating")
            column = self.columns["rating"]
            if not are_numbers(self.table.sample(column)):
                raise self.errors.wrong_order(
                    f"column {column} holds words, not ratings. If they are event types, add "
                    f"{self.errors.setting}.event={column}. {self.errors.suggest_layouts()}"
                )
        elif len(spare) == 1 and likely:
            self._take("rating", likely[0])
            self.guessed.add("rating")
        else:
            for column in spare if len(spare) == 1 else likely:
                words = self.table.text(column).words
                if (words != "").sum() > 1 and are_numbers(words[:1000].tolist()) and column not in self._events():
                    raise self.errors.value_kind(
                        column, f"column {self.table.label(column)} has numbers, but no usual name"
                    )

    def find_time(self) -> int | None:
        """Find the time column, if any. This is a separate step because most runs on ratings need no times."""
        if not self._looked_for_time and self.options.columns.time is not False:
            self._looked_for_time = True
            given = self._given("time")
            candidates = [given] if given is not None else self._named("time") or self._unnamed_times()
            stored = [column for column in candidates if column not in self.table.partitions]
            self._take_the_only("time", stored or candidates)
        return self.columns.get("time")

    def find_event(self) -> int | None:
        """Find the column of event types, if any."""
        if "event" not in self.columns:
            self._take_the_only("event", self._events())
        return self.columns.get("event")

    @property
    def used(self) -> set[int]:
        """The positions of the stored columns that have a role, or are part of a composite id."""
        return {part for column in self.columns.values() for part in self.table.parts(column)}

    def cells(self, role: str) -> Cells:
        """Return the values of the column that has this role."""
        return self.table.text(self.columns[role])

    def _given(self, role: str) -> int | None:
        given = getattr(self.options.columns, role)
        if given is None or given is False:
            return None
        setting = f"{self.errors.setting}.{role}"
        return self.table.combine([position(self.table, part, setting) for part in as_list(given)])

    def _named(self, role: str) -> list[int]:
        """Return the unassigned columns that are named for this role. The time may also be a context column."""
        taken = {*self.used, *(() if role == "time" else self.context)}
        free = ["" if column in taken else name for column, name in enumerate(self._header or [])]
        return (matching_names(self._earlier[role], free) if role in self._earlier else []) or named(role, free)

    def _by_position(self, role: str) -> list[int]:
        columns = self._in_order()
        index = self._order.index(role)
        usual = columns[index : index + 1] if len(columns) <= len(DEFAULT_ROLES) else []
        return [column for column in usual if column in self._spare()]

    def _by_elimination(self, role: str) -> list[int]:
        """Return the unassigned columns that could have this role.

        If the rating is known and several are left, one is chosen only if it is named as an id and all roles are in the
        usual order.
        """
        spare = self._spare()
        if "rating" not in self.columns:
            spare = [column for column in spare if role == "rating" or not self._sounds_like(column, "rating")]
        elif len(spare) == 1 and self._sounds_like(spare[0], "id"):
            return spare
        elif len(spare) > 1:
            usual = dict(zip(self._order, self._in_order(), strict=False))
            is_in_place = usual == {**self.columns, role: usual[role]} and self._sounds_like(usual[role], "id")
            spare = [usual[role]] if is_in_place else []
        return [] if any(self._sounds_like(column, "no role") for column in spare) else spare

    def _unnamed_times(self) -> list[int]:
        spare = self._spare()
        if self._header is None and "rating" in self.columns and len(self._in_order()) == len(DEFAULT_ROLES):
            return spare
        if self._header is None or (len(spare) == 1 and not self._sounds_like(spare[0], "id", "no role")):
            return [column for column in spare if look_like_times(self.table.sample(column))]
        dated = [column for column in spare if self._holds_dates(column) and not self._describes_an_id(column)]
        return dated if len(dated) == 1 else []

    def _holds_dates(self, column: int) -> bool:
        """Tell whether a column holds times. Numbers need a name that suggests a time, since ids look the same."""
        if self._sounds_like(column, "id", "other date"):
            return False
        return look_like_times(self.table.sample(column), numbers=self._sounds_like(column, "time"))

    def _describes_an_id(self, column: int) -> bool:
        """Tell whether each item, or each user, has a single value in this column, such as a release date.

        Sessions are exempt: a session also has a single date, but that is the date of its interactions.
        """
        user = self.columns.get("user")
        ids = [self.columns["item"], *([] if user is None or self._sounds_like(user, "session", "no role") else [user])]
        self.table.load([column, *ids])
        dates = self.table.text(column)
        return len(dates.words) > 1 and any(
            len(cells.words) < len(cells) and cells.determine(dates) for cells in map(self.table.text, ids)
        )

    def _events(self) -> list[int]:
        """Return the unassigned columns that are named for event types, or else begin with such words as `view`."""
        if self.options.columns.event is False:
            return []
        return self._named("event") or [
            column
            for column in self._spare()
            if sum(hints_at("event type", word) for word in self.table.sample(column))
            > len(self.table.sample(column)) / 2
        ]

    def _sessions(self) -> list[int]:
        """Return the session columns, which can replace the user unless another column could be the user."""
        spare = self._spare()
        sessions = [column for column in spare if self._sounds_like(column, "session")]
        others = [column for column in spare if not self._sounds_like(column, "no role")]
        return [] if any(self._sounds_like(column, "user") for column in others) else sessions

    def _take_the_only(self, role: str, candidates: list[int]) -> None:
        if len(candidates) > 1:
            raise self.errors.ambiguous_role(role, candidates)
        if candidates:
            self._take(role, candidates[0])

    def _take(self, role: str, column: int) -> None:
        if self.used.intersection(self.table.parts(column)) or (column in self.context and role != "time"):
            raise self.table.error(f"column {column} cannot be the {role}, as it has another use. Give it one role.")
        self.columns[role] = column

    def _in_order(self) -> list[int]:
        """Return the column positions, without the index column that pandas writes first."""
        has_index = self.table.header is not None and hints_at("index", self.table.header[0])
        return list(range(has_index, self.table.width))

    def _spare(self) -> list[int]:
        """Return the columns that have no role yet, and are neither context nor the time."""
        taken = {*self.used, *self.context, self._given("time"), *named("time", self._header or [])}
        return [column for column in self._in_order() if column not in taken]

    def _sounds_like(self, column: int, *meanings: str) -> bool:
        return self._header is not None and any(hints_at(meaning, self.table.heading(column)) for meaning in meanings)


def position(table: Table, column: Column, setting: str) -> int:
    """Return the position of the column that a setting gives by name or by position."""
    matches = matching_names(column, table.header or []) if isinstance(column, str) else [column]
    if len(matches) != 1 or matches[0] >= table.width:
        raise table.error(f"it has no single column {column!r} for {setting}. Give a position or name from these.")
    return matches[0]


def _names_of(table: Table) -> list[str] | None:
    """Return the header, or None if it holds only the numbers that pandas gives to unnamed columns."""
    names = [name for name in table.header or [] if not hints_at("index", name)]
    return None if names == [str(column) for column in range(len(names))] else table.header
