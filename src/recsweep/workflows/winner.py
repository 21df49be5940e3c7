"""Refitting the best trial, testing it once, and saving it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from pydantic import TypeAdapter

from recsweep.data.folds import TrainingSet
from recsweep.errors import UserError
from recsweep.evaluation.final import TestScores, score_test, validate_baselines
from recsweep.evaluation.results import Diverged
from recsweep.evaluation.training import refit
from recsweep.ownership import OwnFiles
from recsweep.progress import note, step
from recsweep.scorers.base import Scorer, Training
from recsweep.search.identity import fingerprint
from recsweep.search.trials import Trial, ranked
from recsweep.serving.saved import SavedModel
from recsweep.workflows.inputs import Inputs
from recsweep.workflows.session import Session

_TEST_SCORES = TypeAdapter(TestScores)
_LEAST_NOISE = 0.01


def refit_winner(session: Session, trials: Sequence[Trial], files: OwnFiles) -> tuple[Trial, TestScores]:
    """The winner and its test scores, with its model among the `files`. Nothing is trained if both are stored."""
    study = session.study
    inputs = session.inputs
    contenders = ranked(trials, inputs.plan.metric)
    if not contenders:
        raise _all_failed(trials)
    origin = {"study": study.uid, "best_trial": contenders[0].number, "titles": fingerprint(inputs.data.items.titles)}
    stored = study.noted("final")
    if stored and stored["origin"] == origin:
        with suppress(UserError):
            if SavedModel.load(files.folder / "model").origin == origin:
                return study.trials[stored["winner"]], _TEST_SCORES.validate_python(stored["assessment"])

    fold = None if inputs.config.split.refit else 0
    with step("Refitting and testing the winner"):
        winner, scorer = _first_to_refit(session, contenders, fold)
        data = inputs.folds.training(fold)
        tested = _test_scores(scorer, data, inputs)
        as_saved(scorer, data, inputs, winner.scores, origin).save(files)
    study.note("final", {"origin": origin, "winner": winner.number, "assessment": _TEST_SCORES.dump_python(tested)})
    return winner, tested


def as_saved(
    scorer: Scorer, data: TrainingSet, inputs: Inputs, scores: Mapping[str, float], origin: dict[str, Any]
) -> SavedModel:
    """The scorer was trained on `data`, and had these validation `scores`."""
    scale = inputs.folds.scale
    noise = max(inputs.plan.task.noise(scores, scale), _LEAST_NOISE)
    rated = inputs.data.whole
    if inputs.data.test:  # it may bring ids of its own
        rated = rated[(rated.users < len(data.users.ids)) & (rated.items < len(data.items.ids))]
    if inputs.data.kind != "ratings" or inputs.data.context:  # an item is liked if it ever was
        rated = rated[rated.last_of_each_pair(rated.values)]
    return SavedModel(
        scorer=scorer,
        training=Training(scale, data.counts, noise),
        users=data.users.ids,
        items=data.items.ids,
        titles=data.items.titles,
        rated=rated.matrix(data.shape),
        origin=origin,
        context=inputs.data.context if inputs.plan.model.uses_context else (),
    )


def _all_failed(trials: Sequence[Trial]) -> UserError:
    reason = trials[0].reason
    remedy = "Search other values."
    if "diverged" in reason:
        remedy = "Lower optimizer.lr, or model.lambda2 and model.theta where the model has them."
    return UserError(f"All {len(trials)} trials failed. In the first, {reason}. {remedy}")


def _first_to_refit(session: Session, contenders: list[Trial], fold: int | None) -> tuple[Trial, Scorer]:
    """Settings near the edge of stability can diverge on more ratings than the folds had."""
    for trial in contenders:
        recipe = session.inputs.plan.recipe(trial.params)
        try:
            return trial, session.submit(refit, recipe, fold, trial.epoch).result()
        except Diverged as error:
            note(f"Trial {trial.number} {error}, when refitted. The next best takes its place.")
    raise UserError("Every complete trial diverged when it was refitted. Lower optimizer.lr.")


def _test_scores(scorer: Scorer, data: TrainingSet, inputs: Inputs) -> TestScores:
    plan = inputs.plan
    if inputs.test is None:
        return validate_baselines(inputs.folds, plan.task, plan.metric)
    return score_test(scorer, data, inputs.folds, inputs.test, plan.task, plan.metric)
