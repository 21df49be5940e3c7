"""Counting transitions, one source item at a time, so that only the entries of W that are kept are ever stored."""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from recsweep.data import Histories
from recsweep.data.baskets import begins_basket
from recsweep.kernels.compiling import kernel, subroutine
from recsweep.models.transitions.settings import WINDOW_BASKETS, WINDOW_ROWS, TransitionSettings
from recsweep.scorers.transitions import TransitionWeights, ordered_rows
from recsweep.util.arrays import Floats, Ints

_AFTER, _BEFORE = 0, 1


class Baskets(NamedTuple):
    """A fold's histories in the form that the kernel reads. They are the same for every trial.

    Attributes:
        items: Each row's item, by user and oldest first.
        weights: The weight of each row's event type.
        starts: Basket b has the rows from `starts[b]` up to `starts[b + 1]`.
        users: Each basket's user.
        item_starts: Item j has the entries of `occurrences` from `item_starts[j]` up to `item_starts[j + 1]`.
        occurrences: The row and the basket of each occurrence of each item.
    """

    items: Ints
    weights: Floats
    starts: Ints
    users: Ints
    item_starts: Ints
    occurrences: Ints

    @classmethod
    def of(cls, histories: Histories) -> Self:
        """Divide the histories into baskets, and index them by item."""
        rows = ordered_rows(histories)
        begins = begins_basket(rows, histories.training.ties_together)
        by_item = np.argsort(rows.items, kind="stable")
        return cls(
            items=rows.items,
            weights=histories.training.weights_of(rows),
            starts=np.append(np.flatnonzero(begins), len(rows)).astype(np.int32),
            users=rows.users[begins],
            item_starts=np.append(0, np.cumsum(np.bincount(rows.items, minlength=histories.shape[1]))),
            occurrences=np.column_stack([by_item, np.cumsum(begins)[by_item] - 1]).astype(np.int32),
        )


class _Formula(NamedTuple):
    """The factors of W's formula, by distance and by item."""

    discounts: Floats
    source_scales: Floats
    target_scales: Floats
    backward: float
    sharpness: float
    neighbours: int


class _Row(NamedTuple):
    """Scratch space for one source item j.

    Attributes:
        sums: F(j,i) and F(i,j) for every item i. They are reset to zero after each source.
        touched: The items for which either is not zero.
        values: The entries of W for those items, without the factors that they share.
    """

    sums: Floats
    touched: Ints
    values: Floats


class _Entries(NamedTuple):
    """W as the arrays of a CSR matrix, with each entry's `TransitionWeights.forward`."""

    starts: Ints
    columns: Ints
    values: Floats
    forward: Floats


def count_transitions(baskets: Baskets, settings: TransitionSettings) -> TransitionWeights:
    """Compute W, and return the scorer."""
    counts = np.diff(baskets.item_starts)
    size = len(counts)
    weighted_counts = np.bincount(baskets.items, baskets.weights, minlength=size)
    neighbours = min(settings.neighbours, size)
    formula = _Formula(
        discounts=np.arange(1.0, WINDOW_BASKETS + 1) ** -settings.decay,
        source_scales=(weighted_counts + 1.0) ** -settings.source_power,
        target_scales=(weighted_counts + 1.0) ** -settings.target_power,
        backward=float(settings.backward),
        sharpness=float(settings.sharpness),
        neighbours=neighbours,
    )
    most = int(np.minimum(4 * WINDOW_ROWS * counts, neighbours).sum())  # two windows, each of under twice its rows
    entries = _Entries(np.zeros(size + 1, np.int64), *(np.empty(most, kind) for kind in (np.int32, "f4", "f4")))
    _count(baskets, formula, _Row(np.zeros((size, 2)), np.empty(size + 1, np.int32), np.empty(size)), entries)
    end = entries.starts[-1]
    starts = entries.starts.astype(np.int32) if end < 2**31 else entries.starts  # or SciPy would widen the columns
    weights = sparse.csr_array((entries.values[:end], entries.columns[:end], starts), (size, size))
    return TransitionWeights(weights, entries.forward[:end], settings.recency)


@kernel
def _count(baskets: Baskets, formula: _Formula, scratch: _Row, entries: _Entries) -> None:
    """Fill `entries`. Entries that tie for the last place are all left out, so that no index decides between them."""
    sums, touched, values = scratch
    end = 0
    for source in range(len(sums)):
        used = 0
        for n in range(baskets.item_starts[source], baskets.item_starts[source + 1]):
            row, basket = baskets.occurrences[n, 0], baskets.occurrences[n, 1]
            for side in range(2):
                used = _add_window(baskets, row, basket, side, formula.discounts, scratch, used)
        for n in range(used):
            item = touched[n]
            total = sums[item, _AFTER] + formula.backward * sums[item, _BEFORE]
            values[n] = np.float32(total * formula.target_scales[item])  # so that equal sums in any order tie
        dropped = used - formula.neighbours
        floor = np.partition(values[:used], dropped - 1)[dropped - 1] if dropped > 0 else 0.0
        for n in range(used):
            item = touched[n]
            if values[n] > floor:
                entries.columns[end] = item
                entries.values[end] = (values[n] * formula.source_scales[source]) ** formula.sharpness
                entries.forward[end] = sums[item, _AFTER] * formula.target_scales[item]
                end += 1
            sums[item, _AFTER] = sums[item, _BEFORE] = 0
        entries.starts[source + 1] = end


@subroutine
def _add_window(baskets: Baskets, row: int, basket: int, side: int, discounts: Floats, scratch: _Row, used: int) -> int:
    """Add the items on one side of a row's basket to the sums, and return the new number of touched items.

    Of a basket with more than `WINDOW_ROWS` rows, each source row reads another stretch, so that all are read evenly.
    """
    sums, touched = scratch.sums, scratch.touched
    step = 1 if side == _AFTER else -1
    rows_read = 0
    for distance in range(len(discounts)):
        other = basket + step * (distance + 1)
        if rows_read >= WINDOW_ROWS or not 0 <= other < len(baskets.users):
            break
        if baskets.users[other] != baskets.users[basket]:
            break
        start, stop = baskets.starts[other], baskets.starts[other + 1]
        count = min(stop - start, WINDOW_ROWS)
        at = start if count == stop - start else start + np.int64(row) * WINDOW_ROWS % (stop - start)
        discount = discounts[distance] * baskets.weights[row]
        for _ in range(count):
            item = np.uint32(baskets.items[np.uint64(at)])
            touched[np.uint64(used)] = item
            used += sums[item, _AFTER] + sums[item, _BEFORE] == 0
            sums[item, np.uint64(side)] += discount * baskets.weights[np.uint64(at)]
            at = at + 1 if at + 1 < stop else start
        rows_read += count
    return used
