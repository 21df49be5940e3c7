"""The files that a sweep leaves in its output folder."""

from dataclasses import asdict
from pathlib import Path

from recsweep.config.best import BEST, best_text
from recsweep.config.schema import Config
from recsweep.errors import UserError
from recsweep.evaluation.verdicts import Verdict
from recsweep.files import csv_text, json_text, slug
from recsweep.ownership import OwnFiles
from recsweep.report import sweep_page
from recsweep.report.blocks import page_text
from recsweep.report.figures import SUFFIXES, Drawn
from recsweep.report.result import SweepResult
from recsweep.serving.saved import FILES

CLAIMS = "claims.json"
SUMMARY = "summary.json"


def output_names(config: Config) -> list[str]:
    names = ["trials.csv", BEST, "report.html", SUMMARY, *FILES]
    if config.claims:
        names.append(CLAIMS)
    if clash := [name for name in figure_names(config) if name.lower() in names]:
        raise UserError(f"The figure's table would take the place of {clash[0]}. Give the sweep's file another name.")
    return names + figure_names(config)


def figure_names(config: Config) -> list[str]:
    return [f"{slug(config.name or 'figure')}.{suffix}" for suffix in SUFFIXES] if config.figure else []


def write_outputs(files: OwnFiles, config: Config, result: SweepResult, command: str) -> list[Path]:
    """Write all but the model, and return the files."""
    return [
        files.write("trials.csv", csv_text(result.table)),
        files.write(BEST, best_text(result.plan, result.winner.params, config)),
        files.write("report.html", page_text(result.title, sweep_page.sections(result, command))),
        *write_figure(files, figure_names(config), result.figure),
        *write_claims(files, result.verdicts),
        files.write(SUMMARY, json_text(result.summary)),
    ]


def write_figure(files: OwnFiles, names: list[str], figure: Drawn | None) -> list[Path]:
    if not figure:
        return []
    return [files.write(name, figure.files[suffix]) for name, suffix in zip(names, SUFFIXES, strict=True)]


def write_claims(files: OwnFiles, verdicts: list[Verdict]) -> list[Path]:
    return [files.write(CLAIMS, json_text([asdict(verdict) for verdict in verdicts]))] if verdicts else []
