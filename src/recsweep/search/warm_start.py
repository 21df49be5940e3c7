"""Warm start with `from=`: copying the trials of an earlier study that would give the same result in a new one."""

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
_SEARCH_KEYS = ("search.sampler", "search.pruner", "search.parallel", "search.order", "search.space", EARLIER)
_LEARNER_KEYS = ("model.", "optimizer", "ties.")
_NAMED_SECTIONS = ("variants.", "learners.", "graphs.")


def copy_earlier_trials(study: Study, storage: BaseStorage, identity: Identity, plan: Plan) -> None:
    """Begin the study with the reusable trials of the earlier study that its identity names, if it names one.

    If a crash interrupts the copying, the next run adds the remaining trials.
    """
    if EARLIER not in identity or not all(trial.source for trial in study.trials):
        return
    name = identity[EARLIER]
    earlier = find_study(storage, name)
    if not earlier:
        raise UserError(f"from= has the results of study {name}, which is not in this storage. Give its storage=.")
    if changed := describe_differences(_only(earlier.identity, _MUST_MATCH), _only(identity, _MUST_MATCH)):
        raise UserError(
            f"from= needs the same model, data, folds and metric, but {changed}. Give those as they were, or leave "
            "out from=."
        )
    trials = stored_trials(storage, name)
    reusable = _reusable_trials(trials, earlier.identity, identity, plan)
    for trial in reusable[len(study.trials) :]:
        study.add(replace(trial, number=len(study.trials), elapsed=0.0, source=f"{name} #{trial.number}"))
    rest = " The others have settings that this sweep does not try, or were pruned." if trials[len(reusable) :] else ""
    note(f"Starting from {len(reusable)} of the {len(trials)} trials of study {name}.{rest}")


def _reusable_trials(trials: Sequence[Trial], old: Identity, new: Identity, plan: Plan) -> list[Trial]:
    """Select the trials that lie inside the new space and would have the same result, with `params` for that space.

    A pruned trial is reused only if the new search prunes too.
    """
    space = plan.space
    prunes = plan.search.sampler != "grid" and plan.search.pruner == "median"
    reusable: dict[object, Trial] = {}
    for trial in trials:
        settings = _trial_identity(old, trial.params, plan)
        params = {name: (settings | trial.params).get(name, "") for name in space}
        is_inside = all(space.contains(name, value) for name, value in params.items())
        if is_inside and (prunes or trial.state != "pruned") and _trial_identity(new, params, plan) == settings:
            reusable.setdefault(space.key(params), replace(trial, params=params))
    return list(reusable.values())


def _trial_identity(identity: Identity, params: Params, plan: Plan) -> Identity:
    """Return everything that decides the result of the trial with these `params`."""
    variant = params.get("variant")
    settings = _except(identity, (*_SEARCH_KEYS, *_NAMED_SECTIONS))
    if learner := _under(identity, f"learners.{variant}."):
        settings = _except(settings, _LEARNER_KEYS) | learner
    settings = _field_defaults(plan, params) | settings | _under(identity, f"variants.{variant}.") | params
    return _except(settings, ("variant",)) | {"graph": identity.get(f"graphs.{settings.get('model.graph')}")}


def _field_defaults(plan: Plan, params: Params) -> Identity:
    """Return the defaults of the trial's model class, since an identity omits some settings that are at theirs."""
    fields = type(plan.learner(params).model).model_fields
    return {f"model.{name}": field.default for name, field in fields.items() if not field.is_required()}


def _only(identity: Identity, prefixes: tuple[str, ...]) -> Identity:
    return {name: value for name, value in identity.items() if name.startswith(prefixes)}


def _except(identity: Identity, prefixes: tuple[str, ...]) -> Identity:
    return {name: value for name, value in identity.items() if not name.startswith(prefixes)}


def _under(identity: Identity, prefix: str) -> Identity:
    return {name.removeprefix(prefix): value for name, value in _only(identity, (prefix,)).items()}
