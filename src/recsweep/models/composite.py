"""Models that are made of other, tuned models: a blend, and a baseline with a fallback."""

from abc import abstractmethod
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, Annotated, ClassVar

from pydantic import BeforeValidator, Field, SerializeAsAny

from recsweep.models.base import Epoch, MemoryFootprint, Model, Optimizer, Run, train
from recsweep.models.plugins import model_of_section
from recsweep.util.memo import Memo
from recsweep.util.settings import Settings

if TYPE_CHECKING:
    from recsweep.data import TrainingSet
    from recsweep.scorers.base import Scorer

_BYTES_OF_SCORES = 1024  # for each item: four blocks of 64 users
_BASE_BYTES = 100_000_000


class Member(Settings):
    """A tuned model that is part of another, with its optimizer and its number of epochs."""

    model: Annotated[SerializeAsAny[Model], BeforeValidator(model_of_section)]
    optimizer: Optimizer | None = None
    epochs: int = Field(1, ge=1)

    def trained(self, data: "TrainingSet", run: Run) -> Epoch:
        """Train the member once for a fold, and return its last epoch. All trials share the result."""

        def last_epoch() -> Epoch:  # with a temporary cache, so that its intermediate data is freed
            epochs = train(self.model, replace(data, memo=Memo()), replace(run, optimizer=self.optimizer))
            return deque(islice(epochs, self.epochs), maxlen=1)[0]

        return data.memo((self.model_dump_json(), run.seed), last_epoch)


class Composite(Model):
    """A model that needs whatever its members need."""

    uses_optimizer: ClassVar[bool] = False

    @property
    @abstractmethod
    def trained_members(self) -> list[Member]:
        """The members that it may train."""

    @property
    def parts(self) -> list[Model]:
        """The members' models."""
        return [member.model for member in self.trained_members]

    @property
    def uses_attributes(self) -> bool:
        """Whether any member uses attributes."""
        return any(member.model.uses_attributes for member in self.trained_members)

    @property
    def graph_files(self) -> list[str]:
        """The item graph files of all members."""
        return [file for member in self.trained_members for file in member.model.graph_files]

    def footprint(self, users: int, items: int, ratings: int) -> MemoryFootprint:
        """Estimate the memory for training the largest member while holding all the trained members."""
        footprints = [member.model.footprint(users, items, ratings) for member in self.trained_members]
        if not footprints:
            return super().footprint(users, items, ratings)
        training = max(each.per_worker + each.per_fold + each.per_weighting for each in footprints)
        held = sum(each.per_scorer or each.per_worker for each in footprints)
        return MemoryFootprint(training + _BASE_BYTES + _BYTES_OF_SCORES * items, per_fold=held)

    def uses_torch(self, optimizer: Optimizer | None) -> bool:
        """Tell whether any member trains in torch."""
        return any(member.model.uses_torch(member.optimizer) for member in self.trained_members)


class Baseline(Composite):
    """A model that is also the baseline of the same name. It knows nothing of which items go together.

    Attributes:
        fallback: The model that answers for new users and gives similar items. A comparison adds one to its leader.
    """

    uses_seed: ClassVar[bool] = False

    fallback: Member | None = None

    @abstractmethod
    def scorer(self, data: "TrainingSet") -> "Scorer":
        """Build the baseline's own scorer."""

    @property
    def trained_members(self) -> list[Member]:
        """The fallback, if there is one."""
        return [self.fallback] if self.fallback else []

    @property
    def parts(self) -> list[Model]:
        """This model, and any fallback."""
        return [self, *super().parts]

    def fit(self, data: "TrainingSet", run: Run) -> Iterator[Epoch]:
        """Yield the scorer as the only epoch."""
        yield with_fallback(Epoch(0.0, self.scorer(data)), self.fallback, data, run)


def with_fallback(baseline: Epoch, fallback: Member | None, data: "TrainingSet", run: Run) -> Epoch:
    """Train the fallback, if there is one, and pair it with a trained baseline."""
    from recsweep.scorers.fallback import WithFallback

    if not fallback:
        return baseline
    other = fallback.trained(data, run)
    return Epoch(
        baseline.loss + other.loss, baseline.scorer and other.scorer and WithFallback(baseline.scorer, other.scorer)
    )
