"""What a model is: validated settings, and a generator that trains one epoch at a time.

Settings are checked before any work starts, so a model's module imports torch and Numba only inside `fit`.
"""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Literal

from pydantic import Field

from recsweep.settings import Settings

if TYPE_CHECKING:
    from recsweep.data.splits import TrainingSet
    from recsweep.models.factors import Factors

Task = Literal["rating", "click"]
WIDEST = 4096


class Optimizer(Settings):
    name: Literal["sgd", "adam", "adamw", "adagrad"]
    lr: float = Field(gt=0)
    epochs: int = Field(100, ge=1, le=100_000)
    patience: int | None = Field(5, ge=1)
    batch_size: int | None = Field(None, ge=1)
    weight_decay: float | None = Field(0, ge=0)  # None lasts only until `Config.sized`


@dataclass(frozen=True)
class Run:
    """How to train. `optimizer` is None for a model that uses none."""

    optimizer: Optimizer | None
    seed: int
    device: str = "cpu"


@dataclass(frozen=True)
class Epoch:
    """The training loss, and the model so far if it can be scored. The next epoch may overwrite its arrays."""

    loss: float
    factors: "Factors | None"


class Model(Settings):
    uses_optimizer: ClassVar[bool] = True

    target: str = Field(alias="_target_")
    name: str
    task: Task = "rating"
    attributes: bool = False

    @abstractmethod
    def fit(self, data: "TrainingSet", run: Run) -> Iterator[Epoch]:
        """Yield after each epoch: for as long as asked with an optimizer, and until done without one."""

    def uses_torch(self, optimizer: Optimizer | None) -> bool:
        """Torch models run in processes and may use a GPU. All others run in threads."""
        return False

    def check(self, optimizer: Optimizer) -> None:
        """Raise ValueError for optimizer settings that this model would ignore."""

    @property
    def bytes_per_id(self) -> int:
        """The memory that training takes for each user or item, at most."""
        return 256
