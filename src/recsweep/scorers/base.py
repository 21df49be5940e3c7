"""What a fitted model can do. Users and items are indices here; ids belong to serving."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

from scipy import sparse

from recsweep.data.interactions import Interactions
from recsweep.data.scale import Scale
from recsweep.data.training_set import Counts
from recsweep.util.arrays import Floats, Ints, Mask


@dataclass(frozen=True)
class TrainingInfo:
    """What a scorer was trained on. `noise` is the variance of its validation errors, on the 1-5 scale.

    `ranked_histories` has the users' rows if it was trained to rank them, so that its scores predict no values.
    """

    scale: Scale
    counts: Counts
    noise: float
    ranked_histories: sparse.csr_array | None = None


class Update(NamedTuple):
    """A stored user with new events. Each matrix is one row: the history `before`, what is `added`, and both."""

    user: int
    before: sparse.csr_array
    added: sparse.csr_array
    history: sparse.csr_array


class ScorerState(NamedTuple):
    """A scorer as it is saved: plain values for JSON, arrays of numbers, and any scorers that it is made of."""

    values: Mapping[str, Any]
    arrays: Mapping[str, Any]
    parts: Sequence["Scorer"] = ()


class KnownIds(NamedTuple):
    users: Mask
    items: Mask


class Scorer(ABC):
    """`histories` always has a row of ratings for each user who is asked about, on the user's scale."""

    kind: ClassVar[str]  # its name in a saved model, and in `kinds.KINDS`

    @abstractmethod
    def predict(self, users: Ints, items: Ints, scale: Scale) -> Floats:
        """A prediction for each pair, even with an index that it does not know. A diverged one is NaN."""

    @abstractmethod
    def scores(self, users: Ints, histories: sparse.csr_array) -> Floats:
        """A new users x all items matrix, to rank by."""

    @abstractmethod
    def fold_in(self, histories: sparse.csr_array, training: TrainingInfo) -> "Scorer":
        """A scorer of the same items for new users, who are numbered as the rows of `histories` are."""

    @abstractmethod
    def similarities(self, item: int) -> Floats | None:
        """How near every item is to this one, or None if it has learnt nothing of it."""

    @abstractmethod
    def reasons(self, users: Ints, lists: Ints, liked: sparse.csr_array, count: int) -> Ints:
        """For each item of each user's list, the `liked` items that explain it best. Spare places hold -1."""

    @abstractmethod
    def state(self) -> ScorerState:
        """What `restore` needs."""

    @classmethod
    @abstractmethod
    def restore(cls, state: ScorerState, shape: tuple[int, int]) -> Self:
        """Raise ValueError if the state is not of this many users and items."""

    def updated(self, update: Update, training: TrainingInfo) -> "Scorer":
        """As `fold_in` for one stored user, keeping what only the scorer knows of them, such as their events' ages."""
        return self.fold_in(update.history, training)

    def predict_rows(self, rows: Interactions, scale: Scale) -> Floats:
        """As `predict`, in each row's context if it has learnt any. It reads no row's value."""
        return self.predict(rows.users, rows.items, scale)

    def in_context(self, codes: Ints) -> "Scorer":
        """A scorer for one context, which has a code for each field."""
        return self

    def known(self, counts: Counts) -> KnownIds:
        """The ids that it has learnt about, from these numbers of training rows."""
        return KnownIds(counts.users > 0, counts.items > 0)


def sparse_arrays(name: str, matrix: sparse.csr_array) -> dict[str, Any]:
    """A users x items matrix as it is saved."""
    return {f"{name}_values": matrix.data, f"{name}_items": matrix.indices, f"{name}_starts": matrix.indptr}


def sparse_from(name: str, arrays: Mapping[str, Any], shape: tuple[int, int]) -> sparse.csr_array:
    matrix = sparse.csr_array((arrays[f"{name}_values"], arrays[f"{name}_items"], arrays[f"{name}_starts"]), shape)
    matrix.check_format()
    return matrix
