"""Loading and splitting a sweep's data, and rejecting settings that cannot work before any training starts."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from recsweep.config.plan import Plan
from recsweep.config.schema import Config
from recsweep.config.weights import inapplicable_weights
from recsweep.data import Dataset
from recsweep.errors import UserError
from recsweep.ingest.item_graph import read_item_graph
from recsweep.ingest.load import Frames, ParsedInput, load, read_input
from recsweep.ingest.settings import Times
from recsweep.migrations.studies import has_unstratified_study
from recsweep.models.base import Model
from recsweep.search.identity import Identity, identity_of
from recsweep.search.workers import Workers
from recsweep.splitting.apply import all_rows, split_data
from recsweep.splitting.folds import Folds
from recsweep.splitting.held_out import HeldOutSet
from recsweep.workflows.steps.memory_estimate import require_memory


@dataclass(frozen=True)
class Inputs:
    """Everything that a sweep derives from its configuration and its data.

    Attributes:
        plan: The model, the search space and the metric, resolved for this data.
        identity: The settings that identify the study. A stored study resumes only if they match.
        workers: The description of the workers, which have not started yet.
        test: The test set, or None if the split has none.
    """

    config: Config
    plan: Plan
    identity: Identity
    workers: Workers
    data: Dataset
    folds: Folds
    test: HeldOutSet | None


def load_data(*configs: Config, frames: Frames | None = None, parsed: ParsedInput | None = None) -> Dataset:
    """Load the data set that these configurations share, and check that their settings suit it.

    `frames` holds data frames that were passed from Python. `parsed` holds the interactions, if they were read already.
    """
    config = configs[0]
    frames = frames or Frames()
    has_test = config.data.test_path is not None or frames.test is not None
    if has_test and not config.splitter.takes_test_file:
        raise UserError(f"split={config.split.name} would ignore the test ratings that you gave. Use split=given.")
    if not has_test and config.splitter.takes_test_file:
        raise UserError("split=given needs test ratings. Give data.test_path=FILE, or use split=holdout.")
    models = _models_of(configs)
    has_attributes = config.data.user_path or config.data.fields or frames.users is not None
    if has_attributes and not any(model.uses_attributes for model in models):
        raise UserError(
            "Attributes were given, but no model uses them. Use model=fm or bfm with model.attributes=true, "
            "or model.graph=attributes."
        )
    if config.data.context and not any(model.uses_context for model in models):
        raise UserError(
            f"model={config.model.name} would ignore data.context. "
            "Use model=fm or lr on clicks or ratings, or leave it out."
        )
    require_device(config)
    times = max(map(times_needed, configs))
    if not (parsed and parsed.suffices(times)):
        parsed = read_input(config.data, frames, times)
    data = build_dataset(*configs, parsed=parsed)
    if data.kind == "clicks" and not has_unstratified_study(data, config):
        return replace(data, stratified=True)
    return data


def build_dataset(*configs: Config, parsed: ParsedInput) -> Dataset:
    """Build a data set from parsed interactions, with the attributes and item graphs that the models use.

    Unlike `load_data`, this checks no settings.
    """
    config = configs[0]
    models = _models_of(configs)
    data = load(parsed, config.data, with_attributes=any(model.uses_attributes for model in models))
    files = dict.fromkeys(file for model in models for file in model.graph_files)
    links = {file: read_item_graph(file, data.items.ids, config.data) for file in files}
    return replace(data, items=replace(data.items, links=links))


def require_device(config: Config) -> None:
    """Raise UserError if `device=cuda` would train on this machine, and there is no usable GPU."""
    if config.device == "cuda" and not config.scheduler:
        from recsweep.models.torch_trainer import require_gpu

        require_gpu()


def prepare(config: Config, data: Dataset, like: Inputs | None = None) -> Inputs:
    """Plan a sweep and split its data. Raise UserError if it cannot run, for example for lack of memory.

    If `like` is given, its folds and test set are reused, together with everything that is cached on them.
    """
    check_kind(data, config)
    plan = Plan.on(config, data)
    check_weights(plan.weights_in_use, data)
    workers = Workers(plan, config.workers, config.scheduler)
    require_memory(plan, workers, data)
    if like:
        folds, test = like.folds, like.test
    else:
        folds, test = split_data(data, config.splitter, config.seed, config.data, plan.task.for_ranking)
    plan.task.check(folds, test)
    return Inputs(config, plan, identity_of(config, data), workers, data, folds, test)


def times_needed(config: Config) -> Times:
    """Tell whether the split or the model must have times, or takes its order from them if there are any."""
    plan = Plan(config)
    if config.splitter.follows_time or plan.needs_times:
        return Times.REQUIRED
    uses_order = config.splitter.follows_order or any(part.uses_order for part in plan.parts)
    return Times.OPTIONAL if uses_order else Times.UNUSED


def unsplit(config: Config, data: Dataset) -> Folds:
    """Return folds whose `training(None)` is every row of `data.path`."""
    return all_rows(data, config.seed, config.data, config.task.for_ranking)


def check_weights(names: Iterable[str], data: Dataset) -> None:
    """Raise UserError if one of these weighting hyperparameters would have no effect on the data."""
    for name in names:
        if reason := inapplicable_weights(data).get(name):
            raise UserError(f"{name} would have no effect on {data.name}: {reason}. Leave it out.")


def check_kind(data: Dataset, config: Config) -> None:
    """Raise UserError if the model's task cannot use this kind of data."""
    if data.kind not in config.task.data_kinds:
        raise UserError(
            f"{data.name} is implicit feedback, and model={config.model.name} needs ratings, or clicks labelled "
            "0 and 1. Use a ranking model such as model=ials, or if a column holds ratings, name it with "
            "data.columns.rating."
        )


def _models_of(configs: Iterable[Config]) -> list[Model]:
    """Return the models at the extremes of each configuration's search space."""
    return [recipe.model for config in configs for recipe in Plan(config).extreme_recipes()]
