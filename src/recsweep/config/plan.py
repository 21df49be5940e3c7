"""What a search will try, and what each of its trials trains."""

from typing import Any

import dpath

from recsweep.config.optimizer import OptimizerSection
from recsweep.config.schema import Config
from recsweep.config.space import MOST_TRIALS, Params, Space
from recsweep.evaluation.results import Recipe
from recsweep.evaluation.stopping import Stopping
from recsweep.models.plugins import source_digest
from recsweep.settings import flatten
from recsweep.tasks import TASKS
from recsweep.version import code_version


class Plan:
    """A configuration's search on this many ratings. It knows nothing of files, storage or reports."""

    def __init__(self, config: Config, ratings: int) -> None:
        self.search = config.search
        self.space = Space(config.search.space)
        self.variants = config.variants
        self.folds = config.split.folds
        self.seed = config.seed
        self.device = config.device
        self.model = config.model
        self.task = TASKS[config.model.task]
        self.metric = self.task.metric(config.search.metric) if config.search.metric else self.task.metrics[0]
        self.optimizer = config.optimizer
        if self.optimizer and self.optimizer.weight_decay is None:
            weight_decay = self.model.default_weight_decay(ratings)
            self.optimizer = self.optimizer.model_copy(update={"weight_decay": weight_decay})

    @property
    def budget(self) -> int:
        """How many trials to run. No cell of a finite space is tried twice."""
        usual = MOST_TRIALS if self.search.sampler == "grid" else self.search.default_trials
        return int(min(self.search.trials or usual, self.space.size))

    @property
    def code_version(self) -> str:
        """With the digest of the model's code, if that is the user's own."""
        source = source_digest(type(self.model))
        return f"{code_version()}.{source}" if source else code_version()

    @property
    def set_by_variants(self) -> set[str]:
        return {name for settings in self.variants.values() for name in settings}

    @property
    def varying(self) -> set[str]:
        """The settings that differ between trials."""
        return {*self.space, *self.set_by_variants}

    @property
    def defaults(self) -> Params:
        """Every setting of the model and the optimizer, by override name."""
        return flatten(self.sections({}) | {"model": self.model.model_dump()})

    def settings(self, params: Params) -> Params:
        """The settings that a trial's model and optimizer were given, by override name."""
        return flatten(self.sections(params))

    def all_settings(self, params: Params) -> Params:
        """The same with every default, and with the variant's name."""
        return self.defaults | self.settings(params) | params

    def sections(self, params: Params) -> dict[str, Any]:
        """A trial's `model` and `optimizer` sections."""
        sections = {
            "model": self.model.model_dump(exclude_unset=True),
            "optimizer": self.optimizer.model_dump() if self.optimizer else None,
        }
        changes = self.variants.get(params.get("variant", ""), {}) | params
        changes.pop("variant", None)
        for name, value in changes.items():
            dpath.new(sections, name, value, separator=".")
        return sections

    def recipe(self, params: Params) -> Recipe:
        """Raises ValueError for settings that the model refuses."""
        sections = self.sections(params)
        model = type(self.model).model_validate(sections["model"])
        optimizer = None
        stopping = Stopping()
        if self.optimizer:
            optimizer = OptimizerSection.model_validate(sections["optimizer"])
            stopping = optimizer.stopping(self.search.checkpoints)
            model.check(optimizer)
        if self.device != "cpu" and not model.uses_torch(optimizer):
            remedy = " or a torch optimizer, such as optimizer=adam" if optimizer else ""
            raise ValueError(f"This {model.name} is trained on the CPU, not by torch. Use device=cpu{remedy}")
        return Recipe(model, optimizer, stopping, self.task, self.metric, self.seed, self.device, self.search.repeats)

    def extreme_recipes(self) -> list[Recipe]:
        """The recipes at every choice, and at the ends of every range."""
        cells = [{name: value} for name in self.space for value in self.space.extremes(name)]
        return [self.recipe(params) for params in cells or [{}]]
