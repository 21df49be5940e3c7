"""One sweep under several seeds, each with its own split, and the mean of their scores."""

from statistics import fmean

import pandas as pd

from recsweep.config.claims import Published
from recsweep.config.schema import Config
from recsweep.data.ratings import Dataset
from recsweep.evaluation.intervals import Interval
from recsweep.evaluation.metrics import metrics_of
from recsweep.files import csv_text, json_text
from recsweep.report import sweep_page, tables
from recsweep.report.blocks import Block, Code, Sections, Table, page_text
from recsweep.report.claims import Comparison, Verdict
from recsweep.search.trials import tally
from recsweep.settings import flatten
from recsweep.workflows.outputs import CLAIMS, write_claims
from recsweep.workflows.overview import Overview, open_job
from recsweep.workflows.sweep import run_sweep

Means = dict[str, dict[str, float]]


def run_replicates(config: Config, data: Dataset, command: str) -> Overview:
    names = [metric.name for metric in metrics_of(config.model.task)]
    members = {f"seed{seed}": config.changed({"seed": seed, "seeds": []}) for seed in config.seeds}
    own_files = ["trials.csv", "summary.json", "report.html", *([CLAIMS] if config.published else [])]
    with open_job(f"{config.name or config.model.name}-seeds", members, data, own_files) as job:
        outcomes = [run_sweep(member, data, command, only_budget=True) for member in job.members.values()]
        summaries = [outcome.summary for outcome in outcomes]
        parts = [part for part in ("validation", "test") if summaries[0][part]]
        means = {part: {name: fmean(each[part][name] for each in summaries) for name in names} for part in parts}
        table = Table(
            ["seed", *(f"{part} {tables.metric_label(name)}" for part in parts for name in names), "epochs"],
            [
                [
                    str(label),
                    *(tables.score_text(each[part][name]) for part in parts for name in names),
                    f"{each['epochs']:g}",
                ]
                for label, each in [
                    *zip(config.seeds, summaries, strict=True),
                    ("mean", means | {"epochs": round(fmean(outcome.epochs for outcome in outcomes), 1)}),
                ]
            ],
        )
        verdicts = _against(config.published, means, data, config.name or "") if config.published else []
        trials = pd.concat([outcome.table.assign(seed=outcome.config.seed) for outcome in outcomes])
        counts = tally([trial for outcome in outcomes for trial in outcome.trials])
        seeds = dict(zip(config.seeds, summaries, strict=True))
        summary = {"data": outcomes[0].data, "trials": counts, "best": {}, "test": None} | means | {"seeds": seeds}
        blocks: list[Block] = [table, *tables.verdicts(verdicts)]
        sections: Sections = {
            "Scores": [sweep_page.data_sentence(outcomes[0]), *blocks],
            "To repeat this run": [Code(command)],
        }
        title = f"{sweep_page.title(outcomes[0])}, over {len(outcomes)} seeds"
        job.rest_on(outcomes)
        job.files.write("trials.csv", csv_text(trials))
        files = [
            job.files.write("summary.json", json_text(summary)),
            job.files.write("report.html", page_text(title, sections)),
            *write_claims(job.files, verdicts),
        ]
        job.log(outcomes, {name.replace(".", "_"): score for name, score in flatten(means).items()}, files, command)
    return Overview(job.files.folder, outcomes, blocks, verdicts)


def _against(published: Published, means: Means, data: Dataset, name: str) -> list[Verdict]:
    verdicts = []
    for part, scores in (("validation", published.validation), ("test", published.test)):
        for metric, score in scores.items():
            key, text = (
                part,
                f"{name}: mean {part} {tables.metric_label(metric)} is within {published.tolerance:g} of {score:g}",
            )
            ours = means.get(part, {}).get(metric)
            if ours is None or not data.is_ml100k:
                verdicts.append(
                    Verdict(key, text, "inconclusive", remark="it was published for other data or another task")
                )
                continue
            gap = Comparison(
                f"minus the distance of our {ours:.4f} from {score:g}",
                Interval(-abs(ours - score)),
                -published.tolerance,
            )
            verdicts.append(
                Verdict(key, text, "holds" if gap.effect.estimate >= gap.threshold else "does not hold", gap, [gap])
            )
    return verdicts
