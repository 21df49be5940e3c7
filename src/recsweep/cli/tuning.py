"""The commands that read ratings and train."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from recsweep.cli.locations import print_locations
from recsweep.config.compose import sweep_config, train_config
from recsweep.config.default_model import FOR_LOGS, ByKind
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
    """A bare path is short for `from=PATH`."""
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
    choice = ByKind(compare_configs, arguments, "task=ranking")
    if only_shown:
        _show(choice)
        return
    from recsweep.workflows.compare import run_comparison
    from recsweep.workflows.gates.gate import gate_of
    from recsweep.workflows.steps.inputs import load_data

    dataset = load_data(*choice.configs)
    configs = choice.settled(dataset.kind == "log")
    given = split_arguments(arguments).keys()
    if "split.folds" not in given:
        configs = with_enough_folds(configs, len(dataset.ratings))
    gate = gate_of(next(iter(configs.values())), dataset)
    _finish(run_comparison(configs, dataset, command, are_named=bool(given & {"model", "models"})), gate)


def data(arguments: Sequence[str], _: str) -> None:
    if refused := sorted(split_arguments(arguments).keys() & {*GATES, "out"}):
        raise UserError(f"`recsweep data` trains nothing and writes nothing. Leave out {refused[0]}=.")
    config = sweep_config(arguments)
    from recsweep.ingest.describe import describe
    from recsweep.workflows.steps.inputs import read_data

    print(describe(read_data(config)))


def _run(compose: Callable[[list[str]], Config], arguments: Sequence[str], only_shown: bool, command: str) -> None:
    choice = ByKind(compose, arguments, FOR_LOGS)
    if only_shown:
        _show(choice)
        return
    from recsweep.workflows.head_start import head_start

    with head_start(choice.configs[0].model):
        _sweep(choice, command)


def _sweep(choice: ByKind[Config], command: str) -> None:
    from recsweep.workflows.steps.inputs import load_data

    dataset = load_data(*choice.configs)
    config = choice.settled(dataset.kind == "log")
    from recsweep.report.sweep_page import terminal_text
    from recsweep.workflows.gates.gate import gate_of
    from recsweep.workflows.seeds import run_seeds
    from recsweep.workflows.steps.job import JobResult
    from recsweep.workflows.sweep import run_sweep

    gate = gate_of(config, dataset)
    if config.seeds:
        _finish(run_seeds(config, dataset, command), gate)
    else:
        result = run_sweep(config, dataset, command)
        _finish(JobResult(result.out, [result], [terminal_text(result)], result.runs_page, result.model_uri), gate)


def _show(choice: ByKind[Any]) -> None:
    """The data is read only if it decides the model."""
    is_log = False
    if choice.awaits_data and choice.configs[0].data.path:
        from recsweep.workflows.steps.inputs import read_data

        is_log = read_data(*choice.configs).kind == "log"
    print(config_text(choice.settled(is_log)))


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
