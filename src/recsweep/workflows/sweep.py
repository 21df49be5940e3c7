"""The main job: search, refit the winner, test it once, and leave the results."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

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
from recsweep.tracking.records import RunRecord, trial_record
from recsweep.util.settings import flatten
from recsweep.workflows.steps.best_trial import refit_best_trial
from recsweep.workflows.steps.inputs import prepare
from recsweep.workflows.steps.ranker import noted_ranker
from recsweep.workflows.steps.session import open_session
from recsweep.workflows.steps.what_if import grid_of


def run_sweep(
    config: Config, data: Dataset, command: str, only_budget: bool = False, owner: RunManifest | None = None
) -> SweepResult:
    """Every step can be repeated, so the same call resumes a sweep that stopped at any point.

    A sweep that is set beside others has `only_budget`: trials that a larger budget left in its study do not count.
    Its folder belongs to its study, unless another `owner` is given.
    """
    inputs = prepare(config, data)
    plan = inputs.plan
    name = stored_name(inputs)
    out = config.out or default_folder(name)
    owner = owner or RunManifest("sweep", inputs.identity, name)
    with (
        claim_folder(out, owner, output_names(config, plan), config.storage) as files,
        open_session(inputs, name, command, out) as session,
    ):
        study = session.study
        trials = session.search(only_budget)
        partial = len(trials) < len(study.trials)
        replace(owner, sources={name: StudyReference(study.uid, len(trials))}).write(out)
        winner, tested = refit_best_trial(session, trials, files)
        grid = grid_of(session, trials, command) if config.figure or config.claims else None
        result = SweepResult(
            plan=plan,
            config=config,
            title=f"{config.name if config.figure else plan.model.display_name} on {data.name}",
            study=name,
            uid=study.uid,
            runs_page=None,
            model_uri=None,
            out=out,
            data=data.description,
            noun=data.noun,
            trials=trials,
            partial=partial,
            winner=winner,
            tested=tested,
            ranker=noted_ranker(session) if plan.adds_ranker else None,
            stopped=_why_it_stopped(plan, trials),
            seconds=trials[-1].elapsed if partial else study.seconds,
            findings=Findings.of(config, plan, grid) if grid else None,
        )
        model = replace(trial_record(winner, plan, inputs.identity), name=f"trial-{winner.number}")
        model_uri = session.tracker.log_model(out, replace(model, metrics=_scores(result)), latest=not partial)
        result = replace(result, runs_page=session.tracker.page, model_uri=model_uri)
        written = write_outputs(files, result, command)
        if not partial:  # the parent run shows the whole study
            session.tracker.set_results(_result_entry(result, command), written, winner.number)
    return result


def _why_it_stopped(plan: Plan, trials: Sequence[Trial]) -> str:
    if len(trials) < budget_of(plan, trials):
        return f"its {plan.search.timeout:g} seconds were up"
    return "every configuration was tried" if len(trials) >= plan.space.size else "its trials were used up"


def _scores(result: SweepResult) -> dict[str, dict[int, float]]:
    """The saved model's."""
    scores = {"validation": result.winner.scores, "test": result.tested.test or {}, "lists": result.lists or {}}
    return _at_its_step(result, scores)


def _at_its_step(result: SweepResult, scores: dict[str, Any]) -> dict[str, dict[int, float]]:
    """A longer search logs its scores at a later step, which is the one that MLflow shows."""
    return {name.replace(".", "_"): {len(result.trials): value} for name, value in flatten(scores).items()}


def _result_entry(result: SweepResult, command: str) -> RunRecord:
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
    return RunRecord(tags=flatten(tags), metrics=_scores(result) | _at_its_step(result, others))
