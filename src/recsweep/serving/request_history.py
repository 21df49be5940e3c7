"""The interactions that a request supplies for fold-in: a user's items, with any events and times, or ratings."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from recsweep.data import Histories, Interactions, Scale, Sequences
from recsweep.data.ids import look_up
from recsweep.data.interactions import MAX_VALUE
from recsweep.data.times import is_date
from recsweep.errors import UserError
from recsweep.serving.request_items import parse_items
from recsweep.serving.saved_model import SavedModel
from recsweep.util.arrays import Floats, Ints, Mask
from recsweep.util.progress import note


class GivenHistory(NamedTuple):
    """The interactions of one request.

    Attributes:
        rows: Those that the model can use, oldest first. They are empty if it knows none of the items.
        unknown_events: The event types that training never saw, whose rows were left out.
    """

    rows: Interactions
    unknown_events: list[str]

    def added_to(self, model: SavedModel, user: int) -> Histories:
        """Add the rows to a stored user's history, without those that it has already. User -1 is a new user."""
        rows, stored = self.rows, Histories(model.training, np.array([user], np.int32))
        if user >= 0 and model.kind == "log" and model.training.sequences().times is not None:
            rows = rows[~rows.duplicates_of(stored.sequences.interactions())]
        return replace(stored, added=Sequences.of_sorted(rows, 1))


def given_history(
    ratings: Mapping[Any, float] | None, items: Any, ids: pd.Index, known: Mask, model: SavedModel
) -> GivenHistory:
    """Convert a request's `items`, and then its `ratings`, to interactions.

    An item without a rating gets the highest rating, or a count of 1 in implicit feedback. A repeated item counts each
    time, unless the model was trained on ratings.
    """
    listed = parse_items(items, model)
    listed_names, listed_items = look_up(ids, listed.ids)
    rated_names, rated_items, values = _rated(ratings, ids, model.training.scale)
    names = np.concatenate([listed_names, rated_names])
    events, unknown_events = _event_codes(listed.events or [None] * len(listed_items), model)
    times = np.full(len(listed_items), np.nan) if listed.times is None else listed.times
    rows = Interactions(
        users=np.zeros(len(names), np.int32),
        items=np.append(listed_items, rated_items),
        values=np.array([model.training.scale.high] * len(listed_items) + values, np.float32),
        times=np.append(times, np.full(len(values), np.nan)),
        events=np.append(events, np.zeros(len(values), np.int8)),
    )
    is_used = np.append((events >= 0) & ~listed_names.isin(rated_names), np.ones(len(values), bool))
    is_unknown = is_used & ((rows.items < 0) | ~known[rows.items])
    if is_unknown.sum() == is_used.sum():
        is_used[:] = False
    elif is_unknown.any():
        note(f"The model does not know {is_unknown.sum():,} of the given items, such as {names[is_unknown][0]!r}.")
    rows = rows[is_used & (rows.items >= 0)]
    rows = rows[rows.by_user()]
    if model.kind == "ratings":
        rows = rows[~pd.Index(rows.items).duplicated(keep="last")]
    events_or_none = rows.events if model.training.events.others else None
    return GivenHistory(replace(rows, times=_on_model_clock(rows.times, model), events=events_or_none), unknown_events)


def _rated(ratings: Mapping[Any, float] | None, ids: pd.Index, scale: Scale) -> tuple[Any, Ints, list[float]]:
    """Return the ids, the indices and the values of the rated items."""
    if not isinstance(ratings, Mapping | pd.Series | None):
        raise UserError(
            f"ratings must map each item to its rating, but is a {type(ratings).__name__}. For ids alone, use items=."
        )
    if ratings is None:
        return np.empty(0, object), np.empty(0, np.int32), []
    names, indices = look_up(ids, ratings.keys())
    values = [value for _, value in ratings.items()]
    for name, value in zip(names, values, strict=True):
        _check_value(name, value, scale)
    return names, indices, values


def _event_codes(events: list[str | None], model: SavedModel) -> tuple[Ints, list[str]]:
    """Return each event's code, and the types that training never saw, which get -1."""
    types = model.training.events
    if not types.target:
        if len({*events} - {None}) > 1:
            note("The model was trained without event types, so all the given events count alike.")
        return np.zeros(len(events), np.int8), []
    names = [types.target[0] if name is None else name for name in events]
    if unknown := sorted({*names} - {*types.names}):
        shown = ", ".join(map(repr, unknown[:10]))
        note(f"Events of the type {shown} count for nothing: the model was trained on {', '.join(types.names)}.")
    return types.codes(names), unknown


def _on_model_clock(times: Floats | None, model: SavedModel) -> Floats | None:
    """Return the times that place ordered rows among the stored ones, or None if the model has no times.

    A row without a time that the model can compare is dated an instant after all before it, so that it is the newest
    and forms no basket. So is every rating, as it replaces a stored one.
    """
    cutoff = model.training.cutoff
    if cutoff is None or times is None:
        return None
    given = times[np.isfinite(times)]
    if model.kind != "log" or any(is_date(time) != (model.training.now is not None) for time in given):
        given = given[:0]
    latest = given.max(initial=cutoff)
    return np.append(given, latest + 2 * np.spacing(abs(latest)) * np.arange(1, len(times) - len(given) + 1))


def _check_value(item: str, value: Any, scale: Scale) -> None:
    low, high, _, is_implicit = scale
    if not isinstance(value, Real):
        raise UserError(f"Item {item!r} is rated {value!r}. Give a number.")
    if is_implicit and not 0 < float(value) < MAX_VALUE:
        raise UserError(f"Item {item!r} has {value:g}. A model of implicit feedback needs a count above 0.")
    if not is_implicit and not np.float32(low) <= np.float32(value) <= np.float32(high):
        raise UserError(
            f"Item {item!r} is rated {value:g}. Use the model's scale, {low:g} to {high:g}. If {value:g} means "
            f'"not rated", leave such items out, as missing={value:g} does on the command line.'
        )
