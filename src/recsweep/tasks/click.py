"""The click prediction task. A click is a value above `data.liked_above`."""

from typing import TYPE_CHECKING

import numpy as np

from recsweep.errors import UserError
from recsweep.models.base import TrainingGoal
from recsweep.tasks.metrics import Evaluation, Mean, Metric, Reweighted
from recsweep.tasks.pointwise import PointwiseTask
from recsweep.util.arrays import Floats, Ints, Mask
from recsweep.util.text import plural

if TYPE_CHECKING:
    from recsweep.data import Scale, TrainingSet
    from recsweep.splitting.folds import Folds
    from recsweep.splitting.held_out import HeldOutSet


class _Auc(Metric):
    """The probability that a click scores above a non-click, with ties as half. It is NaN without both classes."""

    def __call__(self, evaluation: Evaluation) -> float:
        return self.reweighted(evaluation, np.zeros(len(evaluation), np.intp))(np.ones(1))

    def reweighted(self, evaluation: Evaluation, groups: Ints) -> Reweighted:
        clicks = _lowest_first(evaluation.answers, evaluation.truth == 1)
        non_clicks = _lowest_first(evaluation.answers, evaluation.truth == 0)
        click_scores = evaluation.answers[clicks]
        non_click_scores = evaluation.answers[non_clicks]
        below = np.searchsorted(non_click_scores, click_scores, "left")
        up_to = np.searchsorted(non_click_scores, click_scores, "right")
        click_groups = groups[clicks]
        non_click_groups = groups[non_clicks]

        def score(weights: Floats) -> float:
            passed = np.concatenate([[0], np.cumsum(weights[non_click_groups])])
            counts = weights[click_groups]
            pairs = counts.sum() * passed[-1]
            return float(counts @ (passed[below] + passed[up_to]) / 2 / pairs) if pairs else np.nan

        return score


def _lowest_first(predictions: Floats, chosen: Mask) -> Ints:
    rows = np.flatnonzero(chosen)
    return rows[np.argsort(predictions[rows])]


def _log_loss(predictions: Floats, clicks: Floats) -> Floats:
    probabilities = np.where(clicks == 1, predictions, 1 - predictions)
    return -np.log(np.maximum(probabilities, 1e-15))


class Click(PointwiseTask):
    """Prediction of the probability of a click, scored by AUC and log loss."""

    standard_metrics = (
        _Auc("auc", "AUC", maximise=True),
        Mean("logloss", "log loss", maximise=False, of_rows=_log_loss),
    )

    def targets(self, held_out: "HeldOutSet") -> Floats:
        """Return 1 for each click and 0 for each other interaction."""
        return held_out.liked.astype(np.float32)

    def goal(self, data: "TrainingSet") -> TrainingGoal:
        """Ask for the logistic loss on the clicks."""
        from scipy import special

        return TrainingGoal(data.liked.astype(np.float32), "logistic", float(special.logit(data.liked.mean())))

    def check(self, folds: "Folds", test: "HeldOutSet | None") -> None:
        """Require clicks and non-clicks in every training, validation and test set."""
        liked = folds.scale.liked(folds.interactions.values)
        _require_enough(np.concatenate([liked, test.liked]) if test else liked, folds, bool(test))
        for fold in range(folds.count):
            train, validation, _ = folds.fold(fold)
            _require_both(f"fold {fold}'s training ratings", liked[train], folds.scale)
            _require_both(f"fold {fold}'s validation ratings", liked[validation], folds.scale)
        if test:
            self.require_testable(test)

    def require_testable(self, test: "HeldOutSet") -> None:
        """Require clicks and non-clicks in the test set."""
        _require_both("the test ratings", test.liked, test.scale)


def _require_enough(clicks: Mask, folds: "Folds", has_test: bool) -> None:
    _require_both("the ratings", clicks, folds.scale)
    needed = max(folds.count, 2) + has_test
    for rows, noun in ((clicks, "click"), (~clicks, "non-click")):
        if rows.sum() < needed:
            raise UserError(
                f"{plural(int(rows.sum()), noun)} in {len(rows):,} rows: too few for {plural(folds.count, 'fold')}"
                f"{' and a test set' if has_test else ''}, which need at least {needed}. Give more rows, or lower "
                f"split.folds. A click is a value above data.liked_above={folds.scale.liked_above:g}."
            )


def _require_both(name: str, clicks: Mask, scale: "Scale") -> None:
    if clicks.all() or not clicks.any():
        is_inside = scale.low <= scale.liked_above < scale.high
        remedy = "Give more rows, or lower split.folds" if is_inside else "Set data.liked_above inside the scale"
        raise UserError(
            f"{'All' if clicks.any() else 'None'} of {name} are above data.liked_above={scale.liked_above:g}, on a "
            f"scale of {scale.low:g} to {scale.high:g}, and a click task needs both classes. {remedy}."
        )
