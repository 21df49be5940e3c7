"""What `must_beat` can name: a baseline, or the folder of another run."""

from pathlib import Path

from recsweep.errors import UserError, suggest
from recsweep.files import expanded
from recsweep.tasks.base import Task
from recsweep.tasks.ranking import Ranking

WEAKEST = "weakest"  # the first baseline of whatever the task is


def rival_folder(must_beat: str | None, task: Task) -> Path | None:
    """None for a baseline. Lists are scored under every task, so theirs can always be named."""
    baselines = {*task.baseline_labels, *Ranking(task.rules).baseline_labels, WEAKEST}
    if must_beat is None or must_beat in baselines:
        return None
    if must_beat == "history":
        raise UserError("must_beat=history is for items that can be had again. Add data.seen=keep.")
    if not expanded(must_beat).is_dir():
        raise UserError(
            f"must_beat={must_beat} is neither a baseline nor a run's folder. {suggest(must_beat, baselines)}"
        )
    return expanded(must_beat)
