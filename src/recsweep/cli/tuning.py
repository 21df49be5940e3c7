"""The commands that read ratings and train."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from recsweep.cli.locations import print_locations
from recsweep.config.compose import sweep_config, train_config
from recsweep.config.default_model import MODEL_FOR_LOGS, TASK_FOR_LOGS, with_default_model
from recsweep.config.dump import config_text
from recsweep.config.gate import GATES
from recsweep.config.hydra_equivalents import without_cfg
from recsweep.config.jobs import compare_configs, reproduce_configs, with_enough_folds
from recsweep.config.overrides import split_arguments
from recsweep.config.schema import Config
from recsweep.errors import UserError
from recsweep.rendering.blocks import as_text

if TYPE_CHECKING:
    from recsweep.workflows.gates.gate import SweepGate
    from recsweep.workflows.steps.job import JobResult


def sweep(arguments: Sequence[str], command: str) -> None:
    _run(sweep_config, *without_cfg(arguments), command)


def train(arguments: Sequence[str], command: str) -> None:
    """Run `recsweep train`. A bare path is short for `from=PATH`."""
    arguments, only_shown = without_cfg(arguments)
    _run(train_config, [f"from={text}" if _is_path(text) else text for text in arguments], only_shown, command)


def reproduce(arguments: Sequence[str], command: str) -> None:
    arguments, only_shown = without_cfg(arguments)
    configs = reproduce_configs(arguments)
    if only_shown:
        print(config_text(configs))
        return
    from recsweep.workflows.gates.gate import require_as_scored
    from recsweep.workflows.reproduce import run_reproduction

    _finish(run_reproduction(configs, command), require_as_scored)


def compare(arguments: Sequence[str], command: str) -> None:
    arguments, only_shown = without_cfg(arguments)
    arguments, parsed = with_default_model(arguments, TASK_FOR_LOGS)
    configs = compare_configs(arguments)
    if only_shown:
        print(config_text(configs))
        return
    from recsweep.workflows.compare import run_comparison
    from recsweep.workflows.gates.gate import gate_of
    from recsweep.workflows.steps.inputs import load_data

    dataset = load_data(*configs.values(), parsed=parsed)
    given = split_arguments(arguments).keys()
    if "split.folds" not in given:
        configs = with_enough_folds(configs, len(dataset.interactions))
    gate = gate_of(next(iter(configs.values())), dataset)
    _finish(run_comparison(configs, dataset, command, are_named=bool(given & {"model", "models"})), gate)


def data(arguments: Sequence[str], _: str) -> None:
    if refused := sorted(split_arguments(arguments).keys() & {*GATES, "out"}):
        raise UserError(f"`recsweep data` trains nothing and writes nothing. Leave out {refused[0]}=.")
    config = sweep_config(arguments)
    from recsweep.ingest.describe import describe
    from recsweep.ingest.load import read_input
    from recsweep.workflows.steps.inputs import complete_data, needs_times

    print(describe(complete_data(config, parsed=read_input(config.data, timed=needs_times(config)))))


def _run(compose: Callable[[list[str]], Config], arguments: Sequence[str], only_shown: bool, command: str) -> None:
    arguments, parsed = with_default_model(arguments, MODEL_FOR_LOGS)
    config = compose(arguments)
    if only_shown:
        print(config_text(config))
        return
    from recsweep.report.sweep_page import terminal_text
    from recsweep.workflows.gates.gate import gate_of
    from recsweep.workflows.seeds import run_seeds
    from recsweep.workflows.steps.inputs import load_data
    from recsweep.workflows.steps.job import JobResult
    from recsweep.workflows.sweep import run_sweep

    dataset = load_data(config, parsed=parsed)
    gate = gate_of(config, dataset)
    if config.seeds:
        _finish(run_seeds(config, dataset, command), gate)
    else:
        result = run_sweep(config, dataset, command)
        _finish(JobResult(result.out, [result], [terminal_text(result)], result.runs_page, result.model_uri), gate)


def _is_path(argument: str) -> bool:
    """Hydra's `~key` is not one, and `~/run` is."""
    is_removal = argument.startswith("~") and Path(argument).name == argument
    return "=" not in argument and not argument.startswith("-") and not is_removal


def _finish(job: "JobResult", gate: "SweepGate") -> None:
    """Print the results and where they are. Only then may a gate fail the command."""
    print(f"\n{as_text(job.blocks)}\n")
    paths = {"Results": job.out, "Report": job.out / "report.html"}
    print_locations(paths, job.results[0].config.tracking, job.model_uri, job.runs_page)
    for result in job.results:
        gate(result)
