"""The files that a sweep leaves in its output folder."""

from dataclasses import asdict
from pathlib import Path

import yaml

from recsweep.config.schema import Config
from recsweep.errors import UserError
from recsweep.files import csv_text, json_text, slug
from recsweep.ownership import OwnFiles
from recsweep.report import sweep_page
from recsweep.report.blocks import page_text
from recsweep.report.claims import Verdict
from recsweep.report.figures import SUFFIXES
from recsweep.report.outcome import Outcome
from recsweep.serving.saved import FILES

CLAIMS = "claims.json"


def output_names(config: Config) -> list[str]:
    names = ["trials.csv", "best.yaml", "report.html", "summary.json", *FILES]
    if config.claims:
        names.append(CLAIMS)
    if clash := [name for name in figure_names(config) if name.lower() in names]:
        raise UserError(f"The figure's table would take the place of {clash[0]}. Give the sweep's file another name.")
    return names + figure_names(config)


def figure_names(config: Config) -> list[str]:
    return [f"{slug(config.name or 'figure')}.{suffix}" for suffix in SUFFIXES] if config.figure else []


def write_outputs(files: OwnFiles, outcome: Outcome, command: str) -> list[Path]:
    """Write all but the model, and return the files."""
    best = outcome.config.runnable(outcome.winner.params)
    return [
        files.write("trials.csv", csv_text(outcome.table)),
        files.write("best.yaml", yaml.safe_dump(best, sort_keys=False, allow_unicode=True)),
        files.write("report.html", page_text(sweep_page.title(outcome), sweep_page.sections(outcome, command))),
        *write_figure(files, outcome),
        *write_claims(files, outcome.verdicts),
        files.write("summary.json", json_text(outcome.summary)),
    ]


def write_figure(files: OwnFiles, outcome: Outcome) -> list[Path]:
    if not outcome.figure:
        return []
    names = zip(figure_names(outcome.config), SUFFIXES, strict=True)
    return [files.write(name, outcome.figure.files[suffix]) for name, suffix in names]


def write_claims(files: OwnFiles, verdicts: list[Verdict]) -> list[Path]:
    return [files.write(CLAIMS, json_text([asdict(verdict) for verdict in verdicts]))] if verdicts else []
