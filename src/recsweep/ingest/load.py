"""Loading a Dataset from the `data` settings, and printing a line on how it was read."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from recsweep.data import Dataset, Entities, Interactions, context
from recsweep.errors import UserError
from recsweep.ingest import overlap, synthetic
from recsweep.ingest.describe import summary_line
from recsweep.ingest.download import fetch
from recsweep.ingest.entities import check_fields, read_entities
from recsweep.ingest.held_out_files import with_test, with_validation
from recsweep.ingest.reader import ExpectedSchema, read_test, read_training
from recsweep.ingest.settings import DataSettings, SyntheticSettings, Times
from recsweep.ingest.sources import Source, companion_tables, locate
from recsweep.ingest.table_reader import ParsedTable
from recsweep.ingest.tables import Input, open_table
from recsweep.ingest.tables.table import Table
from recsweep.util.progress import note, step


@dataclass(frozen=True)
class Frames:
    """DataFrames that replace `data.path`, `data.test_path`, `data.user_path` and `data.item_path`."""

    ratings: pd.DataFrame | None = None
    test: pd.DataFrame | None = None
    users: pd.DataFrame | None = None
    items: pd.DataFrame | None = None


@dataclass(frozen=True)
class _Tables:
    """The sources of a data set's tables. `inside` is the path that was chosen in a folder or an archive."""

    name: str
    interactions: Input
    test: Input | None = None
    validation: Input | None = None
    users: Input | None = None
    items: Input | None = None
    inside: Path | None = None


class ParsedInput(NamedTuple):
    """The interactions of `data.path`, and the sources of the tables that go with them."""

    table: ParsedTable
    sources: _Tables

    def suffices(self, times: Times) -> bool:
        """Tell whether reading the table again, for a run with this need of times, would change nothing."""
        has_looked = self.table.kind == "log" and times == Times.OPTIONAL
        return times == Times.UNUSED or has_looked or self.table.interactions.times is not None


def read_input(
    settings: DataSettings,
    frames: Frames | None = None,
    times: Times = Times.UNUSED,
    expected: ExpectedSchema | None = None,
) -> ParsedInput:
    """Read only the interactions, which is enough to detect their kind."""
    tables = _tables(settings, frames or Frames())
    with step(f"Reading {tables.name}"):
        title = settings.columns.title if tables.items is None else None
        table = open_table(tables.interactions, settings)
        return ParsedInput(read_training(table, settings, times, title, expected), tables)


def load(parsed: ParsedInput, settings: DataSettings, with_attributes: bool = False) -> Dataset:
    """Add the validation, test, user and item tables to the interactions, and print a line on how the data was read."""
    training, tables = parsed
    with step(f"Reading {tables.name}"):
        fields = _context_fields(training)
        rows = _with_context(training, fields)
        users, items = (Entities(ids.tolist()) for ids in (training.users, training.items))
        data = Dataset(
            tables.name,
            rows,
            users,
            items,
            kind=training.kind,
            context=fields,
            events=training.events,
            columns=training.columns,
        )
        dropped = dict(training.dropped)
        if tables.validation is not None:
            validation = _read_held_out(open_table(tables.validation, settings), data, settings, rows.times is not None)
            data = with_validation(data, _as_dataset(validation, data))
            dropped |= _dropped_for("validation", validation, len(rows) + len(validation.interactions), data)
        users = read_entities("user", data.users.ids, training, tables.users, settings, with_attributes)
        items = read_entities("item", data.items.ids, training, tables.items, settings, with_attributes)
        data = replace(data, users=users, items=items)
        if tables.test is not None:
            may_repeat = data.kind == "log" and settings.seen == "keep" and rows.times is not None
            test = _read_held_out(open_table(tables.test, settings, "the test DataFrame"), data, settings, may_repeat)
            before = len(data.interactions)
            data = with_test(data, _as_dataset(test, data))
            dropped |= _dropped_for("test", test, before, data)
    pa.default_memory_pool().release_unused()
    if with_attributes:
        check_fields(data.name, [*users.attributes, *items.attributes], settings)
    note(summary_line(data, replace(training, dropped=dropped), settings, tables.inside))
    return data


