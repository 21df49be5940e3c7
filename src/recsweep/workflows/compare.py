"""Several models tuned with one budget on the same folds, and ranked."""

from collections.abc import Mapping

from recsweep.config.schema import Config
from recsweep.data.ratings import Dataset
from recsweep.evaluation.intervals import gaps_to_first
from recsweep.files import csv_text, slug
from recsweep.report import leaderboard, plots, scores, sweep_page
from recsweep.report.blocks import Block, Code, Sections, page_text
from recsweep.serving.saved import SavedModel
from recsweep.workflows.inputs import prepare
from recsweep.workflows.job import JobResult, open_job
from recsweep.workflows.sweep import run_sweep


def run_comparison(members: Mapping[str, Config], data: Dataset, command: str) -> JobResult:
    for config in members.values():
        inputs = prepare(config, data)  # the same folds for all, and any refusal comes before the first sweep
    assert inputs.test
    inputs.plan.task.require_testable(inputs.test)
    metric = inputs.plan.metric
    with open_job("compare", members, data, ("leaderboard.csv", "leaderboard.tex", "report.html")) as job:
        results = [run_sweep(member, data, command, only_budget=True) for member in job.members.values()]
        results.sort(key=lambda result: metric.sign * result.winner.scores[metric.name])
        evaluations = [inputs.plan.task.evaluate(SavedModel.load(each.out).scorer, inputs.test) for each in results]
        gaps = gaps_to_first(evaluations, metric)
        table = leaderboard.table(results, gaps)
        blocks: list[Block] = [table, leaderboard.conclusion(results, gaps)]
        searches = {result.plan.model.display_name: result.trials for result in results}
        sections: Sections = {
            "Leaderboard": [sweep_page.data_sentence(results[0]), *blocks, leaderboard.METHOD],
            "Score against time": [plots.score_against_time(searches, metric)],
            "The leader beside the baselines": scores.scores(results[0]),
            "Each model's best settings": [leaderboard.settings(results)],
            "To repeat this run": [Code(command)],
        }
        job.rest_on(results)
        files = [
            job.files.write("leaderboard.csv", csv_text(leaderboard.frame(results, gaps))),
            job.files.write("leaderboard.tex", table.latex()),
            job.files.write("report.html", page_text(f"{len(results)} models on {data.name}", sections)),
        ]
        logged = {}
        for result in results:
            model = slug(result.plan.model.name)
            logged[f"{model}_validation_{metric.name}"] = result.winner.scores[metric.name]
            logged[f"{model}_test_{metric.name}"] = result.final_scores[metric.name]
        job.log(results, logged, files, command)
    return JobResult(job.files.folder, results, blocks)
