"""The commands that a report suggests running next."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from recsweep.config.schema import Config
from recsweep.rendering.blocks import Code, Sections
from recsweep.report.ranges import Edge, edges
from recsweep.report.result import SweepResult
from recsweep.util.files import relative_path

Steps = dict[str, str]  # commands, keyed by their purpose


def at_the_edge(result: SweepResult) -> str:
    """Say which of the best trial's hyperparameters are at the edge of their range. Empty if none is."""
    where = ", ".join(edge.where for edge in _edges(result))
    return where and f"The best trial is near a limit of the search: {where}. Going past it may do better."


def edge_advice(result: SweepResult) -> str:
    """Return the `at_the_edge` sentence, followed by the command that searches wider ranges."""
    sentence = at_the_edge(result)
    return sentence and f"{sentence}\n  {_wider_search_command(result)}"


def warm_start_command(config: Config, out: Path, overrides: Sequence[str]) -> str:
    """Return the command that warm-starts a sweep from the results in `out`, with extra overrides.

    If the data was passed in from Python, the command is a Python call.
    """
    arguments = [f"from={relative_path(out)}", *overrides]
    if config.data.name == "file" and not config.data.path:
        return f"recsweep.sweep({', '.join(['ratings', *map(repr, arguments)])})"
    return shlex.join(["recsweep", "train" if config.name == "train" else "sweep", *arguments])


def after_sweep(result: SweepResult) -> Steps:
    """Return the commands to suggest after a single sweep."""
    config = result.config
    steps: Steps = {}
    if result.findings:
        steps = more_seeds(config, result.out)
    elif _edges(result):
        steps["Search a wider range"] = _wider_search_command(result)
    elif config.provenance.arguments is not None and len(result.trials) < result.plan.space.size:
        steps["Continue the search from these trials"] = warm_start_command(config, result.out, [])
    return steps | model_commands(result.out)


def more_seeds(config: Config, out: Path) -> Steps:
    """Return the command that repeats a sweep with two more seeds."""
    seeds = list(config.seeds or [config.seed])
    seeds += [max(seeds) + 1, max(seeds) + 2]
    return {"Add seeds to reduce the noise": warm_start_command(config, out, [f"seed={','.join(map(str, seeds))}"])}


def model_commands(out: Path) -> Steps:
    """Return the commands that use the model saved in `out`."""
    source = shlex.quote(f"from={relative_path(out)}")
    return {
        "Write recommendations for every user": f"recsweep recommend {source} out=lists.csv",
        "Retrain the best model on newer data": f"recsweep fit {source} data.path=FILE out=prod",
    }


def section(steps: Steps, command: str) -> Sections:
    """Return the last section of every report: the `command` that produced the report, and then the `steps`."""
    lines = [f"# {purpose}\n{text}" for purpose, text in ({"Repeat this run": command} | steps).items()]
    return {"Next steps": [Code("\n\n".join(lines))]}


def _edges(result: SweepResult) -> list[Edge]:
    """Return the ranges that are worth widening.

    There are none for a grid with a figure or claims, whose author chose the axes. There are also none for a sweep
    without recorded arguments, because it cannot be warm-started.
    """
    return [] if result.findings or result.config.provenance.arguments is None else edges(result.plan, result.winner)


def _wider_search_command(result: SweepResult) -> str:
    return warm_start_command(result.config, result.out, [edge.override for edge in _edges(result)])
