"""A blend of tuned ranking models. Its only hyperparameters are the members' weights."""

from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, SerializeAsAny, model_validator

from recsweep.models.base import Epoch, MemoryFootprint, Model, Optimizer, Run
from recsweep.models.plugins import model_of_section
from recsweep.util.settings import Settings

if TYPE_CHECKING:
    from recsweep.data import TrainingSet

FULL_WEIGHT = 100
_BYTES_OF_SCORES = 1024  # for each item: four blocks of 64 users
_BASE_BYTES = 100_000_000


class Member(Settings):
    """A tuned model in a blend, with its optimizer and its number of epochs."""

    model: Annotated[SerializeAsAny[Model], BeforeValidator(model_of_section)]
    optimizer: Optimizer | None = None
    epochs: int = Field(1, ge=1)

    def trained(self, data: "TrainingSet", run: Run) -> Epoch:
        """Train the member and return its last epoch. A temporary cache is used, so its intermediate data is freed."""
        from recsweep.util.memo import Memo

        epochs = self.model.fit(replace(data, memo=Memo()), replace(run, optimizer=self.optimizer))
        return deque(islice(epochs, self.epochs), maxlen=1)[0]


class Blend(Model):
    """A weighted blend of ranking models. `scorers/blended.py` has the formula.

    Attributes:
        members: The models by name. The first one generates the candidates.
        weights: Each member's weight, in per cent.
    """

    uses_optimizer: ClassVar[bool] = False
    display_names: ClassVar[Mapping[str, str]] = {"blend": "Blend"}

    task: Literal["ranking"] = "ranking"
    members: dict[str, Member] = Field(min_length=1)
    weights: dict[str, Annotated[float, Field(ge=0)]]

    @model_validator(mode="after")
    def _weighs_each_member(self) -> Self:
        if self.weights.keys() != self.members.keys() or not self.weights[next(iter(self.members))]:
            raise ValueError(f"A blend needs a weight for each of {', '.join(self.members)}, and the first above 0")
        return self

    @property
    def parts(self) -> list[Model]:
        """The members' models."""
        return [member.model for member in self.members.values()]

    @property
    def uses_attributes(self) -> bool:
        """Whether any member uses attributes."""
        return any(part.uses_attributes for part in self.parts)

    @property
    def graph_files(self) -> list[str]:
        """The item graph files of all members."""
        return [file for part in self.parts for file in part.graph_files]

    def fit(self, data: "TrainingSet", run: Run) -> Iterator[Epoch]:
        """Train the members and yield their blend, with the sum of their losses.

        Each member is trained once on a fold, and all trials share the result.
        """
        from recsweep.scorers.blended import Blended

        names = [name for name in self.members if self.weights[name]]
        epochs = [self._trained(self.members[name], data, run) for name in names]
        loss = sum(epoch.loss for epoch in epochs)
        scorers = [epoch.scorer for epoch in epochs if epoch.scorer]
        if len(scorers) < len(names):
            yield Epoch(loss, None)
        elif len(scorers) == 1:  # return the member itself, so that rounding cannot make the blend differ from it
            yield Epoch(loss, scorers[0])
        else:
            weights = [self.weights[name] / FULL_WEIGHT for name in names]
            yield Epoch(loss, Blended(scorers, weights, data.counts, run.goal.keeps_seen))

    def footprint(self, users: int, items: int, ratings: int) -> MemoryFootprint:
        """Estimate the memory for training the largest member while holding all the trained members."""
        footprints = [part.footprint(users, items, ratings) for part in self.parts]
        training = max(each.per_worker + each.per_fold + each.per_weighting for each in footprints)
        held = sum(each.per_scorer or each.per_worker for each in footprints)
        return MemoryFootprint(training + _BASE_BYTES + _BYTES_OF_SCORES * items, per_fold=held)

    def uses_torch(self, optimizer: Optimizer | None) -> bool:
        """Tell whether any member trains in torch."""
        return any(member.model.uses_torch(member.optimizer) for member in self.members.values())

    def _trained(self, member: Member, data: "TrainingSet", run: Run) -> Epoch:
        return data.memo((member.model_dump_json(), run.seed), lambda: member.trained(data, run))
