"""Reading what a saved model is asked about: pairs to score, and a new user's ratings."""

import os
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import pandas as pd

from recsweep.data.ids import PATH_PATTERN, ids_in_text, look_up
from recsweep.errors import UserError
from recsweep.ingest import overlap
from recsweep.ingest.columns import id_columns, values
from recsweep.ingest.columns.roles import ColumnRoles, position
from recsweep.ingest.header_names import named
from recsweep.ingest.settings import MissingValues, ReadOptions
from recsweep.ingest.sources import locate
from recsweep.ingest.tables import Input, open_table
from recsweep.ingest.tables.cells import Cells
from recsweep.ingest.tables.table import NoRows, Table
from recsweep.util.files import expand_path
from recsweep.util.progress import note
from recsweep.util.text import plural


@dataclass(frozen=True)
class Pairs:
    """`others` is every other column, the `context` among them, under a name of its own."""

    users: Cells
    items: Cells
    context: dict[str, Cells]
    others: list[tuple[str, Cells]]


def read_pairs(path: Path, form: ReadOptions, known: dict[str, list[str]], context: list[str]) -> Pairs:
    """`known` is the model's users and items, and `context` the names of its fields. Only empty rows are left out."""
    table = open_table(locate(path, "pairs"), form)
    fields = {name: position(table, _as_given(name), "the model's context") for name in context}
    roles = ColumnRoles(table, form, ("user", "item"), context=list(fields.values()))
    roles.require("user", "item")
    every = range(table.width)
    table.load(every)
    values.drop_blank(table, every)
    for role in known:
        _prepare(roles, role)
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


def read_user_ratings(given: str, form: ReadOptions, missing: MissingValues) -> dict[str, float]:
    """One user's ratings, from a file or from `ITEM:RATING,ITEM:RATING`. Of two for one item, the later counts.

    `missing` has the values that mean "not rated".
    """
    source: Input
    if _exists(given) or (":" not in given and "," not in given):
        source = locate(expand_path(given), "ratings")
    elif ":" not in given:
        raise UserError("ratings= takes a file, or ITEM:RATING,ITEM:RATING. Give items alone as items=.")
    else:
        pairs = [pair.rpartition(":")[::2] for pair in ids_in_text(given, pd.Index([]))]
        source = pd.DataFrame(pairs, columns=["item", "rating"])
    if form.columns.rating is False or form.columns.count is not None:
        raise UserError("ratings= needs a column of ratings. Name it with columns.rating, or use items=.")
    table = open_table(source, form, "ratings=")
    roles = _one_users_roles(table, form, ("item", "rating"))
    column = roles.columns["rating"]
    if unrated := table.drop(values.among(table, column, missing)):
        note(f"Left out {plural(unrated, 'row')} of {table.name} as not rated.")
    if not len(table.text(column)):
        raise UserError(f"{table.name} has no rating but those of missing=. Give its items as items= instead.")
    items = id_columns.ids(table, roles.columns["item"], "item")
    complaint = 'is not a number, so it is no rating. Correct it, or if it means "not rated", add missing=VALUE.'
    ratings = values.numbers(table, column, complaint)
    return dict(zip(items.spelt(), ratings.tolist(), strict=True))


def read_items(given: str | os.PathLike[str], form: ReadOptions, setting: str, known: pd.Index) -> list[str]:
    """The ids in a file, which may be empty, or in `ITEM,ITEM`. A file that is missing never passes for an id."""
    if not isinstance(given, str) or (_exists(given) and given not in known):
        return _items_in_file(expand_path(given), form, setting, known)
    if os.path.isfile(given):  # noqa: PTH113 - Path's may raise
        raise UserError(f"{setting}={given} is both an item and a file. Write [{given}] or ./{given}.")
    ids = ids_in_text(given, known)
    for name in compress(ids, look_up(known, ids)[1] < 0):
        if PATH_PATTERN.search(name) or os.path.isfile(name):  # noqa: PTH113
            reason = f"a list takes no file: repeat {setting}= for each" if _exists(name) else "No such file"
            raise UserError(f"Cannot read {name}: {reason}. It is no item that the model knows either.")
    return ids


def read_command_line_items(text: str, form: ReadOptions, setting: str, known: pd.Index) -> list[str]:
    """The same from a command line, in the model's spelling. There, any lone unknown word may be a missing file."""
    if not text:
        raise UserError(f"{setting}= is empty. Give items or a file, or {setting}=[] for none.")
    ids, places = look_up(known, read_items(text, form, setting, known))
    if list(ids) == [text] and places[0] < 0 and not _exists(text):
        raise UserError(
            f"{setting}={text} is neither a file nor an item that the model knows; its ids are text such as "
            f"{known[0]!r}. Correct it, or if it is a new item, write {setting}=[{text}]."
        )
    return list(ids)


def _exists(path: str) -> bool:
    return os.path.exists(os.path.expanduser(path))  # noqa: PTH110, PTH111 - Path's may raise


def _items_in_file(path: Path, form: ReadOptions, setting: str, known: pd.Index) -> list[str]:
    """A file of one line without a header is a list, as it would be on the command line."""
    if setting != "items":  # a filter has no users, so `layout=lists` would drop each line's first id
        form = form.model_copy(update={"layout": "rows"})
    try:
        table = open_table(locate(path, setting), form, lone_role="item")
        if table.header is None and form.columns.item is None and sum(map(bool, table.sample(0))) == 1:
            ids = [cell for column in range(table.width) for cell in table.sample(column) if cell]
        else:
            column = _one_users_roles(table, form, ("item",)).columns["item"]
            ids = id_columns.ids(table, column, "item").words.tolist()
    except NoRows:
        note(f"{path.name} has no ids, so {setting} names no item.")
        return []
    if not form.new_ids:
        overlap.check_any_known(table.name, pd.Index(ids, dtype=str), known, bool(table.header and table.header[1:]))
    return ids


def _one_users_roles(table: Table, form: ReadOptions, wanted: tuple[str, ...]) -> ColumnRoles:
    has_users = table.width > len(wanted) if table.header is None else bool(named("user", table.header))
    order = ("user", *wanted) if has_users else wanted
    roles = ColumnRoles(table, form, order)
    roles.require(*order)
    values.drop_blank(table, roles.columns.values())
    _prepare(roles, "item")
    if has_users and len(table.text(roles.columns["user"]).words) > 1:
        remedy = "" if table.header else ", or if it has no users, add a header that names its item column"
        raise UserError(f"{table.name} has rows of several users. Give one user's at a time{remedy}.")
    return roles


def _prepare(roles: ColumnRoles, role: str) -> None:
    column = roles.columns[role]
    id_columns.prepare(roles.table, column, role, roles.form)
    roles.table.drop(id_columns.missing_rows(roles.table, column, role, roles.form))


def _as_given(label: str) -> str | int:
    """A column without a header was given by its position, and is labelled such as #2."""
    return int(label[1:]) if label[:1] == "#" and label[1:].isdecimal() else label
