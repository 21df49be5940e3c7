"""A baseline's scorer, with a second scorer for the requests that a baseline cannot answer."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy import sparse

from recsweep.data import Counts, Histories, Interactions, Scale
from recsweep.scorers.base import KnownIds, Scorer, ScorerState
from recsweep.util.arrays import Floats, Ints, Mask


@dataclass
class WithFallback(Scorer):
    """A baseline for the users that it was trained on, and a fallback for new users and for similar items.

    A baseline knows nothing of which items go together. If it ignores histories altogether, the fallback also answers
    for a known user with added interactions.
    """

    kind: ClassVar[str] = "with fallback"

    baseline: Scorer
    fallback: Scorer

    def scores(self, histories: Histories) -> Floats:
        """Score each history with the scorer that answers for it."""
        scores = self.baseline.scores(histories)
        if len(rows := np.flatnonzero(self._falls_back(histories))):
            scores[rows] = self.fallback.scores(histories[rows])
        return scores

    def predict(self, histories: Histories, pairs: Interactions, scale: Scale) -> Floats:
        """Score given pairs with the baseline."""
        return self.baseline.predict(histories, pairs, scale)

    def similarities(self, item: int) -> Floats | None:
        """Return the fallback's similarities."""
        return self.fallback.similarities(item)

    @property
    def similarity_meaning(self) -> str:
        """What the fallback's similar items are."""
        return self.fallback.similarity_meaning

    def reasons(self, histories: Histories, lists: Ints, liked: sparse.csr_array, count: int) -> Ints:
        """Explain each list by the scorer that made it."""
        reasons = self.baseline.reasons(histories, lists, liked, count)
        if len(rows := np.flatnonzero(self._falls_back(histories))):
            reasons[rows] = self.fallback.reasons(histories[rows], lists[rows], liked[rows], count)
        return reasons

    def known(self, counts: Counts) -> KnownIds:
        """Mark the users and items that the baseline knows."""
        return self.baseline.known(counts)

    def state(self) -> ScorerState:
        """Return what `restore` needs."""
        return ScorerState({}, {}, (self.baseline, self.fallback))

    @classmethod
    def restore(cls, state: ScorerState, shape: tuple[int, int]) -> Self:
        """Rebuild a saved scorer."""
        return cls(*state.parts)

    def _falls_back(self, histories: Histories) -> Mask:
        if not self.baseline.reads_history:
            return histories.needs_fold_in
        return (histories.users < 0) | (histories.training.counts.users[histories.users] == 0)
