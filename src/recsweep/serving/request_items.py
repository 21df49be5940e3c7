"""The forms that a request's `items` can take: ids, records with an event and a time, or a table of those."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from recsweep.data.ids import is_scalar, to_texts
from recsweep.data.numbers import parse_numbers
from recsweep.data.times import epoch_seconds_of, normalise_times
from recsweep.errors import UserError
from recsweep.ingest.header_names import named
from recsweep.serving.saved_model import SavedModel
from recsweep.util.arrays import Floats
from recsweep.util.text import event_name, matching_names


class RequestItems(NamedTuple):
    """The items of a request, in the order given.

    Attributes:
        ids: One id, or a collection of them.
        events: Each item's event type, with None for a bare id, which stands for a target event.
        times: Each item's time, with any dates in seconds, and NaN where none was given.
    """

    ids: Any
    events: list[str | None] | None = None
    times: Floats | None = None


def parse_items(items: Any, model: SavedModel) -> RequestItems:
    """Find the ids, the events and the times. Columns are named as in the model's data, or have usual names."""
    is_bare = None
    if isinstance(items, list | tuple) and any(isinstance(each, Mapping) for each in items):
        is_bare = [not isinstance(each, Mapping) for each in items]
        item = _column_name([*items[is_bare.index(False)]], "item", model) or "item"
        items = pd.DataFrame(
            [dict(each) if isinstance(each, Mapping) else {item: each} for each in items], dtype=object
        )
    if not isinstance(items, pd.DataFrame):
        return RequestItems([] if items is None else items)
    names = {role: _column_name([*items], role, model) for role in ("user", "item", "event", "time")}
    user, ids, events, times = (None if name is None else items[name] for name in names.values())
    if ids is None:
        raise UserError(f"items has no column `item`, only {', '.join(map(str, items))}. Rename the column of its ids.")
    if user is not None and len({*to_texts(user.dropna())}) > 1:
        raise UserError("items has rows of several users. Give one user's at a time.")
    seconds = None if times is None else _seconds(times)
    if events is None:
        return RequestItems(ids, None, seconds)
    types = zip(to_texts(events), is_bare or [False] * len(ids), strict=True)
    return RequestItems(ids, [None if bare else event_name(name) for name, bare in types], seconds)


def with_columns(record: Mapping[str, Any]) -> Any:
    """Return a served record's `items`, as a table if it also has the lists `events` or `times`."""
    columns = {name: record[f"{name}s"] for name in ("item", "event", "time") if f"{name}s" in record}
    if len(columns) == 1:
        return record["items"]
    if len({*map(len, columns.values())}) > 1:
        raise UserError("items, events and times differ in length. Give an event and a time for each item.")
    return pd.DataFrame(columns, dtype=object)


def _column_name(names: list[Any], role: str, model: SavedModel) -> Any:
    header = list(map(str, names))
    found = matching_names(model.columns.get(role, role), header) or named(role, header)
    if found[1:]:
        raise UserError(f"The {role} in items could be {' or '.join(header[n] for n in found)}. Keep only one.")
    return names[found[0]] if found else None


def _seconds(times: "pd.Series[Any]") -> Floats:
    """Parse datetimes, ISO dates or numbers. A date without a zone is in UTC, as in a file."""
    if not all(map(is_scalar, times)):
        raise UserError("A time in items is a list. Give one time for each item.")
    texts = pd.Index(times.astype("string").fillna(""), dtype=str)
    seconds = parse_numbers(texts).copy()
    if (is_number := np.isfinite(seconds)).any():
        seconds[is_number] = normalise_times(seconds[is_number])
    dates = pd.to_datetime(texts[~is_number], format="ISO8601", utc=True, errors="coerce")
    seconds[~is_number] = epoch_seconds_of(dates)
    if len(invalid := texts[np.isnan(seconds) & (texts != "")]):
        raise UserError(f"{invalid[0][:60]!r} in items is not a time. Give epoch seconds, or 2021-04-12T18:30.")
    return seconds
