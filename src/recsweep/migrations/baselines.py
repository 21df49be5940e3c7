"""Test scores that were stored up to release 0.2.0, which had no `trending` baseline."""

from dataclasses import replace

from recsweep.evaluation.test_scores import TestScores, score_test
from recsweep.workflows.steps.inputs import Inputs


def with_trending(scores: TestScores, inputs: Inputs) -> TestScores:
    """Add the `trending` baseline to the stored test of a split by time, if it lacks it. The model is not retrained."""
    if not (inputs.config.splitter.follows_time and inputs.test) or "trending" in scores.baselines:
        return scores
    task, metric = inputs.plan.task, inputs.plan.metric
    data = inputs.folds.training(inputs.config.split.tested_fold)
    stand_in, *_ = task.baselines(inputs.folds, metric)(data).values()
    fresh = score_test(stand_in, data, inputs.folds, inputs.test, task, metric)
    return replace(scores, baselines=fresh.baselines | scores.baselines)
