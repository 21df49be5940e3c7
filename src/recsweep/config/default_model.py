"""The default model depends on the kind of data, so a command that names none reads its file before it is composed."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from recsweep.config.compose import input_settings, model_of
from recsweep.config.overrides import split_arguments
from recsweep.util.progress import note

if TYPE_CHECKING:
    from recsweep.ingest.load import Frames, ParsedInput

MODEL_FOR_LOGS = "model=ials"
TASK_FOR_LOGS = "task=ranking"


def with_default_model(
    arguments: Sequence[str], for_logs: str, frames: "Frames | None" = None
) -> "tuple[list[str], ParsedInput | None]":
    """Add the override `for_logs` if the command names no model and its data is implicit feedback.

    Returns:
        The arguments to compose, and the interactions if they had to be read, so that they are not read twice.
    """
    given = split_arguments(arguments)
    if given.get("data") != "file" or _names_a_model(given):
        return list(arguments), None
    settings = input_settings(given)
    if not settings.data.path and not frames:
        return list(arguments), None
    from recsweep.ingest.load import read_input

    parsed = read_input(settings.data, frames, settings.splitter.follows_time)
    if parsed.table.kind != "log":
        return list(arguments), parsed
    note(f"For implicit feedback, the default is {for_logs}.")
    return [for_logs, *arguments], parsed


def _names_a_model(given: dict[str, str]) -> bool:
    """A sweep file names one by any change to the model."""
    names_one = given.keys() & {"model", "models", "task", "from"}
    return bool(names_one) or ("sweeps" in given and model_of(given) != model_of({}))
