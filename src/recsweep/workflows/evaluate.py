"""Scoring a saved model on newer rows, beside baselines that get the rows that it had."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from recsweep.config.checks import check_metric
from recsweep.config.gate import rival_folder
from recsweep.config.reuse import Judging
from recsweep.config.schema import task_of
from recsweep.data.folds import Part
from recsweep.data.load import load_rows
from recsweep.data.splits import unsplit
from recsweep.errors import UserError
from recsweep.evaluation.final import list_scores, score_test
from recsweep.files import json_text
from recsweep.progress import step
from recsweep.report.result import Scored
from recsweep.serving.saved import SavedModel
from recsweep.tasks.list_metrics import ListRules, of_lists
from recsweep.workflows.folder import claim_folder
from recsweep.workflows.gates import require_ahead
from recsweep.workflows.outputs import SUMMARY
from recsweep.workflows.owner import Owner
from recsweep.workflows.rival import Rival
from recsweep.workflows.unseen import part_for, renumbered, repeats_count, trained_on


@dataclass(frozen=True)
class Evaluated:
    """`left_out` counts the file's rows that the model was trained on. `require_gain` is the check of `must_beat`."""

    name: str
    rows: int
    left_out: int
    scored: Scored
    require_gain: Callable[[], None]

    @property
    def summary(self) -> dict[str, Any]:
        data = {"name": self.name, "ratings": self.rows, "left_out": self.left_out}
        return {"metric": self.scored.metric.name, "data": data, **self.scored.summary}


def run_evaluation(source: Path, settings: Judging) -> Evaluated:
    model = SavedModel.load(source)
    if not settings.out:
        return evaluate(model, settings)
    owner = Owner("evaluate", {})
    with claim_folder(settings.out, owner, [SUMMARY], storage=None) as files:
        evaluated = evaluate(model, settings)
        owner.write(settings.out)
        files.write(SUMMARY, json_text(evaluated.summary))
    return evaluated


def evaluate(model: SavedModel, settings: Judging) -> Evaluated:
    task = task_of(model.task, settings.search, settings.data)
    check_metric(settings.search, task, model.task)
    metric = task.metric(settings.search.metric)
    folder = rival_folder(settings.must_beat, task)
    rival = Rival(folder, task, metric) if folder else None
    if (liked_above := settings.data.liked_above) is not None:
        scale = model.training.scale._replace(liked_above=liked_above)
        model = replace(model, training=replace(model.training, scale=scale))
    trained = model.data
    rows = load_rows(settings.data, like=trained, timed=repeats_count(trained, task.rules.keeps_seen))
    is_new = ~trained_on(model, rows, task.rules.keeps_seen)
    if not is_new.any():
        raise UserError(f"The model was trained on every row of {rows.name}. Give a file with newer rows.")
    part = part_for(model, renumbered(rows, model)[is_new])
    task.require_testable(part)
    with step("Scoring the model"):
        folds = replace(unsplit(trained, 0, settings.data), scale=part.scale)
        tested = score_test(model.scorer, folds.training(None), folds, part, task, metric)
        assert tested.test
        lists = _lists(model, part, tested.test, task.rules)
    ranker = "its ranker" if model.ranker else None
    scored = Scored("the model", task, metric, tested.test, tested, lists, ranker, rows.noun)
    if rival:
        require_gain = partial(rival.require_behind, model, rows, is_new)
    else:
        require_gain = partial(require_ahead, scored, settings.must_beat, "Tune it again, or drop")
    return Evaluated(rows.name, len(part.ratings), len(is_new) - len(part.ratings), scored, require_gain)


def _lists(model: SavedModel, part: Part, own: dict[str, float], rules: ListRules) -> dict[str, float]:
    return list_scores(model.ranker, part, rules, floor=0) if model.ranker else of_lists(own, rules.cutoff)
