"""The scorer of any model that was trained on several event types."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import ClassVar, Self

from scipy import sparse

from recsweep.data import Counts, Histories, Interactions, Scale
from recsweep.scorers.base import KnownIds, Scorer, ScorerState
from recsweep.util.arrays import Floats, Ints


@dataclass
class EventWeighted(Scorer):
    """A scorer that is shown every history under the event weights that it was trained with."""

    kind: ClassVar[str] = "event weighted"

    scorer: Scorer
    event_weights: Mapping[str, float]

    @property
    def reads_history(self) -> bool:
        """Whether the scorer's scores can differ between users."""
        return self.scorer.reads_history

    def scores(self, histories: Histories) -> Floats:
        """Score the weighted histories."""
        return self.scorer.scores(self._weighted(histories))

    def predict(self, histories: Histories, pairs: Interactions, scale: Scale) -> Floats:
        """Score given pairs from the weighted histories."""
        return self.scorer.predict(self._weighted(histories), pairs, scale)

    def similarities(self, item: int) -> Floats | None:
        """Return the scorer's similarities."""
        return self.scorer.similarities(item)

    @property
    def similarity_meaning(self) -> str:
        """What the scorer's similar items are."""
        return self.scorer.similarity_meaning

    def reasons(self, histories: Histories, lists: Ints, liked: sparse.csr_array, count: int) -> Ints:
        """Explain each item by the events that have a weight."""
        weighted = self._weighted(histories)
        return self.scorer.reasons(weighted, lists, liked.multiply(weighted.matrix > 0).tocsr(), count)

    def known(self, counts: Counts) -> KnownIds:
        """Mark the users and items that the scorer knows."""
        return self.scorer.known(counts)

    def state(self) -> ScorerState:
        """Return what `restore` needs."""
        return ScorerState({"event_weights": dict(self.event_weights)}, {}, (self.scorer,))

    @classmethod
    def restore(cls, state: ScorerState, shape: tuple[int, int]) -> Self:
        """Rebuild a saved scorer."""
        (scorer,) = state.parts
        return cls(scorer, state.values["event_weights"])

    def _weighted(self, histories: Histories) -> Histories:
        return replace(histories, training=replace(histories.training, event_weights=self.event_weights))
