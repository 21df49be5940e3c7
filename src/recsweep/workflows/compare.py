"""Several models tuned with one budget on the same folds, and ranked."""

from collections.abc import Mapping

from recsweep.config.schema import Config
from recsweep.evaluation.intervals import gaps_to_first
from recsweep.files import csv_text, slug
from recsweep.report import leaderboard, plots, sweep_page, tables
from recsweep.report.blocks import Block, Code, Sections, page_text
from recsweep.serving.saved import SavedModel
from recsweep.workflows.inputs import load_data, prepare
from recsweep.workflows.job import JobResult, open_job
from recsweep.workflows.sweep import run_sweep


def run_comparison(members: Mapping[str, Config], command: str) -> JobResult:
    data = load_data(*members.values())
    for config in members.values():
        inputs = prepare(config, data)  # the same folds for all, and any refusal comes before the first sweep
    assert inputs.test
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
            "The leader beside the baselines": tables.scores(results[0]),
            "Each model's best settings": [leaderboard.settings(results)],
            "To repeat this run": [Code(command)],
        }
        job.rest_on(results)
        files = [
            job.files.write("leaderboard.csv", csv_text(leaderboard.frame(results, gaps))),
            job.files.write("leaderboard.tex", table.latex()),
            job.files.write("report.html", page_text(f"{len(results)} models on {data.name}", sections)),
        ]
        scores = {}
        for result in results:
            model = slug(result.plan.model.name)
            scores[f"{model}_validation_{metric.name}"] = result.winner.scores[metric.name]
            scores[f"{model}_test_{metric.name}"] = result.final_scores[metric.name]
        job.log(results, scores, files, command)
    return JobResult(job.files.folder, results, blocks)
