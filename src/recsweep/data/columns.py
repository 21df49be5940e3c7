"""Deciding which column is the user, the item, the rating and the time."""

import re
from collections.abc import Sequence

from recsweep.data.settings import Columns
from recsweep.data.tables import Table
from recsweep.errors import UserError, suggest
from recsweep.labels import counted

_ID = "(id|no|nr|idx|index|key)?"
_NAMES = {
    "user": rf"(user|customer|member|reviewer|client|visitor|reader|author){_ID}|uid|username",
    "item": rf"(item|movie|film|product|book|anime|song|track|joke|game|business|article|recipe){_ID}"
    r"|iid|isbn|asin|sku",
    "rating": r"(book|movie|item|user|review|star)?(ratings?|score)|stars?|overall|click(ed)?|label",
    "time": r"(unix|review|rating|event)*(timestamp|time|date|datetime)|ts|(created|rated)(at|on)?",
    "title": r"(movie|book|item|product)?(title|name)",
}
_NUMBER = re.compile(r"[+-]?[\d.,]*\d([eE][+-]?\d+)?")


def plain(name: str) -> str:
    """A header without its case, punctuation or RecBole type: `User-ID` and `user_id:token` are `userid`."""
    return re.sub(r"[\W_]", "", re.sub(r":(token|float)(_seq)?$", "", name)).casefold()


def named(role: str, header: Sequence[str]) -> list[int]:
    """The columns whose header is a usual name for the role."""
    return [column for column, name in enumerate(header) if re.fullmatch(_NAMES[role], plain(name))]


class Layout:
    """The roles that a table must have, in their order in a file without a header."""

    def __init__(self, roles: Sequence[str], chosen: Columns) -> None:
        self.roles = roles
        self.chosen = {role: column for role, column in chosen if column is not None}

    def is_header(self, row: list[str]) -> bool:
        given = {plain(column) for column in self.chosen.values() if isinstance(column, str)}
        known = {column for role in _NAMES for column in named(role, row)}
        known |= {column for column, name in enumerate(row) if plain(name) in given}
        if not any(map(_NUMBER.fullmatch, row)):
            return len(known) >= 2
        heads_a_matrix = len(row) > 3 and known == {0} and 0 in named("user", row)
        return heads_a_matrix or len(known) >= len(self.roles)

    def resolve(self, table: Table) -> dict[str, int]:
        """The column of each role."""
        found = {role: self._given(table, role) for role in self.roles if role in self.chosen}
        if table.header is None:
            return self._distinct(table, self._by_position(table) | found)
        for role in self.roles:
            if role not in found and (column := self._recognised(table, role, found)) is not None:
                found[role] = column
        missing = [role for role in self.roles if role not in found]
        spare = set(range(len(table.columns))) - {*found.values(), *named("time", table.header)}
        if len(missing) == len(spare) == 1:
            found[missing[0]] = spare.pop()
        elif missing:
            raise self._unclear(table, f"no column is named as the {' or the '.join(missing)}")
        return self._distinct(table, found)

    def time(self, table: Table, found: dict[str, int]) -> int | None:
        """The time column, if any. It is looked for apart, as most runs do not need it."""
        if self.chosen.get("time") is False:
            return None
        if "time" in self.chosen:
            return self._given(table, "time")
        if table.header is None:
            return 3 if len(table.columns) == 4 and 3 not in found.values() else None
        return self._recognised(table, "time", found)

    def _given(self, table: Table, role: str) -> int:
        column = self.chosen[role]
        header = table.header or []
        if isinstance(column, int):
            if column < len(table.columns):
                return column
            raise UserError(
                f"{table.name} has {len(table.columns)} columns, so data.columns.{role}={column} is none of "
                "them. Positions count from 0."
            )
        matches = [n for n, name in enumerate(header) if name == column]
        matches = matches or [n for n, name in enumerate(header) if plain(name) == plain(column)]
        if len(matches) != 1:
            remedy = suggest(column, header) if header and not matches else "Give its position, from 0."
            raise UserError(f"{table.name} has no single column {column!r} for data.columns.{role}. {remedy}")
        return matches[0]

    def _recognised(self, table: Table, role: str, found: dict[str, int]) -> int | None:
        candidates = [column for column in named(role, table.header or []) if column not in found.values()]
        if len(candidates) > 1:
            names = [table.label(column) for column in candidates]
            raise UserError(
                f"{table.name}: the {role} could be {' or '.join(names)}. Choose with data.columns.{role}={names[0]}."
            )
        return candidates[0] if candidates else None

    def _by_position(self, table: Table) -> dict[str, int]:
        width = len(table.columns)
        if width < len(self.roles) or (width > 4 and not self.chosen.keys() >= set(self.roles)):
            raise self._unclear(table, f"it has {counted(width, 'column')} and no header that names them")
        return {role: column for column, role in enumerate(self.roles)}

    def _distinct(self, table: Table, found: dict[str, int]) -> dict[str, int]:
        if len(set(found.values())) < len(found):
            raise self._unclear(table, "two roles fall on one column")
        return {role: found[role] for role in self.roles}

    def _unclear(self, table: Table, reason: str) -> UserError:
        positions = ",".join(map(str, range(len(self.roles))))
        message = (
            f"{table.name}: {reason}. Give a row for each {', '.join(self.roles)}, and name the columns or "
            f"their positions, as in data.columns=[{positions}]."
        )
        if len(table.columns) > len(self.roles):
            message += " If it is a wide users x items matrix, reshape it first (pandas.melt does)."
        return UserError(message)
