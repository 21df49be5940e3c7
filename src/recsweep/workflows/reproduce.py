"""The paper's four figures and the FM post, with a verdict on every claim, in one report."""

from collections.abc import Mapping

from recsweep.config.schema import Config
from recsweep.report import sweep_page, tables
from recsweep.report.blocks import Code, Sections, page_text
from recsweep.workflows.inputs import load_data, prepare
from recsweep.workflows.job import JobResult, open_job
from recsweep.workflows.outputs import CLAIMS, figure_names, write_claims, write_figure
from recsweep.workflows.replicates import run_replicates
from recsweep.workflows.sweep import run_sweep

_OURS = (
    "All numbers are recsweep's own. The paper gives no MAE value, epoch count or neighbourhood size, so each "
    "verdict is about one reading of it."
)


def run_reproduction(members: Mapping[str, Config], command: str) -> JobResult:
    data = load_data(*members.values())
    for config in members.values():
        prepare(config, data)  # refuse now what would fail minutes later
    results = []
    verdicts = []
    drawn = []
    parts: Sections = {}
    figures = [name for config in members.values() for name in figure_names(config)]
    with open_job("reproduce", members, data, [*figures, CLAIMS, "report.html"]) as job:
        for name, config in job.members.items():
            if config.seeds:
                replicates = run_replicates(config, data, command)
                results += replicates.results
                verdicts += replicates.verdicts
                parts["The FM post"] = replicates.blocks[:1]
                continue
            result = run_sweep(config, data, command, only_budget=True)
            results.append(result)
            verdicts += result.verdicts
            if result.figure and config.figure:
                parts[config.figure.title or name] = [result.figure.picture, result.figure.table]
                drawn.append((figure_names(config), result.figure))
        blocks = tables.verdicts(verdicts)
        summary = [sweep_page.data_sentence(results[0]), _OURS, *blocks, sweep_page.CLAIMS_METHOD]
        sections = {"Verdicts": summary, **parts, "To repeat this run": [Code(command)]}
        job.rest_on(results)
        files = [
            *(path for names, figure in drawn for path in write_figure(job.files, names, figure)),
            *write_claims(job.files, verdicts),
            job.files.write("report.html", page_text(f"The IMMF paper and the FM post, on {data.name}", sections)),
        ]
        job.log(results, {}, files, command=command)
    return JobResult(job.files.folder, results, blocks, verdicts)
