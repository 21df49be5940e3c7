"""The scorer that recommends a user's past items. It is the baseline to beat where users return to the same items."""

from dataclasses import dataclass
from typing import ClassVar, Self

from scipy import sparse

from recsweep.data import Histories
from recsweep.scorers.base import ScorerState
from recsweep.scorers.linear import ItemToItem
from recsweep.util.arrays import Floats, Ints


@dataclass
class HistoryScorer(ItemToItem):
    """An item-to-item scorer whose W is the identity, so that a user's most frequent items come first.

    Items outside the history tie at 0, so the rest of a list is filled by popularity.
    """

    kind: ClassVar[str] = "history"

    item_count: int

    def scores(self, histories: Histories) -> Floats:
        """Score each item by its weight in the user's history."""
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
