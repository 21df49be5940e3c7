"""Refitting the best trial, testing it once, and saving a model that is trained on all the data."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from recsweep.config.plan import Plan
from recsweep.errors import UserError
from recsweep.evaluation.results import Diverged
from recsweep.evaluation.test_scores import TestScores, score_test, validate_baselines
from recsweep.migrations.baselines import with_trending
from recsweep.scorers.base import Scorer
from recsweep.search.trials import Trial, ranked
from recsweep.serving.saved_model import SavedModel
from recsweep.util.hashing import fingerprint
from recsweep.util.ownership import OwnedFiles
from recsweep.util.progress import note, step
from recsweep.workflows.steps.final_model import TunedModel
from recsweep.workflows.steps.inputs import Inputs
from recsweep.workflows.steps.ranker import fit_ranker
from recsweep.workflows.steps.session import Refits, Session

_NOTE = "final"
_TEST_SCORES = TypeAdapter(TestScores)


class TestedTrial(NamedTuple):
    """The best trial that could be refitted, and its test scores."""

    trial: Trial
    scores: TestScores


def refit_best_trial(session: Session, trials: Sequence[Trial], files: OwnedFiles) -> TestedTrial:
    """Refit and test the best trial, and save its model, with any ranker, in the output folder.

    The test scores are stored in the study. If they and the saved model are both up to date, nothing is trained again.
    """
    study = session.study
    inputs = session.inputs
    best_first = ranked(trials, inputs.plan.metric)
    if not best_first:
        raise _all_failed(trials, inputs.plan)
    origin = {"study": study.uid, "best_trial": best_first[0].number, "titles": fingerprint(inputs.data.items.titles)}
    model_origin = origin | {"data": inputs.data.digest}  # 0.1.0 saved the tested model, without this key
    best = _stored_test(session, origin)
    saved = _saved_model(files, model_origin) if best else None
    if best and saved:
        if inputs.plan.adds_ranker == (saved.ranker is not None):
            return best
        scorer = saved.scorer  # only `lists=` has changed, so the ranker is added or dropped
    else:
        with step("Refitting and testing the best trial"):
            trial, refits = _refit_first_stable(session, best_first)
            scores = _test_scores(refits.tested, inputs)
        if best and best.trial == trial:  # the scores that were first reported stay; 0.1.0 stored no bootstrap samples
            scores = replace(best.scores, resampled=scores.resampled, baselines_resampled=scores.baselines_resampled)
        study.set_note(
            _NOTE, {"origin": origin, "winner": trial.number, "assessment": _TEST_SCORES.dump_python(scores)}
        )
        best, scorer = TestedTrial(trial, scores), refits.final
    replace(_model_to_save(session, best.trial, scorer), origin=model_origin).save(files)
    return best


def _model_to_save(session: Session, trial: Trial, scorer: Scorer) -> SavedModel:
    """Tune, test and train the ranker if the plan has one, and package it with the scorer for saving."""
    inputs = session.inputs
    with step("Tuning a ranker for the lists"):
        ranker, tuned_ranker = fit_ranker(session) if inputs.plan.adds_ranker else (None, None)
    tuned = TunedModel.of_trial(inputs, trial, tuned_ranker)
    return tuned.package(scorer, ranker, inputs.data, session.unsplit_folds)


def _stored_test(session: Session, origin: dict[str, Any]) -> TestedTrial | None:
    """Return the test scores that the study holds for this `origin`, if there are any."""
    stored = session.study.get_note(_NOTE)
    if not stored or stored["origin"] != origin:
        return None
    scores = with_trending(_TEST_SCORES.validate_python(stored["assessment"]), session.inputs)
    return TestedTrial(session.study.trials[stored["winner"]], scores)


def _saved_model(files: OwnedFiles, origin: dict[str, Any]) -> SavedModel | None:
    """Return the model in the output folder, if it was saved completely and has this `origin`."""
    try:
        model = SavedModel.load(files.folder / "model", strict=True)
    except UserError:
        return None
    return model if model.origin == origin else None


def _all_failed(trials: Sequence[Trial], plan: Plan) -> UserError:
    """Build the error for a search in which every trial failed."""
    first = trials[0]
    remedy = plan.learner(first.params).model.divergence_remedy if first.diverged else "Search other values."
    return UserError(f"All {len(trials)} trials failed. In the first, {first.reason}. {remedy}")


def _refit_first_stable(session: Session, best_first: list[Trial]) -> tuple[Trial, Refits]:
    """Refit the best trial, or the next best if it diverges.

    Hyperparameters that were barely stable on the folds can diverge on the larger training set.
    """
    for trial in best_first:
        try:
            return trial, session.refit(session.inputs.plan.recipe(trial.params), trial.epoch or 0)
        except Diverged as error:
            note(f"Trial {trial.number} {error}, when refitted. The next best trial takes its place.")
    remedy = session.inputs.plan.learner(best_first[0].params).model.divergence_remedy
    raise UserError(f"Every complete trial diverged when it was refitted. {remedy}")


def _test_scores(scorer: Scorer, inputs: Inputs) -> TestScores:
    """Score the model and the baselines on the test set. Without one, score only the baselines, on the folds."""
    plan = inputs.plan
    if inputs.test is None:
        return validate_baselines(inputs.folds, plan.task, plan.metric)
    data = inputs.folds.training(inputs.config.split.tested_fold)
    return score_test(scorer, data, inputs.folds, inputs.test, plan.task, plan.metric)
