"""Top-n lists over all unseen items, and how well they find the items that users liked."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy import sparse

from recsweep.arrays import Floats, Ints, Mask
from recsweep.data.ratings import Ratings
from recsweep.data.splits import Folds
from recsweep.models.factors import Factors
from recsweep.models.selection import best_in_rows

LABELS = {"ndcg_at_10": "nDCG@10", "recall_at_10": "recall@10"}
_CUT = 10
_MOST_USERS = 20_000
_BLOCK_CELLS = 1 << 22


def in_blocks(users: Ints, items: int) -> Iterator[Ints]:
    """Users in groups whose scores for all items take a bounded amount of memory."""
    step = max(1, _BLOCK_CELLS // items)
    return (users[start : start + step] for start in range(0, len(users), step))


def top_unseen(scores: Floats, seen: sparse.csr_array, eligible: Mask, count: int) -> tuple[Ints, Floats]:
    """Each row's best items and their scores, with -1 in spare places. Overwrites `scores`."""
    scores += np.where(eligible, np.float32(0), np.float32(-np.inf))
    scores[np.repeat(np.arange(len(scores)), np.diff(seen.indptr)), seen.indices] = -np.inf
    return best_in_rows(scores, np.arange(len(eligible)), min(count, len(eligible)))


def ranking_scores(factors: Factors, folds: Folds, test: Ratings) -> dict[str, dict[str, float]]:
    """The model's scores and those of ranking by rating count, over users with both ratings and test likes.

    A liked item that only the test set has counts as missed. Empty if there is no such user.
    """
    shape = len(folds.users.ids), len(folds.items.ids)
    seen, liked = folds.ratings.matrix(shape), test[folds.scale.liked(test.values)]
    users = np.intersect1d(liked.users, np.flatnonzero(np.diff(seen.indptr)))
    if not len(users):
        return {}
    users = np.random.default_rng(0).permutation(users)[:_MOST_USERS]
    popularity = np.bincount(seen.indices, minlength=shape[1]).astype(np.float32)
    discounts, wanted = 1 / np.log2(np.arange(2, _CUT + 2)), np.bincount(liked.users)[users]

    def judge(score: Callable[[Ints], Floats]) -> dict[str, float]:
        blocks = in_blocks(users, shape[1])
        lists = np.concatenate([top_unseen(score(block), seen[block], popularity > 0, _CUT)[0] for block in blocks])
        hits = np.isin(users[:, None].astype(np.int64) << 32 | lists, liked.pairs())
        ideal = np.cumsum(discounts)[np.minimum(wanted, _CUT) - 1]
        values = hits @ discounts[: hits.shape[1]] / ideal, hits.sum(axis=1) / wanted
        return {name: float(value.mean()) for name, value in zip(LABELS, values, strict=True)}

    return {"model": judge(factors.scores), "popularity": judge(lambda block: np.tile(popularity, (len(block), 1)))}
