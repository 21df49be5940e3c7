"""The ranker that orders the lists of a model of ratings or clicks: briefly tuned on one fold, and tested once."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from pydantic import TypeAdapter

from recsweep.evaluation.results import Diverged, FoldResult, Recipe
from recsweep.evaluation.stopping import Stopping
from recsweep.evaluation.test_scores import TunedRanker, list_scores
from recsweep.evaluation.training import validate
from recsweep.models import ranker_candidates
from recsweep.models.weighted import WeightedModel
from recsweep.scorers.base import Scorer
from recsweep.tasks.ranking import Ranking
from recsweep.workflows.steps.session import Session

_NOTE = "ranker"
_TUNED = TypeAdapter(TunedRanker)


class _Tried(NamedTuple):
    model: WeightedModel
    result: FoldResult


def fit_ranker(session: Session) -> Scorer:
    """Tested and then trained on every row, as the winner is. What there is to say of it is noted in the study."""
    inputs = session.inputs
    task = Ranking(inputs.plan.task.rules)
    model, result = _tuned(session, task)
    refits = session.refit(_recipe(model, task, inputs.plan.seed), result.epoch)
    tuned = TunedRanker(
        model=model.name,
        label=model.display_name,
        settings=model.model_dump(exclude={"target", "name", "svd_rank"}, exclude_unset=True),
        epochs=result.epoch,
        validation=result.scores,
        test=list_scores(refits.tested, inputs.test, task.rules, floor=0) if inputs.test else None,
    )
    session.study.note(_NOTE, _TUNED.dump_python(tuned))
    return refits.whole


def recipe_of(ranker: TunedRanker, beside: Recipe) -> Recipe:
    return _recipe(ranker_candidates.ranker(ranker.model, **ranker.settings), Ranking(beside.task.rules), beside.seed)


def noted_ranker(session: Session) -> TunedRanker:
    return _TUNED.validate_python(session.study.noted(_NOTE))


def _tuned(session: Session, task: Ranking) -> _Tried:
    """Where no list can be scored, the first on the shortlist stands."""
    folds = session.inputs.folds
    candidates = ranker_candidates.first_round(len(folds.ratings))
    if not task.validation_users(folds, 0):
        return _Tried(candidates[0], FoldResult({}, ranker_candidates.EPOCHS))
    best = _best(session, task, candidates, [])
    best = _best(session, task, ranker_candidates.other_widths(best.model), [best])
    if session.inputs.config.split.name == "temporal" and folds.ratings.times is not None:
        best = _best(session, task, ranker_candidates.with_ages(best.model), [best])
    return best


def _best(session: Session, task: Ranking, models: Sequence[WeightedModel], so_far: list[_Tried]) -> _Tried:
    futures = [session.submit(validate, _recipe(model, task, session.inputs.plan.seed), 0) for model in models]
    tried = list(so_far)
    for model, future in zip(models, futures, strict=True):
        with suppress(Diverged):
            tried.append(_Tried(model, future.result()))
    return max(tried, key=lambda each: each.result.scores[task.metrics[0].name])


def _recipe(model: WeightedModel, task: Ranking, seed: int) -> Recipe:
    return Recipe(
        model, None, Stopping(ranker_candidates.EPOCHS, ranker_candidates.PATIENCE), task, task.metrics[0], seed
    )
