"""Evaluating top-N lists against held-out relevant items."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from recsweep.data import Histories, pair_keys
from recsweep.scorers.base import Scorer
from recsweep.scorers.top_n import Candidates, top_n
from recsweep.splitting.held_out import HeldOutSet
from recsweep.tasks.list_metrics import ListEvaluation, ListOptions, list_metrics
from recsweep.util.arrays import Floats, Ints, Mask


class RelevantItems(NamedTuple):
    """The users whose lists can be scored, as they have both a history and a held-out relevant item.

    Attributes:
        users: Their numbers in the held-out set.
        histories: Their histories.
        seen: A row for each of those users, as in `Histories.seen`.
        counts: Each of those users' number of relevant items.
        liked: The sorted `pair_keys` of the relevant held-out pairs.
        disliked: The sorted `pair_keys` of the held-out pairs that have no positive interaction.
    """

    users: Ints
    histories: Histories
    seen: sparse.csr_array
    counts: Floats
    liked: Ints
    disliked: Ints


def relevant_items(held_out: HeldOutSet, keeps_seen: bool, max_users: int | None) -> RelevantItems:
    """Find the users to score and their relevant items. Above `max_users`, a fixed sample of the users is taken.

    Unless `keeps_seen`, an item with an earlier target event of the user is not relevant, as no list may hold it.
    """
    return held_out.memo(("relevant", keeps_seen, max_users), lambda: _relevant_items(held_out, keeps_seen, max_users))


def evaluate_lists(
    scorer: Scorer, held_out: HeldOutSet, options: ListOptions, min_ratings: int, max_users: int | None
) -> ListEvaluation:
    """Make each user's top-N list, and mark its hits.

    An item needs `min_ratings` training interactions to be listed. A relevant item with fewer counts as a miss.
    """
    relevant = relevant_items(held_out, options.keeps_seen, max_users)
    candidates = Candidates.of(scorer, held_out.histories.training, min_ratings, options.keeps_seen)
    items, scores = top_n(scorer, relevant.histories, candidates, options.cutoff, relevant.seen)
    items = np.pad(items, ((0, 0), (0, options.cutoff - items.shape[1])), constant_values=-1)
    pairs = pair_keys(relevant.users[:, None], items)
    hits = _among(pairs, relevant.liked).astype(np.float64)
    hits[np.isnan(scores).any(axis=1)] = np.nan
    return ListEvaluation(
        metrics=list_metrics(options.cutoff),
        answers=hits,
        truth=relevant.counts,
        users=relevant.users,
        lists=items,
        catalogue=int(scorer.known(held_out.counts).items.sum()),
        disliked=None if held_out.scale.is_implicit else _among(pairs, relevant.disliked),
    )


def _relevant_items(held_out: HeldOutSet, keeps_seen: bool, max_users: int | None) -> RelevantItems:
    pairs = held_out.interactions.pairs()
    liked = np.unique(pairs[held_out.liked])
    disliked = np.setdiff1d(pairs[~held_out.liked], liked)
    seen = held_out.seen()
    if not keeps_seen:
        liked = liked[~_among(liked, np.sort(pair_keys(*seen.nonzero())))]
    counts = np.bincount(liked >> 32)  # the user is the upper half of a pair's key
    users = np.intersect1d(np.flatnonzero(counts), np.flatnonzero(np.diff(seen.indptr)))
    users = np.sort(np.random.default_rng(0).permutation(users)[:max_users])
    return RelevantItems(users, held_out.histories[users], seen[users], counts[users].astype(float), liked, disliked)


def _among(pairs: Ints, ordered: Ints) -> Mask:
    """Mark the pairs that occur in the sorted array `ordered`."""
    return np.searchsorted(ordered, pairs, "left") < np.searchsorted(ordered, pairs, "right")
