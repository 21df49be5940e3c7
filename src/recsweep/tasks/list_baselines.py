"""The baselines for top-N lists."""

import numpy as np

from recsweep.data import TrainingSet
from recsweep.models.base import DEFAULT_EVENT_WEIGHT
from recsweep.scorers.base import Scorer
from recsweep.scorers.event_weighted import EventWeighted
from recsweep.scorers.history import HistoryScorer
from recsweep.scorers.item_scores import ItemScores
from recsweep.scorers.weighting import Weighting


def popularity_baseline(data: TrainingSet) -> Scorer:
    """Fit the `popularity` baseline, which ranks items by the number of users with a target event on them."""
    targets = data.ratings[data.ratings.is_target] if data.info.events.others else data.ratings
    user_counts = np.bincount(targets.totals(data.shape).indices, minlength=data.shape[1])
    return ItemScores(user_counts.astype(np.float32))


def trending_baseline(data: TrainingSet, half_life: float | None) -> Scorer:
    """Fit the `trending` baseline, which ranks items by their number of recent positive interactions."""
    return ItemScores.trending(data.ratings, data.liked, data.info, half_life)


def history_baseline(data: TrainingSet) -> Scorer:
    """Fit the `history` baseline, which ranks a user's liked items by the user's number of interactions."""
    weighting = Weighting(dislike_weight=0, count_weight=1, half_life=None)
    scorer = HistoryScorer(weighting, item_count=data.shape[1])
    others = data.info.events.others
    return EventWeighted(scorer, dict.fromkeys(others, DEFAULT_EVENT_WEIGHT)) if others else scorer
