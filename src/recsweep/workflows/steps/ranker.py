"""The ranker that orders the top-N lists of a rating or click model. It is tuned on one fold, and tested once."""

from collections.abc import Sequence
from typing import NamedTuple

from optuna.storages import InMemoryStorage
from pydantic import TypeAdapter

from recsweep.config.optimizer import StoppingSection
from recsweep.config.plan import Plan
from recsweep.config.schema import Learner, RunSettings, Search
from recsweep.evaluation.results import Recipe
from recsweep.evaluation.test_scores import list_scores
from recsweep.models import ranker_candidates
from recsweep.models.weighted import WeightedModel
from recsweep.scorers.base import Scorer
from recsweep.search.driver import search
from recsweep.search.study import Study
from recsweep.serving.recipe import TunedRanker
from recsweep.tasks import Ranking
from recsweep.workflows.steps.session import Session

_NOTE = "ranker"
_STORED = TypeAdapter(TunedRanker)
_STOPPING = StoppingSection(epochs=ranker_candidates.EPOCHS, patience=ranker_candidates.PATIENCE)


class _Candidate(NamedTuple):
    """A ranker that was tried, with its best number of epochs and its validation scores."""

    model: WeightedModel
    epochs: int
    scores: dict[str, float]


def fit_ranker(session: Session) -> tuple[Scorer, TunedRanker]:
    """Tune the ranker, test it, and train it on all the data. Store its settings and scores in the study."""
    inputs = session.inputs
    model, epochs, validation = _tune(session)
    refits = session.refit(_plan(inputs.config, [model]).recipe({}), epochs)
    tuned = TunedRanker(
        model=model.name,
        label=model.display_name,
        settings=model.model_dump(exclude={"target", "name", "svd_rank"}, exclude_unset=True),
        epochs=epochs,
        validation=validation,
        test=list_scores(refits.tested, inputs.test, inputs.plan.task.list_options, 0) if inputs.test else None,
    )
    session.study.set_note(_NOTE, _STORED.dump_python(tuned))
    return refits.final, tuned


def ranker_recipe(ranker: TunedRanker, run: RunSettings) -> Recipe:
    """Return the recipe that trains a tuned ranker again."""
    return _plan(run, [ranker_candidates.ranker(ranker.model, **ranker.settings)]).recipe({})


def stored_ranker(session: Session) -> TunedRanker:
    """Return the settings and scores that `fit_ranker` stored in the study."""
    return _STORED.validate_python(session.study.get_note(_NOTE))


def _tune(session: Session) -> _Candidate:
    """Search a few small grids, each around the best candidate of the previous one.

    If no user's list can be scored, the first candidate is returned untuned.
    """
    folds = session.inputs.folds
    first_round = ranker_candidates.first_round(len(folds.interactions))
    best = _Candidate(first_round[0], ranker_candidates.EPOCHS, {})
    if not Ranking(session.inputs.plan.task.list_options).validation_users(folds, 0):
        return best
    best = _improved(session, best, first_round)
    best = _improved(session, best, ranker_candidates.other_factor_counts(best.model))
    if session.inputs.config.splitter.follows_time and folds.activity_end is not None:
        best = _improved(session, best, ranker_candidates.with_half_lives(best.model))
    return best


def _improved(session: Session, best: _Candidate, models: Sequence[WeightedModel]) -> _Candidate:
    """Run these models as a grid, in a study that is not stored, and return the best candidate so far."""
    if not models:
        return best
    plan = _plan(session.inputs.config, models)
    study = Study(InMemoryStorage(), _NOTE, {}, plan)
    search(plan, study, session.submit)
    tried = [best, *(_Candidate(models[trial.number], trial.epoch or 0, trial.scores) for trial in study.trials)]
    return max(tried, key=lambda candidate: candidate.scores.get(plan.metric.name, -1))


def _plan(run: RunSettings, models: Sequence[WeightedModel]) -> Plan:
    """Plan a grid with one variant for each model, scored by nDCG on the first fold."""
    learners = {str(number): Learner(model=model, optimizer=_STOPPING) for number, model in enumerate(models)}
    config = run.for_model(
        models[0],
        optimizer=_STOPPING,
        learners=learners,
        search=Search(
            space={"variant": list(learners)}, sampler="grid", parallel=len(models), cutoff=run.search.cutoff
        ),
        split=run.split.model_copy(update={"folds": 1}),
        device="cpu",
    )
    return Plan(config)
