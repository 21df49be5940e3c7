"""`recsweep fit`: train a run's tuned hyperparameters on other data, without a search or a test set."""

from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

from recsweep.config.best_yaml import BEST, best_yaml_text
from recsweep.config.plan import Plan
from recsweep.config.retraining import FitConfig
from recsweep.config.schema import Config, EvaluateConfig
from recsweep.data import Dataset
from recsweep.errors import UserError
from recsweep.evaluation.results import Diverged
from recsweep.ingest.load import read_input
from recsweep.ingest.reader import ExpectedSchema
from recsweep.ingest.settings import Times
from recsweep.models.trending import HALF_LIVES
from recsweep.models.weighted import HALF_LIFE
from recsweep.outputs.files import SUMMARY
from recsweep.outputs.folder import claim_folder, default_folder
from recsweep.outputs.manifest import RunManifest
from recsweep.search.workers import Workers
from recsweep.serving.recipe import SavedRecipe
from recsweep.serving.saved_model import MODEL_FILES, SavedModel, has_saved_model
from recsweep.splitting.apply import split_data
from recsweep.splitting.settings import SplitSettings
from recsweep.tasks.ranking import list_task
from recsweep.tracking.records import RunRecord
from recsweep.tracking.schema import require_usable
from recsweep.tracking.tracker import tracked
from recsweep.util.files import METADATA_FOLDER, json_text, relative_path
from recsweep.util.hashing import fingerprint
from recsweep.util.ownership import OwnedFiles
from recsweep.util.progress import note, step
from recsweep.workflows.evaluate import evaluate
from recsweep.workflows.gates.data_change import DataChange
from recsweep.workflows.gates.gate import gates_of
from recsweep.workflows.gates.newest_rows import require_on_newest
from recsweep.workflows.steps.final_model import TunedModel
from recsweep.workflows.steps.inputs import (
    build_dataset,
    check_kind,
    check_weights,
    require_device,
    times_needed,
    unsplit,
)
from recsweep.workflows.steps.memory_estimate import require_memory

_MANIFEST = RunManifest("fit", {})
_KIND_OVERRIDES = {"data.columns", "data.columns.rating", "data.columns.count"}  # these may change the kind of data


@dataclass(frozen=True)
class Fitted:
    """The result of `recsweep fit`. `label` is the model's display name, and `runs_page` its page in MLflow's UI."""

    out: Path
    label: str
    data: Dataset
    model_uri: str | None
    runs_page: str | None


def run_fit(fitting: FitConfig, command: str) -> Fitted:
    """Train and save the model.

    A model that is already in the output folder is replaced only once the new one is complete and has passed every
    gate.
    """
    source, config, _ = fitting
    out = config.out or default_folder(f"fit-{source.name}")
    _require_fit_folder(out)
    require_usable(config.tracking)
    recipe, expected = _recipe_of(source)
    if (config.provenance.arguments or {}).keys() & _KIND_OVERRIDES:
        expected = expected._replace(kind=None)
    evaluation = EvaluateConfig(
        data=config.data.model_copy(update={"path": config.data.test_path}), search=config.search
    )
    config = config.model_copy(update={"data": config.data.model_copy(update={"test_path": None})})
    require_device(config)
    data = build_dataset(
        config, parsed=read_input(config.data, None, max(times_needed(config), Times.OPTIONAL), expected)
    )
    plan = _plan(config, data)
    if plan.adds_ranker and not recipe.ranker:
        note("The run has no ranker, so top-N lists are ordered by prediction. Run its sweep again to add one.")
    if config.splitter.follows_time and not recipe.trending_half_life:
        recipe = replace(recipe, trending_half_life=_trending_half_life(config, plan, data))
    tuned = TunedModel.of(config, plan, {}, recipe.epochs, recipe.validation, recipe.ranker, recipe.trending_half_life)
    with claim_folder(out, _MANIFEST, [BEST, SUMMARY, *MODEL_FILES], storage=None) as files:
        _check_change(fitting, out, data)
        gates = gates_of(config, plan.task, config.splitter.follows_time)
        train_on = partial(_train, tuned, plan)
        if not evaluation.data.path:
            require_on_newest(gates, config, data, train_on, tuned.saved_recipe)
        model = replace(train_on(data), origin={"data": data.digest})
        if evaluation.data.path:
            evaluate(model, evaluation).require(gates)
        _MANIFEST.write(out)
        model.save(files)
        files.write(BEST, best_yaml_text(plan, {}, config))
        return _log_and_summarise(files, config, plan, data, recipe, {"command": command, "tuned_in": str(source)})


