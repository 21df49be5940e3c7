"""The factorisation machine and its linear baseline, trained by gradient in torch."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, ClassVar

from recsweep.models.base import Epoch, MemoryFootprint, Optimizer, Run
from recsweep.models.fm.settings import FmSettings

if TYPE_CHECKING:
    from recsweep.data import TrainingSet


class FactorisationMachine(FmSettings):
    display_names: ClassVar[Mapping[str, str]] = {"fm": "FM", "lr": "LR"}

    def fit(self, data: "TrainingSet", run: Run) -> Iterator[Epoch]:
        if run.goal.loss == "softmax":
            from recsweep.models.fm.softmax import fit
        else:
            from recsweep.models.fm.machine import fit
        return fit(self, data, run)

    def uses_torch(self, optimizer: Optimizer | None) -> bool:
        return True

    @property
    def uses_context(self) -> bool:
        """A history has no one context."""
        return self.task != "ranking"

    @property
    def is_personalised(self) -> bool:
        return self.embed_dim > 0

    def footprint(self, users: int, items: int, ratings: int) -> MemoryFootprint:
        an_id = 40 * (self.embed_dim + 16)
        if self.task != "ranking":
            return MemoryFootprint(an_id * (users + items))
        return MemoryFootprint(
            an_id * (users + 2 * items) + 256 * users + (150 + 2 * self.embed_dim) * ratings, per_weighting=8 * ratings
        )
