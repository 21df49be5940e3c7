"""Training any model for any task, and the check for divergence.

`validate` and `refit` are pure functions of their arguments, so it does not matter where or when they run.
"""

import math
import traceback
from collections.abc import Iterator
from concurrent.futures import CancelledError
from itertools import islice
from threading import Event

import numpy as np

from recsweep.errors import UserError
from recsweep.evaluation.intervals import jackknife_scores
from recsweep.evaluation.results import CHOSEN, Curve, Diverged, FoldResult, Recipe, Spread, TrainingFailed, average
from recsweep.evaluation.stopping import EarlyStopper
from recsweep.models.base import Epoch, Run, train
from recsweep.models.plugin_source import is_builtin
from recsweep.scorers.base import Scorer
from recsweep.splitting.folds import Folds
from recsweep.tasks import Evaluation, Metric
from recsweep.util.arrays import Floats


def validate(folds: Folds, stop: Event, recipe: Recipe, fold: int) -> FoldResult:
    """Train on one fold and score its validation set, averaging over the recipe's repeats."""
    try:
        return average([_validate_once(folds, stop, recipe, fold, repeat) for repeat in range(recipe.repeats)])
    except TrainingFailed as error:
        traceback.clear_frames(error.__traceback__)  # they would hold the model's arrays until garbage collection
        raise


def refit(folds: Folds, stop: Event, recipe: Recipe, fold: int | None, epochs: int) -> Scorer:
    """Train for a fixed number of epochs, on one fold's training set, or on the rows of all folds if `fold` is None."""
    for _, epoch in islice(_epochs(folds, stop, recipe, fold, 0), epochs):
        scorer = epoch.scorer
    if scorer is None:
        raise UserError(f"{recipe.model.name} gave no scorer in epoch {epochs}. Yield a scorer in the last epoch.")
    _require_finite(recipe.task.evaluate(scorer, recipe.task.divergence_probe(folds)).answers, epochs)
    return scorer


def refit_on(_: Folds, stop: Event, recipe: Recipe, folds: Folds, epochs: int) -> Scorer:
    """Refit on every row of `folds`. The worker's own folds, the first argument, lack the test rows and are ignored."""
    return refit(folds, stop, recipe, None, epochs)


def _validate_once(folds: Folds, stop: Event, recipe: Recipe, fold: int, repeat: int) -> FoldResult:
    held_out = folds.validation(fold)
    stopper = EarlyStopper(recipe.stopping)
    losses: Curve = {}
    curve: Curve = {}
    kept: dict[int, Evaluation] = {}

    def is_on_plateau() -> bool:
        return recipe.model.is_personalised and recipe.task.is_on_plateau(kept[CHOSEN], folds, fold)

    try:
        for number, epoch in _epochs(folds, stop, recipe, fold, repeat):
            losses[number] = epoch.loss
            if epoch.scorer is not None:
                evaluation = recipe.task.evaluate(epoch.scorer, held_out)
                score = _score(evaluation, recipe.metric, number)
                has_score = math.isfinite(score)  # a custom metric may be undefined, as for equal predictions
                if has_score:
                    curve[number] = score
                if stopper.record_epoch(number, recipe.metric.sign * score if has_score else math.inf):
                    kept[CHOSEN] = evaluation
                if has_score and number in recipe.stopping.checkpoints:
                    kept[number] = evaluation
            if stopper.ends_after(number, is_on_plateau):
                break
    except Diverged:  # past the last epoch that can be chosen, only checkpoints are lost
        if not stopper.is_settled:
            raise
    if CHOSEN not in kept:
        raise UserError(f"{recipe.model.name} gave no scorer in {len(losses)} epochs. Yield a scorer at least once.")
    if stopper.best not in curve:
        raise TrainingFailed(f"has no finite {recipe.metric.label} in epoch {stopper.best}")
    checkpoints = {epoch: curve[epoch] for epoch in kept if epoch != CHOSEN}
    spreads = _spreads(kept, recipe, users=folds.shape[0]) if recipe.keeps_spread else {}
    return FoldResult(kept[CHOSEN].scores(), stopper.best, checkpoints, losses, curve, spreads)


def _spreads(kept: dict[int, Evaluation], recipe: Recipe, users: int) -> dict[int, Spread]:
    """Compute the spread at each kept epoch, unless the score depends on one group of users, such as all who click."""
    spreads = {}
    for epoch, evaluation in kept.items():
        jackknifed = jackknife_scores(evaluation, recipe.metric, users)
        if np.isfinite(jackknifed).all():
            spreads[epoch] = Spread([recipe.metric(evaluation)], jackknifed)
    return spreads


def _epochs(folds: Folds, stop: Event, recipe: Recipe, fold: int | None, repeat: int) -> Iterator[tuple[int, Epoch]]:
    """Train the model, and yield each epoch with its number.

    Every trial gets the same seed for a fold, so that trials differ only by their hyperparameters.
    """
    fold_number = folds.count if fold is None else fold  # a refit gets a seed of its own
    seed = int(np.random.SeedSequence([recipe.seed, fold_number, repeat]).generate_state(1)[0])
    data = folds.training(fold)
    if not all(is_builtin(type(part).__module__) for part in recipe.model.parts):
        data = data.copy()  # trials share the fold, and a plug-in model may change it
    run = Run(recipe.task.goal(data), recipe.optimizer, seed, recipe.device)
    for number, epoch in enumerate(train(recipe.model, data, run), start=1):
        if stop.is_set():
            raise CancelledError
        if not math.isfinite(epoch.loss):
            raise Diverged(f"diverged in epoch {number}: the training loss is {epoch.loss}")
        yield number, epoch


def _score(evaluation: Evaluation, metric: Metric, epoch: int) -> float:
    """Compute the metric, or raise Diverged. A metric that `detects_nan` saves a pass over the answers."""
    if metric.detects_nan and math.isfinite(score := metric(evaluation)):
        return score
    _require_finite(evaluation.answers, epoch)
    return metric(evaluation)


def _require_finite(answers: Floats, epoch: int) -> None:
    if not math.isfinite(answers.sum()):
        raise Diverged(f"diverged in epoch {epoch}: scores are not finite, or far outside the scale")
