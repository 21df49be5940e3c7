"""How well top-n lists find the items that users went on to like, and the lists that anyone could make."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from recsweep.data import Histories, TrainingSet, pair_keys
from recsweep.scorers.base import Scorer
from recsweep.scorers.factors import Factors
from recsweep.scorers.history import HistoryScorer
from recsweep.scorers.top_n import Candidates, top_n
from recsweep.scorers.weighting import Weighting
from recsweep.splitting.held_out import HeldOutSet
from recsweep.tasks.list_metrics import ListEvaluation, ListOptions, list_metrics
from recsweep.util.arrays import Floats, Ints, Mask


class RelevantItems(NamedTuple):
    """The users who have both a history and something to find, and sorted `Ratings.pairs` of the part."""

    histories: Histories
    seen: sparse.csr_array
    counts: Floats
    liked: Ints
    disliked: Ints


def relevant_items(part: HeldOutSet, keeps_seen: bool, max_users: int | None) -> RelevantItems:
    """Past `max_users`, a fixed sample of them. An item that no list may show its user again is not wanted."""
    return part.memo(("wanted", keeps_seen, max_users), lambda: _relevant_items(part, keeps_seen, max_users))


def evaluate_lists(
    scorer: Scorer, part: HeldOutSet, rules: ListOptions, min_ratings: int, max_users: int | None
) -> ListEvaluation:
    """`min_ratings` is the training rows that an item needs to be listed. A wanted item without them counts as missed."""
    wanted = relevant_items(part, rules.keeps_seen, max_users)
    candidates = Candidates.of(scorer, part.counts, min_ratings, rules.keeps_seen)
    items, scores = top_n(scorer, wanted.histories, candidates, rules.cutoff, wanted.seen)
    items = np.pad(items, ((0, 0), (0, rules.cutoff - items.shape[1])), constant_values=-1)
    pairs = pair_keys(wanted.histories.users[:, None], items)
    hits = _among(pairs, wanted.liked).astype(np.float64)
    hits[np.isnan(scores).any(axis=1)] = np.nan
    return ListEvaluation(
        metrics=list_metrics(rules.cutoff),
        answers=hits,
        truth=wanted.counts,
        users=wanted.histories.users,
        lists=items,
        catalogue=int(scorer.known(part.counts).items.sum()),
        disliked=None if part.scale.is_implicit else _among(pairs, wanted.disliked),
    )


def popularity_baseline(data: TrainingSet) -> Scorer:
    """Ranks items by how many users have had them."""
    users, items = data.shape
    had_by = np.bincount(data.ratings.totals(data.shape).indices, minlength=items)
    return Factors.of_biases(0, np.zeros(users), had_by.astype(np.float32))


def history_baseline(data: TrainingSet) -> Scorer:
    """Ranks a user's own likes by how often they had each."""
    weighting = Weighting(dislike_weight=0, count_weight=1, half_life=None)
    return HistoryScorer(weighting, item_count=data.shape[1])


def _relevant_items(part: HeldOutSet, keeps_seen: bool, max_users: int | None) -> RelevantItems:
    pairs = part.interactions.pairs()
    liked = np.unique(pairs[part.liked])
    disliked = np.setdiff1d(pairs[~part.liked], liked)
    seen = part.seen()
    if not keeps_seen:
        liked = liked[~_among(liked, np.sort(pair_keys(*seen.tocoo().coords)))]
    counts = np.bincount(liked >> 32)
    users = np.intersect1d(np.flatnonzero(counts), np.flatnonzero(np.diff(seen.indptr)))
    users = np.sort(np.random.default_rng(0).permutation(users)[:max_users])
    return RelevantItems(part.histories[users], seen[users], counts[users].astype(np.float64), liked, disliked)


def _among(pairs: Ints, ordered: Ints) -> Mask:
    return np.searchsorted(ordered, pairs, "left") < np.searchsorted(ordered, pairs, "right")
