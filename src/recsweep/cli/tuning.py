"""The commands that read ratings and train."""

import shlex
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from recsweep.addresses import public
from recsweep.config.by_kind import FOR_LOGS, ByKind
from recsweep.config.compose import sweep_config, train_config
from recsweep.config.jobs import COMPARED_ON_LOGS, compare_configs, reproduce_configs
from recsweep.config.overrides import split_arguments
from recsweep.config.schema import Config
from recsweep.errors import UserError
from recsweep.report.blocks import as_text

if TYPE_CHECKING:
    from recsweep.report.result import SweepResult

_RUNS_TABLE = "/#/experiments/{}/runs?workflowType=machine_learning"  # without the query, a new browser shows GenAI


def sweep(arguments: Sequence[str], command: str) -> None:
    _run(ByKind(sweep_config, arguments, FOR_LOGS), command)


def train(arguments: Sequence[str], command: str) -> None:
    """A bare path is short for `from=PATH`."""
    arguments = [f"from={text}" if _is_path(text) else text for text in arguments]
    _run(ByKind(train_config, arguments, FOR_LOGS), command)


def reproduce(arguments: Sequence[str], command: str) -> None:
    configs = reproduce_configs(arguments)
    from recsweep.workflows.reproduce import run_reproduction

    job = run_reproduction(configs, command)
    _finish(next(iter(configs.values())), as_text(job.blocks), job.out, job.results)


def compare(arguments: Sequence[str], command: str) -> None:
    choice = ByKind(compare_configs, arguments, f"models=[{','.join(COMPARED_ON_LOGS)}]")
    from recsweep.workflows.compare import run_comparison
    from recsweep.workflows.inputs import load_data

    dataset = load_data(*choice.configs)
    configs = choice.settled(dataset.kind == "log")
    job = run_comparison(configs, dataset, command)
    leader = job.results[0]
    _finish(next(iter(configs.values())), as_text(job.blocks), job.out, [leader], leader.model_uri)


def data(arguments: Sequence[str], _: str) -> None:
    if refused := sorted(split_arguments(arguments).keys() & {"must_beat", "out"}):
        raise UserError(f"`recsweep data` trains nothing and writes nothing. Leave out {refused[0]}=.")
    config = sweep_config(arguments)
    from recsweep.data.describe import describe
    from recsweep.data.load import load

    print(describe(load(config.data, timed=config.split.name == "temporal", with_attributes=config.model.attributes)))


def _run(choice: ByKind[Config], command: str) -> None:
    from recsweep.workflows.inputs import load_data

    dataset = load_data(*choice.configs)
    config = choice.settled(dataset.kind == "log")
    from recsweep.report.sweep_page import terminal_text
    from recsweep.workflows.replicates import run_replicates
    from recsweep.workflows.sweep import run_sweep

    if config.seeds:
        job = run_replicates(config, dataset, command)
        _finish(config, as_text(job.blocks), job.out, job.results)
    else:
        result = run_sweep(config, dataset, command)
        _finish(config, terminal_text(result), result.out, [result], result.model_uri)


def _is_path(argument: str) -> bool:
    """Hydra's `~key` is not one, and `~/run` is."""
    is_removal = argument.startswith("~") and Path(argument).name == argument
    return "=" not in argument and not argument.startswith("-") and not is_removal


def _finish(config: Config, text: str, out: Path, gated: Sequence["SweepResult"], model_uri: str | None = None) -> None:
    """Print the results and where they are. Only then may `must_beat` fail the command."""
    from recsweep.workflows.sweep import require_gain

    places = {"Results": _near(out), "Report": _near(out / "report.html")}
    if model_uri:
        places["Model"] = model_uri
    if experiment := gated[0].experiment_id:
        places |= _mlflow_places(public(config.tracking.uri or "sqlite:///mlflow.db"), experiment)
    print(f"\n{text}\n")
    for name, place in places.items():
        print(f"{name + ':':<9}{place}")
    for result in gated:
        require_gain(result, config.must_beat)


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
