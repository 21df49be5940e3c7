"""The configuration, as pydantic models.

`checks` has the rules between its sections, and `plan` derives the search from it.
"""

from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PositiveFloat, SerializeAsAny, field_validator, model_validator

from recsweep.config.claims import Claim, Figure, Published, WhatIf
from recsweep.config.optimizer import OptimizerSection, StoppingSection
from recsweep.config.space import MAX_TRIALS, Params
from recsweep.errors import UserError, require_choice
from recsweep.ingest.settings import DataSettings, Location, SyntheticSettings
from recsweep.models.base import Model
from recsweep.models.plugins import metric_function, model_of_section
from recsweep.models.trending import HALF_LIVES
from recsweep.splitting import SPLITTERS
from recsweep.splitting.base import Splitter
from recsweep.splitting.settings import SplitSettings
from recsweep.tasks import TASKS, Task
from recsweep.tasks.custom_metric import CustomMetric
from recsweep.tasks.list_metrics import ListOptions
from recsweep.util.settings import Address, Settings, flatten


class Search(Settings):
    """The `search` section.

    Attributes:
        space: Each searched setting's range, in Hydra's sweep syntax or as a list of values.
        trials: The number of trials. None means the whole grid for the grid sampler, and otherwise `default_trials`.
        timeout: The time limit of the search, in seconds.
        metric: The metric to optimise, or the import path of a custom one. None means the task's default.
        direction: Whether to minimise or maximise a custom metric.
        cutoff: The length of the top-N lists that are scored.
        parallel: The number of trials in progress at once. Unlike `workers`, it changes which trials are proposed.
        repeats: How many times each fold is trained, with different seeds. The scores are averaged.
        checkpoints: Multiples of `optimizer.epochs` at which scores are also recorded, for judging claims.
    """

    space: dict[str, str | list[Any]] = Field(default_factory=dict)
    trials: int | None = Field(None, ge=1, le=MAX_TRIALS)
    default_trials: int = Field(30, ge=1, le=MAX_TRIALS)
    timeout: float | None = Field(None, gt=0)
    sampler: Literal["tpe", "random", "grid", "coordinate"] = "tpe"
    pruner: Literal["median", "none"] = "median"
    metric: str | None = None
    direction: Literal["minimize", "maximize"] | None = None
    cutoff: int = Field(10, ge=1, le=1000)
    parallel: int = Field(4, ge=1, le=1024)
    repeats: int = Field(1, ge=1, le=100)
    checkpoints: tuple[PositiveFloat, ...] = ()

    @field_validator("pruner", mode="before")
    @classmethod
    def _null_is_none(cls, value: Any) -> Any:
        return "none" if value is None else value

    @cached_property
    def custom_metric(self) -> CustomMetric | None:
        """The custom metric, if `metric` is an import path. It is loaded once, so edits cannot affect a run."""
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
    """The `tracking` section: where MLflow records the runs, and with which extra tags."""

    uri: Address | None = None
    experiment: str = Field("recsweep", max_length=200, pattern=r"\S")
    tags: dict[str, str | float | int | bool] = Field(default_factory=dict)

    @field_validator("tags")
    @classmethod
    def _refuse_reserved_tags(cls, tags: dict[str, Any]) -> dict[str, Any]:
        if taken := sorted(tags.keys() & {"recsweep.study", "recsweep.trial", "state", "mlflow.parentRunId"}):
            raise ValueError(f"tracking.tags.{taken[0]} is how recsweep finds its runs. Choose another name")
        return tags


def task_of(name: str, search: Search, data: DataSettings, trending_half_lives: tuple[float, ...]) -> Task:
    """Build the named task, with the options of its lists and any custom metric."""
    options = ListOptions(search.cutoff, data.seen == "keep", trending_half_lives, bool(data.other_events))
    return TASKS[name](options, search.custom_metric)


