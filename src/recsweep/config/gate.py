"""The gates `must_beat` and `must_match`, and what they can name: a baseline, or the folder of another run."""

from pathlib import Path
from typing import NamedTuple

from recsweep.config.schema import Config, EvaluateConfig
from recsweep.errors import UserError, suggest
from recsweep.tasks import Ranking, Task
from recsweep.util.files import expand_path

GATES = ("must_beat", "must_match")
_WEAKEST = "weakest"  # the first baseline of whatever the task is


class GateSetting(NamedTuple):
    """One gate as it was typed. `target` is a baseline's name unless there is a `folder`.

    The folder `may_be_empty` if `must_match` names a training command's own `out`, as on the first night.
    """

    setting: str
    target: str
    folder: Path | None = None
    may_be_empty: bool = False

    def __str__(self) -> str:
        return f"{self.setting}={self.target}"

    @property
    def needs_a_lead(self) -> bool:
        return self.setting == "must_beat"


def gate_settings(settings: Config | EvaluateConfig, task: Task) -> list[GateSetting]:
    """The gates that are set."""
    conditions = []
    for setting in GATES:
        if (target := getattr(settings, setting)) is not None:
            own = settings.out if setting == "must_match" and isinstance(settings, Config) else None
            conditions.append(_condition(setting, target, task, own))
    return conditions


def _condition(setting: str, target: str, task: Task, own: Path | None) -> GateSetting:
    """Lists are scored under every task, so their baselines can always be named."""
    if target == _WEAKEST:
        return GateSetting(setting, next(iter(task.baseline_labels)))
    baselines = {*task.baseline_labels, *Ranking(task.rules).baseline_labels, _WEAKEST}
    if target in baselines:
        return GateSetting(setting, target)
    if target == "history":
        raise UserError(f"{setting}=history is for items that can be had again. Add data.seen=keep.")
    folder = expand_path(target).resolve()
    may_be_empty = own is not None and own.resolve() == folder
    if not folder.is_dir() and not may_be_empty:
        raise UserError(f"{setting}={target} is neither a baseline nor a run's folder. {suggest(target, baselines)}")
    return GateSetting(setting, target, folder, may_be_empty)
