"""Refitting the best trial, testing it once, and saving it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from pydantic import TypeAdapter
from scipy import sparse

from recsweep.config.plan import Plan
from recsweep.data.folds import TrainingSet
from recsweep.data.ratings import Dataset
from recsweep.errors import UserError
from recsweep.evaluation.final import TestScores, TunedRanker, score_test, validate_baselines
from recsweep.evaluation.results import Diverged
from recsweep.evaluation.training import refit
from recsweep.ownership import OwnFiles
from recsweep.progress import note, step
from recsweep.scorers.base import Scorer, Training
from recsweep.search.identity import fingerprint
from recsweep.search.trials import Trial, ranked
from recsweep.serving.saved import SavedModel
from recsweep.workflows.inputs import Inputs
from recsweep.workflows.ranker import fit_ranker, noted_ranker
from recsweep.workflows.session import Session

_TEST_SCORES = TypeAdapter(TestScores)
_LEAST_NOISE = 0.01


class Final(NamedTuple):
    winner: Trial
    tested: TestScores
    ranker: TunedRanker | None


def refit_winner(session: Session, trials: Sequence[Trial], files: OwnFiles) -> Final:
    """The winner and its test scores, with its model among the `files`. Nothing that is stored is trained again."""
    study = session.study
    inputs = session.inputs
    contenders = ranked(trials, inputs.plan.metric)
    if not contenders:
        raise _all_failed(trials, inputs.plan)
    origin = {"study": study.uid, "best_trial": contenders[0].number, "titles": fingerprint(inputs.data.items.titles)}
    fold = None if inputs.config.split.refit else 0
    noted = study.noted("final")
    stored = _stored_model(files, origin) if noted and noted["origin"] == origin else None
    if stored:
        model = stored
        winner = study.trials[noted["winner"]]
        tested = _TEST_SCORES.validate_python(noted["assessment"])
    else:
        with step("Refitting and testing the winner"):
            winner, scorer = _first_to_refit(session, contenders, fold)
            data = inputs.folds.training(fold)
            tested = _test_scores(scorer, data, inputs)
            model = as_saved(scorer, data, inputs, winner.scores, origin)
    wants_ranker = inputs.plan.adds_ranker
    if wants_ranker != (model.ranker is not None):
        with step("Tuning a ranker for the lists"):
            model = replace(model, ranker=fit_ranker(session, fold) if wants_ranker else None)
    if model is not stored:
        model.save(files)
        study.note("final", {"origin": origin, "winner": winner.number, "assessment": _TEST_SCORES.dump_python(tested)})
    return Final(winner, tested, noted_ranker(session) if wants_ranker else None)


def as_saved(
    scorer: Scorer, data: TrainingSet, inputs: Inputs, scores: Mapping[str, float], origin: dict[str, Any]
) -> SavedModel:
    """The scorer was trained on `data`, and had these validation `scores`."""
    task = inputs.plan.task
    scale = inputs.folds.scale
    return SavedModel(
        scorer=scorer,
        training=Training(scale, data.counts, max(task.noise(scores, scale), _LEAST_NOISE)),
        users=data.users.ids,
        items=data.items.ids,
        titles=data.items.titles,
        rated=_rated(inputs.data, data.shape, with_test_file=not task.ranks),
        origin=origin,
        context=inputs.data.context if inputs.plan.model.uses_context else (),
        ranks=task.ranks,
        keeps_seen=task.rules.keeps_seen,
    )


def _stored_model(files: OwnFiles, origin: dict[str, Any]) -> SavedModel | None:
    try:
        model = SavedModel.load(files.folder / "model")
    except UserError:
        return None
    return model if model.origin == origin else None


def _rated(data: Dataset, shape: tuple[int, int], with_test_file: bool) -> sparse.csr_array:
    """Without the test file, a model's lists are the very ones that were scored against it."""
    rated = data.ratings
    if data.test and with_test_file:
        users, items = shape
        rated += data.test[(data.test.users < users) & (data.test.items < items)]  # it may bring ids of its own
    if data.kind == "clicks" or data.context:  # an item is liked if it ever was
        rated = rated[rated.last_of_each_pair(rated.values)]
    return rated.totals(shape) if data.kind == "log" else rated.matrix(shape)


def _all_failed(trials: Sequence[Trial], plan: Plan) -> UserError:
    reason = trials[0].reason
    remedy = "Search other values."
    if "diverged" in reason and plan.task.ranks:
        remedy = "Raise model.penalty, or lower optimizer.lr, where the model has them."
    elif "diverged" in reason:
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
