"""Implicit ALS (Hu, Koren and Volinsky), with the regularisation of Rendle and others."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, ClassVar

from recsweep.models.base import Epoch, MemoryFootprint, Run
from recsweep.models.ials.settings import IalsSettings

if TYPE_CHECKING:
    from recsweep.data import TrainingSet


class ImplicitAls(IalsSettings):
    """Matrix factorisation of implicit feedback by alternating least squares."""

    uses_optimizer: ClassVar[bool] = False
    divergence_remedy: ClassVar[str] = "Raise model.penalty."
    display_names: ClassVar[Mapping[str, str]] = {"ials": "iALS"}

    def fit(self, data: "TrainingSet", run: Run) -> Iterator[Epoch]:
        """Train by updating the item factors and then the user factors in each epoch."""
        from recsweep.models.ials.solver import fit

        return fit(self, data, run)

    def footprint(self, users: int, items: int, ratings: int) -> MemoryFootprint:
        """Estimate the memory for the factors, the Gram matrices and X."""
        factors = 4 * (self.k + 16) * (users + items)
        per_worker = 4 * factors + 40 * self.k**2
        return MemoryFootprint(per_worker, per_weighting=16 * ratings, per_scorer=factors + 8 * ratings)
