"""What a search will try, and what each of its trials trains."""

from collections.abc import Collection
from typing import TYPE_CHECKING, Any, Self

import dpath

from recsweep.config.optimizer import OptimizerSection, optimizer_in
from recsweep.config.schema import Config
from recsweep.config.space import MOST_TRIALS, Params, Space
from recsweep.evaluation.results import Recipe
from recsweep.evaluation.stopping import Stopping
from recsweep.models.plugins import source_digest
from recsweep.models.ranking import HALF_LIFE, WEIGHTS, Weighted
from recsweep.settings import flatten
from recsweep.tasks.metrics import Metric
from recsweep.version import code_version

if TYPE_CHECKING:
    from recsweep.data.ratings import Dataset


class Plan:
    """A configuration's search on this many ratings. It knows nothing of files, storage or reports.

    `lacks` names the weights for which the data has nothing to weigh.
    """

    def __init__(self, config: Config, ratings: int, lacks: Collection[str] = WEIGHTS) -> None:
        self.variants = config.variants
        self.folds = config.split.folds
        self.refits = 2 if config.split.cuts_test or not config.split.refit else 1
        self.seed = config.seed
        self.device = config.device
        self.model = config.model
        self.task = config.task
        self.metric = self.task.metric(config.search.metric)
        self.adds_ranker = (
            config.lists and not self.task.ranks and not (config.data.context and self.model.uses_context)
        )
        self.optimizer = config.optimizer
        if isinstance(self.optimizer, OptimizerSection) and self.optimizer.weight_decay is None:
            weight_decay = self.model.default_weight_decay(ratings)
            self.optimizer = self.optimizer.model_copy(update={"weight_decay": weight_decay})
        left_out = {*lacks, *config.search.space, *self.set_by_variants}
        if config.split.name != "temporal":  # a random cut cannot tell what age is worth
            left_out.add(HALF_LIFE)
        weights = {name: values for name, values in config.weights.items() if name not in left_out}
        self.search = config.search.model_copy(update={"space": config.search.space | weights})
        self.space = Space(self.search.space)

    @classmethod
    def on(cls, config: Config, data: "Dataset") -> Self:
        from recsweep.data.traits import unweighable

        return cls(config, len(data.ratings), unweighable(data) if config.task.ranks else WEIGHTS)

    @property
    def headline(self) -> list[Metric]:
        """The metrics that a table of trials or models has room for."""
        return list(dict.fromkeys([*self.task.metrics[:2], self.metric]))

    @property
    def budget(self) -> int:
        """How many trials to run. No cell of a finite space is tried twice."""
        usual = MOST_TRIALS if self.search.sampler == "grid" else self.search.default_trials
        return int(min(self.search.trials or usual, self.space.size))

    @property
    def code_version(self) -> str:
        """With the digest of the model's code, if that is the user's own."""
        source = source_digest(*map(type, self.model.parts))
        return f"{code_version()}.{source}" if source else code_version()

    @property
    def set_by_variants(self) -> set[str]:
        return {name for settings in self.variants.values() for name in settings}

    @property
    def varying(self) -> set[str]:
        """The settings that differ between trials."""
        return {*self.space, *self.set_by_variants}

    @property
    def weights_in_use(self) -> list[str]:
        """The weights of a history that vary, or are not at their defaults."""
        weighted = [part for part in self.model.parts if isinstance(part, Weighted)]
        if not weighted:
            return []
        changed = {f"model.{name}" for part in weighted for name in part.model_dump(exclude_defaults=True)}
        return [name for name in WEIGHTS if name in changed or name in self.varying]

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
        section = type(self.optimizer).model_validate(sections["optimizer"]) if self.optimizer else None
        stopping = section.stopping(self.search.checkpoints) if section else Stopping()
        if optimizer := optimizer_in(section):
            model.check(optimizer)
        if self.device != "cpu" and not model.uses_torch(optimizer):
            remedy = " or a torch optimizer, such as optimizer=adam" if optimizer else ""
            raise ValueError(f"This {model.name} is trained on the CPU, not by torch. Use device=cpu{remedy}")
        return Recipe(model, optimizer, stopping, self.task, self.metric, self.seed, self.device, self.search.repeats)

    def extreme_recipes(self) -> list[Recipe]:
        """The recipes at every choice, and at the ends of every range."""
        cells = [{name: value} for name in self.space for value in self.space.extremes(name)]
        return [self.recipe(params) for params in cells or [{}]]
