"""The paper's four figures and the FM post, with a verdict on every claim, in one report."""

from collections.abc import Mapping

from recsweep.config.schema import Config
from recsweep.report import sweep_page, tables
from recsweep.report.blocks import Code, Sections, page_text
from recsweep.workflows.inputs import load_data, prepare
from recsweep.workflows.outputs import CLAIMS, figure_names, write_claims, write_figure
from recsweep.workflows.overview import Overview, open_job
from recsweep.workflows.replicates import run_replicates
from recsweep.workflows.sweep import run_sweep

_OURS = (
    "All numbers are recsweep's own. The paper gives no MAE value, epoch count or neighbourhood size, so each "
    "verdict is about one reading of it."
)


def run_reproduction(members: Mapping[str, Config], command: str) -> Overview:
    data = load_data(*members.values())
    for config in members.values():
        prepare(config, data)  # refuse now what would fail minutes later
    outcomes = []
    verdicts = []
    parts: Sections = {}
    figures = [name for config in members.values() for name in figure_names(config)]
    with open_job("reproduce", members, data, [*figures, CLAIMS, "report.html"]) as job:
        for name, config in job.members.items():
            if config.seeds:
                replicates = run_replicates(config, data, command)
                outcomes += replicates.outcomes
                verdicts += replicates.verdicts
                parts["The FM post"] = replicates.blocks[:1]
                continue
            outcomes.append(outcome := run_sweep(config, data, command, only_budget=True))
            verdicts += outcome.verdicts
            if outcome.figure and config.figure:
                parts[config.figure.title or name] = [outcome.figure.picture, outcome.figure.table]
        blocks = tables.verdicts(verdicts)
        summary = [sweep_page.data_sentence(outcomes[0]), _OURS, *blocks, sweep_page.CLAIMS_METHOD]
        sections = {"Verdicts": summary, **parts, "To repeat this run": [Code(command)]}
        job.rest_on(outcomes)
        files = [
            *(path for outcome in outcomes for path in write_figure(job.files, outcome)),
            *write_claims(job.files, verdicts),
            job.files.write("report.html", page_text(f"The IMMF paper and the FM post, on {data.name}", sections)),
        ]
        job.log(outcomes, {}, files, command)
    return Overview(job.files.folder, outcomes, blocks, verdicts)
