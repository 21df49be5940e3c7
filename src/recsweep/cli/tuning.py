"""The commands that read ratings and train."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from recsweep.cli.places import print_places
from recsweep.config.by_kind import FOR_LOGS, ByKind
from recsweep.config.compose import sweep_config, train_config
from recsweep.config.jobs import compare_configs, reproduce_configs, with_enough_folds
from recsweep.config.overrides import split_arguments
from recsweep.config.schema import Config
from recsweep.errors import UserError
from recsweep.report.blocks import as_text

if TYPE_CHECKING:
    from recsweep.report.result import SweepResult
    from recsweep.workflows.gates import Gate


def sweep(arguments: Sequence[str], command: str) -> None:
    _run(ByKind(sweep_config, arguments, FOR_LOGS), command)


def train(arguments: Sequence[str], command: str) -> None:
    """A bare path is short for `from=PATH`."""
    arguments = [f"from={text}" if _is_path(text) else text for text in arguments]
    _run(ByKind(train_config, arguments, FOR_LOGS), command)


def reproduce(arguments: Sequence[str], command: str) -> None:
    configs = reproduce_configs(arguments)
    from recsweep.workflows.gates import require_gain
    from recsweep.workflows.reproduce import run_reproduction

    job = run_reproduction(configs, command)
    _finish(as_text(job.blocks), job.out, job.results, require_gain)


def compare(arguments: Sequence[str], command: str) -> None:
    choice = ByKind(compare_configs, arguments, "task=ranking")
    from recsweep.workflows.compare import run_comparison
    from recsweep.workflows.gates import gate_of
    from recsweep.workflows.inputs import load_data

    dataset = load_data(*choice.configs)
    configs = choice.settled(dataset.kind == "log")
    given = split_arguments(arguments).keys()
    if "split.folds" not in given:
        configs = with_enough_folds(configs, len(dataset.ratings))
    gate = gate_of(next(iter(configs.values())), dataset)
    job = run_comparison(configs, dataset, command, are_named=bool(given & {"model", "models"}))
    _finish(as_text(job.blocks), job.out, job.results[:1], gate)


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
    from recsweep.workflows.gates import gate_of
    from recsweep.workflows.replicates import run_replicates
    from recsweep.workflows.sweep import run_sweep

    gate = gate_of(config, dataset)
    if config.seeds:
        job = run_replicates(config, dataset, command)
        _finish(as_text(job.blocks), job.out, job.results, gate)
    else:
        result = run_sweep(config, dataset, command)
        _finish(terminal_text(result), result.out, [result], gate)


def _is_path(argument: str) -> bool:
    """Hydra's `~key` is not one, and `~/run` is."""
    is_removal = argument.startswith("~") and Path(argument).name == argument
    return "=" not in argument and not argument.startswith("-") and not is_removal


def _finish(text: str, out: Path, results: Sequence["SweepResult"], gate: "Gate") -> None:
    """Print the results and where they are. Only then may `must_beat` fail the command."""
    first = results[0]
    model_uri = first.model_uri if len(results) == 1 else None
    print(f"\n{text}\n")
    print_places({"Results": out, "Report": out / "report.html"}, first.config.tracking, model_uri, first.experiment_id)
    for result in results:
        gate(result)
