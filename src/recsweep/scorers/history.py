"""Each user's own items again, the most had first. Where items can be had again, this is the list to beat."""

from dataclasses import dataclass
from typing import ClassVar, Self

from scipy import sparse

from recsweep.arrays import Floats, Ints
from recsweep.scorers.base import State
from recsweep.scorers.ranker import ItemToItem, Profiles


@dataclass
class History(ItemToItem):
    """W is the identity. The rest of a list is a tie, and so goes to the popular items."""

    kind: ClassVar[str] = "history"

    def similarities(self, item: int) -> Floats | None:
        return None

    def _scores(self, users: Ints) -> Floats:
        return self.profiles.matrix[users].toarray()

    def _weights_of(self, items: Ints) -> Floats:
        return sparse.eye_array(self.profiles.matrix.shape[1], dtype="float32", format="csr")[items].toarray()

    def _own_state(self) -> State:
        return State({}, {})

    @classmethod
    def _restored(cls, profiles: Profiles, state: State) -> Self:
        return cls(profiles)
