"""Factors whose users are each the solution of a ridge regression on their history: the fitted form of iALS."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np
from scipy import sparse

from recsweep.arrays import Floats, Ints
from recsweep.kernels.dense import paired_products
from recsweep.kernels.selection import best_in_rows
from recsweep.scorers.base import State
from recsweep.scorers.nearness import cosines_with, unit_rows
from recsweep.scorers.ranker import Profiles, Ranker, require_shapes


class Penalties(NamedTuple):
    """λ and α0. `items` counts those that were trained."""

    penalty: float
    unseen_weight: float
    items: int


@dataclass
class ImplicitFactors(Ranker):
    """score(u, i) = p[u]·q[i], where p[u] = A⁻¹·Σ_j X(u,j)·q[j], and so W(j,i) = q[j]·A⁻¹·q[i] for this user.

    A = Σ_j X(u,j)·q[j]·q[j]ᵀ + α0·QᵀQ + λ·(n + α0·items)·I. QᵀQ is diagonal, and `variances` is that diagonal.
    """

    kind: ClassVar[str] = "implicit factors"

    p: Floats
    q: Floats
    variances: Floats
    penalties: Penalties

    def similarities(self, item: int) -> Floats | None:
        return cosines_with(self._unit, item)

    def reasons(self, users: Ints, lists: Ints, liked: sparse.csr_array, count: int) -> Ints:
        """The items with the largest positive terms of the sum."""
        histories = self._liked_profiles(users, liked)
        reasons = np.full((*lists.shape, count), -1, np.int32)
        for row in np.flatnonzero(np.diff(histories.indptr)).tolist():
            items, weights = _row(histories, row)
            pulls = np.linalg.solve(self._system(self.profiles.matrix, users[row]), self.q[lists[row]].T)
            reasons[row], _ = best_in_rows(weights * (self.q[items] @ pulls).T, items, count, floor=0.0)
        return reasons

    @cached_property
    def _unit(self) -> Floats:
        return unit_rows(self.q)

    def _scores(self, users: Ints) -> Floats:
        return self.p[users] @ self.q.T

    def _pair_scores(self, users: Ints, items: Ints) -> Floats:
        return paired_products(self.p, users, self.q, items)

    def _for(self, profiles: Profiles) -> Self:
        p = profiles.matrix @ self.q
        for user in range(len(p)):
            p[user] = np.linalg.solve(self._system(profiles.matrix, user), p[user])
        return replace(self, profiles=profiles, p=p)

    def _system(self, matrix: sparse.csr_array, user: int) -> Floats:
        """A."""
        penalty, unseen_weight, item_count = self.penalties
        items, weights = _row(matrix, user)
        seen = self.q[items]
        diagonal = unseen_weight * self.variances + penalty * (len(items) + unseen_weight * item_count)
        return (weights * seen.T) @ seen + np.diag(diagonal)

    def _own_state(self) -> State:
        return State({"penalties": self.penalties._asdict()}, {"p": self.p, "q": self.q, "variances": self.variances})

    @classmethod
    def _restored(cls, profiles: Profiles, state: State) -> Self:
        arrays = state.arrays
        users, items = profiles.matrix.shape
        width = len(arrays["variances"])
        require_shapes(arrays, p=(users, width), q=(items, width))
        return cls(profiles, arrays["p"], arrays["q"], arrays["variances"], Penalties(**state.values["penalties"]))


def _row(matrix: sparse.csr_array, row: int) -> tuple[Ints, Floats]:
    span = slice(matrix.indptr[row], matrix.indptr[row + 1])
    return matrix.indices[span], matrix.data[span]
