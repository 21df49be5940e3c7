"""Loading a Dataset from the `data` settings, and printing a line on how it was read."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from recsweep.data import Dataset, Entities, Interactions, context
from recsweep.data.ids import indices_in
from recsweep.data.times import in_seconds
from recsweep.errors import UserError
from recsweep.ingest import overlap, synthetic
from recsweep.ingest.describe import summary_line
from recsweep.ingest.download import fetch
from recsweep.ingest.entities import check_fields, read_entities
from recsweep.ingest.reader import ExpectedSchema, ParsedTable, read_test, read_training
from recsweep.ingest.settings import DataSettings, SyntheticSettings
from recsweep.ingest.sources import Source, companion_tables, locate
from recsweep.ingest.tables import Input, open_table
from recsweep.util.arrays import Ints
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
    users: Input | None = None
    items: Input | None = None
    inside: Path | None = None


class ParsedInput(NamedTuple):
    """The interactions of `data.path`, and the sources of the tables that go with them."""

    table: ParsedTable
    sources: _Tables


def read_input(
    settings: DataSettings, frames: Frames | None = None, timed: bool = False, expected: ExpectedSchema | None = None
) -> ParsedInput:
    """Read only the interactions, which is enough to detect their kind. With `timed`, they must have times."""
    tables = _tables(settings, frames or Frames())
    with step(f"Reading {tables.name}"):
        title = settings.columns.title if tables.items is None else None
        table = open_table(tables.interactions, settings)
        return ParsedInput(read_training(table, settings, timed, title, expected), tables)


def load(parsed: ParsedInput, settings: DataSettings, with_attributes: bool = False) -> Dataset:
    """Add the test, user and item tables to the interactions, and print a line on how the data was read."""
    training, tables = parsed
    with step(f"Reading {tables.name}"):
        users = read_entities("user", training, tables.users, settings, with_attributes)
        items = read_entities("item", training, tables.items, settings, with_attributes)
        fields = _context_fields(training)
        rows = _with_context(training, fields)
        data = Dataset(tables.name, rows, users, items, kind=training.kind, context=fields, columns=training.columns)
        dropped = dict(training.dropped)
        if tables.test is not None:
            table = open_table(tables.test, settings, "the test DataFrame")
            may_repeat = data.kind == "log" and settings.seen == "keep" and data.interactions.times is not None
            test = read_test(table, settings, data, timed=may_repeat)
            _check_test(test, data, settings)
            data = _with_test(data, test)
            dropped |= {f"{reason} in the test file": count for reason, count in test.dropped.items()}
            dropped["that are also in the test file"] = len(rows) - len(data.interactions)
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
        table = open_table(locate(settings.path, "data.path"), settings)
        test = read_test(table, settings, like, timed)
        _check_test(test, like, settings)
        users, items = (Entities(ids.tolist()) for ids in (test.users, test.items))
        interactions = _with_context(test, like.context)
        data = Dataset(settings.path.name, interactions, users, items, kind=like.kind, context=like.context)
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


def _check_test(test: ParsedTable, data: Dataset, settings: DataSettings) -> None:
    if not settings.new_ids:
        known = {"user": pd.Index(data.users.ids), "item": pd.Index(data.items.ids)}
        overlap.check_pairs(test.name, {"user": test.users, "item": test.items}, known, "data.new_ids")
    if data.kind != "log" and not settings.scale:
        overlap.check_same_scale(test.name, test.interactions.values, data.interactions.values)


def _with_test(data: Dataset, test: ParsedTable) -> Dataset:
    """Add the test file to the data, and remove from training what is in both files.

    A duplicate is the same pair. Where pairs can repeat, it is the same pair at the same time.
    """
    held_out = _with_context(test, data.context)
    users = indices_in(data.users.ids, test.users)
    items = indices_in(data.items.ids, test.items)
    held_out = replace(held_out, users=users[held_out.users], items=items[held_out.items])
    if data.interactions.times is not None and held_out.times is not None:
        keys = (in_seconds(data.interactions) + in_seconds(held_out)).duplicate_keys()
        shared = np.isin(keys[: len(data.interactions)], keys[len(data.interactions) :])
    elif data.kind == "log" or data.context or data.repeats:
        is_a_copy = all(map(np.array_equal, data.interactions.arrays, held_out.arrays))
        shared = np.full(len(data.interactions), is_a_copy)
    else:
        shared = pd.Index(data.interactions.pairs()).isin(held_out.pairs())
    if shared.all():
        raise UserError(f"Every pair of {data.name} is in the test file too. Give a test file of other rows.")
    return replace(
        data,
        interactions=data.interactions[~shared],
        users=_with_test_ids(data.users, test.users, users),
        items=_with_test_ids(data.items, test.items, items),
        test=replace(held_out, times=None),
    )


def _with_test_ids(entities: Entities, ids: pd.Index, indices: Ints) -> Entities:
    return replace(entities, test_only=ids[indices >= len(entities.ids)].tolist())
