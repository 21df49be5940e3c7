"""The factorisation machine and its linear baseline, trained by gradient in torch."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, ClassVar

from recsweep.models.base import Epoch, Footprint, Optimizer, Run
from recsweep.models.fm.settings import FmSettings

if TYPE_CHECKING:
    from recsweep.data.folds import TrainingSet


class FactorisationMachine(FmSettings):
    uses_context: ClassVar[bool] = True
    display_names: ClassVar[Mapping[str, str]] = {"fm": "FM", "lr": "LR"}

    def fit(self, data: "TrainingSet", run: Run) -> Iterator[Epoch]:
        from recsweep.models.fm.machine import fit

        return fit(self, data, run)

    def uses_torch(self, optimizer: Optimizer | None) -> bool:
        return True

    @property
    def learns_tastes(self) -> bool:
        return self.embed_dim > 0

    def footprint(self, users: int, items: int, ratings: int) -> Footprint:
        return Footprint(40 * (self.embed_dim + 16) * (users + items))
