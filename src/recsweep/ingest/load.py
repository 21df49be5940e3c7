"""From the `data` section to a Dataset, with one line on how it was read."""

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
    """Tables from memory, in place of `data.path`, `data.test_path`, `data.user_path` and `data.item_path`."""

    ratings: pd.DataFrame | None = None
    test: pd.DataFrame | None = None
    users: pd.DataFrame | None = None
    items: pd.DataFrame | None = None


@dataclass(frozen=True)
class _Tables:
    """`inside` is the table that was chosen in a folder or an archive."""

    name: str
    ratings: Input
    test: Input | None = None
    users: Input | None = None
    items: Input | None = None
    inside: Path | None = None


class ParsedInput(NamedTuple):
    """The interactions of `data.path`, and where the tables that go with them are."""

    table: ParsedTable
    sources: _Tables


def read_input(
    settings: DataSettings, frames: Frames | None = None, timed: bool = False, expected: ExpectedSchema | None = None
) -> ParsedInput:
    """Read the interactions alone, which tells their kind. If `timed`, they must have times."""
    tables = _tables(settings, frames or Frames())
    with step(f"Reading {tables.name}"):
        title = settings.columns.title if tables.items is None else None
        return ParsedInput(
            read_training(open_table(tables.ratings, settings), settings, timed, title, expected), tables
        )


def load(parsed: ParsedInput, settings: DataSettings, with_attributes: bool = False) -> Dataset:
    """Join the interactions with any test file and user and item tables, and print a line on how they were read."""
    reading, tables = parsed
    with step(f"Reading {tables.name}"):
        users = read_entities("user", reading, tables.users, settings, with_attributes)
        items = read_entities("item", reading, tables.items, settings, with_attributes)
        fields = _context_fields(reading)
        ratings = _in_context(reading, fields)
        data = Dataset(tables.name, ratings, users, items, kind=reading.kind, context=fields, columns=reading.columns)
        dropped = dict(reading.dropped)
        if tables.test is not None:
            table = open_table(tables.test, settings, "the test DataFrame")
            may_repeat = data.kind == "log" and settings.seen == "keep" and data.interactions.times is not None
            test = read_test(table, settings, data, timed=may_repeat)
            _check_test(test, data, settings)
            data = _with_test(data, test)
            dropped |= {f"{reason} in the test file": count for reason, count in test.dropped.items()}
            dropped["that the test file has too"] = len(ratings) - len(data.interactions)
    pa.default_memory_pool().release_unused()
    if with_attributes:
        check_fields(data.name, [*users.attributes, *items.attributes], settings)
    note(summary_line(data, replace(reading, dropped=dropped), settings, tables.inside))
    return data


def load_rows(settings: DataSettings, like: Dataset, timed: bool) -> Dataset:
    """`data.path` as a test file for the data that it is `like`, with ids of its own, and if `timed` any times."""
    assert settings.path
    with step(f"Reading {settings.path.name}"):
        table = open_table(locate(settings.path, "data.path"), settings)
        reading = read_test(table, settings, like, timed)
        _check_test(reading, like, settings)
        users, items = (Entities(ids.tolist()) for ids in (reading.users, reading.items))
        ratings = _in_context(reading, like.context)
        data = Dataset(settings.path.name, ratings, users, items, kind=like.kind, context=like.context)
    note(summary_line(data, reading, settings, None))
    return data


def _tables(settings: DataSettings, frames: Frames) -> _Tables:
    """A DataFrame or a path that was given, or else the table that comes with the ratings."""

    def given(setting: str, frame: pd.DataFrame | None, otherwise: Input | None = None) -> Input | None:
        path = getattr(settings, setting)
        if path and frame is not None:
            raise UserError(f"data.{setting} and a DataFrame were both given for one table. Leave one out.")
        if path:
            return locate(path, f"data.{setting}")
        return otherwise if frame is None else frame

    found = _ratings_and_companions(settings, given("path", frames.ratings))
    return replace(
        found,
        test=given("test_path", frames.test),
        users=given("user_path", frames.users, found.users),
        items=given("item_path", frames.items, found.items),
    )


def _ratings_and_companions(settings: DataSettings, given: Input | None) -> _Tables:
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


def _context_fields(reading: ParsedTable) -> tuple[context.ContextField, ...]:
    if clash := sorted(reading.context.keys() & {"user", "item"}):
        raise UserError(f"A context field cannot be called {clash[0]}, as requests use that name. Rename the column.")
    return tuple(context.ContextField.of(name, cells.words, cells.codes) for name, cells in reading.context.items())


def _in_context(reading: ParsedTable, fields: tuple[context.ContextField, ...]) -> Interactions:
    if not fields:
        return reading.interactions
    columns = zip(fields, reading.context.values(), strict=True)
    codes = np.column_stack([field.codes(cells.words).astype(np.int32)[cells.codes] for field, cells in columns])
    return replace(reading.interactions, context=codes)


def _check_test(test: ParsedTable, data: Dataset, settings: DataSettings) -> None:
    if not settings.new_ids:
        known = {"user": pd.Index(data.users.ids), "item": pd.Index(data.items.ids)}
        overlap.check_pairs(test.name, {"user": test.users, "item": test.items}, known, "data.new_ids")
    if data.kind != "log" and not settings.scale:
        overlap.check_same_scale(test.name, test.interactions.values, data.interactions.values)


def _with_test(data: Dataset, test: ParsedTable) -> Dataset:
    """Add a given test set. A pair that is in both files is not trained on, nor where pairs recur, an event."""
    ratings = _in_context(test, data.context)
    users = indices_in(data.users.ids, test.users)
    items = indices_in(data.items.ids, test.items)
    ratings = replace(ratings, users=users[ratings.users], items=items[ratings.items])
    if data.interactions.times is not None and ratings.times is not None:
        keys = (in_seconds(data.interactions) + in_seconds(ratings)).duplicate_keys()
        shared = np.isin(keys[: len(data.interactions)], keys[len(data.interactions) :])
    elif data.kind == "log" or data.context or data.repeats:
        is_a_copy = all(map(np.array_equal, data.interactions.arrays, ratings.arrays))
        shared = np.full(len(data.interactions), is_a_copy)
    else:
        shared = pd.Index(data.interactions.pairs()).isin(ratings.pairs())
    if shared.all():
        raise UserError(f"Every pair of {data.name} is in the test file too. Give a test file of other rows.")
    return replace(
        data,
        interactions=data.interactions[~shared],
        users=_with_test_ids(data.users, test.users, users),
        items=_with_test_ids(data.items, test.items, items),
        test=replace(ratings, times=None),
    )


def _with_test_ids(side: Entities, ids: pd.Index, indices: Ints) -> Entities:
    return replace(side, test_only=ids[indices >= len(side.ids)].tolist())
