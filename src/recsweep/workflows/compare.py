"""`recsweep compare`: tune several models with one budget on the same folds, and rank them.

Top-N models are also blended, and the blend is ranked with them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from recsweep.config.jobs import lineup_of
from recsweep.config.schema import Config
from recsweep.data import Dataset
from recsweep.evaluation.intervals import differences_from_first
from recsweep.evaluation.results import mean_scores
from recsweep.models.composite import Baseline
from recsweep.outputs.files import REPORT, SUMMARY, write_page
from recsweep.rendering.blocks import Sections
from recsweep.report import leaderboard, next_steps, plots, scores, sweep_page
from recsweep.report.events import EVENT_WORTH, event_worth
from recsweep.report.result import SweepResult
from recsweep.tracking.records import RunRecord, as_metrics
from recsweep.util.files import csv_text, json_text, slug
from recsweep.util.memory import TooLarge
from recsweep.util.progress import note
from recsweep.workflows.seeds import means_of
from recsweep.workflows.steps.blend import BLEND, blend_config
from recsweep.workflows.steps.inputs import prepare
from recsweep.workflows.steps.job import Job, JobResult, open_job
from recsweep.workflows.steps.leader import LEADER_FILES, save_leader
from recsweep.workflows.sweep import run_sweep

_JOB_FILES = ("leaderboard.csv", "leaderboard.tex", REPORT, SUMMARY, plots.TIME, *LEADER_FILES)
_SAVED_MODEL_KEYS = ("model", "metric", "data", "split", "best", "epochs", "ranker", "model_uri", "code_version")


class _Comparison(NamedTuple):
    """The comparison under one seed: each model's sweep, and the reason why a model was left out, both by name."""

    results: dict[str, SweepResult]
    left_out: dict[str, str]


def run_comparison(members: Mapping[str, Config], data: Dataset, command: str, are_named: bool) -> JobResult:
    """Compare the models under each seed. The `results` of the returned job are those of the best model.

    If the user chose the models (`are_named`), none is left out for being slow on a large catalogue.
    """
    seeds = next(iter(members.values())).seeds
    if not seeds:
        return _compare(members, data, command, are_named)[1]
    with open_job("compare-seeds", members, data, _JOB_FILES, command) as job:
        comparisons = []
        for seed in seeds:
            seeded = {name: job.member_config(config.for_seed(seed), f"seed{seed}") for name, config in members.items()}
            comparisons.append(_compare(seeded, data, command, are_named)[0])
        return _publish(job, comparisons)


def _compare(
    members: Mapping[str, Config], data: Dataset, command: str, are_named: bool
) -> tuple[_Comparison, JobResult]:
    """Tune every model under one seed, tune the blend if there is one, and write the leaderboard."""
    left_out = _left_out(members, data, are_named)
    members = {name: config for name, config in members.items() if name not in left_out}
    with open_job("compare", members, data, _JOB_FILES, command) as job:
        results: dict[str, SweepResult] = {}
        run = partial(run_sweep, data=data, command=command, only_budget=True, baselines=results.values())
        for name in sorted(members, key=lambda name: not isinstance(members[name].model, Baseline)):
            results[name] = run(job.members[name])  # the baselines first, as the others are compared with them
        results |= {name: result.with_baselines(results.values()) for name, result in results.items()}
        first = next(iter(members.values()))
        if lineup_of(first).blends:
            best_first = sorted(results.items(), key=lambda item: leaderboard.validation_loss([item[1]]))
            blend = blend_config(dict(best_first), job.member_config(first, BLEND))
            try:
                results[BLEND] = run(blend, manifest=job.manifest)
            except TooLarge as error:
                left_out[BLEND] = f"The blend is left out. {error.message}"
        comparison = _Comparison(results, left_out)
        return comparison, _publish(job, [comparison])


def _left_out(members: Mapping[str, Config], data: Dataset, are_named: bool) -> dict[str, str]:
    """Return, by name, why models are too slow or too large for this data.

    Every other problem with a model's settings is raised here too, before the first sweep starts.
    """
    items = len(data.items.ids)
    left_out: dict[str, str] = {}
    inputs = None
    for name, config in members.items():
        model = config.model
        if not are_named and model.max_items and items > model.max_items:
            left_out[name] = (
                f"{model.display_name} is left out: {items:,} items are more than the {model.max_items:,} that suit "
                "it. Name it in models= to try it all the same."
            )
            continue
        try:
            inputs = prepare(config, data, like=inputs)
        except TooLarge as error:
            if (are_named and not model.max_items) or len(members) - len(left_out) <= 2:
                raise
            left_out[name] = f"{model.display_name} is left out. {error.shortage}."
    assert inputs
    assert inputs.test
    inputs.plan.task.require_testable(inputs.test)
    for reason in left_out.values():
        note(reason)
    return left_out


