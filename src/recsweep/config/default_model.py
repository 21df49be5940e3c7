"""Choosing the default model, which depends on the kind of data.

A command that names no model therefore reads its file before its configuration is composed.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from recsweep.config.compose import input_settings
from recsweep.config.overrides import split_arguments
from recsweep.config.tree import base_tree, chosen_groups
from recsweep.util.progress import note

if TYPE_CHECKING:
    from recsweep.ingest.load import Frames, ParsedInput

MODEL_FOR_LOGS = "model=ials"
TASK_FOR_LOGS = "task=ranking"


def with_default_model(
    arguments: Sequence[str], default_for_logs: str, frames: "Frames | None" = None
) -> "tuple[list[str], ParsedInput | None]":
    """Add the override `default_for_logs` if the command names no model and its data is implicit feedback.

    Returns:
        The arguments to compose, and the interactions if they had to be read, so that they are not read twice.
    """
    overrides = split_arguments(arguments)
    if chosen_groups(overrides).get("data") != "file" or _names_a_model(overrides):
        return list(arguments), None
    settings = input_settings(overrides)
    if not settings.data.path and not frames:
        return list(arguments), None
    from recsweep.ingest.load import read_input

    parsed = read_input(settings.data, frames, settings.splitter.follows_time)
    if parsed.table.kind != "log":
        return list(arguments), parsed
    note(f"For implicit feedback, the default is {default_for_logs}.")
    return [*arguments, default_for_logs], parsed


def _names_a_model(overrides: dict[str, str]) -> bool:
    """Check whether the overrides decide the model. A sweep file that changes the `model` section counts."""
    if "model" in chosen_groups(overrides) or overrides.keys() & {"models", "task", "from"}:
        return True
    return "sweeps" in overrides and base_tree(overrides)["model"] != base_tree({})["model"]
