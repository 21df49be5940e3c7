"""A blend of tuned ranking models. Its only hyperparameters are the members' weights."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from recsweep.models.base import Epoch, Run
from recsweep.models.composite import Baseline, Composite, Member, with_fallback

if TYPE_CHECKING:
    from recsweep.data import TrainingSet

FULL_WEIGHT = 100


class Blend(Composite):
    """A weighted blend of ranking models. `scorers/blended.py` has the formula.

    If only baselines have a weight, the first of the other members is their fallback.

    Attributes:
        members: The models by name. The first one generates the candidates.
        weights: Each member's weight, in per cent.
    """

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
    def trained_members(self) -> list[Member]:
        """All the members."""
        return list(self.members.values())

    def fit(self, data: "TrainingSet", run: Run) -> Iterator[Epoch]:
        """Train the members and yield their blend, with the sum of their losses."""
        from recsweep.scorers.blended import Blended

        names = [name for name in self.members if self.weights[name]]
        epochs = [self.members[name].trained(data, run) for name in names]
        loss = sum(epoch.loss for epoch in epochs)
        scorers = [epoch.scorer for epoch in epochs if epoch.scorer]
        if len(scorers) < len(names):
            blend = Epoch(loss, None)
        elif len(scorers) == 1:  # return the member itself, so that rounding cannot make the blend differ from it
            blend = Epoch(loss, scorers[0])
        else:
            weights = [self.weights[name] / FULL_WEIGHT for name in names]
            blend = Epoch(loss, Blended(scorers, weights, run.goal.keeps_seen))
        learners = [name for name, member in self.members.items() if not isinstance(member.model, Baseline)]
        fallback = self.members[learners[0]] if learners and not {*learners} & {*names} else None
        yield with_fallback(blend, fallback, data, run)
