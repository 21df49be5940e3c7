"""Deciding which column is the user, the item, the rating and the time, or asking.

A role comes from the settings, or else from the header. Failing both it is guessed, where only one column can have it.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from recsweep.data.names import hints_at, matching, named
from recsweep.data.numbers import numbers_of
from recsweep.data.settings import Column, Form
from recsweep.data.tables.table import Table
from recsweep.data.times import look_like_times
from recsweep.errors import UserError

_USUAL_ORDER = ("user", "item", "rating", "time")


class Roles:
    """`columns` has the position of each role that was found, and `guessed` those for which there was no name.

    `order` is that of a table without a header. `context` is columns that have no role.
    """

    def __init__(
        self, table: Table, form: Form, order: Sequence[str] = _USUAL_ORDER, context: Sequence[Column] = ()
    ) -> None:
        self.table = table
        self.setting = f"{form.prefix}columns"
        self.context = list(dict.fromkeys(position(table, column, "data.context") for column in context))
        self.columns: dict[str, int] = {}
        self.guessed: set[str] = set()
        self.form = form
        self._order = order
        self._header = names_of(table)
        for role in ("user", "item", "count", "rating"):
            if (role in order or role == "count") and (column := self._given(role)) is not None:
                self.take(role, column)

    def require(self, *roles: str) -> None:
        for role in self._order:
            if role != "time" and self._is_open(role):
                self._recognise(role)
        missing = [role for role in roles if role not in self.columns]
        for role in missing:
            guess = self._by_position(role) if self._header is None else self._by_elimination(role, len(missing))
            if guess is None:
                raise self._ask_for(missing)
            self.take(role, guess, guessed=True)

    def find_rating(self) -> None:
        """A table without one is a log. A column that could be one, and has no usual name, is asked about."""
        if not self._is_open("rating"):
            return
        spare = [column for column in self._spare() if not self._is_named_like("id", column)]
        if len(spare) == 1 and look_like_times(self.table.sample(spare[0])):
            return
        if self._header is None:
            if spare:
                self.require("rating")
                column = self.columns["rating"]
                if not _has_numbers(self.table.sample(column)):
                    raise self.table.question(f"column {column} holds words, so it is no rating. {self.any_order}")
            return
        likely = [column for column in spare if self._is_named_like("rating", column)]
        if len(spare) == 1 and likely:
            self.take("rating", spare[0], guessed=True)
        elif doubtful := [each for each in (spare if len(spare) == 1 else likely) if self._has_varied_numbers(each)]:
            raise self.ask_what(doubtful[0], f"column {self.table.label(doubtful[0])} has numbers, and no usual name")

    def find_time(self) -> int | None:
        """It is looked for apart, as most runs on ratings do not need it."""
        if (given := self._given("time")) is not None:
            self.take("time", given)
        elif self.form.columns.time is not False and not self._recognise("time"):
            spare = self._spare()
            if self._header is None and "rating" in self.columns and len(spare) == 1 and len(self._in_order()) == 4:
                self.take("time", spare[0])
            elif self._header is None or len(spare) == 1:
                self._take_the_only("time", [each for each in spare if self._could_be_times(each)])
        return self.columns.get("time")

    def take(self, role: str, column: int, guessed: bool = False) -> None:
        if role == "rating" and "count" in self.columns:
            if column == self.columns["count"]:  # the answer to a question about the ratings
                return
            raise UserError(f"A table has ratings or counts. Add {self.setting}.rating=false, or leave out the count.")
        if column in self.columns.values() or (column in self.context and role != "time"):
            raise self.table.question(
                f"column {column} cannot be the {role}, as it has another use. Give each its own."
            )
        self.columns[role] = column
        if guessed:
            self.guessed.add(role)

    def ask_what(self, column: int, reason: str) -> UserError:
        message = (
            f"{reason}. Add {self.setting}.rating={column} if it holds ratings, {self.setting}.count={column} if it "
            f"holds counts such as plays or quantities, or {self.setting}.rating=false if neither."
        )
        return self.table.question(f"{message} {self.any_order}" if self._header is None else message)

    @property
    def any_order(self) -> str:
        return (
            f"For another order, put positions in {self.answer('USER', 'ITEM', 'RATING')}, "
            f"or for a log in {self.answer('USER', 'ITEM')}."
        )

    def answer(self, *columns: int | str) -> str:
        return f"{self.setting}=[{','.join(map(str, columns))}]"

    def _given(self, role: str) -> int | None:
        column = getattr(self.form.columns, role)
        return None if column is None or column is False else position(self.table, column, f"{self.setting}.{role}")

    def _is_open(self, role: str) -> bool:
        is_ruled_out = role == "rating" and (self.form.columns.rating is False or "count" in self.columns)
        return role not in self.columns and not is_ruled_out

    def _recognise(self, role: str) -> bool:
        taken = {*self.columns.values(), *(() if role == "time" else self.context)}
        candidates = named(role, ["" if n in taken else name for n, name in enumerate(self._header or [])])
        self._take_the_only(role, candidates)
        return bool(candidates)

    def _take_the_only(self, role: str, candidates: list[int]) -> None:
        if len(candidates) > 1:
            names = " or ".join(map(self.table.label, candidates))
            choices = " or ".join(f"{self.setting}.{role}={column}" for column in candidates)
            raise self.table.question(f"the {role} could be {names}. Add {choices}.")
        if candidates:
            self.take(role, candidates[0])

    def _in_order(self) -> list[int]:
        """The columns, without the index that pandas writes before them."""
        has_index = self.table.header is not None and hints_at("index", self.table.header[0])
        return list(range(has_index, self.table.width))

    def _spare(self) -> list[int]:
        taken = {*self.columns.values(), *self.context, *named("time", self._header or [])}
        return [column for column in self._in_order() if column not in taken]

    def _by_position(self, role: str) -> int | None:
        columns = self._in_order()
        place = self._order.index(role)
        is_usual = place < len(columns) <= len(_USUAL_ORDER)
        return columns[place] if is_usual and columns[place] in self._spare() else None

    def _by_elimination(self, role: str, missing: int) -> int | None:
        """The only column left, or one named as an id where the usual order puts it, between known names."""
        spare = self._spare()
        usual = dict(zip(self._order[:3], self._in_order(), strict=False))
        others_are_in_place = all(
            self.columns.get(other) == usual.get(other) for other in self._order[:3] if other != role
        )
        if len(spare) > 1 and others_are_in_place and "rating" in self.columns:
            spare = [column for column in spare if column == usual[role] and self._is_named_like("id", column)]
        elif len(spare) == 2 and "rating" in self._order and self._is_open("rating"):
            spare = [column for column in spare if not self._is_named_like("rating", column)]
        return spare[0] if missing == len(spare) == 1 and not self._is_named_like("no role", spare[0]) else None

    def _is_named_like(self, meaning: str, column: int) -> bool:
        return self._header is not None and hints_at(meaning, self._header[column])

    def _could_be_times(self, column: int) -> bool:
        is_other = self._is_named_like("id", column) or self._is_named_like("no role", column)
        return not is_other and look_like_times(self.table.sample(column))

    def _has_varied_numbers(self, column: int) -> bool:
        words = self.table.text(column).words
        return (words != "").sum() > 1 and _has_numbers(words[:1000].tolist())

    def _ask_for(self, missing: list[str]) -> UserError:
        wanted = " or the ".join(missing)
        reason = f"no column is named as the {wanted}" if self._header else f"no header says which is the {wanted}"
        places = [self.columns.get(role, role.upper()) for role in self._order[:3]]
        if self.form.columns.rating is False or "count" in self.columns:
            places = places[:2]
        if self._order[0] == "user":
            message = f"{reason}. Add {self.answer(*places)}, with positions from 0 for the capitals."
        else:
            message = f"{reason}. Add a header that names them."
        if "rating" not in (*missing, *self.columns) and len(places) == 3:
            message += f" For a log, add {self.answer(*places[:2])}, and {self.setting}.count=COUNT if it has counts."
        if self._header is None and self.table.width > len(_USUAL_ORDER):
            message += f" If each line is a user and then their items, add {self.form.prefix}layout=lists."
        if self._could_be_a_matrix():
            message += " If it is a wide users x items matrix, reshape it first (pandas.melt does)."
        return self.table.question(message)

    def _could_be_a_matrix(self) -> bool:
        is_wide = self.table.width > len(_USUAL_ORDER) or any(name.isdecimal() for name in self._header or [])
        cells = [self.table.sample(column) for column in range(1, min(self.table.width, 10))]
        return is_wide and not self.columns.keys() & {"item", "rating"} and all(map(_has_numbers, filter(any, cells)))


def names_of(table: Table) -> list[str] | None:
    """The header, unless it is only the numbers that pandas gives to unnamed columns."""
    names = [name for name in table.header or [] if not hints_at("index", name)]
    return None if names == [str(column) for column in range(len(names))] else table.header


def position(table: Table, column: Column, setting: str) -> int:
    """The column that a setting means."""
    matches = matching(column, table.header or []) if isinstance(column, str) else [column]
    if len(matches) != 1 or matches[0] >= table.width:
        raise table.question(f"it has no single column {column!r} for {setting}. Give a position or name from these.")
    return matches[0]


def _has_numbers(cells: list[str]) -> bool:
    """Whether most of those that are filled are numbers, or true or false."""
    words = pd.Index([cell for cell in cells if cell], dtype=str)
    others = np.isnan(numbers_of(words)) & ~words.str.lower().isin(["true", "false"])
    return bool(others.sum() < len(words) / 2)
