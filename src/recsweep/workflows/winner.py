"""Refitting the best trial, testing it once, and saving it."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from recsweep.data.ratings import Ratings
from recsweep.errors import UserError
from recsweep.evaluation.final import Assessment, assess
from recsweep.evaluation.results import Diverged
from recsweep.evaluation.training import refit
from recsweep.models.factors import Factors
from recsweep.ownership import OwnFiles
from recsweep.progress import note, step
from recsweep.search.identity import fingerprint
from recsweep.search.trials import Trial, ranked
from recsweep.serving.saved import SavedModel
from recsweep.workflows.inputs import Inputs
from recsweep.workflows.session import Session

_ASSESSMENT = TypeAdapter(Assessment)


def settle(session: Session, trials: Sequence[Trial], files: OwnFiles) -> tuple[Trial, Assessment]:
    """The winner and its assessment, with its model among the `files`. Nothing is trained if both are stored."""
    config, study, inputs = session.config, session.study, session.inputs
    if not (contenders := ranked(trials, config.metric)):
        remedy = "Lower optimizer.lr, or model.lambda2 and model.theta where the model has them."
        raise UserError(
            f"All {len(trials)} trials failed. In the first, {trials[0].reason}. "
            + (remedy if "diverged" in trials[0].reason else "Search other values.")
        )
    origin = {"study": study.uid, "best_trial": contenders[0].number, "titles": fingerprint(inputs.data.items.titles)}
    if (stored := study.noted("final")) and stored["origin"] == origin:
        with suppress(UserError):
            if SavedModel.load(files.folder / "model").origin == origin:
                return study.trials[stored["winner"]], _ASSESSMENT.validate_python(stored["assessment"])

    fold = None if config.split.refit else 0
    with step("Refitting and testing the winner"):
        winner, factors = _first_to_refit(session, contenders, fold)
        assessment = assess(factors, inputs.folds, fold, inputs.test, config.metric)
        _saved(factors, inputs, fold, winner.scores.get("rmse", 0.0), origin).save(files)
    study.note("final", {"origin": origin, "winner": winner.number, "assessment": _ASSESSMENT.dump_python(assessment)})
    return winner, assessment


def _first_to_refit(session: Session, contenders: list[Trial], fold: int | None) -> tuple[Trial, Factors]:
    """Settings near the edge of stability can diverge on more ratings than the folds had."""
    for trial in contenders:
        assert trial.mean
        try:
            return trial, session.submit(refit, session.config.recipe(trial.params), fold, trial.mean.epoch).result()
        except Diverged as error:
            note(f"Trial {trial.number} {error}, when refitted. The next best takes its place.")
    raise UserError("Every complete trial diverged when it was refitted. Lower optimizer.lr.")


def _saved(factors: Factors, inputs: Inputs, fold: int | None, rmse: float, origin: dict[str, Any]) -> SavedModel:
    data, training = inputs.data, inputs.folds.training(fold)
    rated = data.ratings
    if data.test is not None:
        test = data.test[(data.test.users < training.shape[0]) & (data.test.items < training.shape[1])]
        rated = Ratings(
            *(np.concatenate([getattr(rated, name), getattr(test, name)]) for name in ("users", "items", "values"))
        )
    scale = inputs.folds.scale
    noise = max((rmse * 4 / (scale.high - scale.low)) ** 2, 0.01)
    names = data.users.ids, data.items.ids, data.items.titles
    return SavedModel(factors, scale, *names, rated.matrix(training.shape), *training.counts, noise, origin)
