"""What the scorers share whose score is a sum over the user's history, so that each item's part in it is known."""

from abc import abstractmethod
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np
from scipy import sparse

from recsweep.data.histories import Histories
from recsweep.kernels.compiling import kernel
from recsweep.kernels.products import Compressed, compressed
from recsweep.kernels.selection import keep_best
from recsweep.scorers.base import Scorer, ScorerState, by_blocks
from recsweep.scorers.weighting import Weighting
from recsweep.util.arrays import Floats, Ints


@dataclass
class LinearScorer(Scorer):
    """A scorer with score(u, i) = Σ_j X(u,j)·W(j,i), plus at most a term that does not depend on the history."""

    weighting: Weighting

    def state(self) -> ScorerState:
        """Return the subclass's state, with the weighting."""
        values, arrays, _ = self._own_state()
        return ScorerState({**values, "weighting": asdict(self.weighting)}, arrays)

    @classmethod
    def restore(cls, state: ScorerState, shape: tuple[int, int]) -> Self:
        """Rebuild the weighting, and leave the rest to the subclass."""
        return cls._restored(Weighting(**state.values["weighting"]), state, shape)

    @abstractmethod
    def _own_state(self) -> ScorerState:
        """Return what `_restored` needs."""

    @classmethod
    @abstractmethod
    def _restored(cls, weighting: Weighting, state: ScorerState, shape: tuple[int, int]) -> Self: ...


@dataclass
class ItemToItem(LinearScorer):
    """A ranker whose W is the same for every user."""

    @abstractmethod
    def _weights_of(self, items: Ints) -> Floats:
        """These columns of W, as rows."""

    def reasons(self, histories: Histories, lists: Ints, liked: sparse.csr_array, count: int) -> Ints:
        """The items with the largest positive terms of the sum."""
        terms = compressed(self.weighting.of_histories(histories).multiply(liked > 0).tocsr())
        owners, ranks = np.nonzero(lists >= 0)
        reasons = np.full((*lists.shape, count), -1, np.int32)
        for block, rows, places in by_blocks(lists[owners, ranks], liked.shape[1]):
            weights = np.ascontiguousarray(self._weights_of(block))
            reasons[owners[rows], ranks[rows]] = _largest_terms(terms, owners[rows], weights, places, count)
        return reasons


@kernel
def _largest_terms(histories: Compressed, owners: Ints, weights: Floats, places: Ints, count: int) -> Ints:
    largest = np.empty((len(owners), count), np.int32)
    best = np.empty(count, np.float32)
    terms = np.empty(weights.shape[1], np.float32)
    for row in range(len(owners)):
        start = histories.starts[owners[row]]
        items = histories.columns[start : histories.starts[owners[row] + 1]]
        for n in range(len(items)):
            terms[n] = histories.values[start + n] * weights[places[row], items[n]]
        keep_best(terms[: len(items)], items, 0.0, best, largest[row])
    return largest
