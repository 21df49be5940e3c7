"""Reading what a saved model is asked about: pairs to score, and a new user's ratings."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from recsweep.data import overlap, values
from recsweep.data.cells import Cells
from recsweep.data.columns import Roles, position
from recsweep.data.names import named
from recsweep.data.settings import Form
from recsweep.data.sources import locate
from recsweep.data.tables import Input, open_table
from recsweep.data.tables.table import NoRows, Table
from recsweep.errors import UserError
from recsweep.files import expanded

_FILE_NAME = re.compile(r"\.(csv|tsv|txt|dat|parquet|jsonl?|xlsx|gz|zip)$", re.IGNORECASE)


@dataclass(frozen=True)
class Pairs:
    """`others` is every other column, the `context` among them, under a name of its own."""

    users: Cells
    items: Cells
    context: dict[str, Cells]
    others: list[tuple[str, Cells]]


def read_pairs(path: Path, form: Form, known: dict[str, list[str]], context: list[str]) -> Pairs:
    """`known` is the model's users and items, and `context` the names of its fields. Only empty rows are left out."""
    table = open_table(locate(path, "pairs"), form)
    fields = {name: position(table, _as_given(name), "the model's context") for name in context}
    roles = Roles(table, form, ("user", "item"), context=list(fields.values()))
    roles.require("user", "item")
    every = range(table.width)
    table.load(every)
    values.drop_blank(table, every)
    ids = {role: table.text(roles.columns[role]) for role in known}
    if not form.new_ids:
        distinct = {role: cells.words for role, cells in ids.items()}
        overlap.check_pairs(table.name, distinct, {role: pd.Index(known[role]) for role in known}, "new_ids")
    return Pairs(
        users=ids["user"],
        items=ids["item"],
        context={name: table.text(column) for name, column in fields.items()},
        others=[(table.heading(n), table.text(n)) for n in every if n not in roles.columns.values()],
    )


def read_own_ratings(given: str, form: Form) -> dict[str, float]:
    """One user's ratings, from a file or from `ITEM:RATING,ITEM:RATING`. Of two for one item, the later counts."""
    source: Input
    if names_a_file(given) or (":" not in given and "," not in given):
        source = locate(expanded(given), "ratings")
    elif ":" not in given:
        raise UserError("ratings= takes a file, or ITEM:RATING,ITEM:RATING. Give items alone as items=.")
    else:
        pairs = [pair.rpartition(":")[::2] for pair in _inline(given)]
        source = pd.DataFrame(pairs, columns=["item", "rating"])
    if form.columns.rating is False or form.columns.count is not None:
        raise UserError("ratings= needs a column of ratings. Name it with columns.rating, or use items=.")
    table = open_table(source, form, "ratings=")
    roles = _one_users_roles(table, form, ("item", "rating"))
    items = values.ids(table, roles.columns["item"], "item")
    ratings = values.numbers(table, roles.columns["rating"], "is not a number, so it is no rating. Correct it.")
    return dict(zip(items.spelt(), ratings.tolist(), strict=True))


def read_items(given: str | os.PathLike[str], form: Form, setting: str) -> list[str]:
    """From a file, which may be empty, or from `ITEM,ITEM`."""
    if isinstance(given, str) and not names_a_file(given):
        return _inline(given)
    try:
        table = open_table(locate(expanded(given), setting), form, lone_role="item")
        roles = _one_users_roles(table, form, ("item",))
    except NoRows:
        return []
    return values.ids(table, roles.columns["item"], "item").words.tolist()


def names_a_file(given: str) -> bool:
    """One that is missing must not pass for an id."""
    exists = os.path.exists(os.path.expanduser(given))  # noqa: PTH110, PTH111 - Path's may raise
    return exists or _FILE_NAME.search(given) is not None


def _inline(given: str) -> list[str]:
    return [part.strip() for part in given.strip("[]{}").split(",") if part.strip()]


def _one_users_roles(table: Table, form: Form, wanted: tuple[str, ...]) -> Roles:
    has_users = table.width > len(wanted) if table.header is None else bool(named("user", table.header))
    order = ("user", *wanted) if has_users else wanted
    roles = Roles(table, form, order)
    roles.require(*order)
    values.drop_blank(table, roles.columns.values())
    if has_users and len(table.text(roles.columns["user"]).words) > 1:
        raise UserError(f"{table.name} has rows of several users. Give one user's at a time.")
    return roles


def _as_given(label: str) -> str | int:
    """A column without a header was given by its position, and is labelled such as #2."""
    return int(label[1:]) if label[:1] == "#" and label[1:].isdecimal() else label
