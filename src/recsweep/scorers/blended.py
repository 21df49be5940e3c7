"""Several scorers as one: the fitted form of a blend."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from scipy import sparse

from recsweep.data import Counts, Histories
from recsweep.kernels.compiling import kernel
from recsweep.scorers.base import KnownIds, Scorer, ScorerState
from recsweep.scorers.top_n import Candidates, top_n_of_scores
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
    counts: Counts
    keeps_seen: bool

    def scores(self, histories: Histories) -> Floats:
        """Add up the members' standardised scores."""
        first = np.ascontiguousarray(self.members[0].scores(histories), np.float32)
        candidates = top_n_of_scores(first.copy(), histories.seen, self._candidates, BLEND_CANDIDATES).items
        total = np.zeros_like(first)
        _add_standardised(total, first, candidates, self.weights[0])
        for member, weight in zip(self.members[1:], self.weights[1:], strict=True):
            _add_standardised(total, np.ascontiguousarray(member.scores(histories), np.float32), candidates, weight)
        return total

    def similarities(self, item: int) -> Floats | None:
        """By the first member that can tell."""
        return next((found for each in self.members if (found := each.similarities(item)) is not None), None)

    def reasons(self, histories: Histories, lists: Ints, liked: sparse.csr_array, count: int) -> Ints:
        """For each item, those of the first member that has any."""
        reasons = super().reasons(histories, lists, liked, count)
        for member in self.members:
            unexplained = (lists >= 0) & (reasons[..., 0] < 0)
            if unexplained.any():
                found = member.reasons(histories, np.where(unexplained, lists, -1), liked, count)
                reasons[unexplained] = found[unexplained]
        return reasons

    def known(self, counts: Counts) -> KnownIds:
        return self.members[0].known(counts)

    def state(self) -> ScorerState:
        arrays = {"users": self.counts.users, "items": self.counts.items}
        return ScorerState({"weights": self.weights, "lists_repeat": self.keeps_seen}, arrays, self.members)

    @classmethod
    def restore(cls, state: ScorerState, shape: tuple[int, int]) -> Self:
        values, arrays, members = state
        counts = Counts(arrays["users"], arrays["items"])
        if tuple(map(len, counts)) != shape or len(members) != len(values["weights"]):
            raise ValueError("its blend's parts differ in number")
        return cls(members, values["weights"], counts, values["lists_repeat"])

    @cached_property
    def _candidates(self) -> Candidates:
        return Candidates.of(self, self.counts, 0, self.keeps_seen)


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