class Learner(Settings):
    """A model together with its optimizer.

    Attributes:
        ties: The unresolved `${...}` of each setting that refers to a value that differs between trials.
    """

    model: Annotated[SerializeAsAny[Model], BeforeValidator(model_of_section)]
    optimizer: SerializeAsAny[StoppingSection] | None = None
    ties: dict[str, str] = Field(default_factory=dict)

    @property
    def defaults(self) -> Params:
        """Every setting of the model and the optimizer, by override name."""
        return flatten(self.model_dump(include={"model", "optimizer"}))

    @field_validator("optimizer", mode="before")
    @classmethod
    def _parse_named_optimizer(cls, section: Any) -> Any:
        return OptimizerSection.model_validate(section) if isinstance(section, dict) and "name" in section else section


class Provenance(Settings):
    """Where a configuration came from. It is filled in by composing, and users cannot set it.

    Attributes:
        arguments: The overrides that it was composed from, or None if a job built it.
        earlier: For each seed, the study that it warm-starts from.
    """

    arguments: dict[str, str] | None = None
    earlier: dict[int, str] = Field(default_factory=dict)


class InputSettings(Settings):
    """The data, and how it is split. These settings are known before a model is chosen."""

    data: SerializeAsAny[DataSettings]
    split: SplitSettings

    @property
    def splitter(self) -> Splitter:
        """The splitter that `split=` names."""
        return SPLITTERS[self.split.name](self.split, self.data.seen == "keep", self.data.ties == "together")

    @field_validator("data", mode="before")
    @classmethod
    def _parse_synthetic(cls, section: Any) -> Any:
        synthetic = isinstance(section, dict) and section.get("name") == "synthetic"
        return SyntheticSettings.model_validate(section) if synthetic else section

    @model_validator(mode="after")
    def _has_a_splitter(self) -> Self:
        require_choice("split.name", self.split.name, SPLITTERS)
        return self


class RunSettings(InputSettings):
    """The settings of a run that do not depend on its model. All the sweeps of one job share them."""

    search: Search = Search()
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

    @model_validator(mode="after")
    def _split_suits_its_settings(self) -> Self:
        self.splitter.check()
        if self.data.validation_path and not self.splitter.takes_test_file:
            raise ValueError(f"split={self.split.name} would ignore data.validation_path. Use split=given")
        if self.data.validation_path and self.split.folds > 1:
            raise ValueError("data.validation_path is the only validation set. Leave out split.folds")
        return self

    def for_model(self, model: Model, **settings: Any) -> "Config":
        """Configure a sweep of another model with these run settings, and any other `settings` of a `Config`."""
        shared = {name: getattr(self, name) for name in self.model_fields_set & RunSettings.model_fields.keys()}
        return Config(model=model, **(shared | settings))


class Config(RunSettings, Learner):
    """The whole configuration of one sweep: the run settings, the model, and any grid's variants and claims.

    Attributes:
        weights: Ranges of interaction weights, which join the search space if they apply to the data.
        variants: Named sets of hyperparameters, which a trial chooses between with the parameter `variant`.
        learners: The model and optimizer of each variant that chooses a different model or optimizer.
    """

    weights: dict[str, str | list[Any]] = Field(default_factory=dict)
    variants: dict[str, Params] = Field(default_factory=dict)
    learners: dict[str, Learner] = Field(default_factory=dict)
    figure: Figure | None = None
    claims: tuple[Claim, ...] = ()
    what_if: WhatIf | None = None
    published: Published | None = None
    provenance: Provenance = Provenance()

    @property
    def task(self) -> Task:
        """The model's task."""
        return task_of(self.model.task, self.search, self.data, HALF_LIVES if self.splitter.follows_time else ())

    def for_seed(self, seed: int) -> Self:
        """Return the configuration for one of its seeds."""
        return self.model_copy(update={"seed": seed, "seeds": ()})


class EvaluateConfig(Settings):
    """The configuration of `evaluate`. It names no model, so a plug-in's class need not be importable."""

    data: DataSettings
    search: Search
    must_beat: str | None = None
    must_match: str | None = None
    out: Location | None = None
