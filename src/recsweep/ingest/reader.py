"""Reading a table of interactions as ratings, clicks or implicit feedback."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from recsweep.data import DataKind, Dataset
from recsweep.errors import UserError
from recsweep.ingest.columns import checks, id_columns
from recsweep.ingest.settings import Column, DataSettings, Times
from recsweep.ingest.table_reader import ParsedTable, TableReader
from recsweep.ingest.tables.table import Table

_TIMES_FOR_SPLIT = (
    "split=temporal, model=trending and model.half_life need one. Add data.columns.time=POSITION, or use split=holdout "
    "without a half-life"
)
_KINDS = {"ratings": "ratings", "clicks": "clicks", "log": "implicit feedback"}


class ExpectedSchema(NamedTuple):
    """The kind of a run's data and the column of each role, so that a later file is read in the same way."""

    kind: DataKind | None
    columns: Mapping[str, str]


def read_training(
    table: Table, settings: DataSettings, times: Times, title: Column | None, expected: ExpectedSchema | None = None
) -> ParsedTable:
    """Read a table of training interactions, detect its kind, and apply the filters in the settings."""
    expected_kind, columns = expected or (None, {})
    names_a_rating = settings.columns.rating is not None or settings.min_rating is not None or "rating" in columns
    has_no_rating = expected_kind == "log" and not names_a_rating
    roles = ("user", "item") if has_no_rating else ("user", "item", "rating")
    other_events = tuple(settings.other_events) if expected and settings.events else None
    reader = TableReader(table, settings, roles, columns, other_events)
    titles = reader.title_columns(title)
    reader.read_values(titles, times > Times.UNUSED)
    if table.header is None and settings.header is None and reader.roles.guessed:
        checks.check_first_row(reader.roles)
    checks.check_guessed_ids(reader.roles)
    id_columns.check_placeholders(table, reader.roles.columns, settings, known={})
    rated_kind = reader.kind()
    kind = rated_kind if settings.min_rating is None else "log"
    if expected_kind not in (None, kind):
        raise table.error(
            f"it reads as {_KINDS[kind]}, but the run was tuned on {_KINDS[expected_kind or kind]}. Check the file, "
            "or set the kind with data.columns.rating=POSITION, or data.columns.rating=false for implicit feedback."
        )
    reader.drop_superseded(rated_kind)
    reader.keep_high_ratings()
    if times > Times.UNUSED or kind == "log":
        reader.read_times(_TIMES_FOR_SPLIT if times == Times.REQUIRED else "")
    reader.keep_core()
    parsed = reader.result(kind, reader.titles(titles, is_named=title is not None))
    if (settings.target or settings.events) and not parsed.events.target:
        raise table.error(
            "no column is read as the event type, and data.target and data.events need one. Add "
            "data.columns.event=POSITION, or count all rows alike with data.target=null data.events=null."
        )
    if not parsed.interactions.is_target.any():
        raise UserError(f"Every target event of {table.name} was dropped. Check the data's filters, or data.target.")
    return parsed


def read_test(table: Table, settings: DataSettings, training: Dataset, timed: bool) -> ParsedTable:
    """Read a test or validation table with the kind and the columns of the training data, whatever its values are.

    With `timed`, times are read if the table has them. Without a column of event types, every row is a target event.
    """
    if settings.layout == "baskets":
        raise UserError(
            f"{table.name}: baskets have no ids, so those of a second file cannot be matched with the model's users. "
            "Put all baskets in data.path, and let split=holdout hold some of their items out."
        )
    kind = training.kind
    rated_kind = kind if settings.min_rating is None else "ratings"
    roles = ("user", "item") if rated_kind == "log" else ("user", "item", "rating")
    reader = TableReader(table, settings, roles, training.columns, training.events.others)
    reader.roles.require(*roles)
    reader.read_values([], timed)
    known = {"user": training.users.ids, "item": training.items.ids}
    id_columns.check_placeholders(table, reader.roles.columns, settings, known)
    if rated_kind != "log" and settings.scale:
        checks.check_scale(reader.roles, reader.values, settings.scale)
    reader.drop_superseded(rated_kind)
    reader.keep_high_ratings()
    if timed:
        reader.read_times()
    parsed = reader.result(kind, {})
    if training.events.others and not parsed.events.target:
        rows = replace(parsed.interactions, events=np.zeros(len(parsed.interactions), np.int8))
        return replace(parsed, interactions=rows, events=training.events)
    return parsed
