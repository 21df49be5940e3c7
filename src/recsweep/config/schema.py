"""The whole configuration, as data. `checks.py` has the rules between its sections, and `plan.py` what follows."""

from functools import cached_property
from typing import Any, Literal, Self

from pydantic import Field, SerializeAsAny, field_validator

from recsweep.config.claims import Claim, Published
from recsweep.config.optimizer import OptimizerSection, StoppingSection
from recsweep.config.space import MAX_TRIALS, Params
from recsweep.errors import UserError
from recsweep.ingest.settings import DataSettings, Location, SyntheticSettings
from recsweep.models.base import Model
from recsweep.models.plugins import metric_function, model_of_section
from recsweep.splitting.settings import SplitSettings
from recsweep.tasks import TASKS
from recsweep.tasks.base import Task
from recsweep.tasks.custom_metric import CustomMetric
from recsweep.tasks.list_metrics import ListOptions
from recsweep.util.settings import Address, Settings, flatten


class Search(Settings):
    space: dict[str, str | list[Any]] = Field(default_factory=dict)
    trials: int | None = Field(None, ge=1, le=MAX_TRIALS)
    default_trials: int = Field(30, ge=1, le=MAX_TRIALS)
    timeout: float | None = Field(None, gt=0)
    sampler: Literal["tpe", "random", "grid"] = "tpe"
    pruner: Literal["median", "none"] = "median"
    metric: str | None = None
    direction: Literal["minimize", "maximize"] | None = None
    cutoff: int = Field(10, ge=1, le=1000)
    parallel: int = Field(4, ge=1, le=1024)
    repeats: int = Field(1, ge=1, le=100)
    checkpoints: tuple[float, ...] = ()

    @field_validator("pruner", mode="before")
    @classmethod
    def _null_is_none(cls, value: Any) -> Any:
        return "none" if value is None else value

    @cached_property
    def custom_metric(self) -> CustomMetric | None:
        """If `metric` is an import path. It is loaded once, so an edit cannot change it in the middle of a run."""
        if not self.metric or "." not in self.metric:
            return None
        function = metric_function(self.metric)
        if not self.direction:
            raise UserError(
                f"search.metric={self.metric} needs a direction. Add search.direction=minimize if less is better, "
                "or search.direction=maximize."
            )
        name = self.metric.rpartition(".")[2]
        return CustomMetric(f"own_{name}", name, self.direction == "maximize", self.metric, function)


class Tracking(Settings):
    uri: Address | None = None
    experiment: str = Field("recsweep", max_length=200, pattern=r"\S")
    tags: dict[str, str | float | int | bool] = Field(default_factory=dict)

    @field_validator("tags")
    @classmethod
    def _are_not_ours(cls, tags: dict[str, Any]) -> dict[str, Any]:
        if taken := sorted(tags.keys() & {"recsweep.study", "recsweep.trial", "state", "mlflow.parentRunId"}):
            raise ValueError(f"tracking.tags.{taken[0]} is how recsweep finds its runs. Choose another name")
        return tags


class Figure(Settings):
    x: str
    lines: str | None = None
    log: bool = False
    title: str = ""


class WhatIf(Settings):
    """Judge the claims again with these settings changed. A variant that sets them itself stays as it is."""

    name: str
    settings: dict[str, Any]


def task_of(name: str, search: Search, data: DataSettings) -> Task:
    return TASKS[name](ListOptions(search.cutoff, data.seen == "keep"), search.custom_metric)


class Learner(Settings):
    """A model and how it is trained. `ties` has the `${...}` of each setting that follows one that varies."""

    model: SerializeAsAny[Model]
    optimizer: SerializeAsAny[StoppingSection] | None = None
    ties: dict[str, str] = Field(default_factory=dict)

    @property
    def defaults(self) -> Params:
        """Every setting, by override name."""
        return flatten(self.model_dump(include={"model", "optimizer"}))

    @field_validator("model", mode="before")
    @classmethod
    def _by_target(cls, section: Any) -> Any:
        return model_of_section(section)

    @field_validator("optimizer", mode="before")
    @classmethod
    def _whole_if_named(cls, section: Any) -> Any:
        return OptimizerSection.model_validate(section) if isinstance(section, dict) and "name" in section else section


class Config(Learner):
    """`learners` has those of the variants that name their own.

    `arguments` are any overrides that it was made from. `earlier` has, by seed, the study whose trials it starts from.
    """

    data: SerializeAsAny[DataSettings]
    split: SplitSettings
    search: Search = Search()
    weights: dict[str, str | list[Any]] = Field(default_factory=dict)  # they join the space where the data has them
    lists: bool = True
    seed: int = Field(0, ge=0, lt=2**32)
    seeds: tuple[int, ...] = ()
    workers: int | None = Field(None, ge=1, le=1024)
    device: Literal["cpu", "cuda"] = "cpu"
    out: Location | None = None
    study: str | None = Field(None, min_length=1, max_length=200)
    must_beat: str | None = None
    must_match: str | None = None
    storage: Address | None = None
    scheduler: Address | None = None
    tracking: Tracking = Tracking()
    name: str | None = None
    variants: dict[str, Params] = Field(default_factory=dict)
    learners: dict[str, Learner] = Field(default_factory=dict)
    figure: Figure | None = None
    claims: tuple[Claim, ...] = ()
    what_if: WhatIf | None = None
    published: Published | None = None
    earlier: dict[int, str] = Field(default_factory=dict)
    arguments: dict[str, str] | None = None

    @property
    def task(self) -> Task:
        return task_of(self.model.task, self.search, self.data)

    @property
    def by_time(self) -> bool:
        return self.split.name == "temporal"

    def for_seed(self, seed: int) -> Self:
        return self.model_copy(update={"seed": seed, "seeds": ()})

    @field_validator("data", mode="before")
    @classmethod
    def _by_name(cls, section: Any) -> Any:
        synthetic = isinstance(section, dict) and section.get("name") == "synthetic"
        return SyntheticSettings.model_validate(section) if synthetic else section


class EvaluateConfig(Settings):
    """How to score a saved model. It names no model, so a user's own class need not be at hand.

    `by_time` says that the model's run was split by time.
    """

    data: DataSettings
    search: Search
    by_time: bool = False
    must_beat: str | None = None
    must_match: str | None = None
    out: Location | None = None
