"""The rules between the sections of a configuration. They need no data, so mistakes are reported at once."""

from collections.abc import Collection

from pydantic import ValidationError

from recsweep.config.gate import gate_settings
from recsweep.config.optimizer import optimizer_in
from recsweep.config.plan import Plan
from recsweep.config.schema import Config, Learner, Search
from recsweep.config.space import MAX_TRIALS, Space
from recsweep.errors import UserError, require_choice, suggest
from recsweep.tasks import TASKS, Task

_UNSEARCHABLE = ("model._target_", "model.task", "optimizer.name")


def check(config: Config) -> None:
    """Check a whole configuration. Raise UserError, or ValueError if a model would refuse a trial's settings."""
    _check_task(config)
    for learner in (config, *config.learners.values()):
        _check_learner(learner, config)
    if not all(0 <= seed < 2**32 for seed in config.seeds) or len(set(config.seeds)) < len(config.seeds):
        raise UserError("Seeds must differ, and lie between 0 and 4294967295.")
    plan = Plan(config)
    _check_searched_names(plan, config.what_if.settings if config.what_if else ())
    if config.search.sampler == "grid":
        _check_grid(plan.space)
    plan.extreme_recipes()
    if weights := [name for name in plan.weights_in_use if name not in plan.task.weights]:
        raise UserError(f"{weights[0]} is a setting of ranking. Add model.task=ranking, or leave it out.")
    _check_calendar(config, plan)
    _check_fractions(plan)
    _check_claims(config, plan)


def _check_learner(learner: Learner, config: Config) -> None:
    """Check that a model suits its optimizer, the sweep's task and `data.seen`."""
    model = learner.model
    if model.uses_optimizer and not optimizer_in(learner.optimizer):
        raise UserError(f"model={model.name} needs an optimizer. Give one, such as optimizer=sgd.")
    if optimizer_in(learner.optimizer) and not model.uses_optimizer:
        raise UserError(f"model={model.name} needs no optimizer. Leave the optimizer out.")
    if model.task != config.model.task:
        raise UserError(
            f"A variant's model, {model.name}, has the task {model.task}, and the sweep's has {config.model.task}. "
            "Give models of one task."
        )
    if model.needs_repeats and not config.task.list_options.lists_history:
        raise UserError(f"model={model.name} is for data in which users return to the same items. Add data.seen=keep.")


def _check_calendar(config: Config, plan: Plan) -> None:
    """Refuse a model that reads the calendar under a split that trains on other users' later rows."""
    if plan.needs_times and config.splitter.follows_order and not config.splitter.follows_time:
        raise UserError(
            f"split={config.split.name} trains on rows from after a user's test row, so model=trending and "
            "model.half_life would see the future. Use split=temporal."
        )


def _check_task(config: Config) -> None:
    """Check the task, its metric, and that the split has the test rows that the gates need."""
    require_choice("model.task", config.model.task, TASKS)
    task = config.task
    check_metric(config.search, task, config.model.task)
    for gate in gate_settings(config, task):
        can_use_folds = gate.needs_a_lead and gate.target in task.baseline_labels
        if not config.splitter.has_test and not can_use_folds and not config.data.test_path:
            raise UserError(
                f"{gate} is judged on test rows, and split={config.split.name} has none. Use another split."
            )


def check_metric(search: Search, task: Task, name: str) -> None:
    """Raise UserError unless `search.metric` and `search.direction` suit the task, which is called `name`."""
    keys = [metric.key for metric in task.metrics]
    if search.metric not in (None, *keys):
        raise UserError(
            f"search.metric={search.metric} is not a metric of the {name} task. Choose from: {', '.join(keys)}, "
            f"or give a custom function as MODULE.NAME. {task.metric_hint}."
        )
    metric = task.metric(search.metric)
    if search.direction not in (None, metric.direction):
        raise UserError(f"{metric.label} is a score to {metric.direction}. Give search.direction=null.")


def _require_settings(names: Collection[str], learners: list[Learner]) -> None:
    """Raise UserError unless each name is a searchable setting of one of the learners."""
    known = {name for learner in learners for name in learner.defaults if "." in name and name not in _UNSEARCHABLE}
    if unknown := sorted({*names} - known - {"variant"}):
        name = unknown[0]
        raise UserError(f"{name} is not a searchable setting of {learners[0].model.name}. {suggest(name, known)}")


def _check_searched_names(plan: Plan, what_if: Collection[str]) -> None:
    """Check the names in the search space, in the variants and in the `what_if` section."""
    _require_settings([*plan.space, *what_if], plan.all_learners)
    for variant, settings in plan.variants.items():
        _require_settings(settings, [plan.learner({"variant": variant})])
    if clash := sorted(plan.set_by_variants.intersection(plan.space)):
        raise UserError(f"{clash[0]} is set by this sweep's variants, so it cannot be searched as well.")
    chosen = plan.space.extremes("variant") if "variant" in plan.space else ()
    if absent := [str(variant) for variant in chosen if variant not in plan.variants]:
        raise UserError(f"variant={absent[0]} is not among the sweep's variants. {suggest(absent[0], plan.variants)}")
    if "optimizer.weight_decay" in plan.space and None in plan.space.extremes("optimizer.weight_decay"):
        raise UserError("optimizer.weight_decay cannot be searched over null. List numbers, such as 0,5e-5.")


def _check_grid(space: Space) -> None:
    if continuous := [name for name in space if space.values(name) is None]:
        raise UserError(f"A grid needs a list of values, or one value, for {', '.join(continuous)}.")
    if space.size > MAX_TRIALS:
        raise UserError(f"The grid has {space.size:,} cells, and the limit is {MAX_TRIALS:,}. Shorten its lists.")


def _check_fractions(plan: Plan) -> None:
    """Refuse a continuous range for a hyperparameter that must be an integer."""
    for name in plan.space:
        fraction = plan.space.fraction(name)
        if fraction is None:
            continue
        try:
            plan.recipe({name: fraction})
        except ValidationError as error:
            low, high = plan.space.extremes(name)
            raise UserError(
                f"{name} must be an integer, but an interval draws fractions. "
                f"Write '{name}=int(interval({low:g},{high:g}))', or list its values."
            ) from error


def _check_claims(config: Config, plan: Plan) -> None:
    """Check that the figure and the claims have a full grid, and name only settings that exist."""
    if (config.figure or config.claims) and config.search.sampler != "grid":
        raise UserError("A figure or a claim needs every cell of its grid. Use search.sampler=grid.")
    settings = [{*learner.defaults, *plan.space} for learner in plan.all_learners]
    axes = {claim.along for claim in config.claims}
    if config.figure:
        axes |= {config.figure.x, config.figure.lines}
    selected = {name for claim in config.claims for name in claim.settings}
    for names, known in ((axes, set.intersection(*settings)), (selected, set.union(*settings))):
        if unknown := sorted(name for name in names if name and name not in known):
            name = unknown[0]
            raise UserError(f"The figure or a claim names {name}, which is not a setting. {suggest(name, known)}")
