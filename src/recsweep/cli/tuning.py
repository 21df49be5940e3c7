"""The commands that read a data set: `sweep`, `train`, `reproduce`, `compare` and `data`.

Each takes the arguments after its name, and the whole command line to record with the results. A sweep has four steps:

1. `config.compose` turns the arguments into a validated `Config`.
2. `workflows.steps.inputs` loads the data.
3. `workflows.seeds` calls `workflows.sweep` for each seed. That builds a `Plan`, runs its trials with `search.driver`,
   and then refits, tests and saves the best one.
4. This module prints the results, and checks the `must_beat` and `must_match` gates.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from recsweep.cli.locations import print_locations
from recsweep.config.compose import sweep_config, train_config
from recsweep.config.data_defaults import MODEL_FOR_LOGS, TASK_FOR_LOGS, with_data_defaults
from recsweep.config.dump import config_text
from recsweep.config.gate import GATES
from recsweep.config.hydra_equivalents import split_cfg_flag
from recsweep.config.jobs import compare_configs, reproduce_configs, with_default_folds
from recsweep.config.overrides import split_arguments
from recsweep.config.schema import Config
from recsweep.errors import UserError
from recsweep.rendering.blocks import as_text

if TYPE_CHECKING:
    from recsweep.workflows.gates.gate import SweepGate
    from recsweep.workflows.steps.job import JobResult


def sweep(arguments: Sequence[str], command: str) -> None:
    """Run `recsweep sweep`: search for the best hyperparameters of one model."""
    arguments, show_config = split_cfg_flag(arguments)
    _compose_and_run(sweep_config, arguments, show_config, command)


def train(arguments: Sequence[str], command: str) -> None:
    """Run `recsweep train`: a sweep of a single configuration. A bare path is short for `from=PATH`."""
    arguments, show_config = split_cfg_flag(arguments)
    _compose_and_run(
        train_config, [f"from={text}" if _is_path(text) else text for text in arguments], show_config, command
    )


def reproduce(arguments: Sequence[str], command: str) -> None:
    """Run `recsweep reproduce`: the sweeps of the IMMF paper's figures and of the FM post."""
    arguments, show_config = split_cfg_flag(arguments)
    configs = reproduce_configs(arguments)
    if show_config:
        print(config_text(configs))
        return
    from recsweep.workflows.gates.gate import check_gates_from_scores
    from recsweep.workflows.reproduce import run_reproduction

    _finish(run_reproduction(configs, command), check_gates_from_scores)


def compare(arguments: Sequence[str], command: str) -> None:
    """Run `recsweep compare`: tune several models with an equal budget, and rank them."""
    arguments, show_config = split_cfg_flag(arguments)
    completed = with_data_defaults(arguments, TASK_FOR_LOGS)
    configs = compare_configs(completed.arguments, completed.has_times)
    if show_config:
        print(config_text(configs))
        return
    from recsweep.workflows.compare import run_comparison
    from recsweep.workflows.gates.gate import sweep_gate
    from recsweep.workflows.steps.inputs import load_data

    dataset = load_data(*configs.values(), parsed=completed.parsed)
    overridden = split_arguments(arguments).keys()
    if "split.folds" not in overridden:
        configs = with_default_folds(configs, len(dataset.interactions))
    gate = sweep_gate(next(iter(configs.values())), dataset)
    _finish(run_comparison(configs, dataset, command, are_named=bool(overridden & {"model", "models"})), gate)


def data(arguments: Sequence[str], _: str) -> None:
    """Run `recsweep data`: fetch or read a data set, and describe it."""
    if refused := sorted(split_arguments(arguments).keys() & {*GATES, "out"}):
        raise UserError(f"`recsweep data` trains nothing and writes nothing. Leave out {refused[0]}=.")
    config = sweep_config(arguments)
    from recsweep.ingest.describe import describe
    from recsweep.ingest.load import read_input
    from recsweep.workflows.steps.inputs import build_dataset, times_needed

    print(describe(build_dataset(config, parsed=read_input(config.data, times=times_needed(config)))))


def _compose_and_run(
    compose: Callable[[list[str]], Config], arguments: Sequence[str], show_config: bool, command: str
) -> None:
    """Build a configuration with `compose`, and run it once for each seed. With `show_config`, only print it."""
    arguments, already_read = with_data_defaults(arguments, MODEL_FOR_LOGS)
    config = compose(arguments)
    if show_config:
        print(config_text(config))
        return
    from recsweep.workflows.gates.gate import sweep_gate
    from recsweep.workflows.seeds import run_experiment
    from recsweep.workflows.steps.inputs import load_data

    dataset = load_data(config, parsed=already_read)
    gate = sweep_gate(config, dataset)
    _finish(run_experiment(config, dataset, command), gate)


def _is_path(argument: str) -> bool:
    """Tell a path such as `~/run` from an override, a flag, or Hydra's removal syntax `~key`."""
    is_removal = argument.startswith("~") and Path(argument).name == argument
    return "=" not in argument and not argument.startswith("-") and not is_removal


def _finish(job: "JobResult", gate: "SweepGate") -> None:
    """Print the results and their locations, then check the gates, so that a failed gate hides no results."""
    print(f"\n{as_text(job.blocks)}\n")
    paths = {"Results": job.out, "Report": job.out / "report.html"}
    print_locations(paths, job.results[0].config.tracking, job.model_uri, job.runs_page)
    for result in job.results:
        gate(result)
