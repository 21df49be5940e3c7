"""What a model is: validated settings, and a generator that trains one epoch at a time.

Settings are checked before any work starts, so a model's class imports torch and Numba only inside `fit`.
"""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Literal

from pydantic import Field

from recsweep.util.arrays import Floats
from recsweep.util.settings import Settings

if TYPE_CHECKING:
    from recsweep.data import TrainingSet
    from recsweep.scorers.base import Scorer

Loss = Literal["squared", "logistic", "softmax"]
MAX_FACTORS = 4096


class Optimizer(Settings):
    name: Literal["sgd", "adam", "adamw", "adagrad"]
    lr: float = Field(gt=0)
    batch_size: int | None = Field(None, ge=1)
    weight_decay: float | None = Field(0, ge=0)  # a model never gets None, which asks for its `default_weight_decay`


@dataclass(frozen=True)
class TrainingGoal:
    """What the task asks of a model: a target for each training rating, and the loss between score and target.

    `constant` is the best score to give every row alike. With `keeps_seen`, a list may repeat what its user has had.
    """

    targets: Floats
    loss: Loss
    constant: float
    keeps_seen: bool = False


@dataclass(frozen=True)
class Run:
    """How to train. `optimizer` is None for a model that uses none."""

    goal: TrainingGoal
    optimizer: Optimizer | None
    seed: int
    device: str = "cpu"


@dataclass(frozen=True)
class Epoch:
    """The training loss, and the model so far if it can be scored. The next epoch may overwrite its arrays."""

    loss: float
    scorer: "Scorer | None"


@dataclass(frozen=True)
class MemoryFootprint:
    """Upper bounds in bytes: on what one training takes, and on what it leaves in its fold's memo.

    `per_weighting` is left there too, for each set of a ranking model's weights. `per_scorer` is what the result holds, if
    that is known to be less than the training takes.
    """

    per_worker: int
    per_fold: int = 0
    per_weighting: int = 0
    per_scorer: int | None = None


class Model(Settings):
    uses_optimizer: ClassVar[bool] = True
    uses_seed: ClassVar[bool] = True
    needs_repeats: ClassVar[bool] = False
    max_items: ClassVar[int | None] = None  # a model with a limit is left out of a comparison that is too large for it
    display_names: ClassVar[Mapping[str, str]] = {}
    divergence_remedy: ClassVar[str] = "Lower optimizer.lr, or regularise more."
    memory_remedy: ClassVar[str] = "Use fewer workers=, fewer split.folds, a smaller model or less data."

    target: str = Field(alias="_target_")
    name: str
    task: str = "rating"
    attributes: bool = False

    @abstractmethod
    def fit(self, data: "TrainingSet", run: Run) -> Iterator[Epoch]:
        """Yield after each epoch: for as long as asked if it has `optimizer.epochs`, and otherwise until done."""

    @property
    def display_name(self) -> str:
        return self.display_names.get(self.name, self.name)

    @property
    def parts(self) -> list["Model"]:
        """The models that are trained: itself, unless it is made of others."""
        return [self]

    @property
    def uses_attributes(self) -> bool:
        return self.attributes

    @property
    def graph_files(self) -> list[str]:
        """The files that it needs in `data.items.links`."""
        return []

    @property
    def uses_context(self) -> bool:
        return False

    @property
    def is_personalised(self) -> bool:
        """Whether two users can get the items in different orders."""
        return True

    def footprint(self, users: int, items: int, ratings: int) -> MemoryFootprint:
        return MemoryFootprint(256 * (users + items))

    def default_weight_decay(self, ratings: int) -> float:
        """Weight decay competes with a mean loss, of which more data leaves each id less."""
        return float(f"{5 / max(ratings, 100_000):.2g}")

    def uses_torch(self, optimizer: Optimizer | None) -> bool:
        """Torch models run in processes and may use a GPU. All others run in threads."""
        return False

    def check(self, optimizer: Optimizer) -> None:
        """Raise ValueError for optimizer settings that this model would ignore."""
