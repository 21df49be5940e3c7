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
from recsweep.models.base import Epoch, Run
from recsweep.models.plugin_source import is_builtin
from recsweep.scorers.base import Scorer
from recsweep.splitting.folds import Folds
from recsweep.tasks import Evaluation, Metric
from recsweep.util.arrays import Floats


def validate(folds: Folds, stop: Event, recipe: Recipe, fold: int) -> FoldResult:
    """Train on one fold and score its validation ratings."""
    try:
        return average([_validate_once(folds, stop, recipe, fold, repeat) for repeat in range(recipe.repeats)])
    except TrainingFailed as error:
        traceback.clear_frames(error.__traceback__)  # or it keeps the model's arrays until a garbage collection
        raise


def refit(folds: Folds, stop: Event, recipe: Recipe, fold: int | None, epochs: int) -> Scorer:
    """Train for a fixed number of epochs, on one fold's training ratings or on all the folds."""
    for _, epoch in islice(_epochs(folds, stop, recipe, fold, 0), epochs):
        scorer = epoch.scorer
    if scorer is None:
        raise UserError(f"{recipe.model.name} gave no scorer in epoch {epochs}. Yield Factors in every last epoch.")
    _require_finite(recipe.task.evaluate(scorer, recipe.task.divergence_probe(folds)).answers, epochs)
    return scorer


def refit_on(_: Folds, stop: Event, recipe: Recipe, folds: Folds, epochs: int) -> Scorer:
    """The same on all of other folds than the workers hold, as those never have the test rows."""
    return refit(folds, stop, recipe, None, epochs)


def _validate_once(folds: Folds, stop: Event, recipe: Recipe, fold: int, repeat: int) -> FoldResult:
    part = folds.validation(fold)
    watch = EarlyStopper(recipe.stopping)
    losses: Curve = {}
    curve: Curve = {}
    kept: dict[int, Evaluation] = {}

    def is_on_plateau() -> bool:
        return recipe.model.is_personalised and recipe.task.is_on_plateau(kept[CHOSEN], folds, fold)

    try:
        for number, epoch in _epochs(folds, stop, recipe, fold, repeat):
            losses[number] = epoch.loss
            if epoch.scorer is not None:
                found = recipe.task.evaluate(epoch.scorer, part)
                score = _score(found, recipe.metric, number)
                has_score = math.isfinite(score)  # a user's metric may have no value, as for equal predictions
                if has_score:
                    curve[number] = score
                if watch.takes(number, recipe.metric.sign * score if has_score else math.inf):
                    kept[CHOSEN] = found
                if has_score and number in recipe.stopping.checkpoints:
                    kept[number] = found
            if watch.ends_after(number, is_on_plateau):
                break
    except Diverged:
        if not watch.is_settled:
            raise
    if CHOSEN not in kept:
        raise UserError(f"{recipe.model.name} gave no scorer in {len(losses)} epochs. Yield Factors at least once.")
    if watch.best not in curve:
        raise TrainingFailed(f"has no finite {recipe.metric.label} in epoch {watch.best}")
    checkpoints = {epoch: curve[epoch] for epoch in kept if epoch != CHOSEN}
    spreads = _spreads(kept, recipe, users=folds.shape[0]) if recipe.keeps_spread else {}
    return FoldResult(kept[CHOSEN].scores(), watch.best, checkpoints, losses, curve, spreads)


def _spreads(kept: dict[int, Evaluation], recipe: Recipe, users: int) -> dict[int, Spread]:
    """There is none where the score rests on one group, as when it has all the clicks."""
    spreads = {}
    for epoch, found in kept.items():
        without = jackknife_scores(found, recipe.metric, users)
        if np.isfinite(without).all():
            spreads[epoch] = Spread([recipe.metric(found)], without)
    return spreads


def _epochs(folds: Folds, stop: Event, recipe: Recipe, fold: int | None, repeat: int) -> Iterator[tuple[int, Epoch]]:
    """Every trial gets the same seed for a fold, so that trials differ by their settings alone."""
    place = folds.count if fold is None else fold
    seed = int(np.random.SeedSequence([recipe.seed, place, repeat]).generate_state(1)[0])
    data = folds.training(fold)
    if not all(is_builtin(type(part).__module__) for part in recipe.model.parts):
        data = data.copy()  # trials share the fold, and a user's model may change it
    run = Run(recipe.task.goal(data), recipe.optimizer, seed, recipe.device)
    for number, epoch in enumerate(recipe.model.fit(data, run), start=1):
        if stop.is_set():
            raise CancelledError
        if not math.isfinite(epoch.loss):
            raise Diverged(f"diverged in epoch {number}: the training loss is {epoch.loss}")
        yield number, epoch


def _score(found: Evaluation, metric: Metric, epoch: int) -> float:
    """A score that detects_nan for the answers saves a pass over them in every epoch."""
    if metric.detects_nan and math.isfinite(score := metric(found)):
        return score
    _require_finite(found.answers, epoch)
    return metric(found)


def _require_finite(answers: Floats, epoch: int) -> None:
    if not math.isfinite(answers.sum()):
        raise Diverged(f"diverged in epoch {epoch}: scores are not finite, or far outside the scale")
