"""How well top-n lists over all unseen items find the items that users liked, and the list that anyone could make."""

import numpy as np

from recsweep.arrays import Ints
from recsweep.data.folds import Part
from recsweep.data.ratings import Ratings
from recsweep.scorers.base import Scorer
from recsweep.scorers.factors import Factors
from recsweep.scorers.top import in_blocks, top_unseen
from recsweep.tasks.metrics import CUTOFF, LIST_METRICS, Evaluation

_MOST_USERS = 20_000


def evaluate_lists(scorer: Scorer, part: Part) -> Evaluation | None:
    """A row for each user with both a history and likes, or None if there is no such user.

    A liked item that no history has counts as missed. One in the user's own history, which no list shows, is left out.
    """
    liked = _new_likes(part)
    users = np.intersect1d(liked.users, np.flatnonzero(np.diff(part.histories.indptr)))
    if not len(users):
        return None
    users = np.random.default_rng(0).permutation(users)[:_MOST_USERS]
    eligible = _item_counts(part) > 0
    blocks = in_blocks(users, len(eligible))
    lists = np.concatenate([top_unseen(scorer, block, part.histories[block], eligible, CUTOFF) for block in blocks])
    hits = np.isin(users[:, None].astype(np.int64) << 32 | lists, liked.pairs())
    wanted = np.bincount(liked.users)[users]
    return Evaluation(LIST_METRICS, hits.astype(np.float64), wanted.astype(np.float64), users)


def _new_likes(part: Part) -> Ratings:
    """Each pair once."""
    liked = part.ratings[part.liked]
    pairs, rows = np.unique(liked.pairs(), return_index=True)
    seen = part.histories.tocoo()
    return liked[rows[~np.isin(pairs, seen.row.astype(np.int64) << 32 | seen.col, assume_unique=True)]]


def popularity(part: Part) -> Scorer:
    """Ranks items by how many histories have them."""
    return Factors.of_biases(0, np.zeros(part.histories.shape[0]), _item_counts(part).astype(np.float32))


def _item_counts(part: Part) -> Ints:
    return np.bincount(part.histories.indices, minlength=part.histories.shape[1])
