"""The commands that read ratings and train."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from recsweep.config.compose import sweep_config, train_config
from recsweep.config.jobs import compare_configs, reproduce_configs
from recsweep.config.schema import Config
from recsweep.errors import redact
from recsweep.report.blocks import as_text


def sweep(arguments: Sequence[str], command: str) -> None:
    _run(sweep_config(arguments), command)


def train(arguments: Sequence[str], command: str) -> None:
    is_file = [
        (argument.endswith((".yaml", ".yml")) and "=" not in argument) or Path(argument[:255]).exists()
        for argument in arguments
    ]
    _run(
        train_config(f"from={text}" if file else text for text, file in zip(arguments, is_file, strict=True)),
        command,
    )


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
    ui = uri if uri.startswith("http") else shlex.join(["mlflow", "ui", *(["--backend-store-uri", uri] if uri else [])])
    shown = out.relative_to(Path.cwd()) if out.is_relative_to(Path.cwd()) else out
    print(f"\n{text}\n\nResults: {shown}\nReport:  {shown / 'report.html'}\nRuns:    {ui}")
