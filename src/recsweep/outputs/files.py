"""The files that a sweep writes to its output folder."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from recsweep.config.best_yaml import BEST, best_yaml_text
from recsweep.config.dump import config_text
from recsweep.config.plan import Plan
from recsweep.config.schema import Config
from recsweep.config.warm_start import save_arguments
from recsweep.errors import UserError
from recsweep.paper.figures import SUFFIXES
from recsweep.paper.findings import Findings, figure_stems
from recsweep.paper.verdicts import Verdict
from recsweep.rendering.blocks import Sections, page_text, panels_in
from recsweep.report import plots, sweep_page
from recsweep.report.result import SweepResult
from recsweep.serving.saved_model import MODEL_FILES
from recsweep.util.files import METADATA_FOLDER, csv_text, json_text, write_json
from recsweep.util.hashing import fingerprint
from recsweep.util.ownership import OwnedFiles
from recsweep.util.progress import step

CLAIMS = "claims.json"
REPORT = "report.html"
SUMMARY = "summary.json"
_SHOWN = Path(METADATA_FOLDER, "shown.json")


def output_names(config: Config, plan: Plan) -> list[str]:
    """List every file that a sweep may write."""
    return ["trials.csv", BEST, REPORT, SUMMARY, *MODEL_FILES, *plots.names(plan.space), *findings_names(config)]


def findings_names(config: Config) -> list[str]:
    """List the files for a sweep's figures and claims."""
    names = [f"{stem}.{suffix}" for stem in figure_stems(config) for suffix in SUFFIXES]
    if "trials.csv" in map(str.lower, names):
        raise UserError("The figure's table would overwrite trials.csv. Give the sweep's file another name.")
    return [*names, CLAIMS] if config.claims or config.published else names


def write_outputs(files: OwnedFiles, result: SweepResult, command: str) -> list[Path]:
    """Write a sweep's results, except for the model, and return the files to log to MLflow."""

    def write() -> list[Path]:
        return [
            files.write("trials.csv", csv_text(result.table)),
            files.write(BEST, best_yaml_text(result.plan, result.winner.params, result.config)),
            *write_page(files, result.title, sweep_page.answer(result), sweep_page.sections(result, command)),
            *write_findings(files, [result.findings] if result.findings else [], result.verdicts),
            files.write(SUMMARY, json_text(result.summary)),
        ]

    save_arguments(files.folder, result.config)
    return write_if_changed(files, [result], command, write)


def write_if_changed(
    files: OwnedFiles, results: Sequence[SweepResult], command: str, write: Callable[[], list[Path]]
) -> list[Path]:
    """Call `write` unless its files are up to date, and return the files.

    They are up to date if they were written for the same results, command and working directory, and none is missing.
    """

    def state() -> str:
        return fingerprint([basis, command, str(Path.cwd()), files.left()])

    basis = [(result.uid, result.summary, config_text(result.config)) for result in results]
    record = files.folder / _SHOWN
    with suppress(OSError, ValueError):
        shown, names = json.loads(record.read_bytes())
        if shown == state():
            return [files.folder / name for name in names]
    record.unlink(missing_ok=True)
    with step("Writing the results"):
        written = write()
    write_json(record, [state(), [path.name for path in written]])
    return written


def write_page(files: OwnedFiles, title: str, answer: Sequence[str], sections: Sections) -> list[Path]:
    """Write the report, and each of its plots as a separate file.

    Only the report is returned, because it embeds the plots.
    """
    for name, svg in panels_in(sections):
        files.write(name, svg)
    return [files.write(REPORT, page_text(title, answer, sections))]


def write_findings(files: OwnedFiles, findings: Sequence[Findings], verdicts: Sequence[Verdict]) -> list[Path]:
    """Write the figures and `claims.json`, and return the files."""
    written = [files.write(name, content) for finding in findings for name, content in finding.files.items()]
    if verdicts:
        written.append(files.write(CLAIMS, json_text([asdict(verdict) for verdict in verdicts])))
    return written
