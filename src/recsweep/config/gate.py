"""Parsing the quality gates `must_beat` and `must_match`, which name a baseline or the folder of another run."""

from pathlib import Path
from typing import NamedTuple

from recsweep.config.schema import Config, EvaluateConfig
from recsweep.errors import UserError, suggest
from recsweep.tasks import Task
from recsweep.tasks.ranking import list_task
from recsweep.util.files import expand_path

GATES = ("must_beat", "must_match")
_WEAKEST = "weakest"  # an alias of the task's first baseline


class GateSetting(NamedTuple):
    """One gate, as the user gave it.

    Attributes:
        setting: `must_beat` or `must_match`.
        target: The name of a baseline, or the folder as it was typed.
        folder: The resolved folder, or None for a baseline.
        may_be_empty: Whether the folder may have no model yet. That is allowed when `must_match` names a training
            command's `out`, so that the first run of a scheduled job passes.
    """

    setting: str
    target: str
    folder: Path | None = None
    may_be_empty: bool = False

    def __str__(self) -> str:
        return f"{self.setting}={self.target}"

    @property
    def needs_a_lead(self) -> bool:
        """Whether the model must score better than the target. Otherwise it must not be significantly worse."""
        return self.setting == "must_beat"


def gate_settings(settings: Config | EvaluateConfig, task: Task) -> list[GateSetting]:
    """Return the gates that are set, or raise UserError for an invalid target."""
    return [_parse_gate(setting, settings, task) for setting in GATES if getattr(settings, setting) is not None]


def _parse_gate(setting: str, settings: Config | EvaluateConfig, task: Task) -> GateSetting:
    """Parse one gate. Every task also scores top-N lists, so the ranking baselines can always be named."""
    target = getattr(settings, setting)
    if target == _WEAKEST:
        return GateSetting(setting, next(iter(task.baseline_labels)))
    baselines = {*task.baseline_labels, *list_task(task).baseline_labels, _WEAKEST}
    if target in baselines:
        return GateSetting(setting, target)
    if target == "history":
        raise UserError(f"{setting}=history is for data in which users return to the same items. Add data.seen=keep.")
    if target == "trending" and not Path(target).is_dir():
        raise UserError(
            f"{setting}=trending needs a model that is split by time. Add split=temporal to its sweep, or to `fit`."
        )
    folder = expand_path(target).resolve()
    out = settings.out if setting == "must_match" and isinstance(settings, Config) else None
    may_be_empty = out is not None and out.resolve() == folder
    if not folder.is_dir() and not may_be_empty:
        raise UserError(f"{setting}={target} is neither a baseline nor a run's folder. {suggest(target, baselines)}")
    return GateSetting(setting, target, folder, may_be_empty)
