"""Joining a validation file or a test file to a data set. A row that is in both is never trained on."""

from dataclasses import replace

import numpy as np
import pandas as pd

from recsweep.data import Dataset, Entities, Interactions
from recsweep.data.ids import indices_in
from recsweep.data.times import in_seconds
from recsweep.errors import UserError
from recsweep.util.arrays import Ints


def with_validation(data: Dataset, validation: Dataset) -> Dataset:
    """Append a validation file's rows to the interactions, and mark them."""
    if data.interactions.times is not None and validation.interactions.times is None:
        raise UserError(
            f"{data.name} has times, and {validation.name} has none. Give times in both, or to follow the order of "
            "the rows, add data.columns.time=false."
        )
    data, rows = _joined(data, validation, "validation")
    whole = replace(data, interactions=in_seconds(data.interactions), test=in_seconds(rows)).with_test_rows()
    return replace(whole, is_validation=np.arange(len(whole.interactions)) >= len(data.interactions))


def with_test(data: Dataset, test: Dataset) -> Dataset:
    """Add a test file's rows as `test`."""
    data, rows = _joined(data, test, "test")
    return replace(data, test=replace(rows, times=None))


def _joined(data: Dataset, held_out: Dataset, part: str) -> tuple[Dataset, Interactions]:
    """Return the data without the rows that `held_out` has too, and the held-out rows in the data's numbering.

    Ids that are new to the data become its `test_only` ids. A duplicate is the same pair or, where pairs can repeat,
    the same pair and event at the same time.
    """
    users = indices_in(data.users.ids, held_out.users.ids)
    items = indices_in(data.items.ids, held_out.items.ids)
    own, rows = data.interactions, held_out.interactions
    rows = replace(rows, users=users[rows.users], items=items[rows.items])
    if data.pairs_recur and own.times is not None and rows.times is not None:
        shared = in_seconds(own).duplicates_of(in_seconds(rows))
    elif data.kind == "log" or data.context or data.repeats:
        shared = np.full(len(own), all(map(np.array_equal, own.arrays, rows.arrays)))
    else:
        shared = pd.Index(own.pairs()).isin(rows.pairs())
    if shared.all():
        raise UserError(f"Every pair of {data.name} is in the {part} file too. Give a {part} file of other rows.")
    data = replace(
        data,
        interactions=own[~shared],
        is_validation=None if data.is_validation is None else data.is_validation[~shared],
        users=_with_new_ids(data.users, held_out.users, users),
        items=_with_new_ids(data.items, held_out.items, items),
    )
    return data, rows


def _with_new_ids(known: Entities, held_out: Entities, indices: Ints) -> Entities:
    return replace(known, test_only=[held_out.ids[place] for place in np.flatnonzero(indices >= len(known.ids))])
