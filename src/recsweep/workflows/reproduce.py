"""`recsweep reproduce`: run the sweeps for the IMMF paper's four figures and the FM post, and write one report."""

from collections.abc import Mapping
from pathlib import Path

from recsweep.config.schema import Config
from recsweep.outputs.files import REPORT, findings_names, write_findings, write_page
from recsweep.paper import verdict_text
from recsweep.paper.reproduction import TITLE, Reproduction
from recsweep.report import next_steps, sweep_page
from recsweep.workflows.seeds import run_experiment
from recsweep.workflows.steps.inputs import load_data, prepare
from recsweep.workflows.steps.job import JobResult, open_job


def run_reproduction(members: Mapping[str, Config], command: str) -> JobResult:
    """Run every experiment, and write the figures and the report with a verdict on each claim."""
    data = load_data(*members.values())
    for config in members.values():
        prepare(config, data)  # reject now what would otherwise fail minutes later
    names = [name for config in members.values() for name in findings_names(config)]
    with open_job("reproduce", members, data, [*names, REPORT], command) as job:
        experiments = {
            name: run_experiment(config, data, command, only_budget=True) for name, config in job.members.items()
        }
        results = [result for experiment in experiments.values() for result in experiment.results]
        report = Reproduction({name: experiment.outcome for name, experiment in experiments.items()})

        def write() -> list[Path]:
            sections = report.sections(sweep_page.data_sentence(results[0]))
            sections |= next_steps.section(next_steps.more_seeds(members["fig7"], experiments["fig7"].out), command)
            files = write_findings(job.files, report.figures, report.verdicts)
            return files + write_page(job.files, f"{TITLE}, on {data.name}", report.answer, sections)

        job.record_studies(results)
        runs_page = job.publish(results, {}, write)
    return JobResult(job.files.folder, results, [*verdict_text.evidence(report.verdicts), *report.answer], runs_page)
