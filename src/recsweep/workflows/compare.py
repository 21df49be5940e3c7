"""Several models tuned with one budget on the same folds, and ranked. Models of lists are then blended."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from recsweep.config.best_yaml import BEST
from recsweep.config.jobs import lineup_of
from recsweep.config.schema import Config
from recsweep.data import Dataset
from recsweep.evaluation.intervals import differences_from_first
from recsweep.evaluation.results import mean_scores
from recsweep.outputs.files import REPORT, SUMMARY, write_if_changed, write_page
from recsweep.rendering.blocks import Sections
from recsweep.report import leaderboard, next_steps, plots, scores, sweep_page
from recsweep.report.result import SweepResult
from recsweep.serving.saved_model import MODEL_FILES
from recsweep.util.files import csv_text, json_text, slug
from recsweep.util.memory import TooLarge
from recsweep.util.ownership import OwnedFiles
from recsweep.util.progress import note
from recsweep.workflows.seeds import means_of
from recsweep.workflows.steps.blend import BLEND, blend_config
from recsweep.workflows.steps.inputs import prepare
from recsweep.workflows.steps.job import Job, JobResult, open_job
from recsweep.workflows.sweep import run_sweep

_OF_THE_LEADER = (*reversed(MODEL_FILES), BEST)  # the arrays first, as when a model is saved
_OWN_FILES = ("leaderboard.csv", "leaderboard.tex", REPORT, SUMMARY, plots.TIME, *_OF_THE_LEADER)
_OF_THE_SAVED_MODEL = ("model", "metric", "data", "best", "epochs", "ranker", "model_uri", "code_version")


class _Tuned(NamedTuple):
    """The models under one seed, and why any was left out, both by name."""

    results: dict[str, SweepResult]
    left_out: dict[str, str]


def run_comparison(members: Mapping[str, Config], data: Dataset, command: str, are_named: bool) -> JobResult:
    """Its results are the leader's, under each seed. Models that `are_named` are tried however long they take."""
    seeds = next(iter(members.values())).seeds
    if not seeds:
        return _compare(members, data, command, are_named)[1]
    with open_job("compare-seeds", members, data, _OWN_FILES) as job:
        tuned = []
        for seed in seeds:
            own = {name: job.member_config(config.for_seed(seed), f"seed{seed}") for name, config in members.items()}
            tuned.append(_compare(own, data, command, are_named)[0])
        return _publish(job, tuned, command)


def _compare(members: Mapping[str, Config], data: Dataset, command: str, are_named: bool) -> tuple[_Tuned, JobResult]:
    left_out = _left_out(members, data, are_named)
    members = {name: config for name, config in members.items() if name not in left_out}
    with open_job("compare", members, data, _OWN_FILES) as job:
        results = {name: run_sweep(member, data, command, only_budget=True) for name, member in job.members.items()}
        first = next(iter(members.values()))
        if lineup_of(first).blends:
            best_first = sorted(results.items(), key=lambda item: leaderboard.validation_loss([item[1]]))
            blend = blend_config(dict(best_first), job.member_config(first, BLEND))
            try:
                results[BLEND] = run_sweep(blend, data, command, only_budget=True, owner=job.owner)
            except TooLarge as error:
                left_out[BLEND] = f"The blend is left out. {error.message}"
        tuned = _Tuned(results, left_out)
        return tuned, _publish(job, [tuned], command)


def _left_out(members: Mapping[str, Config], data: Dataset, are_named: bool) -> dict[str, str]:
    """Why, by name. Any other refusal comes here too, before the first sweep."""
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
            if not model.max_items or len(members) - len(left_out) <= 2:
                raise
            left_out[name] = f"{model.display_name} is left out. {error.shortage}."
    assert inputs
    assert inputs.test
    inputs.plan.task.require_testable(inputs.test)
    for reason in left_out.values():
        note(reason)
    return left_out


def _publish(job: Job, seeds: Sequence[_Tuned], command: str) -> JobResult:
    """Write and log the leaderboard. Of equal models the earlier comes first, so a blend must win to lead."""
    left_out = {name: reason for tuned in seeds for name, reason in tuned.left_out.items()}
    names = [name for name in seeds[0].results if name not in left_out]
    entrants = sorted(([tuned.results[name] for tuned in seeds] for name in names), key=leaderboard.validation_loss)
    results = [run for runs in entrants for run in runs]
    leader = entrants[0][0]
    metric = leader.plan.metric
    tested = np.array([[run.final_scores[metric.name] for run in runs] for runs in entrants])
    gaps = differences_from_first(tested, [[run.tested.resampled for run in runs] for runs in entrants], metric)
    table = leaderboard.table(entrants, gaps)
    answer = [leaderboard.conclusion(entrants, gaps), scores.against_baseline([run.scored for run in entrants[0]])]
    beside_baselines = scores.of_sweep(leader)
    method = [leaderboard.METHOD]
    if len(seeds) > 1:
        method.append(leaderboard.SEEDS)
        beside_baselines.insert(0, f"The saved model, and what follows, are those of seed {leader.plan.seed}.")
    board = leaderboard.frame(entrants, gaps)

    def write() -> list[Path]:
        searches = {runs[0].plan.model.display_name: runs[0].trials for runs in entrants}
        sections: Sections = {
            "Leaderboard": [sweep_page.data_sentence(leader), table, *left_out.values(), " ".join(method)],
            "Each model's best settings": [leaderboard.settings(entrants)],
            "The leader beside the baselines": beside_baselines,
            "Score against time": [plots.score_against_time(searches, metric)],
            **next_steps.section(next_steps.with_model(job.files.folder), command),
        }
        return [
            job.files.write("leaderboard.csv", csv_text(board)),
            job.files.write("leaderboard.tex", table.latex()),
            *write_page(job.files, f"{len(entrants)} models on {leader.data['name']}", answer, sections),
            job.files.write(SUMMARY, json_text(_summary(entrants[0], left_out))),
        ]

    job.record_studies(results)
    _copy_leader(leader.out, job.files)
    files = write_if_changed(job.files, results, command, write)
    logged = {
        f"{slug(row['model'])}_{column}": row[column]
        for row in board.to_dict("records")
        for column in (f"validation_{metric.name}", f"test_{metric.name}")
    }
    tags = {"command": command, "leader": leader.plan.model.name, "model_uri": leader.model_uri or ""}
    runs_page = job.log(results, logged, files, **tags)
    blocks = [table, *left_out.values(), *beside_baselines, *answer]
    return JobResult(job.files.folder, entrants[0], blocks, runs_page, leader.model_uri)


def _copy_leader(folder: Path, files: OwnedFiles) -> None:
    for name in _OF_THE_LEADER:
        with files.replacing(name) as draft:
            shutil.copyfile(folder / name, draft)


def _summary(leader: Sequence[SweepResult], left_out: Mapping[str, str]) -> dict[str, Any]:
    """Under several seeds the scores are means, and `seeds` has the leader's summary under each."""
    summary = leader[0].summary
    if len(leader) > 1:
        summary = {name: summary[name] for name in _OF_THE_SAVED_MODEL} | means_of(leader)
        summary["lists"] = mean_scores([run.lists or {} for run in leader])
        summary["seeds"] = {run.plan.seed: run.summary for run in leader}
    return {"leader": leader[0].plan.model.name, **summary, "left_out": left_out}
