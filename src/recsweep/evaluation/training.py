"""Training any model: early stopping, scoring and the check for divergence.

`validate` and `refit` are pure functions of their arguments, so it does not matter where or when they run.
"""

import math
from collections.abc import Iterator
from concurrent.futures import CancelledError
from itertools import islice
from threading import Event
from typing import TYPE_CHECKING

import numpy as np

from recsweep.arrays import Floats
from recsweep.data.ratings import Ratings, Scale
from recsweep.data.splits import Folds
from recsweep.errors import UserError
from recsweep.evaluation.metrics import score_all
from recsweep.evaluation.results import Curve, Diverged, Recipe, Result, average
from recsweep.models.base import Epoch, Run, Task

if TYPE_CHECKING:
    from recsweep.models.factors import Factors


def truth_of(ratings: Ratings, scale: Scale, task: Task) -> Floats:
    return (scale.liked(ratings.values) if task == "click" else ratings.values).astype(np.float64)


def validate(folds: Folds, stop: Event, recipe: Recipe, fold: int) -> Result:
    """Train on one fold and score its validation ratings."""
    return average([_validate_once(folds, stop, recipe, fold, repeat) for repeat in range(recipe.repeats)])


def refit(folds: Folds, stop: Event, recipe: Recipe, fold: int | None, epochs: int) -> "Factors":
    """Train for a fixed number of epochs, on one fold's training ratings or on all the folds."""
    for _, epoch in islice(_epochs(folds, stop, recipe, fold, 0), epochs):
        factors = epoch.factors
    if factors is None:
        raise UserError(f"{recipe.model.name} gave no Factors in epoch {epochs}. Yield them in every last epoch.")
    _predict(factors, folds.ratings, folds.scale, epochs)
    return factors


def check_classes(folds: Folds, test: Ratings | None) -> None:
    """A click task needs both classes wherever it trains or scores."""
    liked = folds.scale.liked(folds.ratings.values)
    parts = {"the ratings": liked}
    for fold in range(folds.count):
        parts[f"fold {fold}'s training ratings"] = liked[folds.assignment != fold]
        parts[f"fold {fold}'s validation ratings"] = liked[folds.assignment == fold]
    if test is not None:
        parts["the test ratings"] = folds.scale.liked(test.values)
    for name, clicks in parts.items():
        if clicks.all() or not clicks.any():
            raise UserError(
                f"{'All' if clicks.any() else 'None'} of {name} are above data.liked_above="
                f"{folds.scale.liked_above:g}, and a click task needs both classes. Set data.liked_above inside "
                f"the scale of {folds.scale.low:g} to {folds.scale.high:g}, or give more ratings."
            )


def _validate_once(folds: Folds, stop: Event, recipe: Recipe, fold: int, repeat: int) -> Result:
    ratings, metric, task = folds.validation(fold), recipe.metric, recipe.model.task
    truth = truth_of(ratings, folds.scale, task)
    last, patience = (recipe.optimizer.epochs, recipe.optimizer.patience) if recipe.optimizer else (math.inf, None)
    losses: Curve = {}
    curve: Curve = {}
    best, number = 0, 0
    try:
        for number, epoch in _epochs(folds, stop, recipe, fold, repeat):
            losses[number] = epoch.loss
            if epoch.factors is not None:
                predictions = _predict(epoch.factors, ratings, folds.scale, number)
                curve[number] = metric(predictions, truth)
                # A tie counts: until a bias-free model's scores grow into the scale, they all clip to its low end.
                no_worse = not best or metric.sign * curve[number] <= metric.sign * curve[best]
                if number <= last and (no_worse or patience is None):
                    best, kept = number, predictions
            if number >= max([last, *recipe.checkpoints]) or (patience and best and number - best >= patience):
                break
    except Diverged:
        if best < last:  # later, it only costs a checkpoint
            raise
    if not best:
        raise UserError(f"{recipe.model.name} gave no Factors in {number} epochs. Yield them at least once.")
    checkpoints = {epoch: curve[epoch] for epoch in recipe.checkpoints if epoch in curve}
    return Result(score_all(task, kept, truth), best, checkpoints, losses, curve)


def _epochs(folds: Folds, stop: Event, recipe: Recipe, fold: int | None, repeat: int) -> Iterator[tuple[int, Epoch]]:
    """Every trial gets the same seed for a fold, so that trials differ by their settings alone."""
    place = folds.count if fold is None else fold
    seed = int(np.random.SeedSequence([recipe.seed, place, repeat]).generate_state(1)[0])
    run = Run(recipe.optimizer, seed, recipe.device)
    for number, epoch in enumerate(recipe.model.fit(folds.training(fold), run), start=1):
        if stop.is_set():
            raise CancelledError
        if not math.isfinite(epoch.loss):
            raise Diverged(f"diverged in epoch {number}: the training loss is {epoch.loss}")
        yield number, epoch


def _predict(factors: "Factors", ratings: Ratings, scale: Scale, number: int) -> Floats:
    predictions = factors.predict(ratings.users, ratings.items, scale)
    if math.isnan(predictions.sum()):
        raise Diverged(f"diverged in epoch {number}: scores are not finite, or far outside the scale")
    return predictions
