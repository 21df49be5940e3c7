"""The `optimizer` section, under which users also type the settings of stopping."""

from collections.abc import Iterable

from pydantic import Field

from recsweep.evaluation.stopping import Stopping
from recsweep.models.base import Optimizer
from recsweep.util.settings import Settings


class StoppingSection(Settings):
    """The whole section, for a model that trains in epochs without an optimizer."""

    epochs: int = Field(100, ge=1, le=100_000)
    patience: int | None = Field(5, ge=1)

    def stopping(self, checkpoints: Iterable[float]) -> Stopping:
        """The checkpoints are multiples of `epochs`."""
        return Stopping(self.epochs, self.patience, tuple(max(1, round(share * self.epochs)) for share in checkpoints))


class OptimizerSection(StoppingSection, Optimizer):
    pass


def optimizer_in(section: StoppingSection | None) -> OptimizerSection | None:
    return section if isinstance(section, OptimizerSection) else None
