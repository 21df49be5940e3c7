"""What to type next."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from recsweep.config.schema import Config
from recsweep.rendering.blocks import Code, Sections
from recsweep.report.ranges import Edge, edges
from recsweep.report.result import SweepResult
from recsweep.util.files import relative_path

Steps = dict[str, str]  # commands, by what each is for


def at_the_edge(result: SweepResult) -> str:
    places = ", ".join(edge.where for edge in _edges(result))
    return places and f"The winner is at the edge of its range for {places}. A wider range may do better."


def edge_advice(result: SweepResult) -> str:
    """With the command."""
    sentence = at_the_edge(result)
    return sentence and f"{sentence}\n  {_past_the_edge(result)}"


def warm_start_command(config: Config, out: Path, overrides: Sequence[str]) -> str:
    arguments = [f"from={relative_path(out)}", *overrides]
    if config.data.name == "file" and not config.data.path:
        return f"recsweep.sweep({', '.join(['ratings', *map(repr, arguments)])})"
    return shlex.join(["recsweep", "train" if config.name == "train" else "sweep", *arguments])


def after_sweep(result: SweepResult) -> Steps:
    config = result.config
    steps: Steps = {}
    if result.findings:
        steps = more_seeds(config, result.out)
    elif _edges(result):
        steps["Go past the edge"] = _past_the_edge(result)
    elif config.provenance.arguments is not None and len(result.trials) < result.plan.space.size:
        steps["Search on, from these trials"] = warm_start_command(config, result.out, [])
    return steps | with_model(result.out)


def more_seeds(config: Config, out: Path) -> Steps:
    seeds = list(config.seeds or [config.seed])
    seeds += [max(seeds) + 1, max(seeds) + 2]
    return {"Make surer, with more seeds": warm_start_command(config, out, [f"seed={','.join(map(str, seeds))}"])}


def with_model(out: Path) -> Steps:
    source = shlex.quote(f"from={relative_path(out)}")
    return {
        "Write everyone's lists": f"recsweep recommend {source} out=lists.csv",
        "Train the winner on newer data": f"recsweep fit {source} data.path=FILE out=prod",
    }


def section(steps: Steps, command: str) -> Sections:
    """The end of every page. `command` made it."""
    lines = [f"# {purpose}\n{text}" for purpose, text in ({"Repeat this run": command} | steps).items()]
    return {"What to type next": [Code("\n\n".join(lines))]}


def _edges(result: SweepResult) -> list[Edge]:
    """A figure's axes are its author's choice, and a sweep that no command made cannot be carried on."""
    return [] if result.findings or result.config.provenance.arguments is None else edges(result.plan, result.winner)


def _past_the_edge(result: SweepResult) -> str:
    return warm_start_command(result.config, result.out, [edge.override for edge in _edges(result)])
