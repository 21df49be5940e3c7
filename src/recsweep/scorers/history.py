"""Each user's own items again, the most had first. Where items can be had again, this is the list to beat."""

from dataclasses import dataclass
from typing import ClassVar, Self

from scipy import sparse

from recsweep.scorers.base import ScorerState
from recsweep.scorers.linear import ItemToItem, Profiles
from recsweep.util.arrays import Floats, Ints


@dataclass
class HistoryScorer(ItemToItem):
    """W is the identity. The rest of a list is a tie, and so goes to the popular items."""

    kind: ClassVar[str] = "history"

    def similarities(self, item: int) -> Floats | None:
        return None

    def _scores(self, users: Ints) -> Floats:
        return self.profiles.matrix[users].toarray()

    def _weights_of(self, items: Ints) -> Floats:
        return sparse.eye_array(self.profiles.matrix.shape[1], dtype="float32", format="csr")[items].toarray()

    def _own_state(self) -> ScorerState:
        return ScorerState({}, {})

    @classmethod
    def _restored(cls, profiles: Profiles, state: ScorerState) -> Self:
        return cls(profiles)
