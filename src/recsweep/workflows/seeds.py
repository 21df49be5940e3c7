"""Running one sweep under several seeds, each with its own split, and averaging the scores."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from recsweep.config.schema import Config
from recsweep.config.warm_start import save_arguments
from recsweep.data import Dataset
from recsweep.evaluation.results import mean_scores
from recsweep.outputs.files import REPORT, SUMMARY, findings_names, write_findings, write_page
from recsweep.paper import verdict_text
from recsweep.paper.cells import Grid
from recsweep.paper.findings import Findings, findings_section
from recsweep.paper.reproduction import ExperimentOutcome
from recsweep.paper.verdicts import judge_published
from recsweep.rendering.blocks import PictureWithFindings, Sections
from recsweep.report import next_steps, scores, sweep_page, tables
from recsweep.report.result import SweepResult
from recsweep.search.trials import count_states
from recsweep.util.files import csv_text, json_text
from recsweep.workflows.steps.job import JobResult, open_job
from recsweep.workflows.sweep import run_sweep

Means = dict[str, dict[str, float]]  # by "validation" or "test", and then by metric


def run_experiment(config: Config, data: Dataset, command: str, only_budget: bool = False) -> JobResult:
    """Run one sweep, or one for each of `config.seeds`. The arguments are those of `run_sweep`."""
    if config.seeds:
        return _run_seeds(config, data, command)
    result = run_sweep(config, data, command, only_budget)
    outcome = ExperimentOutcome(result.verdicts, result.findings)
    blocks = [sweep_page.terminal_text(result)]
    return JobResult(result.out, [result], blocks, result.runs_page, result.model_uri, outcome)


def _run_seeds(config: Config, data: Dataset, command: str) -> JobResult:
    """Run the sweep under each of `config.seeds`, and report the mean scores and the verdicts on any claims."""
    members = {f"seed{seed}": config.for_seed(seed) for seed in config.seeds}
    file_names = ["trials.csv", SUMMARY, REPORT, *findings_names(config)]
    with open_job(f"{config.name or config.model.name}-seeds", members, data, file_names, command) as job:
        results = [run_sweep(member, data, command, only_budget=True) for member in job.members.values()]
        first = results[0]
        out = job.files.folder
        means = means_of(results)
        pooled = _pooled(config, results)
        verdicts = [*pooled.verdicts] if pooled else []
        table = tables.seeds(results, means)
        gain = scores.against_baseline([result.scored for result in results])
        published_section: Sections = {}
        if config.published:
            comparable = means if data.is_ml100k else {}
            published = judge_published(config.published, config.name or "", comparable, first.plan.task.metrics)
            verdicts += published
            findings = PictureWithFindings(None, verdict_text.findings_of(published))
            published_section["The published result"] = [config.published.about, findings, table]

        def write() -> list[Path]:
            sections: Sections = {
                **findings_section(pooled),
                **published_section,
                "How claims are judged": verdict_text.METHOD if config.claims else [],
                "Each seed's best trial": [sweep_page.data_sentence(first), None if config.published else table],
                **next_steps.section(next_steps.more_seeds(config, out), command),
            }
            trials = pd.concat([result.table.assign(seed=result.plan.seed) for result in results])
            title = f"{first.title}, over {len(results)} seeds"
            return [
                job.files.write("trials.csv", csv_text(trials)),
                job.files.write(SUMMARY, json_text(_summary(results, means))),
                *write_page(job.files, title, [*verdict_text.answer(verdicts), gain], sections),
                *write_findings(job.files, [pooled] if pooled else [], verdicts),
            ]

        job.record_studies(results)
        save_arguments(out, config)
        runs_page = job.publish(results, means, write)
    figure_table = pooled.figure.table if pooled and pooled.figure else None
    blocks = [
        sweep_page.split_sentence(first),
        table,
        gain,
        figure_table,
        *verdict_text.evidence(verdicts),
        *verdict_text.answer(verdicts),
    ]
    outcome = ExperimentOutcome(verdicts, pooled, published_section)
    return JobResult(out, results, blocks, runs_page, outcome=outcome)


def means_of(results: Sequence[SweepResult]) -> Means:
    """Average the validation and test scores over sweeps.

    A test metric is included only if validation has it too, and every sweep reports it.
    """
    means = {"validation": mean_scores([result.winner.scores for result in results])}
    if results[0].tested.test:
        tested = mean_scores([result.final_scores for result in results])
        means["test"] = {name: tested[name] for name in means["validation"] if name in tested}
    return means


def _pooled(config: Config, results: Sequence[SweepResult]) -> Findings | None:
    """Pool the grids of all seeds, and draw the figure and judge the claims on the pooled grid."""
    grids = [result.findings.grid for result in results if result.findings]
    return Findings.of(config, results[0].plan, Grid.pooled(grids)) if grids else None


def _summary(results: Sequence[SweepResult], means: Means) -> dict[str, Any]:
    """Build the content of `summary.json`."""
    return {
        "data": results[0].data,
        "split": asdict(results[0].split),
        "trials": count_states([trial for result in results for trial in result.trials]),
        "best": {},
        "test": means.get("test"),
        "validation": means["validation"],
        "seeds": {result.plan.seed: result.summary for result in results},
    }
