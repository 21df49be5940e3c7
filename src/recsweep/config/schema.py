"""The whole configuration, and the rules that hold between its sections."""

from functools import cached_property
from typing import Any, Literal, Self

from pydantic import Field, SerializeAsAny, ValidationError, field_validator, model_validator

from recsweep.addresses import public
from recsweep.config.claims import Claim, Figure, Published, WhatIf
from recsweep.config.space import MOST_TRIALS, Params, Space
from recsweep.data.settings import DataSettings, Location, SplitSettings, SyntheticSettings
from recsweep.errors import suggest
from recsweep.evaluation.metrics import METRICS, Metric, metrics_of
from recsweep.evaluation.results import Recipe
from recsweep.models.base import Model, Optimizer
from recsweep.models.plugins import model_class, source_digest
from recsweep.settings import Address, Settings, assign, flatten
from recsweep.version import code_version

_UNSEARCHABLE = ("model._target_", "model.task", "optimizer.name")


class Search(Settings):
    space: dict[str, str | list[Any]] = Field(default_factory=dict)
    trials: int | None = Field(None, ge=1, le=MOST_TRIALS)
    default_trials: int = Field(30, ge=1, le=MOST_TRIALS)
    timeout: float | None = Field(None, gt=0)
    sampler: Literal["tpe", "random", "grid"] = "tpe"
    pruner: Literal["median", "none"] = "median"
    metric: str | None = None
    parallel: int = Field(4, ge=1, le=1024)
    repeats: int = Field(1, ge=1, le=100)
    checkpoints: tuple[float, ...] = ()

    @field_validator("pruner", mode="before")
    @classmethod
    def _null_is_none(cls, value: Any) -> Any:
        return "none" if value is None else value


class Tracking(Settings):
    uri: Address | None = None
    experiment: str = Field("recsweep", max_length=200, pattern=r"\S")


