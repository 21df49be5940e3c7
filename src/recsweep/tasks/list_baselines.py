"""The baselines for top-N lists."""

import numpy as np

from recsweep.data import TrainingSet
from recsweep.scorers.base import Scorer
from recsweep.scorers.history import HistoryScorer
from recsweep.scorers.item_scores import ItemScores
from recsweep.scorers.weighting import Weighting


def popularity_baseline(data: TrainingSet) -> Scorer:
    """Fit the `popularity` baseline, which ranks items by the number of users who have interacted with them."""
    user_counts = np.bincount(data.ratings.totals(data.shape).indices, minlength=data.shape[1])
    return ItemScores(user_counts.astype(np.float32))


def trending_baseline(data: TrainingSet, half_life: float | None) -> Scorer:
    """Fit the `trending` baseline, which ranks items by their number of recent positive interactions."""
    return ItemScores.trending(data.ratings, data.liked, data.info, half_life)


def history_baseline(data: TrainingSet) -> Scorer:
    """Fit the `history` baseline, which ranks a user's liked items by the user's number of interactions."""
    weighting = Weighting(dislike_weight=0, count_weight=1, half_life=None)
    return HistoryScorer(weighting, item_count=data.shape[1])
