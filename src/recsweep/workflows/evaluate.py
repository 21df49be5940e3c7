"""`recsweep evaluate`: score a saved model on newer data, against baselines trained on the model's training data."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from recsweep.config.checks import check_metric
from recsweep.config.schema import EvaluateConfig, task_of
from recsweep.data import Dataset
from recsweep.data.times import format_time, normalise_times
from recsweep.errors import UserError
from recsweep.evaluation.test_scores import list_scores, score_test
from recsweep.ingest.load import load_test_file
from recsweep.outputs.files import SUMMARY
from recsweep.outputs.folder import claim_folder
from recsweep.outputs.manifest import RunManifest
from recsweep.report.result import ModelScores
from recsweep.serving.saved_model import SavedModel
from recsweep.tasks.list_metrics import list_scores_in
from recsweep.util.arrays import Mask
from recsweep.util.files import json_text
from recsweep.util.progress import step
from recsweep.workflows.gates.gate import Gate, gates_of
from recsweep.workflows.steps.held_out import (
    TestRows,
    comparable_times,
    folds_of,
    held_out_set,
    is_not_new,
    relevance_scale,
)


@dataclass(frozen=True)
class Evaluated:
    """The evaluation of a saved model.

    Attributes:
        rows: The data set that was given.
        is_new: The rows that were scored. The model may have trained on the other rows, or on later ones.
        scored: The scores of the model and of the baselines.
    """

    model: SavedModel
    rows: Dataset
    is_new: Mask
    scored: ModelScores

    @property
    def data(self) -> dict[str, Any]:
        """The numbers of rows that were scored and left out, and the period that the scored rows cover."""
        count = int(np.count_nonzero(self.is_new))
        first = last = None
        if self.rows.interactions.times is not None:
            times = normalise_times(self.rows.interactions.times)[self.is_new]
            first, last = format_time(times.min()), format_time(times.max())
        left_out = len(self.is_new) - count
        return {"name": self.rows.name, "ratings": count, "left_out": left_out, "first": first, "last": last}

    def require(self, gates: Sequence[Gate]) -> None:
        """Raise UserError unless the model passes every gate."""
        for gate in gates:
            if not gate.check_scores(self.scored):
                gate.require(self.model, self.rows, TestRows.of_new(self.is_new, self.rows, self.model))


def run_evaluation(source: Path, settings: EvaluateConfig) -> tuple[Evaluated, list[Gate]]:
    """Evaluate the model in the folder `source`, and write `summary.json` if `out=` is set.

    The gates are returned unchecked, so that the caller can show the scores before a gate fails the command.
    """
    model = SavedModel.load(source)
    task = task_of(model.task, settings.search, settings.data, model.trending_half_lives)
    check_metric(settings.search, task, model.task)
    gates = gates_of(settings, task, model.follows_time)
    if not settings.out:
        return evaluate(model, settings), gates
    manifest = RunManifest("evaluate", {})
    with claim_folder(settings.out, manifest, [SUMMARY], storage=None) as files:
        evaluated = evaluate(model, settings)
        manifest.write(settings.out)
        scored = evaluated.scored
        files.write(SUMMARY, json_text({"metric": scored.metric.name, "data": evaluated.data, **scored.summary}))
    return evaluated, gates


def evaluate(model: SavedModel, settings: EvaluateConfig) -> Evaluated:
    """Score the model and the baselines on the rows of `data.path` that are new to the model."""
    task = task_of(model.task, settings.search, settings.data, model.trending_half_lives)
    metric = task.metric(settings.search.metric)
    data = load_test_file(settings.data, like=model.data, timed=model.training.cutoff is not None)
    is_new = _new_rows(model, data, settings)
    test = held_out_set(model, data, TestRows.of_new(is_new, data, model), relevance_scale(model, settings.data))
    task.require_testable(test)
    with step("Scoring the model"):
        folds = folds_of(model, settings.data)
        tested = score_test(model.scorer, folds.training(None), folds, test, task, metric)
        assert tested.test
        if model.ranker:
            lists = list_scores(model.ranker, test, task.list_options, min_ratings=0)
        else:
            lists = list_scores_in(tested.test, task.list_options.cutoff)
    ranker = "its ranker" if model.ranker else None
    scored = ModelScores("the model", task, metric, tested.test, tested, lists, ranker, data.noun)
    return Evaluated(model, data, is_new, scored)


def _new_rows(model: SavedModel, data: Dataset, settings: EvaluateConfig) -> Mask:
    """Mark the rows that the model may be scored on. Raise UserError if there are none, or if that is unknown."""
    cutoff = "" if model.training.cutoff is None else format_time(model.training.cutoff)
    has_times = comparable_times(model, data) is not None
    if cutoff and model.follows_time and not has_times and settings.data.columns.time is not False:
        raise UserError(
            f"The model is scored only on rows after its cutoff, {cutoff}, and {data.name} has no such times. Name "
            "them with data.columns.time=POSITION, or if all its rows are newer, add data.columns.time=false."
        )
    is_new = ~is_not_new(model, data, settings.data.seen == "keep", model.follows_time)
    if not is_new.any():
        later = f", or on later ones: its cutoff is {cutoff}" if has_times else ""
        raise UserError(f"The model was trained on every row of {data.name}{later}. Give a file with newer rows.")
    return is_new
