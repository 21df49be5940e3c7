"""`must_beat`: failing a command unless its model is ahead of a baseline, or of another run's."""

from collections.abc import Callable

import numpy as np

from recsweep.arrays import Mask
from recsweep.config.gate import WEAKEST, rival_folder
from recsweep.config.schema import Config
from recsweep.data.ratings import Dataset
from recsweep.data.splits import held_out
from recsweep.errors import UserError
from recsweep.progress import step
from recsweep.report.result import Scored, SweepResult
from recsweep.tasks.list_metrics import list_metrics
from recsweep.workflows.inputs import prepare
from recsweep.workflows.rival import Rival
from recsweep.workflows.trained import Tuned, train

Gate = Callable[[SweepResult], None]


def gate_of(config: Config, data: Dataset) -> Gate:
    """Call it before the search, as it refuses a rival that cannot be judged."""
    task = config.task
    if not (folder := rival_folder(config.must_beat, task)):
        return require_gain
    rival = Rival(folder, task, task.metric(config.search.metric))
    rows = data.with_test_rows()
    rival.fresh(rows, _is_tested(config, data))

    def require(result: SweepResult) -> None:
        """The saved winner has had the test rows, so the one that was tested is trained again."""
        inputs = prepare(result.config, data)
        winner = result.winner
        tuned = Tuned(result.plan.recipe(winner.params), result.epochs, winner.scores, result.ranker)
        with step("Refitting the tested model"), inputs.workers.start(inputs.folds, result.uid) as submit:
            model = train(tuned, submit, data, inputs.folds, result.config.split.tested_fold)
        rival.require_behind(model, rows, _is_tested(result.config, data))

    return require


def require_gain(result: SweepResult) -> None:
    """Over the baseline that its `must_beat` names, if any."""
    require_ahead(result.scored, result.config.must_beat, f"See {result.out / 'report.html'}, or drop")


def require_ahead(scored: Scored, baseline: str | None, advice: str) -> None:
    """A model that predicts meets the baselines of lists with its lists."""
    if baseline is None:
        return
    task = scored.task
    if baseline == WEAKEST:
        baseline = next(iter(task.baseline_labels))
    metric = scored.metric
    own = scored.own
    if baseline not in task.baseline_labels:
        metric = list_metrics(task.rules.cutoff)[0]
        own = scored.lists or {}
    other = scored.tested.baselines.get(baseline, {})
    if metric.name not in own or metric.name not in other:
        raise UserError(f"must_beat={baseline} cannot be judged on so few users. Give more data, or must_beat=null.")
    if not metric.sign * own[metric.name] < metric.sign * other[metric.name]:
        raise UserError(
            f"The model's {metric.label} is {own[metric.name]:.4f}, and must_beat={baseline} has "
            f"{other[metric.name]:.4f}. {advice} the check with must_beat=null."
        )


def _is_tested(config: Config, data: Dataset) -> Mask:
    """Of `data.with_test_rows()`."""
    chosen = np.arange(data.counts["ratings"]) >= len(data.ratings)
    chosen[held_out(data, config.split, config.seed, config.data)] = True
    return chosen
