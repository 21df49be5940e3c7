"""The main workflow: search for hyperparameters, refit the best trial, test it once, and write the results."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from recsweep.config.plan import Plan
from recsweep.config.schema import Config
from recsweep.data import Dataset
from recsweep.migrations.studies import stored_name
from recsweep.outputs.files import output_names, write_outputs
from recsweep.outputs.folder import claim_folder, default_folder
from recsweep.outputs.manifest import RunManifest, StudyReference
from recsweep.paper.findings import Findings
from recsweep.report.result import SweepResult
from recsweep.search.driver import budget_of
from recsweep.search.trials import Trial, count_states
from recsweep.splitting.summary import SplitSummary
from recsweep.tracking.records import RunRecord, as_metrics, trial_record
from recsweep.util.settings import flatten
from recsweep.workflows.steps.best_trial import refit_best_trial
from recsweep.workflows.steps.inputs import prepare
from recsweep.workflows.steps.ranker import stored_ranker
from recsweep.workflows.steps.session import open_session
from recsweep.workflows.steps.what_if import grid_of


def run_sweep(
    config: Config,
    data: Dataset,
    command: str,
    only_budget: bool = False,
    manifest: RunManifest | None = None,
    baselines: Iterable[SweepResult] = (),
) -> SweepResult:
    """Run one sweep, from loaded data to an output folder with a saved model and a report.

    The steps are:
        1. Split the data, and check that the sweep can run (`steps.inputs`).
        2. Lock the output folder, open the Optuna study, and run the remaining trials (`steps.session`).
        3. Refit and test the best trial, tune a ranker for a rating or click model, and save both (`steps.best_trial`).
        4. Log the model to MLflow, and write the report and the other files (`outputs.files`).

    Every step can safely be repeated, so the same call resumes a sweep that was interrupted at any point.

    Args:
        config: The sweep's settings.
        data: The data set, from `load_data`.
        command: The command line, which is shown in the report and in MLflow.
        only_budget: Whether to ignore the extra trials that an earlier run with a larger budget left in the study. Set
            it when several sweeps are compared.
        manifest: The job that the output folder belongs to. By default, the folder belongs to this sweep's study.
        baselines: The finished sweeps of baselines on the same split, whose scores replace the standard baselines'.
    """
    inputs = prepare(config, data)
    plan = inputs.plan
    name = stored_name(inputs)  # the study's name; one that an older release stored keeps its old name
    out = config.out or default_folder(name)
    manifest = manifest or RunManifest("sweep", inputs.identity, name)
    with (
        claim_folder(out, manifest, output_names(config, plan), config.storage) as files,
        open_session(inputs, name, command, out) as session,
    ):
        study = session.study
        trials = session.search(only_budget)
        is_partial = len(trials) < len(study.trials)
        # Record which trials the results come from, before any result is written.
        replace(manifest, sources={name: StudyReference(study.uid, len(trials))}).write(out)

        best, tested = refit_best_trial(session, trials, files)
        grid = grid_of(session, trials, command) if config.figure or config.claims else None
        result = SweepResult(
            plan=plan,
            config=config,
            title=f"{config.name if config.figure else plan.model.display_name} on {data.name}",
            study=name,
            uid=study.uid,
            out=out,
            data=data.description,
            noun=data.noun,
            split=SplitSummary.of(config.splitter, inputs.folds, inputs.test),
            trials=trials,
            partial=is_partial,
            winner=best,
            tested=tested,
            ranker=stored_ranker(session) if plan.adds_ranker else None,
            stopped=_stop_reason(plan, trials),
            seconds=trials[-1].elapsed if is_partial else study.seconds,
            findings=Findings.of(config, plan, grid) if grid else None,
        )
        result = result.with_baselines([*baselines, result])

        record = trial_record(best, plan, inputs.identity)
        record = replace(record, name=f"trial-{best.number}", metrics=_model_metrics(result))
        model_uri = session.tracker.log_model(out, record, latest=not is_partial)
        result = replace(result, runs_page=session.tracker.page, model_uri=model_uri)
        written = write_outputs(files, result, command)
        if not is_partial:  # the parent run in MLflow reports on the whole study
            session.tracker.set_results(_parent_record(result, command), written, best.number)
    return result


def _stop_reason(plan: Plan, trials: Sequence[Trial]) -> str:
    """Say why the search ended. The text is stored in `summary.json`."""
    if len(trials) < budget_of(plan, trials):
        return f"its {plan.search.timeout:g} seconds were up"
    return "every configuration was tried" if len(trials) >= plan.space.size else "its trials were used up"


def _model_metrics(result: SweepResult) -> dict[str, dict[int, float]]:
    """Return the saved model's scores as MLflow metrics."""
    scores = {"validation": result.winner.scores, "test": result.tested.test or {}, "lists": result.lists or {}}
    return as_metrics(scores, step=len(result.trials))


def _parent_record(result: SweepResult, command: str) -> RunRecord:
    """Describe the sweep's results for its parent run in MLflow."""
    others = {"baseline": result.tested.baselines, "trials": count_states(result.trials)}
    settings = result.plan.all_settings(result.winner.params)
    tags = {
        "best": {name: settings[name] for name in result.plan.varying & settings.keys()},
        "best_trial": result.winner.number,
        "model_uri": result.model_uri or "",
        "out": result.out,
        "command": command,
        "code_version": result.plan.code_version,
    }
    return RunRecord(
        tags=flatten(tags) | result.split.tags,
        metrics=_model_metrics(result) | as_metrics(others, step=len(result.trials)),
    )
