"""The scorer of a blend, which combines the scores of several scorers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Self

import numpy as np
from scipy import sparse

from recsweep.data import Counts, Histories
from recsweep.kernels.compiling import kernel
from recsweep.scorers.base import KnownIds, Scorer, ScorerState
from recsweep.scorers.top_n import Candidates, top_n_of_scores
from recsweep.util.arrays import Floats, Ints
from recsweep.util.memo import Memo

BLEND_CANDIDATES = 300


@dataclass
class Blended(Scorer):
    """A weighted sum of the members' standardised scores.

        score(u, i) = Σ_m weight_m·(score_m(u, i) - mean_m(u)) / deviation_m(u)

    A user's means and deviations are taken over the first member's top `BLEND_CANDIDATES` items for that user, before
    any filter. All items are then scored with them, so a filtered list can reach beyond those candidates.

    Attributes:
        members: The scorers to combine.
        weights: Each member's weight.
        keeps_seen: Whether the candidates may include items that the user has interacted with.
    """

    kind: ClassVar[str] = "blend"

    members: Sequence[Scorer]
    weights: Sequence[float]
    keeps_seen: bool
    _memo: Memo = field(default_factory=Memo, init=False, repr=False, compare=False)

    def scores(self, histories: Histories) -> Floats:
        """Add up the members' standardised scores."""
        first = np.ascontiguousarray(self.members[0].scores(histories), np.float32)
        cache = self._memo.recent("candidates", histories.training.sequences)
        eligible = cache("candidates", lambda: Candidates.of(self, histories.training, 0, self.keeps_seen))
        candidates = top_n_of_scores(first.copy(), histories.seen, eligible, BLEND_CANDIDATES).items
        total = np.zeros_like(first)
        _add_standardised(total, first, candidates, self.weights[0])
        for member, weight in zip(self.members[1:], self.weights[1:], strict=True):
            _add_standardised(total, np.ascontiguousarray(member.scores(histories), np.float32), candidates, weight)
        return total

    def similarities(self, item: int) -> Floats | None:
        """Return the similarities of the first member that has any for this item."""
        return next((values for member in self.members if (values := member.similarities(item)) is not None), None)

    def reasons(self, histories: Histories, lists: Ints, liked: sparse.csr_array, count: int) -> Ints:
        """Explain each item by the reasons of the first member that has any for it."""
        reasons = super().reasons(histories, lists, liked, count)
        for member in self.members:
            unexplained = (lists >= 0) & (reasons[..., 0] < 0)
            if unexplained.any():
                member_reasons = member.reasons(histories, np.where(unexplained, lists, -1), liked, count)
                reasons[unexplained] = member_reasons[unexplained]
        return reasons

    def known(self, counts: Counts) -> KnownIds:
        """Mark the users and items that the first member knows."""
        return self.members[0].known(counts)

    def state(self) -> ScorerState:
        """Return what `restore` needs."""
        return ScorerState({"weights": self.weights, "lists_repeat": self.keeps_seen}, {}, self.members)

    @classmethod
    def restore(cls, state: ScorerState, shape: tuple[int, int]) -> Self:
        """Rebuild a saved blend."""
        values, _, members = state
        if len(members) != len(values["weights"]):
            raise ValueError("its blend's parts differ in number")
        return cls(members, values["weights"], values["lists_repeat"])


@kernel
def _add_standardised(total: Floats, scores: Floats, candidates: Ints, weight: float) -> None:
    """Add a member's weighted z-scores to `total`. Nothing is added for a user whose candidates all score alike."""
    for row in range(len(total)):
        chosen = scores[row][candidates[row][candidates[row] >= 0]].astype(np.float64)
        if not len(chosen) or chosen.min() == chosen.max():
            continue
        mean = np.float32(chosen.mean())
        factor = np.float32(weight / chosen.std())
        for item in range(total.shape[1]):
            total[row, item] += (scores[row, item] - mean) * factor
