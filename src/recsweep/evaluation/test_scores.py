"""The one look at the test ratings: the refitted winner beside the baselines."""

import math
from dataclasses import dataclass, field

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
_Scores = dict[str, int | float]  # so that a count of users is still whole when a study gives it back


@dataclass(frozen=True)
class Segment:
    """The search's metric on part of the test ratings, for the model and each baseline that can be scored there."""

    ratings: int
    scores: dict[str, float]
    users: int | None = None  # which 0.1.0 did not store


@dataclass(frozen=True)
class TestScores:
    """Without test ratings there are only `baselines`, and their scores are on the validation folds.

    `resampled` is the search's metric in each bootstrap sample, by which models are compared once they are gone.
    `baselines_resampled` has the same for each baseline, from the same samples.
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

    @property
    def cold_share(self) -> float:
        """Of the test's rows, those whose user or item has no training ratings."""
        rows = {name: segment.ratings for name, segment in self.segments.items()}
        tested = sum(count for name, count in rows.items() if name.endswith("users"))
        cold = tested - rows.get("warm pairs", 0) if "cold items" in rows else rows.get("cold users", 0)
        return cold / tested if tested else 0.0


def score_test(
    scorer: Scorer, data: TrainingSet, folds: Folds, test: HeldOutSet, task: Task, metric: Metric
) -> TestScores:
    """The scorer was trained on `data`, and the baselines get the same ratings."""
    scorers = {"model": scorer} | task.baselines(folds, metric)(data)
    found = {name: task.evaluate(each, test) for name, each in scorers.items()}
    scores = {name: evaluation.reported() for name, evaluation in found.items()}
    if list_task := separate_list_task(task):
        scores["model"] |= list_scores(scorer, test, task.rules, default_min_ratings(test.counts))
        for name, baseline in list_task.baselines(folds, metric)(data).items():
            scores[name] = list_scores(baseline, test, task.rules, floor=0)
    own = scores.pop("model")
    if not found["model"].has_enough_users:
        return TestScores(scores, own)
    if metric.name not in own:
        raise UserError(f"The model's test {metric.label} is not finite. Check the metric, or give more test rows.")
    groups = _groups(found["model"], test.counts)
    segments = {name: _segment(rows, found, metric) for name, rows in groups.items() if rows.any()}
    others = {name: bootstrap_users(evaluation, metric) for name, evaluation in found.items()}
    resampled = others.pop("model")
    return TestScores(scores, own, bootstrap_interval(own[metric.name], resampled), segments, resampled, others)


def list_scores(scorer: Scorer, test: HeldOutSet, rules: ListOptions, floor: int) -> dict[str, float]:
    """For a task that does not rank, a sample of the users is enough."""
    return evaluate_lists(scorer, test, rules, floor, _MAX_LISTED).reported()


def validate_baselines(folds: Folds, task: Task, metric: Metric) -> TestScores:
    """What stands in for the test where there is none."""
    fit = task.baselines(folds, metric)
    scores: dict[str, list[dict[str, float]]] = {}
    for fold in range(folds.count):
        for name, scorer in fit(folds.training(fold)).items():
            scores.setdefault(name, []).append(task.evaluate(scorer, folds.validation(fold)).scores())
    return TestScores({name: mean_scores(each) for name, each in scores.items()})


def _groups(found: Evaluation, counts: Counts) -> dict[str, Mask]:
    """The rows, by how many training ratings their user and item have."""
    of_user = look_up_counts(found.users, counts.users)
    groups = {
        "cold users": of_user == 0,
        "light users": (of_user > 0) & (of_user < HEAVY_FROM),
        "heavy users": of_user >= HEAVY_FROM,
    }
    if found.items is not None:
        of_item = look_up_counts(found.items, counts.items)
        groups["cold items"] = of_item == 0
        groups["warm pairs"] = (of_user > 0) & (of_item > 0)
    return groups


def _segment(rows: Mask, found: dict[str, Evaluation], metric: Metric) -> Segment:
    own = found["model"][rows]
    scores = {name: metric(evaluation[rows]) for name, evaluation in found.items() if own.has_enough_users}
    scored = {name: score for name, score in scores.items() if math.isfinite(score)}
    return Segment(own.ratings, scored, len(np.unique(own.users)))
