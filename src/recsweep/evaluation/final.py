"""The one look at the test ratings: the refitted winner beside the baselines."""

import math
from dataclasses import dataclass, field

import numpy as np

from recsweep.arrays import Floats, Mask
from recsweep.data.ratings import Ratings
from recsweep.data.splits import Folds, TrainingSet
from recsweep.evaluation.baselines import baselines, best_penalty
from recsweep.evaluation.intervals import Interval, bootstrap_interval, resample_users
from recsweep.evaluation.metrics import Metric, score_all
from recsweep.evaluation.ranking import ranking_scores
from recsweep.evaluation.results import Result, average
from recsweep.evaluation.training import truth_of
from recsweep.models.factors import Factors

HEAVY_FROM = 20


@dataclass(frozen=True)
class Segment:
    """The search's metric on part of the test ratings, for the model and each baseline that can be scored there."""

    ratings: int
    scores: dict[str, float]


@dataclass(frozen=True)
class Assessment:
    """Without test ratings there are only `baselines`, and their scores are on the validation folds."""

    baselines: dict[str, dict[str, float]]
    test: dict[str, float] | None = None
    interval: Interval | None = None
    segments: dict[str, Segment] = field(default_factory=dict)


def assess(factors: Factors, folds: Folds, fold: int | None, test: Ratings | None, metric: Metric) -> Assessment:
    """`factors` was trained on `folds.training(fold)`, and the baselines get the same ratings."""
    penalty = best_penalty(folds, metric)
    if test is None:
        return Assessment(_validated_baselines(folds, metric, penalty))
    data, truth = folds.training(fold), truth_of(test, folds.scale, metric.task)
    models = {"model": factors} | baselines(data, metric.task, penalty)
    predictions = {name: model.predict(test.users, test.items, folds.scale) for name, model in models.items()}
    scores = {name: score_all(metric.task, values, truth) for name, values in predictions.items()}
    for name, ranking in ranking_scores(factors, folds, test).items():
        scores[name] = scores.get(name, {}) | ranking
    own = scores.pop("model")
    resampled = resample_users(metric, [predictions["model"]], truth, test.users)
    segments = {
        name: _segment(rows, predictions, truth, metric) for name, rows in _parts(data, test).items() if rows.any()
    }
    return Assessment(scores, own, bootstrap_interval(own[metric.name], resampled[:, 0]), segments)


def _validated_baselines(folds: Folds, metric: Metric, penalty: float) -> dict[str, dict[str, float]]:
    results: dict[str, list[Result]] = {}
    for fold in range(folds.count):
        ratings = folds.validation(fold)
        truth = truth_of(ratings, folds.scale, metric.task)
        for name, model in baselines(folds.training(fold), metric.task, penalty).items():
            predictions = model.predict(ratings.users, ratings.items, folds.scale)
            results.setdefault(name, []).append(Result(score_all(metric.task, predictions, truth), 0))
    return {name: average(each).scores for name, each in results.items()}


def _parts(data: TrainingSet, test: Ratings) -> dict[str, Mask]:
    """Test ratings by how many training ratings their user and item have."""
    users, items = (
        np.append(counts, 0).take(ids, mode="clip")
        for counts, ids in zip(data.counts, (test.users, test.items), strict=True)
    )
    return {
        "cold users": users == 0,
        "light users": (users > 0) & (users < HEAVY_FROM),
        "heavy users": users >= HEAVY_FROM,
        "cold items": items == 0,
        "warm pairs": (users > 0) & (items > 0),
    }


def _segment(rows: Mask, predictions: dict[str, Floats], truth: Floats, metric: Metric) -> Segment:
    scores = {name: metric(values[rows], truth[rows]) for name, values in predictions.items()}
    return Segment(int(rows.sum()), {name: score for name, score in scores.items() if not math.isnan(score)})
