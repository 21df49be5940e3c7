"""Keeping the few largest of many values. Ties go to the lower index."""

import numpy as np

from recsweep.arrays import Floats, Ints, kernel


@kernel
def keep_best(values: Floats, ids: Ints, floor: float, best_values: Floats, best_ids: Ints) -> None:
    """Fill the `best_` arrays, largest first, with values above `floor`. Spare places get id -1 and value 0."""
    size, count = len(best_ids), 0
    best_values[:], best_ids[:] = 0, -1
    lowest = -np.inf
    for n in range(len(values)):
        value, key = values[n], ids[n]
        if value < lowest or not value > floor or (value == lowest and key > best_ids[size - 1]):
            continue
        place = min(count, size - 1)
        while place and (
            best_values[place - 1] < value or (best_values[place - 1] == value and best_ids[place - 1] > key)
        ):
            best_values[place], best_ids[place] = best_values[place - 1], best_ids[place - 1]
            place -= 1
        best_values[place], best_ids[place] = value, key
        count += 1
        if count >= size:
            lowest = best_values[size - 1]


def best_in_rows(values: Floats, ids: Ints, count: int, floor: float = -np.inf) -> tuple[Ints, Floats]:
    """Each row's `count` best ids and their values. `ids` names the columns, for all rows or for each."""
    return _best_in_rows(np.ascontiguousarray(values, np.float32), np.atleast_2d(ids).astype(np.int32), count, floor)


@kernel
def _best_in_rows(values: Floats, ids: Ints, count: int, floor: float) -> tuple[Ints, Floats]:
    best_ids, best_values = (np.empty((len(values), count), np.int32), np.empty((len(values), count), np.float32))
    for row in range(len(values)):
        keep_best(values[row], ids[row % len(ids)], floor, best_values[row], best_ids[row])
    return best_ids, best_values
