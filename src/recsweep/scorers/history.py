"""Each user's own items again, the most had first. Where items can be had again, this is the list to beat."""

from dataclasses import dataclass
from typing import ClassVar, Self

from scipy import sparse

from recsweep.data import Histories
from recsweep.scorers.base import ScorerState
from recsweep.scorers.linear import ItemToItem
from recsweep.util.arrays import Floats, Ints


@dataclass
class HistoryScorer(ItemToItem):
    """W is the identity. The rest of a list is a tie, and so goes to the popular items."""

    kind: ClassVar[str] = "history"

    item_count: int

    def scores(self, histories: Histories) -> Floats:
        return self.weighting.of_histories(histories).toarray()

    def _weights_of(self, items: Ints) -> Floats:
        return sparse.eye_array(self.item_count, dtype="float32", format="csr")[items].toarray()

    def state(self) -> ScorerState:
        """Return what `restore` needs."""
        return self._state({})

    @classmethod
    def restore(cls, state: ScorerState, shape: tuple[int, int]) -> Self:
        """Rebuild a saved scorer."""
        return cls._restore(state, {}, item_count=shape[1])
