"""Refitting the best trial and testing it once. What is saved is then trained on every row."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from recsweep.config.plan import Plan
from recsweep.errors import UserError
from recsweep.evaluation.results import Diverged
from recsweep.evaluation.test_scores import TestScores, score_test, validate_baselines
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


class Final(NamedTuple):
    winner: Trial
    tested: TestScores


def refit_best_trial(session: Session, trials: Sequence[Trial], files: OwnedFiles) -> Final:
    """The winner and its test scores, with its model among the `files`. Nothing that is stored is trained again."""
    study = session.study
    inputs = session.inputs
    contenders = ranked(trials, inputs.plan.metric)
    if not contenders:
        raise _all_failed(trials, inputs.plan)
    origin = {"study": study.uid, "best_trial": contenders[0].number, "titles": fingerprint(inputs.data.items.titles)}
    of_model = origin | {"data": inputs.data.digest}  # which tells it from the tested model that 0.1.0 saved
    final = _noted(session, origin)
    stored = _stored_model(files, of_model) if final else None
    if final and stored:
        if inputs.plan.adds_ranker == (stored.ranker is not None):
            return final
        scorer = stored.scorer
    else:
        with step("Refitting and testing the best trial"):
            winner, refits = _first_to_refit(session, contenders)
            final = _first_test(final, Final(winner, _test_scores(refits.tested, inputs)))
        assessment = _TEST_SCORES.dump_python(final.tested)
        study.note(_NOTE, {"origin": origin, "winner": winner.number, "assessment": assessment})
        scorer = refits.whole
    replace(_packaged(session, final.winner, scorer), origin=of_model).save(files)
    return final


def _packaged(session: Session, winner: Trial, scorer: Scorer) -> SavedModel:
    """Make the model to save, with a ranker if the plan asks for one."""
    inputs = session.inputs
    with step("Tuning a ranker for the lists"):
        ranker, tuned_ranker = fit_ranker(session) if inputs.plan.adds_ranker else (None, None)
    tuned = TunedModel.of(inputs.config, inputs.plan, winner.params, winner.epoch or 0, winner.scores, tuned_ranker)
    return tuned.package(scorer, ranker, inputs.data, session.whole)


def _noted(session: Session, origin: dict[str, Any]) -> Final | None:
    noted = session.study.noted(_NOTE)
    if not noted or noted["origin"] != origin:
        return None
    return Final(session.study.trials[noted["winner"]], _TEST_SCORES.validate_python(noted["assessment"]))


def _first_test(noted: Final | None, found: Final) -> Final:
    """The scores that were first reported stand. 0.1.0 stored no resamples with them."""
    if not noted or noted.winner != found.winner:
        return found
    resampled = {name: getattr(found.tested, name) for name in ("resampled", "baselines_resampled")}
    return noted._replace(tested=replace(noted.tested, **resampled))


def _stored_model(files: OwnedFiles, origin: dict[str, Any]) -> SavedModel | None:
    try:
        model = SavedModel.load(files.folder / "model")
    except UserError:
        return None
    return model if model.origin == origin else None


def _all_failed(trials: Sequence[Trial], plan: Plan) -> UserError:
    first = trials[0]
    remedy = plan.learner(first.params).model.divergence_remedy if first.diverged else "Search other values."
    return UserError(f"All {len(trials)} trials failed. In the first, {first.reason}. {remedy}")


def _first_to_refit(session: Session, contenders: list[Trial]) -> tuple[Trial, Refits]:
    """Settings near the edge of stability can diverge on more ratings than the folds had."""
    for trial in contenders:
        try:
            return trial, session.refit(session.inputs.plan.recipe(trial.params), trial.epoch or 0)
        except Diverged as error:
            note(f"Trial {trial.number} {error}, when refitted. The next best takes its place.")
    raise UserError("Every complete trial diverged when it was refitted. Lower optimizer.lr.")


def _test_scores(scorer: Scorer, inputs: Inputs) -> TestScores:
    plan = inputs.plan
    if inputs.test is None:
        return validate_baselines(inputs.folds, plan.task, plan.metric)
    data = inputs.folds.training(inputs.config.split.tested_fold)
    return score_test(scorer, data, inputs.folds, inputs.test, plan.task, plan.metric)
