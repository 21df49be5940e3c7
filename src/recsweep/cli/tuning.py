"""The commands that read ratings and train."""

import shlex
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from recsweep.config.compose import sweep_config, train_config
from recsweep.config.jobs import compare_configs
from recsweep.config.schema import Config
from recsweep.errors import redact
from recsweep.report.blocks import as_text


def sweep(arguments: Sequence[str], command: str) -> None:
    _run(sweep_config(arguments), command)


def train(arguments: Sequence[str], command: str) -> None:
    """A bare path is short for `from=PATH`."""
    _run(train_config(f"from={text}" if "=" not in text and text[:1] != "-" else text for text in arguments), command)


def reproduce(arguments: Sequence[str], command: str) -> None:
    configs = reproduce_configs(arguments)
    from recsweep.workflows.reproduce import run_reproduction

    overview = run_reproduction(configs, command)
    _show(as_text(overview.blocks), overview.out, overview.outcomes[0].config)


def compare(arguments: Sequence[str], command: str) -> None:
    configs = compare_configs(arguments)
    from recsweep.workflows.compare import run_comparison

    overview = run_comparison(configs, command)
    _show(as_text(overview.blocks), overview.out, overview.outcomes[0].config)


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
    _show(text, out, config)
    for outcome in outcomes:
        require_gain(outcome)


def _show(text: str, out: Path, config: Config) -> None:
    uri = redact(config.tracking.uri or "")
    mlflow = "mlflow" if shutil.which("mlflow") else _near(Path(sys.executable).with_name("mlflow"))
    ui = uri if uri.startswith("http") else shlex.join([mlflow, "ui", *(["--backend-store-uri", uri] if uri else [])])
    print(f"\n{text}\n\nResults: {_near(out)}\nReport:  {_near(out / 'report.html')}\nRuns:    {ui}")


def _near(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
