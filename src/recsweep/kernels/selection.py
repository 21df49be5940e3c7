"""Top-N selection. Ties go to the lower index."""

from typing import NamedTuple

import numpy as np

from recsweep.kernels.compiling import kernel, subroutine
from recsweep.kernels.vectors import LANES, all_below
from recsweep.util.arrays import Floats, Ints


class TopN(NamedTuple):
    """The best items of each row and their scores, as rows x N arrays. An unused slot holds item -1."""

    items: Ints
    scores: Floats

    @classmethod
    def empty(cls, rows: int, count: int) -> "TopN":
        """Allocate the arrays for a kernel to fill."""
        return cls(np.empty((rows, count), np.int32), np.zeros((rows, count), np.float32))


@subroutine
def keep_best(values: Floats, ids: Ints, floor: float, best_values: Floats, best_ids: Ints) -> bool:
    """Fill the `best_` arrays with the largest values above `floor`, best first. Return whether any value was NaN.

    An id of -1 is never kept. Unused slots get id -1 and value 0.
    """
    last = len(best_ids) - 1
    for slot in range(len(best_ids)):
        best_values[slot] = 0
        best_ids[slot] = -1
    count = 0
    lowest = np.float32(floor)
    has_nan = False
    for start in range(0, len(values), LANES):
        if start + LANES <= len(values) and all_below(values, start, lowest):
            continue
        for n in range(start, min(start + LANES, len(values))):
            value = values[np.uint64(n)]
            if value < lowest:
                continue
            key = ids[np.uint64(n)]
            has_nan |= np.isnan(value)
            if key < 0 or not value > floor or (value == lowest and key > best_ids[last]):
                continue
            slot = min(count, last)
            while slot and _beats(value, key, best_values[slot - 1], best_ids[slot - 1]):
                best_values[slot] = best_values[slot - 1]
                best_ids[slot] = best_ids[slot - 1]
                slot -= 1
            best_values[slot] = value
            best_ids[slot] = key
            count += 1
            if count > last:
                lowest = best_values[last]
    return has_nan


@subroutine
def _beats(value: float, key: int, other_value: float, other_key: int) -> bool:
    return value > other_value or (value == other_value and key < other_key)


def best_in_rows(values: Floats, ids: Ints, count: int, floor: float = -np.inf) -> TopN:
    """Select each row's `count` largest values above `floor`.

    `ids` labels the columns. It is either one array for all rows, or a matrix with the shape of `values`.
    """
    best = TopN.empty(len(values), count)
    _best_in_rows(np.ascontiguousarray(values, np.float32), np.atleast_2d(ids).astype(np.int32), floor, best)
    return best


@kernel
def _best_in_rows(values: Floats, ids: Ints, floor: float, best: TopN) -> None:
    for row in range(len(values)):
        keep_best(values[row], ids[row % len(ids)], floor, best.scores[row], best.items[row])
