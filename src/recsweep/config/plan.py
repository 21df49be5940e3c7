"""The plan of a search: its space, its budget, and what each trial trains.

A trial is identified by its `params`: one value for each hyperparameter in the search space, as in `{"model.k": 32}`.
`Plan.recipe` turns them into a `Recipe`, which has everything that a worker needs to train and score a fold.
"""

from collections.abc import Collection
from typing import TYPE_CHECKING, Any, Self

from recsweep.config.interpolation import resolve_ties
from recsweep.config.optimizer import OptimizerSection, optimizer_in
from recsweep.config.schema import Config, Learner
from recsweep.config.space import MAX_TRIALS, Params, Space
from recsweep.evaluation.results import Recipe
from recsweep.evaluation.stopping import Stopping
from recsweep.models.base import EVENT_WEIGHTS, Model
from recsweep.models.plugins import source_digest
from recsweep.models.weighted import HALF_LIFE, WEIGHTS, WeightedModel
from recsweep.tasks import Metric, separate_list_task
from recsweep.util.settings import flatten, set_setting
from recsweep.util.version import code_version

if TYPE_CHECKING:
    from recsweep.data import Dataset

_TRIALS_PER_EVENT_TYPE = 6


class Plan:
    """The search that a configuration describes, on a particular data set. It does not touch storage or reports.

    Use `Plan.on` when the data is loaded. Checks that run earlier call the constructor with the configuration alone.

    Args:
        config: The sweep's configuration.
        rows: The number of interactions, which decides the default weight decay.
        inapplicable: The interaction weights, such as `model.half_life`, that would have no effect on this data. Their
            default ranges are left out of the search space. By default all are, as the data is not known yet.

    Attributes:
        main_learner: The sweep's main model and optimizer.
        variants: Named sets of hyperparameters, which a trial chooses between with the parameter `variant`.
        learners: The model and optimizer of each variant that does not use the main ones.
        folds: The number of validation folds in a trial.
        refit_count: 2 if the tested and the saved model are refitted on different rows, and otherwise 1.
        metric: The metric that the search optimises.
        adds_ranker: Whether a model of ratings or clicks also gets a separate ranker, which orders its top-N lists.
        search: The `search` section, with the applicable interaction weights added to its space.
        space: The search space, as Optuna distributions.
    """

    def __init__(self, config: Config, rows: int = 0, inapplicable: Collection[str] = WEIGHTS) -> None:
        self.variants = config.variants
        self.folds = config.split.folds
        self.refit_count = 2 if config.splitter.cuts_test or not config.split.refit else 1
        self.seed = config.seed
        self.device = config.device
        self.main_learner = _with_weight_decay(config, rows)
        self.learners = {name: _with_weight_decay(learner, rows) for name, learner in config.learners.items()}
        self.model = config.model
        self.task = config.task
        self.metric = self.task.metric(config.search.metric)
        uses_context = config.data.context and any(part.uses_context for part in self.parts)
        self.adds_ranker = config.lists and separate_list_task(self.task) is not None and not uses_context
        left_out = {*inapplicable, *config.search.space, *self.set_by_variants}
        if not config.splitter.follows_time:  # a random split cannot measure the benefit of time decay
            left_out.add(HALF_LIFE)
        weights = {name: values for name, values in config.weights.items() if name not in left_out}
        self.search = config.search.model_copy(update={"space": config.search.space | weights})
        self.space = Space(self.search.space)

    @classmethod
    def on(cls, config: Config, data: "Dataset") -> Self:
        """Plan the configuration's search on this data set."""
        from recsweep.config.weights import inapplicable_weights

        return cls(config, len(data.interactions), inapplicable_weights(data) if config.task.weights else WEIGHTS)

    @property
    def all_learners(self) -> list[Learner]:
        """The main learner, followed by the learners of the variants."""
        return [self.main_learner, *self.learners.values()]

    @property
    def parts(self) -> list[Model]:
        """Every model that a trial may train, including the members of a blend."""
        return [part for learner in self.all_learners for part in learner.model.parts]

    @property
    def plugin_code(self) -> dict[str, Any]:
        """The plug-in model classes and any custom metric function, by import path."""
        by_path: dict[str, Any] = {part.target: type(part) for part in self.parts}
        if metric := self.task.custom_metric:
            by_path[metric.path] = metric.function
        return {path: code for path, code in by_path.items() if source_digest(code)}

    @property
    def headline(self) -> list[Metric]:
        """The few metrics that a table of trials or models shows: the search's, and the task's first two."""
        return list(dict.fromkeys([self.metric, *self.task.metrics[:2]]))

    @property
    def event_weights(self) -> list[str]:
        """The names of the event weights that are searched."""
        return [name for name in self.space if name.startswith(EVENT_WEIGHTS)]

    @property
    def budget(self) -> int:
        """The number of trials to run. It is at most the size of the space, as no configuration is tried twice."""
        default = self.search.default_trials + _TRIALS_PER_EVENT_TYPE * len(self.event_weights)
        default = MAX_TRIALS if self.search.sampler == "grid" else default
        return int(min(self.search.trials or default, self.space.size))

    @property
    def code_version(self) -> str:
        """The version of recsweep, followed by a digest of any plug-in code."""
        source = source_digest(*self.plugin_code.values())
        return f"{code_version()}.{source}" if source else code_version()

    @property
    def set_by_variants(self) -> set[str]:
        """The names of the settings that any variant sets."""
        return {name for settings in self.variants.values() for name in settings}

    @property
    def varying(self) -> set[str]:
        """The names of the settings that differ between trials."""
        return {*self.space, *self.set_by_variants, *self.main_learner.ties}

    @property
    def weights_in_use(self) -> list[str]:
        """The names of the interaction weights that vary between trials or differ from their defaults."""
        weighted = [part for part in self.parts if isinstance(part, WeightedModel)]
        if not weighted:
            return []
        changed = {f"model.{name}" for part in weighted for name in part.model_dump(exclude_defaults=True)}
        return [name for name in WEIGHTS if name in changed or name in self.varying]

    @property
    def needs_times(self) -> bool:
        """Whether any trial's model reads the calendar."""
        return HALF_LIFE in self.weights_in_use or any(part.needs_times for part in self.parts)

    @property
    def defaults(self) -> Params:
        """The settings of the main model and optimizer before a trial changes any, by override name."""
        return self.main_learner.defaults

    def learner(self, params: Params) -> Learner:
        """Return the model and optimizer of a trial's variant, or else the main ones."""
        return self.learners.get(params.get("variant", ""), self.main_learner)

    def settings(self, params: Params) -> Params:
        """Return the model and optimizer settings that are set for a trial, by override name."""
        return flatten(self.sections(params))

    def all_settings(self, params: Params) -> Params:
        """Return a trial's `settings` together with every default and with its `params`, such as the variant's name."""
        return self.learner(params).defaults | self.settings(params) | params

    def sections(self, params: Params) -> dict[str, Any]:
        """Build a trial's `model` and `optimizer` sections, by applying its variant and `params` and resolving ties.

        A searched hyperparameter that this trial's model does not have is ignored.
        """
        learner = self.learner(params)
        learner_defaults = learner.defaults
        sections = {
            "model": learner.model.model_dump(exclude_unset=True),
            "optimizer": learner.optimizer.model_dump() if learner.optimizer else None,
        }
        changes = learner.ties | self.variants.get(params.get("variant", ""), {}) | params
        # A tie may refer to a setting that only the main model has.
        for name, value in resolve_ties(changes, self.defaults | learner_defaults).items():
            if name in learner_defaults:
                set_setting(sections, name, value)
        return sections

    def recipe(self, params: Params) -> Recipe:
        """Build the recipe that workers train for a trial. Raise ValueError if the model refuses the settings."""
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
        """Build a recipe for every choice, and for both ends of every range, varying one hyperparameter at a time.

        This is repeated for each variant that has a separate learner. It reveals invalid values before training starts.
        """
        cells = [{name: value} for name in self.space for value in self.space.extremes(name)] or [{}]
        chosen = self.space.extremes("variant") if self.learners else ()
        cells += [{"variant": name} | cell for name in chosen if name in self.learners for cell in cells]
        return [self.recipe(params) for params in cells]


def _with_weight_decay(learner: Learner, rows: int) -> Learner:
    """Return the learner with `weight_decay: null` replaced by the model's default for this size of data."""
    optimizer = learner.optimizer
    if isinstance(optimizer, OptimizerSection) and optimizer.weight_decay is None:
        optimizer = optimizer.model_copy(update={"weight_decay": learner.model.default_weight_decay(rows)})
    return Learner(model=learner.model, optimizer=optimizer, ties=learner.ties)
