"""Reading the inputs of a saved model: user-item pairs to score, a new user's ratings, and lists of items."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Any

import pandas as pd

from recsweep.data.ids import PATH_PATTERN, ids_in_text, look_up
from recsweep.errors import UserError
from recsweep.ingest import overlap
from recsweep.ingest.columns import id_columns, values
from recsweep.ingest.columns.dates import DateParser, are_blank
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
    """User-item pairs to score, with the other columns of their file.

    Attributes:
        users: Each row's user id.
        items: Each row's item id.
        context: The column of each of the model's context fields.
        others: The name and the values of every column except the user and the item, including the context.
    """

    users: Cells
    items: Cells
    context: dict[str, Cells]
    others: list[tuple[str, Cells]]


def read_pairs(path: Path, options: ReadOptions, known: dict[str, list[str]], context: list[str]) -> Pairs:
    """Read a file of user-item pairs to score.

    `known` has the model's user ids and item ids, and `context` the names of its context fields. Only empty rows, and
    rows with one of `missing_ids`, are left out.
    """
    table = open_table(locate(path, "pairs"), options)
    fields = {name: position(table, _name_or_position(name), "the model's context") for name in context}
    roles = ColumnRoles(table, options, ("user", "item"), context=list(fields.values()))
    roles.require("user", "item")
    columns = range(table.width)
    values.drop_blank(table, columns)
    for role in known:
        _prepare(roles, role)
    ids = {role: roles.cells(role) for role in known}
    if not options.new_ids:
        distinct = {role: cells.words for role, cells in ids.items()}
        overlap.check_pairs(table.name, distinct, {role: pd.Index(known[role]) for role in known}, "new_ids")
    others = [(table.heading(n), table.text(n)) for n in columns if n not in roles.columns.values()]
    return Pairs(ids["user"], ids["item"], {name: table.text(column) for name, column in fields.items()}, others)


def read_user_ratings(given: str, options: ReadOptions, missing: MissingValues) -> dict[str, float]:
    """Read one user's ratings from a file, or from `ITEM:RATING,ITEM:RATING`.

    If an item is rated twice, the later rating counts. `missing` has the values that mean "not rated".
    """
    source: Input
    if _exists(given) or (":" not in given and "," not in given):
        source = locate(expand_path(given), "ratings")
    elif ":" not in given:
        raise UserError("ratings= takes a file, or ITEM:RATING,ITEM:RATING. Give items alone as items=.")
    else:
        pairs = [pair.rpartition(":")[::2] for pair in ids_in_text(given, pd.Index([]))]
        source = pd.DataFrame(pairs, columns=["item", "rating"])
    if options.columns.rating is False or options.columns.count is not None:
        raise UserError("ratings= needs a column of ratings. Name it with columns.rating, or use items=.")
    table = open_table(source, options, "ratings=")
    roles = _one_users_roles(table, options, ("item", "rating"), {})
    column = roles.columns["rating"]
    if unrated := table.drop(values.among(table, column, missing)):
        note(f"Left out {plural(unrated, 'row')} of {table.name} as not rated.")
    if not len(table.text(column)):
        raise UserError(f"{table.name} has only ratings that missing= excludes. Give its items as items= instead.")
    items = id_columns.ids(table, roles.columns["item"], "item")
    complaint = 'is not a number, so it cannot be a rating. Correct it, or add missing=VALUE if it means "not rated".'
    ratings = values.numbers(table, column, complaint)
    return dict(zip(items.spelt(), ratings.tolist(), strict=True))


def read_history(text: str, options: ReadOptions, known: pd.Index, earlier: Mapping[str, str]) -> list[Any]:
    """Read `items=`: ids, or from a file with event types or times, a record for each row.

    `earlier` has the names of the columns in the model's data.
    """
    if not _exists(text) or text in known:
        return list(read_command_line_items(text, options, "items", known))
    ids, roles = _items_in_file(expand_path(text), options, "items", known, earlier)
    if roles is None:
        return list(ids)
    columns: dict[str, Any] = {"item": ids}
    if (event := roles.find_event()) is not None:
        columns["event"] = roles.table.text(event).spelt()
    if (time := roles.find_time()) is not None and not are_blank(words := roles.table.text(time).words).all():
        roles.table.refuse(time, are_blank(words), "is not a time. Fill it in, or add columns.time=false.")
        columns["time"] = DateParser(roles.table, time, options).unambiguous_times()
    return pd.DataFrame(columns).to_dict("records") if len(columns) > 1 else list(ids)


def read_items(given: str | os.PathLike[str], options: ReadOptions, setting: str, known: pd.Index) -> list[str]:
    """Read item ids from a file, which may be empty, or from `ITEM,ITEM`.

    The path of a missing file is an error, and is never taken for an id.
    """
    if not isinstance(given, str) or (_exists(given) and given not in known):
        return _items_in_file(expand_path(given), options, setting, known, {})[0]
    if os.path.isfile(given):  # noqa: PTH113 - Path's may raise
        raise UserError(f"{setting}={given} is both an item and a file. Write [{given}] or ./{given}.")
    ids = ids_in_text(given, known)
    for name in compress(ids, look_up(known, ids)[1] < 0):
        if PATH_PATTERN.search(name) or os.path.isfile(name):  # noqa: PTH113
            reason = f"a list cannot hold files: repeat {setting}= for each" if _exists(name) else "No such file"
            raise UserError(f"Cannot read {name}: {reason}. It is not an item that the model knows either.")
    return ids


def read_command_line_items(text: str, options: ReadOptions, setting: str, known: pd.Index) -> list[str]:
    """Read item ids from a command-line argument, and return them as the model spells them.

    This is stricter than `read_items`: a single unknown word is an error, because it may name a missing file.
    """
    if not text:
        raise UserError(f"{setting}= is empty. Give items or a file, or {setting}=[] for none.")
    ids, indices = look_up(known, read_items(text, options, setting, known))
    if list(ids) == [text] and indices[0] < 0 and not _exists(text):
        if len(similar := known[known.str.lower() == text.lower()]):
            raise UserError(f"{setting}={text} is not an item that the model knows. Did you mean {similar[0]}?")
        raise UserError(
            f"{setting}={text} is neither a file nor an item that the model knows; its ids are text such as "
            f"{known[0]!r}. Correct it, or if it is a new item, write {setting}=[{text}]."
        )
    return list(ids)


def _exists(path: str) -> bool:
    return os.path.exists(os.path.expanduser(path))  # noqa: PTH110, PTH111 - Path's may raise


def _items_in_file(
    path: Path, options: ReadOptions, setting: str, known: pd.Index, earlier: Mapping[str, str]
) -> tuple[list[str], ColumnRoles | None]:
    """Read a file of item ids, in order and with any repeats. If it is a table, also return the roles of its columns.

    A single line without a header is a list, as it would be on the command line.
    """
    if setting != "items":  # a filter has no users, so `layout=lists` would drop each line's first id
        options = options.model_copy(update={"layout": "rows"})
    roles = None
    try:
        table = open_table(locate(path, setting), options, lone_role="item")
        if table.header is None and options.columns.item is None and sum(map(bool, table.sample(0))) == 1:
            ids = [cell for column in range(table.width) for cell in table.sample(column) if cell]
        else:
            roles = _one_users_roles(table, options, ("item",), earlier)
            ids = id_columns.ids(table, roles.columns["item"], "item").spelt().tolist()
    except NoRows:
        note(f"{path.name} has no ids, so {setting} names no item.")
        return [], None
    if not options.new_ids:
        distinct = pd.Index(ids, dtype=str).unique()
        overlap.check_any_known(table.name, distinct, known, bool(table.header and table.header[1:]))
    return ids, roles


def _one_users_roles(
    table: Table, options: ReadOptions, required: tuple[str, ...], earlier: Mapping[str, str]
) -> ColumnRoles:
    """Find these roles' columns, and refuse a table that has rows of several users."""
    given = [column for column in (options.columns.event, options.columns.time) if type(column) is int]
    has_users = table.width > len(required) + len(given) if table.header is None else bool(named("user", table.header))
    order = ("user", *required) if has_users else required
    roles = ColumnRoles(table, options, order, earlier=earlier)
    roles.require(*order)
    values.drop_blank(table, roles.columns.values())
    _prepare(roles, "item")
    if has_users and len(roles.cells("user").words) > 1:
        remedy = "" if table.header else ", or if it has no users, add a header that names its item column"
        raise UserError(f"{table.name} has rows of several users. Give one user's at a time{remedy}.")
    return roles


def _prepare(roles: ColumnRoles, role: str) -> None:
    column = roles.columns[role]
    id_columns.prepare(roles.table, column, role, roles.options)
    roles.table.drop(id_columns.missing_rows(roles.table, column, role, roles.options))


def _name_or_position(label: str) -> str | int:
    """Turn a label such as #2, which marks a column without a header, back into its position."""
    return int(label[1:]) if label[:1] == "#" and label[1:].isdecimal() else label
