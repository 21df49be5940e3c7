"""Keeping the few largest of many values. Ties go to the lower index."""

import numpy as np

from recsweep.arrays import Floats, Ints
from recsweep.kernels.compiling import kernel


@kernel
def keep_best(values: Floats, ids: Ints, floor: float, best_values: Floats, best_ids: Ints) -> None:
    """Fill the `best_` arrays, largest first, with values above `floor`. Spare places get id -1 and value 0."""
    last = len(best_ids) - 1
    best_values[:] = 0
    best_ids[:] = -1
    count = 0
    lowest = -np.inf
    for n in range(len(values)):
        value = values[n]
        if value < lowest or not value > floor:
            continue
        key = ids[n]
        if value == lowest and key > best_ids[last]:
            continue
        place = min(count, last)
        while place and _beats(value, key, best_values[place - 1], best_ids[place - 1]):
            best_values[place] = best_values[place - 1]
            best_ids[place] = best_ids[place - 1]
            place -= 1
        best_values[place] = value
        best_ids[place] = key
        count += 1
        if count > last:
            lowest = best_values[last]


@kernel
def _beats(value: float, key: int, other_value: float, other_key: int) -> bool:
    return value > other_value or (value == other_value and key < other_key)


def best_in_rows(values: Floats, ids: Ints, count: int, floor: float = -np.inf) -> tuple[Ints, Floats]:
    """Each row's `count` best ids and their values. `ids` names the columns, for all rows or for each."""
    return _best_in_rows(np.ascontiguousarray(values, np.float32), np.atleast_2d(ids).astype(np.int32), count, floor)


@kernel
def _best_in_rows(values: Floats, ids: Ints, count: int, floor: float) -> tuple[Ints, Floats]:
    best_ids = np.empty((len(values), count), np.int32)
    best_values = np.empty((len(values), count), np.float32)
    for row in range(len(values)):
        keep_best(values[row], ids[row % len(ids)], floor, best_values[row], best_ids[row])
    return best_ids, best_values
