"""What the scorers share whose score is a sum over the user's history, so that each item's part in it is known."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from recsweep.data.interactions import Interactions, pairs_in_shape
from recsweep.data.scale import Scale
from recsweep.kernels.compiling import kernel
from recsweep.kernels.products import Compressed, compressed
from recsweep.kernels.selection import keep_best
from recsweep.scorers.base import Scorer, ScorerState, TrainingInfo, Update, sparse_arrays, sparse_from
from recsweep.scorers.top_n import by_blocks, pair_scores
from recsweep.scorers.weighting import Weighting
from recsweep.util.arrays import Floats, Ints


class Profiles(NamedTuple):
    """X, with a row for each user, and the rule that made it from their events."""

    matrix: sparse.csr_array
    weighting: Weighting


@dataclass
class LinearScorer(Scorer):
    """score(u, i) = Σ_j X(u,j)·W(j,i), plus at most a term that does not depend on the history."""

    profiles: Profiles

    @abstractmethod
    def _scores(self, users: Ints) -> Floats:
        """A new users x all items matrix."""

    @abstractmethod
    def _own_state(self) -> ScorerState:
        """What `_restored` needs."""

    @classmethod
    @abstractmethod
    def _restored(cls, profiles: Profiles, state: ScorerState) -> Self: ...

    def scores(self, users: Ints, histories: sparse.csr_array) -> Floats:
        """A user's history is in their profile already."""
        return self._scores(users)

    def predict(self, users: Ints, items: Ints, scale: Scale) -> Floats:
        """The scores that lists are ordered by, and 0 for an unknown index."""
        inside = pairs_in_shape(users, items, self.profiles.matrix.shape)
        predictions = np.zeros(len(users))
        predictions[inside] = self._pair_scores(users[inside], items[inside])
        return predictions

    def fold_in(self, histories: sparse.csr_array, training: TrainingInfo) -> Self:
        """Every event counts as new. Dislikes alone make no profile, or they would bring more of the same."""
        entries = histories.tocoo()
        liked = training.scale.liked(entries.data)
        events = Interactions(entries.row, entries.col, training.scale.counts(entries.data))
        kept = np.isin(events.users, events.users[liked])
        weighting = self.profiles.weighting
        return self._for(Profiles(weighting.matrix(events[kept], liked[kept], histories.shape), weighting))

    def updated(self, update: Update, training: TrainingInfo) -> Self:
        """The stored events keep their weights, and so their ages. The added ones are the newest."""
        scale = training.scale
        if not scale.liked(update.history.data).any():
            return self.fold_in(update.history, training)
        weighting = self.profiles.weighting
        items, values = update.added.indices, update.added.data
        profile = self.profiles.matrix[[update.user]].toarray()[0]
        if scale.is_log:
            profile[items] = weighting.after(profile[items], update.before.toarray()[0, items], values)
        else:
            profile[items] = np.where(scale.liked(values), np.maximum(profile[items], 1), weighting.dislike_weight)
        return self._for(Profiles(sparse.csr_array(profile[None]), weighting))

    def state(self) -> ScorerState:
        values, arrays, _ = self._own_state()
        weighting = self.profiles.weighting._asdict()
        return ScorerState(
            {**values, "weighting": weighting}, {**arrays, **sparse_arrays("profile", self.profiles.matrix)}
        )

    @classmethod
    def restore(cls, state: ScorerState, shape: tuple[int, int]) -> Self:
        profiles = Profiles(sparse_from("profile", state.arrays, shape), Weighting(**state.values["weighting"]))
        return cls._restored(profiles, state)

    def _for(self, profiles: Profiles) -> Self:
        """The same model of the items, for other users."""
        return replace(self, profiles=profiles)

    def _pair_scores(self, users: Ints, items: Ints) -> Floats:
        return pair_scores(self._scores, users, items, self.profiles.matrix.shape[1])


@dataclass
class ItemToItem(LinearScorer):
    """A ranker whose W is the same for every user."""

    @abstractmethod
    def _weights_of(self, items: Ints) -> Floats:
        """These columns of W, as rows."""

    def reasons(self, users: Ints, lists: Ints, liked: sparse.csr_array, count: int) -> Ints:
        """The items with the largest positive terms of the sum."""
        histories = compressed(self.profiles.matrix[users].multiply(liked > 0).tocsr())
        owners, ranks = np.nonzero(lists >= 0)
        reasons = np.full((*lists.shape, count), -1, np.int32)
        for block, rows, places in by_blocks(lists[owners, ranks], liked.shape[1]):
            weights = np.ascontiguousarray(self._weights_of(block))
            reasons[owners[rows], ranks[rows]] = _largest_terms(histories, owners[rows], weights, places, count)
        return reasons


def require_shapes(arrays: Mapping[str, Any], **shapes: tuple[int, ...]) -> None:
    """Kernels trust their arguments, so a saved model's arrays are checked first."""
    for name, shape in shapes.items():
        array = arrays[name]
        if array.shape != shape or array.dtype != np.float32 or not array.flags.c_contiguous:
            raise ValueError(f"its ids and its {name} differ in number")


@kernel
def _largest_terms(histories: Compressed, owners: Ints, weights: Floats, places: Ints, count: int) -> Ints:
    largest = np.empty((len(owners), count), np.int32)
    best = np.empty(count, np.float32)
    terms = np.empty(weights.shape[1], np.float32)
    for row in range(len(owners)):
        start = histories.starts[owners[row]]
        items = histories.columns[start : histories.starts[owners[row] + 1]]
        for n in range(len(items)):
            terms[n] = histories.values[start + n] * weights[places[row], items[n]]
        keep_best(terms[: len(items)], items, 0.0, best, largest[row])
    return largest
