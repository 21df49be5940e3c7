"""The commands that read ratings and train."""

import re
import shlex
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from recsweep.config.compose import sweep_config, train_config
from recsweep.config.jobs import compare_configs, reproduce_configs
from recsweep.config.schema import Config
from recsweep.errors import redact
from recsweep.report.blocks import as_text

if TYPE_CHECKING:
    from recsweep.report.outcome import Outcome

_RUNS_TABLE = "/#/experiments/{}/runs?workflowType=machine_learning"  # without the query, a new browser shows GenAI


def sweep(arguments: Sequence[str], command: str) -> None:
    _run(sweep_config(arguments), command)


def train(arguments: Sequence[str], command: str) -> None:
    """A bare path is short for `from=PATH`."""
    _run(train_config(f"from={text}" if "=" not in text and text[:1] != "-" else text for text in arguments), command)


def reproduce(arguments: Sequence[str], command: str) -> None:
    configs = reproduce_configs(arguments)
    from recsweep.workflows.reproduce import run_reproduction

    overview = run_reproduction(configs, command)
    _show(as_text(overview.blocks), overview.out, overview.outcomes[0])


def compare(arguments: Sequence[str], command: str) -> None:
    configs = compare_configs(arguments)
    from recsweep.workflows.compare import run_comparison

    overview = run_comparison(configs, command)
    _show(as_text(overview.blocks), overview.out, overview.outcomes[0])


def data(arguments: Sequence[str], _: str) -> None:
    config = sweep_config(arguments)
    from recsweep.data.describe import describe
    from recsweep.data.load import load

    print(describe(load(config.data, timed=config.split.name == "temporal", with_attributes=config.model.attributes)))


def _run(config: Config, command: str) -> None:
    from recsweep.workflows.inputs import load_data

    dataset = load_data(config)
    from recsweep.report.sweep_page import terminal_text
    from recsweep.workflows.replicates import run_replicates
    from recsweep.workflows.sweep import require_gain, run_sweep

    if config.seeds:
        overview = run_replicates(config, dataset, command)
        outcomes, text, out = overview.outcomes, as_text(overview.blocks), overview.out
    else:
        outcomes = [run_sweep(config, dataset, command)]
        text, out = terminal_text(outcomes[0]), outcomes[0].out
    _show(text, out, outcomes[0])
    for outcome in outcomes:
        require_gain(outcome)


def _show(text: str, out: Path, outcome: "Outcome") -> None:
    uri = redact(outcome.config.tracking.uri or "")
    served = uri.startswith("http")
    places = {"Results": _near(out), "Report": _near(out / "report.html")}
    if not served:
        mlflow = "mlflow" if shutil.which("mlflow") else _near(Path(sys.executable).with_name("mlflow"))
        places["UI"] = shlex.join([mlflow, "ui", *(["--backend-store-uri", uri] if uri else [])])
    if outcome.experiment_id:
        server = re.sub(r"//[^/]*@", "//", uri).rstrip("/") if served else "http://127.0.0.1:5000"
        places["Runs"] = server + _RUNS_TABLE.format(outcome.experiment_id)
    print("", text, "", *(f"{name + ':':<9}{place}" for name, place in places.items()), sep="\n")


def _near(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
