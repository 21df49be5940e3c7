"""The interface of a model: validated hyperparameters, and a generator that trains one epoch at a time.

Settings are validated before any work starts. To keep that fast, a model imports torch and Numba only inside `fit`.
"""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from recsweep.util.arrays import Floats
from recsweep.util.settings import Settings

if TYPE_CHECKING:
    from recsweep.data import TrainingSet
    from recsweep.scorers.base import Scorer

Loss = Literal["squared", "logistic", "softmax"]
MAX_FACTORS = 4096
EVENT_WEIGHTS = "model.event_weights."  # followed by the name of an event type
DEFAULT_EVENT_WEIGHT = 0.3


class Optimizer(Settings):
    """The optimizer's settings, as a model receives them.

    Attributes:
        name: The algorithm.
        lr: The learning rate.
        batch_size: The number of interactions in a mini-batch, or None for the model's default.
        weight_decay: The weight decay. None is replaced by the model's `default_weight_decay` before training.
    """

    name: Literal["sgd", "adam", "adamw", "adagrad"]
    lr: float = Field(gt=0)
    batch_size: int | None = Field(None, ge=1)
    weight_decay: float | None = Field(0, ge=0)


@dataclass(frozen=True)
class TrainingGoal:
    """What the task asks a model to learn.

    Attributes:
        targets: The target of each training interaction.
        loss: The loss between a score and its target.
        constant: The best constant score.
        keeps_seen: Whether a top-N list may include items that its user has interacted with.
    """

    targets: Floats
    loss: Loss
    constant: float
    keeps_seen: bool = False


@dataclass(frozen=True)
class Run:
    """The options of one training run, as passed to `Model.fit`.

    Attributes:
        goal: The task's targets and loss.
        optimizer: The optimizer's `name`, `lr`, `batch_size` and `weight_decay`, or None if the model uses none.
        seed: The seed from which the model must take all its randomness.
        device: "cpu" or "cuda".
    """

    goal: TrainingGoal
    optimizer: Optimizer | None
    seed: int
    device: str = "cpu"


@dataclass(frozen=True)
class Epoch:
    """The result of one training epoch, as yielded by `Model.fit`.

    Attributes:
        loss: The training loss. NaN or infinity means that training has diverged.
        scorer: The model so far, such as `Factors`, or None if it cannot be scored after this epoch. The last epoch
            must have one. The next epoch may overwrite its arrays.
    """

    loss: float
    scorer: "Scorer | None"


@dataclass(frozen=True)
class MemoryFootprint:
    """Upper bounds on a model's memory use, in bytes.

    Attributes:
        per_worker: The memory that one training run takes.
        per_fold: The memory that stays in each fold's cache.
        per_weighting: The memory that stays in a fold's cache for each of a ranking model's interaction weightings.
        per_scorer: The memory that the trained scorer holds, if that is known to be less than `per_worker`.
    """

    per_worker: int
    per_fold: int = 0
    per_weighting: int = 0
    per_scorer: int | None = None