def _publish(job: Job, by_seed: Sequence[_Comparison]) -> JobResult:
    """Write the leaderboard and log it to MLflow.

    A tie goes to the model that ran earlier, so a baseline wins one, and the blend leads only if it is strictly better.
    """
    left_out = {name: reason for comparison in by_seed for name, reason in comparison.left_out.items()}
    names = [name for name in by_seed[0].results if name not in left_out]
    ranking = sorted(
        ([comparison.results[name] for comparison in by_seed] for name in names), key=leaderboard.validation_loss
    )
    results = [run for runs in ranking for run in runs]
    best = ranking[0][0]
    metric = best.plan.metric
    tested = np.array([[run.final_scores[metric.name] for run in runs] for runs in ranking])
    gaps = differences_from_first(tested, [[run.tested.resampled for run in runs] for runs in ranking], metric)
    table = leaderboard.table(ranking, gaps)
    answer = [leaderboard.conclusion(ranking, gaps), scores.against_baseline([run.scored for run in ranking[0]])]
    against_baselines = scores.of_sweep(best)
    method = [leaderboard.METHOD]
    if len(by_seed) > 1:
        method.append(leaderboard.SEEDS)
        against_baselines.insert(0, f"The saved model and the scores below come from seed {best.plan.seed}.")
    worth = event_worth([runs[0] for runs in ranking])
    board = leaderboard.frame(ranking, gaps)

    job.record_studies(results)
    fallback = save_leader([runs[0] for runs in ranking], job.files)
    if fallback:
        best = results[0] = replace(best, model_uri=job.log_model(results, _with_fallback_record(best, fallback)))
        against_baselines.append(
            f"{best.plan.model.display_name} does not know which items go together, so the saved model uses "
            f"{fallback.plan.model.display_name} for similar items and for a new user's items=."
        )

    def write() -> list[Path]:
        saved = {"fallback": fallback and fallback.plan.model.name, "model_uri": best.model_uri}
        searches = {runs[0].plan.model.display_name: runs[0].trials for runs in ranking}
        sections: Sections = {
            "Leaderboard": [sweep_page.data_sentence(best), table, *left_out.values(), " ".join(method)],
            "Each model's best hyperparameters": [leaderboard.settings(ranking)],
            EVENT_WORTH: worth,
            "The best model against the baselines": against_baselines,
            "Score against time": [plots.score_against_time(searches, metric)],
            **next_steps.section(next_steps.model_commands(job.files.folder), job.command),
        }
        return [
            job.files.write("leaderboard.csv", csv_text(board)),
            job.files.write("leaderboard.tex", table.latex()),
            *write_page(job.files, f"{len(ranking)} models on {best.data['name']}", answer, sections),
            job.files.write(SUMMARY, json_text(_summary(ranking[0], left_out) | saved)),
        ]

    logged = {
        f"{slug(row['model'])}_{column}": row[column]
        for row in board.to_dict("records")
        for column in (f"validation_{metric.name}", f"test_{metric.name}")
    }
    runs_page = job.publish(results, logged, write, leader=best.plan.model.name, model_uri=best.model_uri or "")
    blocks = [sweep_page.split_sentence(best), table, *left_out.values(), *worth, *against_baselines, *answer]
    return JobResult(job.files.folder, ranking[0], blocks, runs_page, best.model_uri)


def _with_fallback_record(leader: SweepResult, fallback: SweepResult) -> RunRecord:
    """Describe for MLflow a baseline that was saved with a fallback."""
    params = leader.plan.settings(leader.winner.params) | {"fallback": fallback.plan.model.name}
    return RunRecord(
        params=params, metrics=as_metrics({"validation": leader.winner.scores, "test": leader.final_scores}, 0)
    )


def _summary(runs: Sequence[SweepResult], left_out: Mapping[str, str]) -> dict[str, Any]:
    """Build `summary.json` from the best model's sweeps, one for each seed.

    Under several seeds the scores are means, and `seeds` holds the summary of each sweep.
    """
    summary = runs[0].summary
    if len(runs) > 1:
        summary = {name: summary[name] for name in _SAVED_MODEL_KEYS} | means_of(runs)
        summary["lists"] = mean_scores([run.lists or {} for run in runs])
        summary["seeds"] = {run.plan.seed: run.summary for run in runs}
    return {"leader": runs[0].plan.model.name, **summary, "left_out": left_out}