def _recipe_of(run: Path) -> tuple[SavedRecipe, ExpectedSchema]:
    """Return the run's tuned settings, and the kind and columns of the data that it read."""
    model = SavedModel.load(run) if has_saved_model(run) else None
    if model and model.recipe:
        return model.recipe, ExpectedSchema(model.kind, model.columns)
    from recsweep.migrations.runs import recipe_from_summary

    return recipe_from_summary(run, model)


def _trending_half_life(config: Config, plan: Plan, data: Dataset) -> float | None:
    """Tune the `trending` baseline for a run that has none. Data that is too small to split gets the default."""
    splitter = replace(config.splitter, settings=SplitSettings(name="temporal", folds=1, target=config.split.target))
    with suppress(UserError):
        folds, _ = split_data(data, splitter, config.seed, config.data, for_ranking=True)
        return list_task(plan.task).trending_half_life(folds, plan.metric)
    return HALF_LIVES[0]


def _train(tuned: TunedModel, plan: Plan, data: Dataset) -> SavedModel:
    """Train the tuned model on all of `data`."""
    workers = Workers(plan, tuned.config.workers, tuned.config.scheduler)
    require_memory(plan, workers, data)
    folds = unsplit(tuned.config, data)
    with step(f"Training {plan.model.display_name}"), workers.start(folds, f"fit-{data.digest}") as submit:
        try:
            return tuned.train(submit, data, folds)
        except Diverged as error:
            raise UserError(f"On {data.name}, the tuned model {error}. Tune it again on this data.") from error


def _check_change(fitting: FitConfig, out: Path, data: Dataset) -> None:
    """Report how the data differs from the training data of the model in `out`, or else of the source run.

    Unless `force=true`, raise UserError if the data looks broken and the model in `out` would be replaced.
    """
    if folder := next(filter(has_saved_model, (out, fitting.source)), None):
        change = DataChange.since(SavedModel.load(folder), relative_path(folder), data, fitting.config.data)
        note(change.text)
        if folder == out and not fitting.force:
            change.require_plausible(relative_path(out), data)


def _require_fit_folder(out: Path) -> None:
    """Raise UserError unless `out` is new, empty, or was written by `recsweep fit`."""
    if out.is_dir() and RunManifest.read(out) != _MANIFEST and any(p.name != METADATA_FOLDER for p in out.iterdir()):
        raise UserError(f"{out} holds files that `recsweep fit` did not write. Choose a new or empty folder as out=.")


def _plan(config: Config, data: Dataset) -> Plan:
    """Plan the training with a single fold, so that the memory estimate counts only one."""
    check_kind(data, config)
    plan = Plan.on(config.model_copy(update={"split": config.split.model_copy(update={"folds": 1})}), data)
    check_weights({HALF_LIFE}.intersection(plan.weights_in_use), data)  # other unused weights are harmless
    return plan


def _log_and_summarise(
    files: OwnedFiles, config: Config, plan: Plan, data: Dataset, recipe: SavedRecipe, tags: dict[str, str]
) -> Fitted:
    """Log the model to MLflow, and write `summary.json`. The same settings on the same data reuse one MLflow run."""
    params = plan.settings({}) | {"epochs": recipe.epochs, "seed": plan.seed, "data.hash": data.digest}
    name = f"fit {plan.model.display_name} on {data.name}"
    record = RunRecord(name, params, {"code_version": plan.code_version}, data=data.description)
    with tracked(config.tracking, fingerprint(["fit", params]), record) as tracker:
        model_uri = tracker.log_model(files.folder, record, latest=True)
        summary = {
            "model": plan.model.name,
            "tuned_in": tags["tuned_in"],
            "data": data.description,
            **{name: value for name, value in asdict(recipe).items() if name != "settings"},
            "model_uri": model_uri,
            "code_version": plan.code_version,
        }
        written = [files.folder / BEST, files.write(SUMMARY, json_text(summary))]
        tracker.set_results(RunRecord(tags=tags | {"model_uri": model_uri or "", "out": str(files.folder)}), written)
    return Fitted(files.folder, plan.model.display_name, data, model_uri, tracker.page)
