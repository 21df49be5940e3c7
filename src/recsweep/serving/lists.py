"""Lists for a block of a saved model's users, with each place's score and reasons. Everything is by index."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
from scipy import sparse

from recsweep.scorers.base import Scorer, Update
from recsweep.scorers.top_n import Candidates, top_n
from recsweep.serving.saved_model import SavedModel
from recsweep.util.arrays import Floats, Ints

_REASONS = 3


class ListRequest(NamedTuple):
    """What is asked of every list. `scorer` is the model's, in `context`. It orders them unless a `ranker` does."""

    n: int
    shelf: Candidates
    context: Ints
    scorer: Scorer
    ranker: Scorer | None


class Recommendations(NamedTuple):
    """Users x places arrays, with a row of reasons for each place. A spare place or reason holds -1."""

    items: Ints
    scores: Floats
    reasons: Ints


def stored_users_lists(model: SavedModel, users: Ints, request: ListRequest) -> Recommendations:
    """In model format 1, a user whose ratings all fell in the test set was not trained on, and is folded in."""
    histories = model.rated[users]
    lists = _lists(model, users, histories, request)
    late = np.flatnonzero((model.training.counts.users[users] == 0) & (np.diff(histories.indptr) > 0))
    if len(late):
        folded = _folded(
            model, histories[late], request, lambda scorer: scorer.fold_in(histories[late], model.training)
        )
        for whole, part in zip(lists, folded, strict=True):
            whole[late] = part
    return lists


def given_list(model: SavedModel, user: int, given: Mapping[int, float], request: ListRequest) -> Recommendations:
    """For a stored user, or with -1 a new one, who has these values by item: a rating replaces, a count adds."""
    training = model.training
    stored = model.rated[[user] if user >= 0 else []]
    merged = dict(zip(stored.indices, stored.data, strict=True))
    for item, value in given.items():
        merged[item] = value + merged.get(item, 0) if training.scale.is_log else value
    history = _as_row(merged, len(model.items))
    if user < 0:
        return _folded(model, history, request, lambda scorer: scorer.fold_in(history, training))
    update = Update(user, stored, _as_row(given, len(model.items)), history)
    return _folded(model, history, request, lambda scorer: scorer.updated(update, training))


def popular_list(model: SavedModel, request: ListRequest) -> Recommendations:
    """For someone of whom nothing is known."""
    shelf = request.shelf
    items = shelf.by_popularity[shelf.eligible[shelf.by_popularity]][: request.n]
    scores = request.scorer.predict(np.full_like(items, -1), items, model.scale_of_scores)
    return Recommendations(items[None], scores[None], np.full((1, len(items), _REASONS), -1, np.int32))


def _as_row(values: Mapping[int, float], items: int) -> sparse.csr_array:
    return sparse.csr_array((np.array(list(values.values()), np.float32), list(values), [0, len(values)]), (1, items))


def _folded(
    model: SavedModel, histories: sparse.csr_array, request: ListRequest, fold: Callable[[Scorer], Scorer]
) -> Recommendations:
    """`fold` turns a scorer into one for the users who have these histories."""
    scorer = fold(model.scorer).in_context(request.context)
    ranker = fold(request.ranker) if request.ranker else None
    return _lists(model, np.arange(histories.shape[0]), histories, request._replace(scorer=scorer, ranker=ranker))


def _lists(model: SavedModel, users: Ints, histories: sparse.csr_array, request: ListRequest) -> Recommendations:
    orderer = request.ranker or request.scorer
    items, scores = top_n(orderer, users, histories, request.shelf, request.n)
    liked = histories.copy()
    liked.data = model.training.scale.liked(histories.data)
    if not model.ranks:
        each_place = np.repeat(users.astype(np.int32), items.shape[1])
        scores = request.scorer.predict(each_place, items.ravel(), model.training.scale).reshape(items.shape)
        if not request.ranker:  # its reasons are neighbours, and a rare item's nearness is noise
            liked.data &= request.shelf.eligible[histories.indices]
    liked.eliminate_zeros()
    return Recommendations(items, scores.astype(np.float64), orderer.reasons(users, items, liked, _REASONS))
