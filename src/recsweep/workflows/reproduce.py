"""The paper's four figures and the FM post, with a verdict on every claim, in one report."""

from collections.abc import Mapping
from pathlib import Path

from recsweep.config.schema import Config
from recsweep.data import Dataset
from recsweep.outputs.files import REPORT, findings_names, write_findings, write_if_changed, write_page
from recsweep.paper import verdict_text
from recsweep.paper.findings import page_of
from recsweep.rendering.blocks import Sections
from recsweep.report import next_steps, sweep_page
from recsweep.workflows.seeds import run_seeds
from recsweep.workflows.steps.inputs import load_data, prepare
from recsweep.workflows.steps.job import JobResult, open_job
from recsweep.workflows.sweep import run_sweep

_OURS = (
    "IMMF is matrix factorisation with a graph that pulls similar items together, and IMMF1 to IMMF4 are the paper's "
    "four settings of it. BasicMF has neither a graph nor biases, BiasMF has biases, and LBRMF has biases and a "
    "simpler graph. All numbers are recsweep's own. The paper gives no MAE value, epoch count or neighbourhood size, "
    "so each verdict is about one reading of it."
)


def run_reproduction(members: Mapping[str, Config], command: str) -> JobResult:
    data = load_data(*members.values())
    for config in members.values():
        prepare(config, data)  # refuse now what would fail minutes later
    names = [name for config in members.values() for name in findings_names(config)]
    with open_job("reproduce", members, data, [*names, REPORT]) as job:
        parts = {name: _run(config, data, command) for name, config in job.members.items()}
        results = [result for part in parts.values() for result in part.results]
        verdicts = [verdict for part in parts.values() for verdict in part.verdicts]
        figures = [part.findings for part in parts.values() if part.findings]
        on_paper, *gains = verdict_text.answer([verdict for figure in figures for verdict in figure.verdicts])
        on_post, *_ = verdict_text.answer(parts["fm_post"].verdicts)
        answer = [f"The paper: {on_paper}", *gains, f"The FM post: {on_post}"]

        def write() -> list[Path]:
            setting = f"{sweep_page.data_sentence(results[0])} {figures[0].training}"
            sections: Sections = {
                "Verdicts": [_OURS, setting, verdict_text.overview(verdicts)],
                "How claims are judged": verdict_text.METHOD,
            }
            for part in parts.values():
                sections |= page_of(part.findings) | part.published
            sections |= next_steps.section(next_steps.more_seeds(members["fig7"], parts["fig7"].out), command)
            title = f"The IMMF paper and the FM post, on {data.name}"
            return [*write_findings(job.files, figures, verdicts), *write_page(job.files, title, answer, sections)]

        job.record_studies(results)
        files = write_if_changed(job.files, results, command, write)
        runs_page = job.log(results, {}, files, command=command)
    return JobResult(job.files.folder, results, [*verdict_text.evidence(verdicts), *answer], runs_page)


def _run(config: Config, data: Dataset, command: str) -> JobResult:
    if config.seeds:
        return run_seeds(config, data, command)
    result = run_sweep(config, data, command, only_budget=True)
    return JobResult(result.out, [result], [], None, verdicts=result.verdicts, findings=result.findings)
