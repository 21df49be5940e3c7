"""The commands that read ratings and train."""

import shlex
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from recsweep.addresses import public
from recsweep.config.compose import sweep_config, train_config
from recsweep.config.jobs import compare_configs, reproduce_configs
from recsweep.config.overrides import split_arguments
from recsweep.config.schema import Config
from recsweep.errors import UserError
from recsweep.report.blocks import as_text

if TYPE_CHECKING:
    from recsweep.report.outcome import Outcome

_RUNS_TABLE = "/#/experiments/{}/runs?workflowType=machine_learning"  # without the query, a new browser shows GenAI


def sweep(arguments: Sequence[str], command: str) -> None:
    _run(sweep_config(arguments), command)


def train(arguments: Sequence[str], command: str) -> None:
    """A bare path is short for `from=PATH`."""
    _run(train_config(f"from={text}" if _is_path(text) else text for text in arguments), command)


def reproduce(arguments: Sequence[str], command: str) -> None:
    configs = reproduce_configs(arguments)
    from recsweep.workflows.reproduce import run_reproduction

    overview = run_reproduction(configs, command)
    _show(as_text(overview.blocks), overview.out, overview.outcomes[0])
    _gate(overview.outcomes)


def compare(arguments: Sequence[str], command: str) -> None:
    configs = compare_configs(arguments)
    from recsweep.workflows.compare import run_comparison

    overview = run_comparison(configs, command)
    leader = overview.outcomes[0]
    _show(as_text(overview.blocks), overview.out, leader, leader.model_uri)
    _gate([leader])


def data(arguments: Sequence[str], _: str) -> None:
    if refused := sorted(split_arguments(arguments).keys() & {"must_beat", "out"}):
        raise UserError(f"`recsweep data` trains nothing and writes nothing. Leave out {refused[0]}=.")
    config = sweep_config(arguments)
    from recsweep.data.describe import describe
    from recsweep.data.load import load

    print(describe(load(config.data, timed=config.split.name == "temporal", with_attributes=config.model.attributes)))


def _run(config: Config, command: str) -> None:
    from recsweep.workflows.inputs import load_data

    dataset = load_data(config)
    from recsweep.report.sweep_page import terminal_text
    from recsweep.workflows.replicates import run_replicates
    from recsweep.workflows.sweep import run_sweep

    if config.seeds:
        overview = run_replicates(config, dataset, command)
        _show(as_text(overview.blocks), overview.out, overview.outcomes[0])
        _gate(overview.outcomes)
    else:
        outcome = run_sweep(config, dataset, command)
        _show(terminal_text(outcome), outcome.out, outcome, outcome.model_uri)
        _gate([outcome])


def _is_path(argument: str) -> bool:
    """Hydra's `~key` is not one, and `~/run` is."""
    is_removal = argument.startswith("~") and Path(argument).name == argument
    return "=" not in argument and not argument.startswith("-") and not is_removal


def _gate(outcomes: Sequence["Outcome"]) -> None:
    from recsweep.workflows.sweep import require_gain

    for outcome in outcomes:
        require_gain(outcome)


def _show(text: str, out: Path, outcome: "Outcome", model_uri: str | None = None) -> None:
    places = {"Results": _near(out), "Report": _near(out / "report.html")}
    if model_uri:
        places["Model"] = model_uri
    if outcome.experiment_id:
        places |= _mlflow_places(public(outcome.config.tracking.uri or "sqlite:///mlflow.db"), outcome.experiment_id)
    print("", text, "", *(f"{name + ':':<9}{place}" for name, place in places.items()), sep="\n")


def _mlflow_places(uri: str, experiment: str) -> dict[str, str]:
    """The store is always named: a bare `mlflow ui` takes any old file store in `mlruns/` instead, and dies."""
    table = _RUNS_TABLE.format(experiment)
    if uri.startswith("http"):
        server = urlsplit(uri)
        return {"Runs": f"{server.scheme}://{server.netloc.rpartition('@')[2]}{server.path.rstrip('/')}{table}"}
    mlflow = "mlflow" if shutil.which("mlflow") else _near(Path(sys.executable).with_name("mlflow"))
    return {"UI": shlex.join([mlflow, "ui", "--backend-store-uri", uri]), "Runs": f"http://127.0.0.1:5000{table}"}


def _near(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
