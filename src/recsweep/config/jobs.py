"""The configurations of `reproduce` and `compare`, the jobs that consist of several sweeps."""

import math
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from recsweep.config.compose import is_known_key, overridable_keys, sweep_config, with_settings
from recsweep.config.overrides import parse_value, split_arguments, unknown_setting
from recsweep.config.schema import Config
from recsweep.config.space import MAX_TRIALS
from recsweep.config.tree import base_tree
from recsweep.errors import UserError, require_choice
from recsweep.models.weighted import HALF_LIFE
from recsweep.util.progress import note

REPRODUCED = ("fig4", "fig5", "fig6", "fig7", "fm_post")


class Lineup(NamedTuple):
    """What `compare` does for one task.

    Attributes:
        models: The models that it tunes, unless `models=` names others.
        with_order: The models that join those where the data has an order.
        baselines: The models that join any others where the task has a baseline of the same name.
        blends: Whether it ends by blending the tuned models.
        one_fold_from: The number of rows from which one validation set is the default.
    """

    models: tuple[str, ...] = ()
    with_order: tuple[str, ...] = ()
    baselines: tuple[str, ...] = ()
    blends: bool = False
    one_fold_from: float = math.inf


LINEUPS = {
    "rating": Lineup(("basicmf", "biasmf", "lbrmf", "immf", "fm", "bfm")),
    "click": Lineup(("fm", "lr")),
    "ranking": Lineup(
        ("ials", "ease", "spectral"),
        with_order=("transitions",),
        baselines=("history", "trending"),
        blends=True,
        one_fold_from=500_000,
    ),
}
COMPARED_TRIALS = 30
# A budget or a half-life that is meant for the other models must not weaken this baseline, which is also a gate.
_IGNORED_UNLESS_NAMED = {"trending": ("search.trials", "search.timeout", HALF_LIFE)}


def reproduce_configs(arguments: Iterable[str]) -> dict[str, Config]:
    """Compose the sweeps of `reproduce`, by name. `seed` applies only to the figures: the FM post keeps its five."""
    overrides = split_arguments(arguments)
    if clash := sorted(overrides.keys() & {"sweeps", "model", "split"}):
        raise UserError(
            f"reproduce chooses {clash[0]} itself. To change it for one figure, run `recsweep sweep sweeps=fig4`."
        )
    return _member_configs({name: {"sweeps": name} for name in REPRODUCED}, overrides, skip={"fm_post": ("seed",)})


def compare_configs(arguments: Iterable[str], has_times: bool = False) -> dict[str, Config]:
    """Compose one sweep for each compared model, with its wide search space, a shared task and an equal budget.

    The blend gets no sweep here, because it is built later from the best trials of the others.
    """
    overrides = split_arguments(arguments)
    task = overrides.pop("task", None)
    require_choice("task", task or "rating", LINEUPS)
    are_named = bool(overrides.keys() & {"model", "models"})
    listed = overrides.pop("model", ",".join(LINEUPS[task or "rating"].models))
    names = [name for name in parse_value("models", overrides.pop("models", listed)) or [] if name != "blend"]
    if len(set(names)) < 2:
        raise UserError("compare needs two models or more. Give them as models=[biasmf,immf].")
    # The split and the task decide which models join, and an override may be meant for one of those.
    run_settings = {key: text for key, text in overrides.items() if key == "model.task" or not key.startswith("model.")}
    configs = _compare_members(names, task, run_settings, skip={})
    first = next(iter(configs.values()))
    lineup = lineup_of(first)
    has_order = has_times or first.splitter.follows_order or first.data.ties == "order" or first.data.layout == "lists"
    extra = [*(lineup.with_order if has_order and not are_named else ())]
    extra += [name for name in lineup.baselines if name in first.task.baseline_labels and name not in names]
    if not extra and run_settings == overrides:
        return configs
    skip = {name: keys for name, keys in _IGNORED_UNLESS_NAMED.items() if name in extra}
    return _compare_members([*names, *extra], task, overrides, skip)


def lineup_of(config: Config) -> Lineup:
    """Return what `compare` does for this configuration's task."""
    return LINEUPS.get(config.model.task, Lineup())


def with_default_folds(configs: dict[str, Config], rows: int) -> dict[str, Config]:
    """Switch to one validation fold if the data is so large that one is enough to rank the task's models.

    With other events besides the target that happens at half the size, as each fold is weighted in many ways.
    """
    first = next(iter(configs.values()))
    one_fold_from = lineup_of(first).one_fold_from / (2 if first.data.other_events else 1)
    if rows < one_fold_from or first.split.folds == 1:
        return configs
    note(f"From {one_fold_from:,.0f} rows, the default is split.folds=1.")
    return {name: with_settings(config, {"split.folds": 1}) for name, config in configs.items()}


def _compare_members(
    names: list[str], task: str | None, overrides: Mapping[str, str], skip: Mapping[str, Collection[str]]
) -> dict[str, Config]:
    """Compose the named models' sweeps, and check that they share a task and have a test set."""
    budget = MAX_TRIALS if overrides.get("search.timeout", "null") != "null" else COMPARED_TRIALS
    members = {name: {"model": name, "search.space": "wide", "search.default_trials": str(budget)} for name in names}
    default_tasks = {name: base_tree(choices)["model"].get("task") for name, choices in members.items()}
    for name, choices in members.items():
        if default_tasks[name] == "click":  # FM and LR take the task of the other models
            choices["model.task"] = task or ("ranking" if "ranking" in default_tasks.values() else "rating")
    configs = _member_configs(members, overrides, skip)
    tasks = sorted({config.model.task for config in configs.values()} | ({task} if task else set()))
    if len(tasks) > 1:
        raise UserError(
            f"These models have different tasks: {' and '.join(tasks)}. "
            "Give models of one task, such as models=[ials,ease] or [immf,fm]."
        )
    if any(not config.splitter.has_test for config in configs.values()):
        raise UserError("compare needs a test set. Use split=holdout, given, temporal or last.")
    return configs


def _member_configs(
    members: Mapping[str, Mapping[str, str]], overrides: Mapping[str, str], skip: Mapping[str, Collection[str]]
) -> dict[str, Config]:
    """Compose each sweep of a job. An override applies to every member that has the setting, and one must have it.

    Args:
        members: The overrides that define each member, by name.
        overrides: The user's overrides, which win over the members'.
        skip: Maps a member's name to the keys of `overrides` that it ignores.
    """
    groups = {key: overrides[key] for key in ("data", "split", "sweeps") if key in overrides}
    known = {name: overridable_keys({**choices, **groups}) for name, choices in members.items()}
    for keys in known.values():
        if "optimizer.lr" not in keys:
            keys.discard("optimizer")
    all_known = set().union(*known.values())
    if unknown := [key for key in overrides if not is_known_key(key, all_known)]:
        raise unknown_setting(unknown[0], all_known)
    configs = {}
    for name, choices in members.items():
        applicable = {
            key: text
            for key, text in overrides.items()
            if is_known_key(key, known[name]) and key not in skip.get(name, ())
        }
        configs[name] = sweep_config(f"{key}={text}" for key, text in {**choices, **applicable}.items())
    return configs
