"""The `optimizer` section, which also holds the number of epochs and the early stopping settings."""

from collections.abc import Iterable

from pydantic import Field

from recsweep.evaluation.stopping import Stopping
from recsweep.models.base import Optimizer
from recsweep.util.settings import Settings


class StoppingSection(Settings):
    """The `optimizer` section of a model that trains in epochs but has no optimizer, such as iALS."""

    epochs: int = Field(100, ge=1, le=100_000)
    patience: int | None = Field(5, ge=1)

    def stopping(self, checkpoints: Iterable[float]) -> Stopping:
        """Build the stopping rule. Each checkpoint is given as a multiple of `epochs`."""
        return Stopping(self.epochs, self.patience, tuple(max(1, round(share * self.epochs)) for share in checkpoints))


class OptimizerSection(StoppingSection, Optimizer):
    """The `optimizer` section of a model that has an optimizer."""


def optimizer_in(section: StoppingSection | None) -> OptimizerSection | None:
    """Return the section if it names an optimizer, and otherwise None."""
    return section if isinstance(section, OptimizerSection) else None
