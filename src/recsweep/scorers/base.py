"""The interface of a trained model. Users and items are indices here; ids belong to `serving`."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from scipy import sparse

from recsweep.data import Counts, Histories, Interactions, Scale
from recsweep.data.interactions import pairs_in_shape
from recsweep.util.arrays import Floats, Ints, Mask

_BLOCK_CELLS = 1 << 22
_BLOCK_STEP = 64  # block sizes are multiples of this, which the dense kernels handle without padding


class ScorerState(NamedTuple):
    """A scorer as it is saved: plain values for JSON, arrays of numbers, and any scorers that it is made of."""

    values: Mapping[str, Any]
    arrays: Mapping[str, Any]
    parts: Sequence["Scorer"] = ()


class KnownIds(NamedTuple):
    """The users and the items that a scorer has learnt something about."""

    users: Mask
    items: Mask


class Scorer(ABC):
    """A trained model, which scores items for the histories that it is given.

    Validation, the test, `recommend` and the server all call it in the same way. A subclass needs `scores`, `state`
    and `restore`. Similar items and reasons are optional.
    """

    kind: ClassVar[str]  # its name in a saved model, and in `registry.SCORERS`

    @property
    def reads_history(self) -> bool:
        """Whether its scores can differ between users."""
        return True

    @abstractmethod
    def scores(self, histories: Histories) -> Floats:
        """Score every item for each history. The caller may overwrite the users x items result."""

    @abstractmethod
    def state(self) -> ScorerState:
        """Return what `restore` needs."""

    @classmethod
    @abstractmethod
    def restore(cls, state: ScorerState, shape: tuple[int, int]) -> Self:
        """Rebuild a saved scorer. Raise ValueError if the state does not fit this number of users and items."""

    def predict(self, histories: Histories, pairs: Interactions, scale: Scale) -> Floats:
        """Score given pairs, whose `users` are places in `histories`. Their values are not read.

        A model of ratings or clicks overrides this to predict on `scale`, with NaN where it has diverged. By default,
        a pair gets its entry of `scores`, and 0 if an index is out of range.
        """
        inside = pairs_in_shape(pairs.users, pairs.items, histories.shape)
        predictions = np.zeros(len(pairs))
        predictions[inside] = self._pair_scores(histories, pairs.users[inside], pairs.items[inside])
        return predictions

    def similarities(self, item: int) -> Floats | None:
        """Return every item's similarity to this one, or None if the scorer cannot tell."""
        return None

    @property
    def similarity_meaning(self) -> str:
        """A sentence on what its similar items are, if they are not simply alike."""
        return ""

    def reasons(self, histories: Histories, lists: Ints, liked: sparse.csr_array, count: int) -> Ints:
        """Explain each item of each user's list by up to `count` of the user's `liked` items. Spare places hold -1."""
        return np.full((*lists.shape, count), -1, np.int32)

    def known(self, counts: Counts) -> KnownIds:
        """Mark the users and items that the scorer has learnt about, given their numbers of training interactions."""
        return KnownIds(counts.users > 0, counts.items > 0)

    def _pair_scores(self, histories: Histories, users: Ints, items: Ints) -> Floats:
        """Score pairs whose indices are in range. Override it where that is cheaper than scoring all items."""
        scores = np.empty(len(users))
        for block, rows, places in by_blocks(users, histories.shape[1]):
            scores[rows] = self.scores(histories[block])[places, items[rows]]
        return scores


def block_size(items: int) -> int:
    """Return the number of users whose scores for all items are held in memory at once."""
    return max(_BLOCK_CELLS // items // _BLOCK_STEP, 1) * _BLOCK_STEP


def by_blocks(ids: Ints, items: int) -> Iterator[tuple[Ints, Ints, Ints]]:
    """Split the distinct ids into blocks of `block_size(items)`.

    Yield each block, the rows of `ids` that hold one of its ids, and each such row's place in the block.
    """
    order = np.argsort(ids, kind="stable")
    distinct, starts, places = np.unique(ids[order], return_index=True, return_inverse=True)
    starts = np.append(starts, len(ids))
    step = block_size(items)
    for first in range(0, len(distinct), step):
        span = slice(starts[first], starts[min(first + step, len(distinct))])
        yield distinct[first : first + step], order[span], places[span] - first


def sparse_arrays(name: str, matrix: sparse.csr_array) -> dict[str, Any]:
    """Convert a sparse users x items matrix to the named arrays that are saved."""
    return {f"{name}_values": matrix.data, f"{name}_items": matrix.indices, f"{name}_starts": matrix.indptr}


def sparse_from(name: str, arrays: Mapping[str, Any], shape: tuple[int, int]) -> sparse.csr_array:
    """Rebuild a matrix from its `sparse_arrays`, and check its format."""
    matrix = sparse.csr_array((arrays[f"{name}_values"], arrays[f"{name}_items"], arrays[f"{name}_starts"]), shape)
    matrix.check_format()
    return matrix
