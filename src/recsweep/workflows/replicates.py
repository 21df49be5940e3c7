"""One sweep under several seeds, each with its own split, and the mean of their scores."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from recsweep.config.schema import Config
from recsweep.data.ratings import Dataset
from recsweep.evaluation.results import mean_scores
from recsweep.evaluation.verdicts import judge_published
from recsweep.files import csv_text, json_text
from recsweep.report import sweep_page, tables
from recsweep.report.blocks import Block, Code, Sections, page_text
from recsweep.report.result import SweepResult
from recsweep.search.trials import tally
from recsweep.settings import flatten
from recsweep.workflows.job import JobResult, open_job
from recsweep.workflows.outputs import CLAIMS, SUMMARY, write_claims
from recsweep.workflows.sweep import run_sweep

Means = dict[str, dict[str, float]]  # by part, and then by metric


def run_replicates(config: Config, data: Dataset, command: str) -> JobResult:
    members = {f"seed{seed}": config.model_copy(update={"seed": seed, "seeds": ()}) for seed in config.seeds}
    own_files = ["trials.csv", SUMMARY, "report.html"]
    if config.published:
        own_files.append(CLAIMS)
    with open_job(f"{config.name or config.model.name}-seeds", members, data, own_files) as job:
        results = [run_sweep(member, data, command, only_budget=True) for member in job.members.values()]
        means = _means(results)
        verdicts = []
        if config.published:
            comparable = means if data.is_ml100k else {}
            verdicts = judge_published(config.published, config.name or "", comparable, results[0].plan.task.metrics)
        blocks: list[Block] = [tables.seeds(results, means), *tables.verdicts(verdicts)]
        sections: Sections = {
            "Scores": [sweep_page.data_sentence(results[0]), *blocks],
            "To repeat this run": [Code(command)],
        }
        job.rest_on(results)
        trials = pd.concat([result.table.assign(seed=result.plan.seed) for result in results])
        job.files.write("trials.csv", csv_text(trials))
        files = [
            job.files.write(SUMMARY, json_text(_summary(results, means))),
            job.files.write("report.html", page_text(f"{results[0].title}, over {len(results)} seeds", sections)),
            *write_claims(job.files, verdicts),
        ]
        logged = {name.replace(".", "_"): score for name, score in flatten(means).items()}
        job.log(results, logged, files, command=command)
    return JobResult(job.files.folder, results, blocks, verdicts)


def _means(results: Sequence[SweepResult]) -> Means:
    """Of the scores that validation has too, and that no seed withholds."""
    means = {"validation": mean_scores([result.winner.scores for result in results])}
    if results[0].tested.test:
        names = [name for name in means["validation"] if all(name in result.final_scores for result in results)]
        means["test"] = mean_scores([{name: result.final_scores[name] for name in names} for result in results])
    return means


def _summary(results: Sequence[SweepResult], means: Means) -> dict[str, Any]:
    return {
        "data": results[0].data,
        "trials": tally([trial for result in results for trial in result.trials]),
        "best": {},
        "test": means.get("test"),
        "validation": means["validation"],
        "seeds": {result.plan.seed: result.summary for result in results},
    }