def load_test_file(settings: DataSettings, like: Dataset, timed: bool) -> Dataset:
    """Load `data.path` as a test file for the data set `like`.

    The result numbers its users and items independently of `like`. With `timed`, times are read if there are any.
    """
    assert settings.path
    with step(f"Reading {settings.path.name}"):
        test = _read_held_out(open_table(locate(settings.path, "data.path"), settings), like, settings, timed)
        data = replace(_as_dataset(test, like), name=settings.path.name)
    if like.events.target and "event" not in test.roles and settings.columns.event is not False:
        raise UserError(
            f"The model was trained on event types, and {data.name} has no column of them. Name it with "
            "data.columns.event=POSITION, or if every row is a target event, add data.columns.event=false."
        )
    note(summary_line(data, test, settings, None))
    return data


def _tables(settings: DataSettings, frames: Frames) -> _Tables:
    """Find each table: the DataFrame or path that was given, or else a file beside the interactions."""

    def given(setting: str, frame: pd.DataFrame | None, otherwise: Input | None = None) -> Input | None:
        path = getattr(settings, setting)
        if path and frame is not None:
            raise UserError(f"data.{setting} and a DataFrame were both given for one table. Leave one out.")
        if path:
            return locate(path, f"data.{setting}")
        return otherwise if frame is None else frame

    defaults = _interactions_and_companions(settings, given("path", frames.ratings))
    return replace(
        defaults,
        test=given("test_path", frames.test),
        validation=given("validation_path", None),
        users=given("user_path", frames.users, defaults.users),
        items=given("item_path", frames.items, defaults.items),
    )


def _interactions_and_companions(settings: DataSettings, given: Input | None) -> _Tables:
    if isinstance(given, pd.DataFrame):
        return _Tables("DataFrame", given)
    if isinstance(settings, SyntheticSettings):
        ratings, users, items = synthetic.generate(settings)
        return _Tables(settings.name, ratings, users=users, items=items)
    source: Source = given or locate(fetch(settings), "data.path")
    users, items = companion_tables(source)
    if settings.path is None:
        return _Tables(settings.name, source, users=users, items=items)
    inside = source.path.relative_to(settings.path) if settings.path in source.path.parents else None
    return _Tables(settings.path.name, source, users=users, items=items, inside=inside)


def _context_fields(parsed: ParsedTable) -> tuple[context.ContextField, ...]:
    if clash := sorted(parsed.context.keys() & {"user", "item"}):
        raise UserError(f"A context field cannot be called {clash[0]}, as requests use that name. Rename the column.")
    return tuple(context.ContextField.of(name, cells.words, cells.codes) for name, cells in parsed.context.items())


def _with_context(parsed: ParsedTable, fields: tuple[context.ContextField, ...]) -> Interactions:
    """Return the interactions with their context encoded by these fields."""
    if not fields:
        return parsed.interactions
    columns = zip(fields, parsed.context.values(), strict=True)
    codes = np.column_stack([field.codes(cells.words).astype(np.int32)[cells.codes] for field, cells in columns])
    return replace(parsed.interactions, context=codes)


def _read_held_out(table: Table, data: Dataset, settings: DataSettings, timed: bool) -> ParsedTable:
    """Read a validation or test table, and check that it has the ids and the scale of `data`."""
    parsed = read_test(table, settings, data, timed)
    if not settings.new_ids:
        known = {"user": pd.Index(data.users.ids), "item": pd.Index(data.items.ids)}
        overlap.check_pairs(parsed.name, {"user": parsed.users, "item": parsed.items}, known, "data.new_ids")
    if data.kind != "log" and not settings.scale:
        overlap.check_same_scale(parsed.name, parsed.interactions.values, data.interactions.values)
    return parsed


def _as_dataset(parsed: ParsedTable, like: Dataset) -> Dataset:
    """Make a data set with the kind and the context fields of `like`, and its own numbers for users and items."""
    users, items = (Entities(ids.tolist()) for ids in (parsed.users, parsed.items))
    rows = _with_context(parsed, like.context)
    return Dataset(parsed.name, rows, users, items, kind=like.kind, context=like.context, events=parsed.events)


def _dropped_for(part: str, parsed: ParsedTable, rows_before: int, data: Dataset) -> dict[str, int]:
    """Count the rows that were dropped from a validation or test file, and those that it took out of `data`."""
    dropped = {f"{reason} in the {part} file": count for reason, count in parsed.dropped.items()}
    return dropped | {f"that are also in the {part} file": rows_before - len(data.interactions)}
