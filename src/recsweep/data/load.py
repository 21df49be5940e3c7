"""From the `data` section to a Dataset, with one line on how it was read."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse

from recsweep.arrays import Ints
from recsweep.data import attributes, synthetic
from recsweep.data.download import fetch
from recsweep.data.ratings import Dataset, Ratings, Side
from recsweep.data.reader import Reading, read_ratings
from recsweep.data.settings import DataSettings, SyntheticSettings
from recsweep.data.sources import File, locate
from recsweep.errors import UserError
from recsweep.progress import note, step

Input: TypeAlias = File | pd.DataFrame


@dataclass(frozen=True)
class Frames:
    """Tables from memory, in place of `data.path`, `data.test_path`, `data.user_path` and `data.item_path`."""

    ratings: pd.DataFrame | None = None
    test: pd.DataFrame | None = None
    users: pd.DataFrame | None = None
    items: pd.DataFrame | None = None


@dataclass(frozen=True)
class _Tables:
    name: str
    ratings: Input
    test: Input | None = None
    users: Input | None = None
    items: Input | None = None


def load(
    settings: DataSettings, frames: Frames | None = None, timed: bool = False, with_attributes: bool = False
) -> Dataset:
    tables = _tables(settings, frames or Frames())
    with step(f"Reading {tables.name}"):
        reading = read_ratings(tables.ratings, settings, timed)
        _check_spread(tables.name, reading.ratings)
        users = _side("user", reading.users, {}, tables.users, settings, with_attributes)
        items = _side("item", reading.items, reading.titles, tables.items, settings, with_attributes)
        data = Dataset(tables.name, reading.ratings, users, items, reading.times)
        dropped = reading.dropped
        if tables.test is not None:
            data, also_dropped = _with_test(data, read_ratings(tables.test, settings))
            dropped = dropped + also_dropped
    fields = [*users.attributes, *items.attributes]
    if with_attributes:
        _check_fields(data.name, fields, settings)
    note(_read_line(data, reading, fields, dropped))
    return data


def _tables(settings: DataSettings, frames: Frames) -> _Tables:
    """A DataFrame or a path that was given, or else the table that comes with the ratings."""
    given = {"path": frames.ratings, "test_path": frames.test, "user_path": frames.users, "item_path": frames.items}
    for setting, frame in given.items():
        if frame is not None and getattr(settings, setting):
            raise UserError(f"data.{setting} and a DataFrame were both given for one table. Leave one out.")
    found = _ratings_and_companions(settings, frames)
    return replace(
        found,
        test=locate(settings.test_path).ratings if settings.test_path else frames.test,
        users=_first(frames.users, settings.user_path, found.users),
        items=_first(frames.items, settings.item_path, found.items),
    )


def _ratings_and_companions(settings: DataSettings, frames: Frames) -> _Tables:
    if frames.ratings is not None:
        return _Tables("DataFrame", frames.ratings)
    if isinstance(settings, SyntheticSettings):
        ratings, users, items = synthetic.generate(settings)
        return _Tables(settings.name, ratings, users=users, items=items)
    source = locate(settings.path or fetch(settings))
    name = settings.path.name if settings.path else settings.name
    return _Tables(name, source.ratings, users=source.users, items=source.items)


def _first(*options: Input | None) -> Input | None:
    return next((option for option in options if option is not None), None)


def _check_spread(name: str, ratings: Ratings) -> None:
    if ratings.values.min() == ratings.values.max():
        raise UserError(
            f"{name}: every rating is {ratings.values[0]:g}, so there is nothing to learn. "
            "Check data.columns.rating; a click log needs its 0 rows too."
        )


def _read_line(data: Dataset, reading: Reading, fields: list[str], dropped: list[str]) -> str:
    counts = ", ".join(f"{count:,} {what}" for what, count in data.counts.items())
    values = reading.ratings.values
    parts = [f"Read {data.name} ({reading.how}): {counts}, scale {values.min():g} to {values.max():g}"]
    if data.test:
        parts.append(f"{len(data.test):,} of the ratings are the test file's")
    if fields:
        parts.append(f"attributes {', '.join(fields)}")
    parts.append(f"dropped {', '.join(dropped)}" if dropped else "nothing dropped")
    return "; ".join(parts) + "."


def _side(
    role: str,
    rated: pd.Index,
    titles: dict[str, str],
    table: Input | None,
    settings: DataSettings,
    with_attributes: bool,
) -> Side:
    """Attributes, and the ids that only their table knows, join only when a model will use them."""
    ids = rated
    fields: dict[str, sparse.csr_array] = {}
    if table is not None and (with_attributes or role == "item"):
        try:
            description = attributes.read_description(table, role, settings.encoding)
        except UserError as error:
            if with_attributes or settings.item_path or isinstance(table, pd.DataFrame):
                raise
            note(f"Going on without titles. {error}")  # the file was found beside the ratings, not asked for
            return Side(rated.tolist())
        titles = titles | description.titles
        if with_attributes:
            _check_overlap(role, rated, description.fields.index, table)
            ids = rated.append(description.fields.index.difference(rated, sort=False))
            wanted = [name for name in description.fields if settings.fields is None or name in settings.fields]
            fields = {name: attributes.encode(description.fields[name], ids) for name in wanted}
    return Side(ids.tolist(), fields, [titles.get(key, "") for key in ids] if titles and role == "item" else None)


def _check_overlap(role: str, rated: pd.Index, described: pd.Index, table: Input) -> None:
    if not rated.isin(described).any():
        name = table if isinstance(table, Path) else "its table"
        raise UserError(
            f"No {role} of the ratings (such as {rated[0]!r}) is in {name} "
            f"(which has {described[0]!r}). Ids are compared as text; write them the same way in both."
        )


def _check_fields(name: str, fields: list[str], settings: DataSettings) -> None:
    for field in settings.fields or ():
        if field not in fields:
            raise UserError(
                f"{name} has no attribute {field!r}. `recsweep data model=fm model.attributes=true` lists them."
            )
    if not fields:
        raise UserError(f"model.attributes=true, but {name} has no attributes. Give data.user_path or data.item_path.")


def _with_test(data: Dataset, test: Reading) -> tuple[Dataset, list[str]]:
    """Add a given test set. A pair that is in both files is tested, and never trained on."""

    def indices(side: Side, ids: pd.Index) -> Ints:
        known = pd.Index(side.ids)
        return known.append(ids.difference(known, sort=False)).get_indexer(ids).astype(np.int32)

    ratings = Ratings(
        indices(data.users, test.users)[test.ratings.users],
        indices(data.items, test.items)[test.ratings.items],
        test.ratings.values,
    )
    shared = pd.Index(data.ratings.pairs()).isin(ratings.pairs())
    if shared.all():
        raise UserError(f"Every pair of {data.name} is in the test file too. Give a test file of other ratings.")
    dropped = [f"{reason} in the test file" for reason in test.dropped]
    if shared.any():
        dropped.append(f"{shared.sum():,} that the test file has too")
    return replace(data, ratings=data.ratings[~shared], test=ratings), dropped
