"""Any scorer's top-n lists, in a bounded amount of memory. Scoring and serving both make theirs here."""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from recsweep.arrays import Floats, Ints, Mask
from recsweep.data.folds import Counts
from recsweep.kernels.compiling import kernel
from recsweep.kernels.dense import STRIP
from recsweep.kernels.products import Compressed, compressed
from recsweep.kernels.selection import keep_best
from recsweep.scorers.base import Scorer

_BLOCK_CELLS = 1 << 22
_FLOOR = 20
_FEWEST_ELIGIBLE = 100


class Shelf(NamedTuple):
    """What a list may hold. Of equal scores, the item that is earlier in `by_popularity` wins."""

    eligible: Mask
    by_popularity: Ints
    keeps_seen: bool

    @classmethod
    def of(cls, scorer: Scorer, counts: Counts, floor: int, keeps_seen: bool) -> Self:
        """The items that the scorer knows, and that have `floor` training rows or more."""
        eligible = (counts.items >= floor) & scorer.known(counts).items
        return cls(eligible, np.argsort(-counts.items, kind="stable").astype(np.int32), keeps_seen)


class Lists(NamedTuple):
    """Users x places arrays. A spare place holds item -1. A user with any score that is NaN has only NaN."""

    items: Ints
    scores: Floats


def usual_floor(counts: Counts) -> int:
    """The rows that an item needs for its own mean to be believed: 20, or as many as leave enough items."""
    rows = np.sort(counts.items[counts.items > 0])[::-1]
    enough = min(_FEWEST_ELIGIBLE, len(rows) * 3 // 4)
    return int(np.clip(rows[enough], min(2, rows[0]), _FLOOR))


def block_size(items: int) -> int:
    """How many rows of scores for all items to hold at once."""
    return max(_BLOCK_CELLS // items // STRIP, 1) * STRIP


def top_lists(scorer: Scorer, users: Ints, histories: sparse.csr_array, shelf: Shelf, count: int) -> Lists:
    """`histories` has a row for each of the users."""
    items = len(shelf.eligible)
    places = np.empty(items, np.int32)
    places[shelf.by_popularity] = np.arange(items)
    places[~shelf.eligible] = -1
    shape = (len(users), min(count, items))
    best = Lists(np.empty(shape, np.int32), np.empty(shape, np.float32))
    step = block_size(items)
    for start in range(0, len(users), step):
        rows = slice(start, start + step)
        block = histories[rows]
        scores = np.ascontiguousarray(scorer.scores(users[rows], block), np.float32)
        if scores.shape != block.shape:
            raise ValueError(f"The scores are {scores.shape}, for users and items of {block.shape}")
        seen = sparse.csr_array(block.shape) if shelf.keeps_seen else block
        _choose(scores, compressed(seen), places, Lists(best.items[rows], best.scores[rows]))
    return Lists(np.where(best.items < 0, -1, shelf.by_popularity[best.items]), best.scores)


@kernel
def _choose(scores: Floats, seen: Compressed, places: Ints, best: Lists) -> None:
    for row in range(len(scores)):
        for item in seen.columns[seen.starts[row] : seen.starts[row + 1]]:
            scores[row, item] = -np.inf
        if keep_best(scores[row], places, -np.inf, best.scores[row], best.items[row]):
            best.scores[row] = np.nan
