"""Several models tuned with one budget on the same folds, and ranked."""

from collections.abc import Mapping

from recsweep.config.schema import Config
from recsweep.evaluation.training import truth_of
from recsweep.files import csv_text, slug
from recsweep.labels import model_label
from recsweep.report import leaderboard, plots, sweep_page, tables
from recsweep.report.blocks import Block, Code, Sections, page_text
from recsweep.serving.saved import SavedModel
from recsweep.workflows.inputs import load_data, prepare
from recsweep.workflows.overview import Overview, open_job
from recsweep.workflows.sweep import run_sweep


def run_comparison(members: Mapping[str, Config], command: str) -> Overview:
    data = load_data(*members.values())
    for config in members.values():
        inputs = prepare(config, data)  # the same folds for all, and any refusal comes before the first sweep
    test, scale, metric = inputs.test, inputs.folds.scale, config.metric
    assert test is not None
    with open_job("compare", members, data, ("leaderboard.csv", "leaderboard.tex", "report.html")) as job:
        outcomes = [run_sweep(member, data, command, only_budget=True) for member in job.members.values()]
        outcomes.sort(key=lambda outcome: metric.sign * outcome.winner.scores[metric.name])
        predictions = [SavedModel.load(each.out).factors.predict(test.users, test.items, scale) for each in outcomes]
        gaps = leaderboard.gaps(metric, predictions, truth_of(test, scale, metric.task), test.users)
        table, frame = leaderboard.table(outcomes, gaps), leaderboard.frame(outcomes, gaps)
        blocks: list[Block] = [table, leaderboard.conclusion(outcomes, gaps)]
        searches = {model_label(each.config.model.name): each.trials for each in outcomes}
        sections: Sections = {
            "Leaderboard": [sweep_page.data_sentence(outcomes[0]), *blocks, leaderboard.METHOD],
            "Score against time": [plots.score_against_time(searches, metric)],
            "The leader beside the baselines": tables.scores(outcomes[0]),
            "Each model's best settings": [leaderboard.settings(outcomes)],
            "To repeat this run": [Code(command)],
        }
        job.rest_on(outcomes)
        files = [
            job.files.write("leaderboard.csv", csv_text(frame)),
            job.files.write("leaderboard.tex", table.latex()),
            job.files.write("report.html", page_text(f"{len(outcomes)} models on {data.name}", sections)),
        ]
        scores = {
            f"{slug(row['model'])}_{part}_{metric.name}": row[f"{part}_{metric.name}"]
            for row in frame.to_dict("records")
            for part in ("validation", "test")
        }
        job.log(outcomes, scores, files, command)
    return Overview(job.files.folder, outcomes, blocks)
