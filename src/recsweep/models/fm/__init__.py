"""The factorisation machine and its linear baseline, trained by gradient descent in torch."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, ClassVar

from recsweep.models.base import Epoch, MemoryFootprint, Optimizer, Run
from recsweep.models.fm.settings import FmSettings

if TYPE_CHECKING:
    from recsweep.data import TrainingSet


class FactorisationMachine(FmSettings):
    """A factorisation machine for ratings, clicks or ranking."""

    display_names: ClassVar[Mapping[str, str]] = {"fm": "FM", "lr": "LR"}

    def fit(self, data: "TrainingSet", run: Run) -> Iterator[Epoch]:
        """Train with the task's loss: squared, logistic or sampled softmax."""
        if run.goal.loss == "softmax":
            from recsweep.models.fm.softmax import fit
        else:
            from recsweep.models.fm.machine import fit
        return fit(self, data, run)

    def uses_torch(self, optimizer: Optimizer | None) -> bool:
        """Return True, as every optimizer runs in torch."""
        return True

    @property
    def uses_context(self) -> bool:
        """Whether context is used. Ranking uses none, as it scores a history, which has no single context."""
        return self.task != "ranking"

    @property
    def is_personalised(self) -> bool:
        """Whether there are embeddings. A linear model ranks the items identically for every user."""
        return self.embed_dim > 0

    def footprint(self, users: int, items: int, ratings: int) -> MemoryFootprint:
        """Estimate the memory for the embeddings and, in ranking, for the histories."""
        per_id = 40 * (self.embed_dim + 16)
        if self.task != "ranking":
            return MemoryFootprint(per_id * (users + items))
        per_worker = per_id * (users + 2 * items) + 256 * users + (150 + 2 * self.embed_dim) * ratings
        return MemoryFootprint(per_worker, per_weighting=8 * ratings)
