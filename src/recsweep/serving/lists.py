"""Top-N lists from a saved model, with each item's score and reasons. Users and items are indices here."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from recsweep.data import Histories, Interactions
from recsweep.scorers.base import Scorer
from recsweep.scorers.top_n import Candidates, top_n
from recsweep.serving.saved_model import SavedModel
from recsweep.util.arrays import Floats, Ints

_REASONS = 3


class ListRequest(NamedTuple):
    """The validated options of a top-N list.

    Attributes:
        n: The length of the list.
        candidates: The items that may be listed.
        context: The code of each context field, with -1 for a field's average.
        ranker: The scorer that orders the list, or None to order it by the model's main scorer.
    """

    n: int
    candidates: Candidates
    context: Ints
    ranker: Scorer | None


class Recommendations(NamedTuple):
    """Top-N lists as users x places arrays, with a row of reasons for each place. A spare place or reason holds -1."""

    items: Ints
    scores: Floats
    reasons: Ints


def recommend_for(model: SavedModel, histories: Histories, request: ListRequest) -> Recommendations:
    """Make a list for each history."""
    histories = replace(histories, context=request.context)
    scorer = request.ranker or model.scorer
    items, scores = top_n(scorer, histories, request.candidates, request.n)
    liked = histories.matrix.copy()
    liked.data = model.training.scale.liked(liked.data)
    if not model.training.for_ranking:
        users = np.repeat(np.arange(len(items), dtype=np.int32), items.shape[1])
        scores = _predict(model, histories, users, items.ravel()).reshape(items.shape)
        if not request.ranker:  # the reasons are then similar items, and a rare item's similarity is noise
            liked.data &= request.candidates.eligible[liked.indices]
    liked.eliminate_zeros()
    return Recommendations(items, scores.astype(np.float64), scorer.reasons(histories, items, liked, _REASONS))


def popular_list(model: SavedModel, request: ListRequest) -> Recommendations:
    """Make the cold-start list, for a user of whom nothing is known: what is trending, or else the popular items."""
    candidates = request.candidates
    if model.trending:
        (listed,) = top_n(
            model.trending, Histories(model.training, np.array([-1], np.int32)), candidates, request.n
        ).items
        items = listed[listed >= 0]
    else:
        items = candidates.by_popularity[candidates.eligible[candidates.by_popularity]][: request.n]
    if model.trending and model.training.for_ranking:
        scores = model.trending.values[items].astype(np.float64)
    else:
        no_users = Histories(model.training, np.empty(0, np.int32), context=request.context)
        scores = _predict(model, no_users, np.full_like(items, -1), items)
    return Recommendations(items[None], scores[None], np.full((1, len(items), _REASONS), -1, np.int32))


def _predict(model: SavedModel, histories: Histories, users: Ints, items: Ints) -> Floats:
    pairs = Interactions(users, items, np.zeros(len(users), np.float32))
    return model.scorer.predict(histories, pairs, model.prediction_scale)
