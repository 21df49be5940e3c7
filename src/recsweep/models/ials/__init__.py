"""Implicit ALS (Hu, Koren and Volinsky), with the penalties of Rendle and others."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, ClassVar

from recsweep.models.base import Epoch, MemoryFootprint, Run
from recsweep.models.ials.settings import IalsSettings

if TYPE_CHECKING:
    from recsweep.data import TrainingSet


class ImplicitAls(IalsSettings):
    uses_optimizer: ClassVar[bool] = False
    divergence_remedy: ClassVar[str] = "Raise model.penalty."
    display_names: ClassVar[Mapping[str, str]] = {"ials": "iALS"}

    def fit(self, data: "TrainingSet", run: Run) -> Iterator[Epoch]:
        from recsweep.models.ials.solver import fit

        return fit(self, data, run)

    def footprint(self, users: int, items: int, ratings: int) -> MemoryFootprint:
        factors = 4 * (self.k + 16) * (users + items)
        return MemoryFootprint(
            4 * factors + 40 * self.k**2, per_weighting=16 * ratings, per_scorer=factors + 8 * ratings
        )
