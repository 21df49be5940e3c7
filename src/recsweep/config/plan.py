"""What a search will try, and what each of its trials trains."""

from collections.abc import Collection
from typing import TYPE_CHECKING, Any, Self

import dpath

from recsweep.config.interpolation import resolve_ties
from recsweep.config.optimizer import OptimizerSection, optimizer_in
from recsweep.config.schema import Config, Learner
from recsweep.config.space import MAX_TRIALS, Params, Space
from recsweep.evaluation.results import Recipe
from recsweep.evaluation.stopping import Stopping
from recsweep.models.base import Model
from recsweep.models.plugins import source_digest
from recsweep.models.weighted import HALF_LIFE, WEIGHTS, WeightedModel
from recsweep.tasks import Metric, separate_list_task
from recsweep.util.settings import flatten
from recsweep.util.version import code_version

if TYPE_CHECKING:
    from recsweep.data import Dataset


class Plan:
    """A configuration's search on this many ratings. It knows nothing of files, storage or reports.

    `lacks` names the weights for which the data has nothing to weigh.
    """

    def __init__(self, config: Config, ratings: int, lacks: Collection[str] = WEIGHTS) -> None:
        self.variants = config.variants
        self.folds = config.split.folds
        self.refits = 2 if config.splitter.cuts_test or not config.split.refit else 1
        self.seed = config.seed
        self.device = config.device
        self.own = _with_weight_decay(config, ratings)
        self.learners = {name: _with_weight_decay(learner, ratings) for name, learner in config.learners.items()}
        self.model = config.model
        self.task = config.task
        self.metric = self.task.metric(config.search.metric)
        uses_context = config.data.context and any(part.uses_context for part in self.parts)
        self.adds_ranker = config.lists and separate_list_task(self.task) is not None and not uses_context
        left_out = {*lacks, *config.search.space, *self.set_by_variants}
        if not config.splitter.follows_time:  # a random cut cannot tell what age is worth
            left_out.add(HALF_LIFE)
        weights = {name: values for name, values in config.weights.items() if name not in left_out}
        self.search = config.search.model_copy(update={"space": config.search.space | weights})
        self.space = Space(self.search.space)

    @classmethod
    def on(cls, config: Config, data: "Dataset") -> Self:
        from recsweep.config.weights import inapplicable_weights

        return cls(config, len(data.interactions), inapplicable_weights(data) if config.task.weights else WEIGHTS)

    @property
    def all_learners(self) -> list[Learner]:
        return [self.own, *self.learners.values()]

    @property
    def parts(self) -> list[Model]:
        """Every model that a trial may train."""
        return [part for learner in self.all_learners for part in learner.model.parts]

    @property
    def plugin_code(self) -> dict[str, Any]:
        """The user's classes and any metric's function, by import path."""
        found: dict[str, Any] = {part.target: type(part) for part in self.parts}
        if metric := self.task.custom_metric:
            found[metric.path] = metric.function
        return {path: code for path, code in found.items() if source_digest(code)}

    @property
    def headline(self) -> list[Metric]:
        """The metrics that a table of trials or models has room for."""
        return list(dict.fromkeys([*self.task.metrics[:2], self.metric]))

    @property
    def budget(self) -> int:
        """How many trials to run. No cell of a finite space is tried twice."""
        usual = MAX_TRIALS if self.search.sampler == "grid" else self.search.default_trials
        return int(min(self.search.trials or usual, self.space.size))

    @property
    def code_version(self) -> str:
        """With the digest of any code that is the user's own."""
        source = source_digest(*self.plugin_code.values())
        return f"{code_version()}.{source}" if source else code_version()

    @property
    def set_by_variants(self) -> set[str]:
        return {name for settings in self.variants.values() for name in settings}

    @property
    def varying(self) -> set[str]:
        """The settings that differ between trials."""
        return {*self.space, *self.set_by_variants, *self.own.ties}

    @property
    def weights_in_use(self) -> list[str]:
        """The weights of a history that vary, or are not at their defaults."""
        weighted = [part for part in self.parts if isinstance(part, WeightedModel)]
        if not weighted:
            return []
        changed = {f"model.{name}" for part in weighted for name in part.model_dump(exclude_defaults=True)}
        return [name for name in WEIGHTS if name in changed or name in self.varying]

    @property
    def defaults(self) -> Params:
        """Every setting of the sweep's own model and optimizer, by override name."""
        return self.own.defaults

    def learner(self, params: Params) -> Learner:
        return self.learners.get(params.get("variant", ""), self.own)

    def settings(self, params: Params) -> Params:
        """The settings that a trial's model and optimizer were given, by override name."""
        return flatten(self.sections(params))

    def all_settings(self, params: Params) -> Params:
        """The same with every default, and with the variant's name."""
        return self.learner(params).defaults | self.settings(params) | params

    def sections(self, params: Params) -> dict[str, Any]:
        """A trial's `model` and `optimizer` sections. An axis that its model lacks changes nothing."""
        learner = self.learner(params)
        defaults = learner.defaults
        sections = {
            "model": learner.model.model_dump(exclude_unset=True),
            "optimizer": learner.optimizer.model_dump() if learner.optimizer else None,
        }
        changes = learner.ties | self.variants.get(params.get("variant", ""), {}) | params
        for name, value in resolve_ties(changes, self.defaults | defaults).items():
            if name in defaults:
                dpath.new(sections, name, value, separator=".")
        return sections

    def recipe(self, params: Params) -> Recipe:
        """Raises ValueError for settings that the model refuses."""
        learner = self.learner(params)
        sections = self.sections(params)
        model = type(learner.model).model_validate(sections["model"])
        section = type(learner.optimizer).model_validate(sections["optimizer"]) if learner.optimizer else None
        stopping = section.stopping(self.search.checkpoints) if section else Stopping()
        if optimizer := optimizer_in(section):
            model.check(optimizer)
        if self.device != "cpu" and not model.uses_torch(optimizer):
            remedy = " or a torch optimizer, such as optimizer=adam" if optimizer else ""
            raise ValueError(f"This {model.name} is trained on the CPU, not by torch. Use device=cpu{remedy}")
        return Recipe(
            model=model,
            optimizer=optimizer,
            stopping=stopping,
            task=self.task,
            metric=self.metric,
            seed=self.seed,
            device=self.device,
            repeats=self.search.repeats,
            keeps_spread=self.search.sampler == "grid",
        )

    def extreme_recipes(self) -> list[Recipe]:
        """The recipes at every choice, and at the ends of every range, for each variant with a learner of its own."""
        cells = [{name: value} for name in self.space for value in self.space.extremes(name)] or [{}]
        chosen = self.space.extremes("variant") if self.learners else ()
        cells += [{"variant": name} | cell for name in chosen if name in self.learners for cell in cells]
        return [self.recipe(params) for params in cells]


def _with_weight_decay(learner: Learner, ratings: int) -> Learner:
    optimizer = learner.optimizer
    if isinstance(optimizer, OptimizerSection) and optimizer.weight_decay is None:
        optimizer = optimizer.model_copy(update={"weight_decay": learner.model.default_weight_decay(ratings)})
    return Learner(model=learner.model, optimizer=optimizer, ties=learner.ties)
