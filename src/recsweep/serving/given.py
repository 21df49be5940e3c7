"""What a request brings along: a user's own items or ratings, and the items that its lists may hold."""

import os
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from recsweep.arrays import Mask
from recsweep.data.ids import look_up
from recsweep.data.ratings import LARGEST
from recsweep.data.scale import Scale
from recsweep.errors import UserError
from recsweep.progress import note


def given_values(
    ratings: Mapping[Any, float] | None, items: Any, ids: pd.Index, known: Mask, scale: Scale
) -> dict[int, float]:
    """A value for each item's index, or none if no item is `known`. An item without a rating gets the highest.

    In a log, that is a count of 1.
    """
    if not isinstance(ratings, Mapping | pd.Series | None):
        raise UserError(
            f"ratings must map each item to its rating, and is a {type(ratings).__name__}. items= takes ids alone."
        )
    names, rows = look_up(ids, [] if items is None else items)
    given = [(name, row, scale.high) for name, row in zip(names, rows, strict=True)]
    if ratings is not None:
        given += zip(*look_up(ids, ratings.keys()), (value for _, value in ratings.items()), strict=True)
    for name, _, value in given:
        _check_value(name, value, scale)
    unknown = [name for name, row, _ in given if row < 0 or not known[row]]
    if len(unknown) == len(given):
        return {}
    if unknown:
        note(f"The model does not know {len(unknown):,} of the given items, such as {unknown[0]!r}.")
    return {row: value for _, row, value in given if row >= 0}


def history_with(stored: sparse.csr_array, given: Mapping[int, float], scale: Scale) -> sparse.csr_array:
    """A user's stored row, or no row, with these values: a rating replaces, and a count adds."""
    merged = dict(zip(stored.indices, stored.data, strict=True))
    for item, value in given.items():
        merged[item] = value + merged.get(item, 0) if scale.is_log else value
    values = np.array(list(merged.values()), np.float32)
    return sparse.csr_array((values, list(merged), [0, len(merged)]), (1, stored.shape[1]))


def chosen_items(setting: str, chosen: Any, ids: pd.Index) -> Mask:
    """Those of `exclude` or `only`: one id, many, or a file of them."""
    if isinstance(chosen, os.PathLike) or (isinstance(chosen, str) and chosen not in ids):
        from recsweep.data.requests import names_a_file, read_items
        from recsweep.data.settings import Form

        if isinstance(chosen, os.PathLike) or names_a_file(chosen):
            chosen = read_items(chosen, Form(), setting)
    names, rows = look_up(ids, chosen)
    if len(unknown := names[rows < 0]):
        note(f"The model does not know {len(unknown):,} of the items of {setting}, such as {unknown[0]!r}.")
    mask = np.zeros(len(ids), bool)
    mask[rows[rows >= 0]] = True
    return mask


def _check_value(item: str, value: Any, scale: Scale) -> None:
    low, high, _, is_log = scale
    if not isinstance(value, Real):
        raise UserError(f"Item {item!r} is rated {value!r}. Give a number.")
    if is_log and not 0 < float(value) < LARGEST:
        raise UserError(f"Item {item!r} has {value:g}, and this model of a log takes counts. Give one above 0.")
    if not is_log and not np.float32(low) <= np.float32(value) <= np.float32(high):
        raise UserError(f"Item {item!r} is rated {value:g}. Use the model's scale, {low:g} to {high:g}.")