class Config(Settings):
    model: SerializeAsAny[Model]
    optimizer: Optimizer | None = None
    data: SerializeAsAny[DataSettings]
    split: SplitSettings
    search: Search = Search()
    seed: int = Field(0, ge=0, lt=2**32)
    seeds: tuple[int, ...] = ()
    workers: int | None = Field(None, ge=1, le=1024)
    device: Literal["cpu", "cuda"] = "cpu"
    out: Location | None = None
    study: str | None = Field(None, min_length=1, max_length=200)
    must_beat: Literal["mean", "biases"] | None = None
    storage: Address | None = None
    scheduler: Address | None = None
    tracking: Tracking = Tracking()
    name: str | None = None
    variants: dict[str, Params] = Field(default_factory=dict)
    figure: Figure | None = None
    claims: tuple[Claim, ...] = ()
    what_if: WhatIf | None = None
    published: Published | None = None

    @cached_property
    def space(self) -> Space:
        return Space(self.search.space)

    @property
    def metric(self) -> Metric:
        return METRICS[self.search.metric] if self.search.metric else metrics_of(self.model.task)[0]

    @property
    def budget(self) -> int:
        """How many trials to run. No cell of a finite space is tried twice."""
        wanted = self.search.trials or (MOST_TRIALS if self.search.sampler == "grid" else self.search.default_trials)
        return int(min(wanted, self.space.size))

    @property
    def source(self) -> str:
        """The digest of the model's code, if that is the user's own."""
        return source_digest(type(self.model))

    @property
    def code_version(self) -> str:
        return f"{code_version()}.{self.source}" if self.source else code_version()

    @property
    def varying(self) -> set[str]:
        """The settings that differ between trials."""
        return {*self.space, *(name for settings in self.variants.values() for name in settings)}

    @property
    def defaults(self) -> Params:
        """Every setting of the model and the optimizer, by override name."""
        return flatten({"model": self.model.model_dump(), "optimizer": self._sections()["optimizer"]})

    def settings(self, params: Params) -> Params:
        """The settings that a trial's model and optimizer use, by override name."""
        return flatten(self._sections(params))

    def recipe(self, params: Params) -> Recipe:
        sections = self._sections(params)
        model = type(self.model).model_validate(sections["model"])
        optimizer = Optimizer.model_validate(sections["optimizer"]) if self.optimizer else None
        if optimizer:
            model.check(optimizer)
        if self.device != "cpu" and not model.uses_torch(optimizer):
            remedy = " or a torch optimizer, such as optimizer=adam" if optimizer else ""
            raise ValueError(f"This {model.name} is trained on the CPU, not by torch. Use device=cpu{remedy}")
        checkpoints = [max(1, round(share * optimizer.epochs)) for share in self.search.checkpoints if optimizer]
        return Recipe(model, optimizer, self.metric, self.seed, self.device, self.search.repeats, tuple(checkpoints))

    def extreme_recipes(self) -> list[Recipe]:
        """The recipes at every choice, and at the ends of every range."""
        cells = [{name: value} for name in self.space for value in self.space.extremes(name)]
        return [self.recipe(params) for params in cells or [{}]]

    def runnable(self, params: Params) -> dict[str, Any]:
        """A trial as the tree of `best.yaml`. Its one address, the data's, is without any password."""
        data = self.data.model_dump(mode="json", exclude_unset=True)
        if self.data.archive:
            data["archive"]["url"] = public(self.data.archive.url)
        return self._sections(params) | {
            "data": data,
            "split": self.split.model_dump(),
            "search": {"metric": self.metric.name, "repeats": self.search.repeats},
            "seed": self.seed,
            "device": self.device,
        }

    def sized(self, ratings: int) -> "Config":
        """Fill in a weight decay of null. It competes with a mean loss, of which more data leaves each id less."""
        if self.optimizer is None or self.optimizer.weight_decay is not None:
            return self
        return self.changed({"optimizer.weight_decay": float(f"{5 / max(ratings, 100_000):.2g}")})

    def changed(self, settings: Params) -> "Config":
        tree = self.model_dump(exclude_unset=True)
        for name, value in settings.items():
            assign(tree, name, value)
        return Config.model_validate(tree)

    def _sections(self, params: Params | None = None) -> dict[str, Any]:
        sections: dict[str, Any] = {
            "model": self.model.model_dump(exclude_unset=True),
            "optimizer": self.optimizer.model_dump() if self.optimizer else None,
        }
        params = dict(params or {})
        for name, value in (self.variants.get(params.pop("variant", ""), {}) | params).items():
            assign(sections, name, value)
        return sections

    @field_validator("model", mode="before")
    @classmethod
    def _by_target(cls, section: Any) -> Any:
        return model_class(section.get("_target_")).model_validate(section) if isinstance(section, dict) else section

    @field_validator("data", mode="before")
    @classmethod
    def _by_name(cls, section: Any) -> Any:
        synthetic = isinstance(section, dict) and section.get("name") == "synthetic"
        return SyntheticSettings.model_validate(section) if synthetic else section

    @model_validator(mode="after")
    def _sections_agree(self) -> Self:
        if self.model.uses_optimizer != (self.optimizer is not None):
            if self.optimizer:
                raise ValueError(f"model={self.model.name} needs no optimizer. Leave the optimizer out")
            raise ValueError(f"model={self.model.name} needs an optimizer. Give one, such as optimizer=sgd")
        names = [metric.name for metric in metrics_of(self.model.task)]
        if self.search.metric not in (None, *names):
            raise ValueError(
                f"search.metric={self.search.metric} is no metric of the {self.model.task} task. "
                f"Choose from: {', '.join(names)}"
            )
        if not all(0 <= seed < 2**32 for seed in self.seeds) or len(set(self.seeds)) < len(self.seeds):
            raise ValueError("Seeds must differ, and lie between 0 and 4294967295")
        return self

    @model_validator(mode="after")
    def _space_is_searchable(self) -> Self:
        known = {name for name in self.defaults if "." in name and name not in _UNSEARCHABLE}
        varied = {name for settings in self.variants.values() for name in settings}
        for name in {*self.space, *varied, *(self.what_if.settings if self.what_if else ())} - known - {"variant"}:
            raise ValueError(f"{name} is no setting of {self.model.name} that can vary. {suggest(name, known)}")
        for name in varied.intersection(self.space):
            raise ValueError(f"{name} is set by this sweep's variants, so it cannot be searched as well")
        for variant in self.space.extremes("variant") if "variant" in self.space.distributions else ():
            if variant not in self.variants:
                raise ValueError(
                    f"variant={variant} is not among the sweep's variants. {suggest(str(variant), self.variants)}"
                )
        if "optimizer.weight_decay" in self.space and None in self.space.extremes("optimizer.weight_decay"):
            raise ValueError("optimizer.weight_decay cannot be searched over null. List numbers, such as 0,5e-5")
        if self.search.sampler == "grid":
            if loose := [name for name in self.space if self.space.values(name) is None]:
                raise ValueError(f"A grid needs a list of values, or one value, for {', '.join(loose)}")
            if self.space.size > MOST_TRIALS:
                raise ValueError(
                    f"The grid has {self.space.size:,} cells, and the limit is {MOST_TRIALS:,}. Shorten its lists"
                )
        self.extreme_recipes()
        return self

    @model_validator(mode="after")
    def _intervals_take_fractions(self) -> Self:
        for name in self.space:
            try:
                if (fraction := self.space.fraction(name)) is not None:
                    self.recipe({name: fraction})
            except ValidationError as error:
                low, high = self.space.extremes(name)
                raise ValueError(
                    f"{name} takes no fraction, and an interval draws fractions. "
                    f"Write '{name}=int(interval({low:g},{high:g}))', or list its values"
                ) from error
        return self

    @model_validator(mode="after")
    def _claims_fit_the_grid(self) -> Self:
        if (self.figure or self.claims) and self.search.sampler != "grid":
            raise ValueError("A figure or a claim needs every cell of its grid. Use search.sampler=grid")
        known = {*self.defaults, *self.space}
        named = {name for claim in self.claims for name in claim.settings}
        named |= {self.figure.x, self.figure.lines or self.figure.x} if self.figure else set()
        for name in named - known:
            raise ValueError(f"The figure or a claim names {name}, which is no setting. {suggest(name, known)}")
        return self
