"""The single evaluation on the test set: the refitted best trial, compared with the baselines."""

import math
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from recsweep.data import Counts, TrainingSet
from recsweep.data.counts import look_up_counts
from recsweep.errors import UserError
from recsweep.evaluation.intervals import Interval, bootstrap_interval, bootstrap_users
from recsweep.evaluation.results import mean_scores
from recsweep.scorers.base import Scorer
from recsweep.scorers.top_n import default_min_ratings
from recsweep.splitting.folds import Folds
from recsweep.splitting.held_out import HeldOutSet
from recsweep.tasks import Evaluation, Metric, Task, separate_list_task
from recsweep.tasks.list_evaluation import evaluate_lists
from recsweep.tasks.list_metrics import ListOptions
from recsweep.util.arrays import Mask

HEAVY_FROM = 20
_MAX_LISTED = 20_000
_Scores = dict[str, int | float]  # so that a count of users is still an integer when read back from a study


@dataclass(frozen=True)
class Segment:
    """The test scores of one segment, such as cold users.

    Attributes:
        ratings: The number of test interactions in the segment.
        scores: The search's metric for the model and for each baseline that can be scored on the segment.
        users: The number of users in the segment, or None in a study of 0.1.0, which did not store it.
    """

    ratings: int
    scores: dict[str, float]
    users: int | None = None


@dataclass(frozen=True)
class TestScores:
    """The test scores of a model and its baselines.

    Attributes:
        baselines: Each baseline's scores. Without a test set, these are validation scores, and the rest is empty.
        test: The model's scores.
        interval: The model's score on the search's metric, with its confidence interval.
        segments: The scores by segment of users and items.
        resampled: The search's metric in each bootstrap sample, so that models can be compared without loading them.
        baselines_resampled: The search's metric for each baseline, in the same bootstrap samples.
    """

    baselines: dict[str, _Scores]
    test: _Scores | None = None
    interval: Interval | None = None
    segments: dict[str, Segment] = field(default_factory=dict)
    resampled: list[float] = field(default_factory=list)
    baselines_resampled: dict[str, list[float]] = field(default_factory=dict)

    @property
    def users(self) -> int:
        """The number of users that were scored, or 0 if the study did not record it."""
        return sum(segment.users or 0 for name, segment in self.segments.items() if name.endswith("users"))

    def with_baseline(self, name: str, scores: _Scores, tested: "TestScores") -> Self:
        """Replace a baseline by the tuned model of the same name, whose final `scores` and test are given."""
        if name not in self.baselines:
            return self
        segments = dict(self.segments)
        for label, segment in tested.segments.items():
            if label in segments and "model" in segment.scores:
                segments[label] = replace(
                    segments[label], scores=segments[label].scores | {name: segment.scores["model"]}
                )
        resampled = self.baselines_resampled | {name: tested.resampled}
        return replace(
            self, baselines=self.baselines | {name: scores}, segments=segments, baselines_resampled=resampled
        )

    @property
    def cold_share(self) -> float:
        """The share of the test interactions whose user or item has no training interactions."""
        rows = {name: segment.ratings for name, segment in self.segments.items()}
        tested = sum(count for name, count in rows.items() if name.endswith("users"))
        cold = tested - rows.get("warm pairs", 0) if "cold items" in rows else rows.get("cold users", 0)
        return cold / tested if tested else 0.0


def score_test(
    scorer: Scorer, data: TrainingSet, folds: Folds, test: HeldOutSet, task: Task, metric: Metric
) -> TestScores:
    """Score a model that was trained on `data` on the test set, beside baselines that are trained on the same data."""
    scorers = {"model": scorer} | task.baselines(folds, metric)(data)
    evaluations = {name: task.evaluate(each, test) for name, each in scorers.items()}
    scores = {name: evaluation.reported() for name, evaluation in evaluations.items()}
    if list_task := separate_list_task(task):
        scores["model"] |= list_scores(scorer, test, task.list_options, default_min_ratings(test.counts))
        for name, baseline in list_task.baselines(folds, metric)(data).items():
            scores[name] = list_scores(baseline, test, task.list_options, min_ratings=0)
    model_scores = scores.pop("model")
    if not evaluations["model"].has_enough_users:
        return TestScores(scores, model_scores)
    if metric.name not in model_scores:
        raise UserError(f"The model's test {metric.label} is not finite. Check the metric, or give more test rows.")
    groups = _groups(evaluations["model"], test.counts)
    segments = {name: _segment(rows, evaluations, metric) for name, rows in groups.items() if rows.any()}
    bootstraps = {name: bootstrap_users(evaluation, metric) for name, evaluation in evaluations.items()}
    resampled = bootstraps.pop("model")
    interval = bootstrap_interval(model_scores[metric.name], resampled)
    return TestScores(scores, model_scores, interval, segments, resampled, bootstraps)


def list_scores(scorer: Scorer, test: HeldOutSet, options: ListOptions, min_ratings: int) -> dict[str, float]:
    """Score the top-N lists of a rating or click model, for which a sample of the users is enough.

    An item needs `min_ratings` training interactions to be listed.
    """
    return evaluate_lists(scorer, test, options, min_ratings, _MAX_LISTED).reported()


def validate_baselines(folds: Folds, task: Task, metric: Metric) -> TestScores:
    """Score the baselines on the validation folds, for a split without a test set."""
    fit = task.baselines(folds, metric)
    scores: dict[str, list[dict[str, float]]] = {}
    for fold in range(folds.count):
        for name, scorer in fit(folds.training(fold)).items():
            scores.setdefault(name, []).append(task.evaluate(scorer, folds.validation(fold)).scores())
    return TestScores({name: mean_scores(by_fold) for name, by_fold in scores.items()})


def _groups(evaluation: Evaluation, counts: Counts) -> dict[str, Mask]:
    """Mark the rows of each segment, by the number of training interactions of their user and their item."""
    user_counts = look_up_counts(evaluation.users, counts.users)
    groups = {
        "cold users": user_counts == 0,
        "light users": (user_counts > 0) & (user_counts < HEAVY_FROM),
        "heavy users": user_counts >= HEAVY_FROM,
    }
    if evaluation.items is not None:
        item_counts = look_up_counts(evaluation.items, counts.items)
        groups["cold items"] = item_counts == 0
        groups["warm pairs"] = (user_counts > 0) & (item_counts > 0)
    return groups


def _segment(rows: Mask, evaluations: dict[str, Evaluation], metric: Metric) -> Segment:
    segment = evaluations["model"][rows]
    scores = {name: metric(evaluation[rows]) for name, evaluation in evaluations.items() if segment.has_enough_users}
    scored = {name: score for name, score in scores.items() if math.isfinite(score)}
    return Segment(segment.ratings, scored, len(np.unique(segment.users)))