class Model(Settings):
    """The base class of every model, built in or custom.

    A subclass declares its hyperparameters as pydantic fields and implements `fit`. The attributes from
    `uses_optimizer` onwards are class variables, which a subclass may override.

    Attributes:
        target: The import path of the class, written `_target_` in YAML.
        name: The model's name in the configuration.
        task: "rating", "click" or "ranking".
        attributes: Whether to train on the users' and items' attributes.
        event_weights: The weight of each other event type, relative to the target. The data that `fit` gets, and the
            histories that its scorer gets, are already weighted by them.
        uses_optimizer: Whether the model takes the `optimizer` settings.
        uses_seed: Whether the result depends on `Run.seed`.
        needs_repeats: Whether the model only makes sense if seen items may be recommended (`data.seen=keep`).
        needs_times: Whether the model reads the calendar, so that its data must have times.
        uses_order: Whether the model reads the order of each history, so that any times should be read.
        max_items: The number of items above which a comparison leaves the model out, unless the user names it.
        display_names: The label to show for each `name`.
        divergence_remedy: The advice that is shown when training diverges.
        memory_remedy: The advice that is shown when training would not fit in memory.
    """

    uses_optimizer: ClassVar[bool] = True
    uses_seed: ClassVar[bool] = True
    needs_repeats: ClassVar[bool] = False
    needs_times: ClassVar[bool] = False
    uses_order: ClassVar[bool] = False
    max_items: ClassVar[int | None] = None
    display_names: ClassVar[Mapping[str, str]] = {}
    divergence_remedy: ClassVar[str] = "Lower optimizer.lr, or regularise more."
    memory_remedy: ClassVar[str] = "Use fewer workers=, fewer split.folds, a smaller model or less data."

    target: str = Field(alias="_target_")
    name: str
    task: str = "rating"
    attributes: bool = False
    event_weights: dict[str, Annotated[float, Field(ge=0, le=1000)]] = Field(default_factory=dict)

    @abstractmethod
    def fit(self, data: "TrainingSet", run: Run) -> Iterator[Epoch]:
        """Train the model, yielding after each epoch.

        A model with `optimizer.epochs` keeps yielding until the caller stops it. Any other model yields until it is
        done.

        Args:
            data: The training interactions of one fold, with the users' and items' ids and attributes.
            run: The targets, the optimizer's settings, the seed and the device.

        Returns:
            An iterator with an `Epoch` for each epoch.
        """

    @property
    def display_name(self) -> str:
        """The model's label in reports."""
        return self.display_names.get(self.name, self.name)

    @property
    def parts(self) -> list["Model"]:
        """The models that are actually trained: this one, or the ones that it is made of."""
        return [self]

    @property
    def uses_attributes(self) -> bool:
        """Whether the users' and items' attributes must be loaded."""
        return self.attributes

    @property
    def graph_files(self) -> list[str]:
        """The item graph files that must be loaded into `data.items.links`."""
        return []

    @property
    def uses_context(self) -> bool:
        """Whether the model trains on context features."""
        return False

    @property
    def is_personalised(self) -> bool:
        """Whether the model can rank the items differently for different users."""
        return True

    def footprint(self, users: int, items: int, ratings: int) -> MemoryFootprint:
        """Estimate the memory that training needs.

        Args:
            users: The number of users.
            items: The number of items.
            ratings: The number of interactions.

        Returns:
            Upper bounds in bytes.
        """
        return MemoryFootprint(256 * (users + items))

    def default_weight_decay(self, ratings: int) -> float:
        """Choose the weight decay for `optimizer.weight_decay=null`.

        Weight decay competes with a mean loss. With more data each id has a smaller share of that loss, so the default
        falls.

        Args:
            ratings: The number of interactions.

        Returns:
            The weight decay, to two significant digits.
        """
        return float(f"{5 / max(ratings, 100_000):.2g}")

    def uses_torch(self, optimizer: Optimizer | None) -> bool:
        """Tell whether the model trains in torch.

        Args:
            optimizer: The optimizer's settings, or None if the model uses none.

        Returns:
            True to train in worker processes and allow `device=cuda`. False to train in threads.
        """
        return False

    def check(self, optimizer: Optimizer) -> None:
        """Reject optimizer settings that this model would ignore. The default accepts all.

        Args:
            optimizer: The optimizer's settings.

        Raises:
            ValueError: If a setting would be ignored.
        """


def train(model: Model, data: "TrainingSet", run: Run) -> Iterator[Epoch]:
    """Fit a model under its event weights. A member of a blend has the blend's weights, unless it has its own."""
    if not (others := data.info.events.others):
        return model.fit(data, run)
    from recsweep.scorers.event_weighted import EventWeighted

    given = {**data.info.event_weights, **model.event_weights}
    weights = {name: given.get(name, DEFAULT_EVENT_WEIGHT) for name in others}
    data = data.weighted(weights)
    run = replace(run, goal=replace(run.goal, targets=np.ones(len(data.ratings), np.float32)))
    return (Epoch(epoch.loss, epoch.scorer and EventWeighted(epoch.scorer, weights)) for epoch in model.fit(data, run))
