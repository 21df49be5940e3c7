"""One sweep under several seeds, each with its own split: the mean of their scores, and a grid's pooled findings."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from recsweep.config.schema import Config
from recsweep.config.warm_start import save_arguments
from recsweep.data import Dataset
from recsweep.evaluation.results import mean_scores
from recsweep.outputs.files import REPORT, SUMMARY, findings_names, write_findings, write_if_changed, write_page
from recsweep.paper import verdict_text
from recsweep.paper.cells import Grid
from recsweep.paper.findings import Findings, page_of
from recsweep.paper.verdicts import Verdict, judge_published
from recsweep.rendering.blocks import PictureWithFindings, Sections
from recsweep.report import next_steps, scores, sweep_page, tables
from recsweep.report.result import SweepResult
from recsweep.search.trials import count_states
from recsweep.util.files import csv_text, json_text
from recsweep.util.settings import flatten
from recsweep.workflows.steps.job import JobResult, open_job
from recsweep.workflows.sweep import run_sweep

Means = dict[str, dict[str, float]]  # by part, and then by metric


def run_seeds(config: Config, data: Dataset, command: str) -> JobResult:
    members = {f"seed{seed}": config.for_seed(seed) for seed in config.seeds}
    own_files = ["trials.csv", SUMMARY, REPORT, *findings_names(config)]
    with open_job(f"{config.name or config.model.name}-seeds", members, data, own_files) as job:
        results = [run_sweep(member, data, command, only_budget=True) for member in job.members.values()]
        first = results[0]
        out = job.files.folder
        means = means_of(results)
        pooled = _pooled(config, results)
        published = _published(config, data, first, means)
        verdicts = [*(pooled.verdicts if pooled else []), *published]
        table = tables.seeds(results, means)
        gain = scores.against_baseline([result.scored for result in results])
        as_published: Sections = {}
        if config.published:
            beside = PictureWithFindings(None, verdict_text.findings_of(published))
            as_published["The published result"] = [config.published.about, beside, table]

        def write() -> list[Path]:
            sections: Sections = {
                **page_of(pooled),
                **as_published,
                "How claims are judged": verdict_text.METHOD if config.claims else [],
                "Each seed's winner": [sweep_page.data_sentence(first), None if config.published else table],
                **next_steps.section(next_steps.more_seeds(config, out), command),
            }
            trials = pd.concat([result.table.assign(seed=result.plan.seed) for result in results])
            job.files.write("trials.csv", csv_text(trials))
            title = f"{first.title}, over {len(results)} seeds"
            return [
                job.files.write(SUMMARY, json_text(_summary(results, means))),
                *write_page(job.files, title, [*verdict_text.answer(verdicts), gain], sections),
                *write_findings(job.files, [pooled] if pooled else [], verdicts),
            ]

        job.record_studies(results)
        save_arguments(out, config)
        files = write_if_changed(job.files, results, command, write)
        logged = {name.replace(".", "_"): score for name, score in flatten(means).items()}
        runs_page = job.log(results, logged, files, command=command)
    numbers = pooled.figure.table if pooled and pooled.figure else None
    blocks = [table, gain, numbers, *verdict_text.evidence(verdicts), *verdict_text.answer(verdicts)]
    return JobResult(out, results, blocks, runs_page, verdicts=verdicts, findings=pooled, published=as_published)


def means_of(results: Sequence[SweepResult]) -> Means:
    """Of the scores that validation has too, and that no seed withholds."""
    means = {"validation": mean_scores([result.winner.scores for result in results])}
    if results[0].tested.test:
        tested = mean_scores([result.final_scores for result in results])
        means["test"] = {name: tested[name] for name in means["validation"] if name in tested}
    return means


def _pooled(config: Config, results: Sequence[SweepResult]) -> Findings | None:
    grids = [result.findings.grid for result in results if result.findings]
    return Findings.of(config, results[0].plan, Grid.pooled(grids)) if grids else None


def _published(config: Config, data: Dataset, first: SweepResult, means: Means) -> list[Verdict]:
    if not config.published:
        return []
    return judge_published(
        config.published, config.name or "", means if data.is_ml100k else {}, first.plan.task.metrics
    )


def _summary(results: Sequence[SweepResult], means: Means) -> dict[str, Any]:
    return {
        "data": results[0].data,
        "trials": count_states([trial for result in results for trial in result.trials]),
        "best": {},
        "test": means.get("test"),
        "validation": means["validation"],
        "seeds": {result.plan.seed: result.summary for result in results},
    }
