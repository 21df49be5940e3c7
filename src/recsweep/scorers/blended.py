"""Several scorers as one: the fitted form of a blend."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from scipy import sparse

from recsweep.data.interactions import pairs_in_shape
from recsweep.data.scale import Scale
from recsweep.data.training_set import Counts
from recsweep.kernels.compiling import kernel
from recsweep.scorers.base import KnownIds, Scorer, ScorerState, TrainingInfo, Update, sparse_arrays, sparse_from
from recsweep.scorers.top_n import Candidates, pair_scores, top_n_of_scores
from recsweep.util.arrays import Floats, Ints

BLEND_CANDIDATES = 300


@dataclass
class Blended(Scorer):
    """score(u, i) = Σ_m weight_m·(score_m(u, i) - mean_m(u)) / deviation_m(u), over the members m.

    A user's means and deviations are over their candidates: the start of the first member's list for them, before any
    filter. Every item is scored so, which lets a filtered list reach past the candidates.
    """

    kind: ClassVar[str] = "blend"

    members: Sequence[Scorer]
    weights: Sequence[float]
    histories: sparse.csr_array
    counts: Counts
    keeps_seen: bool

    def scores(self, users: Ints, histories: sparse.csr_array) -> Floats:
        """It has its users' histories already."""
        return self._scores(users)

    def predict(self, users: Ints, items: Ints, scale: Scale) -> Floats:
        """The scores that lists are ordered by. An unknown index has 0, as the mean candidate has."""
        inside = pairs_in_shape(users, items, self.histories.shape)
        predictions = np.zeros(len(users))
        predictions[inside] = pair_scores(self._scores, users[inside], items[inside], self.histories.shape[1])
        return predictions

    def fold_in(self, histories: sparse.csr_array, training: TrainingInfo) -> Self:
        return self._for([member.fold_in(histories, training) for member in self.members], histories)

    def updated(self, update: Update, training: TrainingInfo) -> Self:
        return self._for([member.updated(update, training) for member in self.members], update.history)

    def similarities(self, item: int) -> Floats | None:
        """By the first member that can tell."""
        return next((found for each in self.members if (found := each.similarities(item)) is not None), None)

    def reasons(self, users: Ints, lists: Ints, liked: sparse.csr_array, count: int) -> Ints:
        """For each item, those of the first member that has any."""
        reasons = np.full((*lists.shape, count), -1, np.int32)
        for member in self.members:
            unexplained = (lists >= 0) & (reasons[..., 0] < 0)
            if unexplained.any():
                found = member.reasons(users, np.where(unexplained, lists, -1), liked, count)
                reasons[unexplained] = found[unexplained]
        return reasons

    def known(self, counts: Counts) -> KnownIds:
        return self.members[0].known(counts)

    def state(self) -> ScorerState:
        arrays = {**sparse_arrays("history", self.histories), "users": self.counts.users, "items": self.counts.items}
        return ScorerState({"weights": self.weights, "lists_repeat": self.keeps_seen}, arrays, self.members)

    @classmethod
    def restore(cls, state: ScorerState, shape: tuple[int, int]) -> Self:
        values, arrays, members = state
        counts = Counts(arrays["users"], arrays["items"])
        if tuple(map(len, counts)) != shape or len(members) != len(values["weights"]):
            raise ValueError("its blend's parts differ in number")
        return cls(members, values["weights"], sparse_from("history", arrays, shape), counts, values["lists_repeat"])

    @cached_property
    def _shelf(self) -> Candidates:
        return Candidates.of(self, self.counts, 0, self.keeps_seen)

    def _for(self, members: Sequence[Scorer], histories: sparse.csr_array) -> Self:
        """The same blend, for other users."""
        folded = replace(self, members=members, histories=histories)
        folded._shelf = self._shelf  # which takes a sort of all the items
        return folded

    def _scores(self, users: Ints) -> Floats:
        histories = self.histories[users]
        first = np.ascontiguousarray(self.members[0].scores(users, histories), np.float32)
        candidates = top_n_of_scores(first.copy(), histories, self._shelf, BLEND_CANDIDATES).items
        total = np.zeros_like(first)
        _add_standardised(total, first, candidates, self.weights[0])
        for member, weight in zip(self.members[1:], self.weights[1:], strict=True):
            scores = np.ascontiguousarray(member.scores(users, histories), np.float32)
            _add_standardised(total, scores, candidates, weight)
        return total


@kernel
def _add_standardised(total: Floats, scores: Floats, candidates: Ints, weight: float) -> None:
    """A member that scores all of a user's candidates alike adds nothing."""
    for row in range(len(total)):
        chosen = scores[row][candidates[row][candidates[row] >= 0]].astype(np.float64)
        if not len(chosen) or chosen.min() == chosen.max():
            continue
        mean = np.float32(chosen.mean())
        factor = np.float32(weight / chosen.std())
        for item in range(total.shape[1]):
            total[row, item] += (scores[row, item] - mean) * factor
