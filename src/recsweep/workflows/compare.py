"""Several models tuned with one budget on the same folds, and ranked. Models of lists are then blended."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from recsweep.config.best import BEST
from recsweep.config.schema import Config
from recsweep.data.ratings import Dataset
from recsweep.evaluation.intervals import gaps_to_first
from recsweep.files import csv_text, json_text, slug
from recsweep.memory import TooLarge
from recsweep.ownership import OwnFiles
from recsweep.progress import note
from recsweep.report import leaderboard, plots, scores, sweep_page
from recsweep.report.blocks import Block, Code, Sections, page_text
from recsweep.report.result import SweepResult
from recsweep.serving.saved import FILES
from recsweep.workflows.blending import BLEND, blend_config
from recsweep.workflows.inputs import prepare
from recsweep.workflows.job import Job, JobResult, open_job
from recsweep.workflows.outputs import SUMMARY
from recsweep.workflows.sweep import run_sweep

_OF_THE_LEADER = (*reversed(FILES), BEST)  # the arrays first, as when a model is saved
_OWN_FILES = ("leaderboard.csv", "leaderboard.tex", "report.html", SUMMARY, *_OF_THE_LEADER)


def run_comparison(members: Mapping[str, Config], data: Dataset, command: str, are_named: bool) -> JobResult:
    """The results have the leader first. Models that `are_named` are tried however long they take."""
    left_out = _left_out(members, data, are_named)
    members = {name: config for name, config in members.items() if name not in left_out}
    with open_job("compare", members, data, _OWN_FILES) as job:
        tuned = {name: run_sweep(member, data, command, only_budget=True) for name, member in job.members.items()}
        first = next(iter(members.values()))
        if first.task.ranks:
            blend = blend_config(_in_order(tuned), like=job.in_own_folder(first, BLEND))
            try:
                tuned[BLEND] = run_sweep(blend, data, command, only_budget=True, owner=job.owner)
            except TooLarge as error:
                left_out[BLEND] = f"The blend is left out. {error.message}"
        results = list(_in_order(tuned).values())
        blocks = _publish(job, results, left_out, command)
    return JobResult(job.files.folder, results, blocks)


def _left_out(members: Mapping[str, Config], data: Dataset, are_named: bool) -> dict[str, str]:
    """Why, by name. Any other refusal comes here too, before the first sweep."""
    items = len(data.items.ids)
    left_out: dict[str, str] = {}
    inputs = None
    for name, config in members.items():
        model = config.model
        if not are_named and model.most_items and items > model.most_items:
            left_out[name] = (
                f"{model.display_name} is left out: {items:,} items are more than the {model.most_items:,} that suit "
                "it. Name it in models= to try it all the same."
            )
            continue
        try:
            inputs = prepare(config, data, like=inputs)
        except TooLarge as error:
            if not model.most_items or len(members) - len(left_out) <= 2:
                raise
            left_out[name] = f"{model.display_name} is left out. {error.shortage}."
    assert inputs
    assert inputs.test
    inputs.plan.task.require_testable(inputs.test)
    for reason in left_out.values():
        note(reason)
    return left_out


def _in_order(results: Mapping[str, SweepResult]) -> dict[str, SweepResult]:
    """By validation score. Of equal ones the earlier comes first, so a blend must win to lead."""

    def loss(name: str) -> float:
        metric = results[name].plan.metric
        return metric.sign * results[name].winner.scores[metric.name]

    return {name: results[name] for name in sorted(results, key=loss)}


def _publish(job: Job, results: Sequence[SweepResult], left_out: Mapping[str, str], command: str) -> list[Block]:
    """Write and log the leaderboard, and return what the terminal shows of it."""
    leader = results[0]
    metric = leader.plan.metric
    tested = [result.final_scores[metric.name] for result in results]
    gaps = gaps_to_first(tested, [result.tested.resampled for result in results], metric)
    table = leaderboard.table(results, gaps)
    verdict: list[Block] = [table, leaderboard.conclusion(results, gaps), *left_out.values()]
    beside_baselines = scores.of_sweep(leader)
    searches = {result.plan.model.display_name: result.trials for result in results}
    sections: Sections = {
        "Leaderboard": [sweep_page.data_sentence(leader), *verdict, leaderboard.METHOD],
        "Score against time": [plots.score_against_time(searches, metric)],
        "The leader beside the baselines": beside_baselines,
        "Each model's best settings": [leaderboard.settings(results)],
        "To repeat this run": [Code(command)],
    }
    job.rest_on(results)
    _copy_leader(leader.out, job.files)
    files = [
        job.files.write("leaderboard.csv", csv_text(leaderboard.frame(results, gaps))),
        job.files.write("leaderboard.tex", table.latex()),
        job.files.write("report.html", page_text(f"{len(results)} models on {leader.data['name']}", sections)),
        job.files.write(SUMMARY, json_text(_summary(results, left_out))),
    ]
    logged = {}
    for result in results:
        model = slug(result.plan.model.name)
        logged[f"{model}_validation_{metric.name}"] = result.winner.scores[metric.name]
        logged[f"{model}_test_{metric.name}"] = result.final_scores[metric.name]
    job.log(results, logged, files, command=command, leader=leader.plan.model.name, model_uri=leader.model_uri or "")
    return [*verdict, *beside_baselines]


def _copy_leader(folder: Path, files: OwnFiles) -> None:
    for name in _OF_THE_LEADER:
        with files.replacing(name) as draft:
            shutil.copyfile(folder / name, draft)


def _summary(results: Sequence[SweepResult], left_out: Mapping[str, str]) -> dict[str, Any]:
    return {"leader": results[0].plan.model.name, **results[0].summary, "left_out": left_out}
