"""Top-N lists from any scorer, in a bounded amount of memory. Evaluation and serving both use this module."""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from recsweep.data import Counts, Histories, TrainingInfo
from recsweep.kernels.compiling import kernel
from recsweep.kernels.products import Compressed, compressed
from recsweep.kernels.selection import TopN, keep_best
from recsweep.scorers.base import Scorer, block_size
from recsweep.util.arrays import Floats, Ints, Mask

_RELIABLE_RATINGS = 20
_MIN_ELIGIBLE = 100


class Candidates(NamedTuple):
    """The items that a list may hold.

    Attributes:
        by_popularity: All items, the most popular first. Of equal scores, the more popular item wins.
        popularity_rank: Each item's place in `by_popularity`, or -1 if it may not be listed.
        keeps_seen: Whether a list may hold items that its user has interacted with. In data with event
            types, only target events keep an item out.
        unproven: The items that have had other events, but no target event. They may have been disliked, so they are
            listed only for a user who has them in their own history.
    """

    by_popularity: Ints
    popularity_rank: Ints
    keeps_seen: bool
    unproven: Ints

    @classmethod
    def of(cls, scorer: Scorer, training: TrainingInfo, min_ratings: int, keeps_seen: bool) -> Self:
        """Take the items that the scorer knows, and that have at least `min_ratings` training interactions."""
        counts, by_popularity = training.counts, training.by_popularity
        ranks = np.empty_like(by_popularity)
        ranks[by_popularity] = np.arange(len(ranks))
        unproven = np.flatnonzero((counts.items > 0) & (training.popularity == 0)).astype(np.int32)
        is_known = (counts.items >= min_ratings) & scorer.known(counts).items
        return cls(by_popularity, ranks, keeps_seen, unproven).only(is_known)

    @property
    def eligible(self) -> Mask:
        """Which items may be listed, whoever asks."""
        eligible = self.popularity_rank >= 0
        eligible[self.unproven] = False
        return eligible

    def only(self, items: Mask) -> Self:
        """Narrow the candidates to these items."""
        return self._replace(popularity_rank=np.where(items, self.popularity_rank, np.int32(-1)))


def default_min_ratings(counts: Counts) -> int:
    """Return the number of ratings that an item needs for its mean to be reliable.

    It is 20, or lower where 20 would leave too few items to recommend.
    """
    descending = np.sort(counts.items[counts.items > 0])[::-1]
    enough = min(_MIN_ELIGIBLE, len(descending) * 3 // 4)
    return int(np.clip(descending[enough], min(2, descending[0]), _RELIABLE_RATINGS))


def top_n(
    scorer: Scorer, histories: Histories, candidates: Candidates, count: int, seen: sparse.csr_array | None = None
) -> TopN:
    """Make a list of `count` items for each history. A user with any NaN score gets only NaN scores.

    `seen` is a matrix like `Histories.seen`. It is needed only if they include items outside the history.
    """
    users, items = histories.shape
    seen = histories.seen if seen is None else seen
    best = TopN.empty(users, min(count, items))
    step = block_size(items)
    for start in range(0, users, step):
        rows = np.arange(start, min(start + step, users))
        block, block_seen = (histories, seen) if users <= step else (histories[rows], seen[rows])
        best.items[rows], best.scores[rows] = top_n_of_scores(scorer.scores(block), block_seen, candidates, count)
    return best


def top_n_of_scores(scores: Floats, seen: sparse.csr_array, candidates: Candidates, count: int) -> TopN:
    """Make the lists from a users x items matrix of `scores`, which may be overwritten."""
    if scores.shape != seen.shape:
        raise ValueError(f"The scores are {scores.shape}, for users and items of {seen.shape}")
    best = TopN.empty(len(scores), min(count, scores.shape[1]))
    _choose(np.ascontiguousarray(scores, np.float32), compressed(seen), candidates, best)
    return TopN(np.where(best.items < 0, -1, candidates.by_popularity[best.items]), best.scores)


@kernel
def _choose(scores: Floats, seen: Compressed, candidates: Candidates, best: TopN) -> None:
    own_scores = np.empty(len(seen.columns), np.float32)
    for row in range(len(scores)):
        history = range(seen.starts[row], seen.starts[row + 1])
        for n in history:
            own_scores[n] = scores[row, seen.columns[n]]
        for item in candidates.unproven:
            scores[row, item] = -np.inf
        for n in history:
            scores[row, seen.columns[n]] = own_scores[n]
        for n in history:
            if seen.values[n] and not candidates.keeps_seen:
                scores[row, seen.columns[n]] = -np.inf
        if keep_best(scores[row], candidates.popularity_rank, -np.inf, best.scores[row], best.items[row]):
            for place in range(best.scores.shape[1]):
                best.scores[row, place] = np.nan
