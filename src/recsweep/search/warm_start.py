"""The trials of an earlier study that a new one would have run with the same result, and so need not run."""

from collections.abc import Sequence
from dataclasses import replace

from optuna.storages import BaseStorage

from recsweep.config.plan import Plan
from recsweep.config.space import Params
from recsweep.errors import UserError
from recsweep.search.identity import EARLIER, Identity, describe_differences
from recsweep.search.study import Study, find_study, stored_trials
from recsweep.search.trials import Trial
from recsweep.util.progress import note

_MUST_MATCH = ("data.", "split.", "seed", "search.metric", "model.name")
_OF_THE_SEARCH = ("search.sampler", "search.pruner", "search.parallel", "search.order", "search.space", EARLIER)
_OF_A_LEARNER = ("model.", "optimizer", "ties.")
_BY_NAME = ("variants.", "learners.", "graphs.")


def copy_earlier_trials(study: Study, storage: BaseStorage, identity: Identity, plan: Plan) -> None:
    """Begin the study with them. A crash on the way leaves a part of them, to which the next run adds the rest."""
    if EARLIER not in identity or not all(trial.source for trial in study.trials):
        return
    name = identity[EARLIER]
    earlier = find_study(storage, name)
    if not earlier:
        raise UserError(f"from= has the results of study {name}, which this storage lacks. Give the storage= with it.")
    if changed := describe_differences(_only(earlier.identity, _MUST_MATCH), _only(identity, _MUST_MATCH)):
        raise UserError(
            f"from= needs the same model, data, folds and metric, but {changed}. Give those as they were, or leave "
            "out from=."
        )
    offered = stored_trials(storage, name)
    taken = _fitting(offered, earlier.identity, identity, plan)
    for trial in taken[len(study.trials) :]:
        study.add(replace(trial, number=len(study.trials), elapsed=0.0, source=f"{name} #{trial.number}"))
    rest = " The others have settings that this sweep does not try, or were pruned." if offered[len(taken) :] else ""
    note(f"Starting from {len(taken)} of the {len(offered)} trials of study {name}.{rest}")


def _fitting(trials: Sequence[Trial], old: Identity, new: Identity, plan: Plan) -> list[Trial]:
    """With the params that the new space has for them."""
    space = plan.space
    prunes = plan.search.sampler != "grid" and plan.search.pruner == "median"
    fitting: dict[object, Trial] = {}
    for trial in trials:
        settings = _of_trial(old, trial.params, plan)
        params = {name: (settings | trial.params).get(name, "") for name in space}
        is_inside = all(space.contains(name, value) for name, value in params.items())
        if is_inside and (prunes or trial.state != "pruned") and _of_trial(new, params, plan) == settings:
            fitting.setdefault(space.key(params), replace(trial, params=params))
    return list(fitting.values())


def _of_trial(identity: Identity, params: Params, plan: Plan) -> Identity:
    """All that decides the result of one trial."""
    variant = params.get("variant")
    settings = _except(identity, (*_OF_THE_SEARCH, *_BY_NAME))
    if learner := _under(identity, f"learners.{variant}."):
        settings = _except(settings, _OF_A_LEARNER) | learner
    settings = _field_defaults(plan, params) | settings | _under(identity, f"variants.{variant}.") | params
    return _except(settings, ("variant",)) | {"graph": identity.get(f"graphs.{settings.get('model.graph')}")}


def _field_defaults(plan: Plan, params: Params) -> Identity:
    """An identity leaves out some settings that have these."""
    fields = type(plan.learner(params).model).model_fields
    return {f"model.{name}": field.default for name, field in fields.items() if not field.is_required()}


def _only(identity: Identity, starts: tuple[str, ...]) -> Identity:
    return {name: value for name, value in identity.items() if name.startswith(starts)}


def _except(identity: Identity, starts: tuple[str, ...]) -> Identity:
    return {name: value for name, value in identity.items() if not name.startswith(starts)}


def _under(identity: Identity, prefix: str) -> Identity:
    return {name.removeprefix(prefix): value for name, value in _only(identity, (prefix,)).items()}
