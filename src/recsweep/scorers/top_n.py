"""Any scorer's top-n lists, in a bounded amount of memory. Scoring and serving both make theirs here."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from recsweep.data.training_set import Counts
from recsweep.kernels.compiling import kernel
from recsweep.kernels.dense import STRIP
from recsweep.kernels.products import Compressed, compressed
from recsweep.kernels.selection import TopN, keep_best
from recsweep.scorers.base import Scorer
from recsweep.util.arrays import Floats, Ints, Mask

_BLOCK_CELLS = 1 << 22
_FLOOR = 20
_MIN_ELIGIBLE = 100


class Candidates(NamedTuple):
    """What a list may hold. `places` has each item's place in `by_popularity`, or -1 if it may not be listed.

    Of equal scores, the earlier place wins.
    """

    by_popularity: Ints
    places: Ints
    keeps_seen: bool

    @classmethod
    def of(cls, scorer: Scorer, counts: Counts, floor: int, keeps_seen: bool) -> Self:
        """The items that the scorer knows, and that have `floor` training rows or more."""
        by_popularity = counts.by_popularity
        places = np.empty_like(by_popularity)
        places[by_popularity] = np.arange(len(places))
        return cls(by_popularity, places, keeps_seen).only((counts.items >= floor) & scorer.known(counts).items)

    @property
    def eligible(self) -> Mask:
        return self.places >= 0

    def only(self, items: Mask) -> Self:
        return self._replace(places=np.where(items, self.places, np.int32(-1)))


class Lists(NamedTuple):
    """Users x places arrays. A spare place holds item -1. A user with any score that is NaN has only NaN."""

    items: Ints
    scores: Floats


def default_min_ratings(counts: Counts) -> int:
    """The rows that an item needs for its own mean to be believed: 20, or as many as leave enough items."""
    rows = np.sort(counts.items[counts.items > 0])[::-1]
    enough = min(_MIN_ELIGIBLE, len(rows) * 3 // 4)
    return int(np.clip(rows[enough], min(2, rows[0]), _FLOOR))


def block_size(items: int) -> int:
    """How many rows of scores for all items to hold at once."""
    return max(_BLOCK_CELLS // items // STRIP, 1) * STRIP


def by_blocks(ids: Ints, items: int) -> Iterator[tuple[Ints, Ints, Ints]]:
    """Blocks of the distinct ids, each with the rows that hold one of them, and those rows' places in the block."""
    order = np.argsort(ids, kind="stable")
    distinct, starts, places = np.unique(ids[order], return_index=True, return_inverse=True)
    starts = np.append(starts, len(ids))
    step = block_size(items)
    for first in range(0, len(distinct), step):
        span = slice(starts[first], starts[min(first + step, len(distinct))])
        yield distinct[first : first + step], order[span], places[span] - first


def pair_scores(scores_of: Callable[[Ints], Floats], users: Ints, items: Ints, item_count: int) -> Floats:
    """For a scorer that can only score all the items for some users."""
    scores = np.empty(len(users))
    for block, rows, places in by_blocks(users, item_count):
        scores[rows] = scores_of(block)[places, items[rows]]
    return scores


def top_n(scorer: Scorer, users: Ints, histories: sparse.csr_array, shelf: Candidates, count: int) -> Lists:
    """`histories` has a row for each of the users."""
    items = len(shelf.places)
    best = Lists(*TopN.empty(len(users), min(count, items)))
    step = block_size(items)
    for start in range(0, len(users), step):
        rows = slice(start, start + step)
        block = histories[rows]
        best.items[rows], best.scores[rows] = top_n_of_scores(scorer.scores(users[rows], block), block, shelf, count)
    return best


def top_n_of_scores(scores: Floats, histories: sparse.csr_array, shelf: Candidates, count: int) -> Lists:
    """The lists of one block of `scores`, which may be overwritten."""
    if scores.shape != histories.shape:
        raise ValueError(f"The scores are {scores.shape}, for users and items of {histories.shape}")
    best = Lists(*TopN.empty(len(scores), min(count, len(shelf.places))))
    seen = sparse.csr_array(histories.shape) if shelf.keeps_seen else histories
    _choose(np.ascontiguousarray(scores, np.float32), compressed(seen), shelf.places, best)
    return Lists(np.where(best.items < 0, -1, shelf.by_popularity[best.items]), best.scores)


@kernel
def _choose(scores: Floats, seen: Compressed, places: Ints, best: Lists) -> None:
    for row in range(len(scores)):
        for item in seen.columns[seen.starts[row] : seen.starts[row + 1]]:
            scores[row, item] = -np.inf
        if keep_best(scores[row], places, -np.inf, best.scores[row], best.items[row]):
            for place in range(best.scores.shape[1]):
                best.scores[row, place] = np.nan
