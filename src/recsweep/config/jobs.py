"""The configurations of the jobs that are several sweeps."""

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from recsweep.config.compose import is_known_key, model_of, settings_of, sweep_config, with_settings
from recsweep.config.overrides import parse_value, split_arguments, unknown_setting
from recsweep.config.schema import Config
from recsweep.config.space import MAX_TRIALS
from recsweep.errors import UserError, require_choice
from recsweep.util.progress import note

REPRODUCED = ("fig4", "fig5", "fig6", "fig7", "fm_post")


class Lineup(NamedTuple):
    """What `compare` does for one task.

    Attributes:
        models: The models that it tunes, unless `models=` names others.
        with_repeats: The models that join them under `data.seen=keep`.
        blends: Whether it ends by blending the tuned models.
        one_fold_from: The number of rows from which one validation set is the default.
    """

    models: tuple[str, ...] = ()
    with_repeats: tuple[str, ...] = ()
    blends: bool = False
    one_fold_from: float = math.inf


LINEUPS = {
    "rating": Lineup(("basicmf", "biasmf", "lbrmf", "immf", "fm", "bfm")),
    "click": Lineup(("fm", "lr")),
    "ranking": Lineup(("ials", "ease", "spectral"), with_repeats=("history",), blends=True, one_fold_from=500_000),
}
COMPARED_TRIALS = 30


def reproduce_configs(arguments: Iterable[str]) -> dict[str, Config]:
    """`seed` is for the figures: the post keeps its five."""
    given = split_arguments(arguments)
    if clash := sorted(given.keys() & {"sweeps", "model", "split"}):
        raise UserError(
            f"reproduce chooses {clash[0]} itself. To change it for one figure, run `recsweep sweep sweeps=fig4`."
        )
    members = {name: {"sweeps": name} for name in REPRODUCED}
    return _members(members, given, skip={"fm_post": "seed"})


def compare_configs(arguments: Iterable[str]) -> dict[str, Config]:
    """Every model over its wide space, on one task, with one budget of trials or of time.

    The blend is not among them: it is made of their winners.
    """
    given = split_arguments(arguments)
    task = given.pop("task", None)
    require_choice("task", task or "rating", LINEUPS)
    listed = given.pop("model", ",".join(LINEUPS[task or "rating"].models))
    names = [name for name in parse_value("models", given.pop("models", listed)) or [] if name != "blend"]
    if len(set(names)) < 2:
        raise UserError("compare needs two models or more. Give them as models=[biasmf,immf].")
    configs = _compared(names, task, given)
    first = next(iter(configs.values()))
    more = lineup_of(first).with_repeats if first.task.rules.keeps_seen else ()
    return _compared([*names, *more], task, given) if more else configs


def lineup_of(config: Config) -> Lineup:
    """Return what `compare` does for this configuration's task."""
    return LINEUPS.get(config.model.task, Lineup())


def with_enough_folds(configs: dict[str, Config], rows: int) -> dict[str, Config]:
    """On large data, one validation set is enough to tell lists apart."""
    first = next(iter(configs.values()))
    one_fold_from = lineup_of(first).one_fold_from
    if rows < one_fold_from or first.split.folds == 1:
        return configs
    note(f"From {one_fold_from:,} rows, the default is split.folds=1.")
    return {name: with_settings(config, {"split.folds": 1}) for name, config in configs.items()}


def _compared(names: list[str], task: str | None, given: Mapping[str, str]) -> dict[str, Config]:
    budget = MAX_TRIALS if given.get("search.timeout", "null") != "null" else COMPARED_TRIALS
    members = {name: {"model": name, "search.space": "wide", "search.trials": str(budget)} for name in names}
    own_tasks = {name: model_of(choices).get("task") for name, choices in members.items()}
    for name, choices in members.items():
        if own_tasks[name] == "click":  # it goes along with the others
            choices["model.task"] = task or ("ranking" if "ranking" in own_tasks.values() else "rating")
    configs = _members(members, given)
    tasks = sorted({config.model.task for config in configs.values()} | ({task} if task else set()))
    if len(tasks) > 1:
        raise UserError(
            f"These models have different tasks: {' and '.join(tasks)}. "
            "Give models of one task, such as models=[ials,ease] or [immf,fm]."
        )
    if any(not config.splitter.has_test for config in configs.values()):
        raise UserError("compare needs one test set. Use split=holdout, given or temporal.")
    return configs


def _members(
    members: Mapping[str, Mapping[str, str]], given: Mapping[str, str], skip: Mapping[str, str] | None = None
) -> dict[str, Config]:
    """An override reaches every member that has such a setting, and must reach one."""
    groups = {key: given[key] for key in ("data", "split", "sweeps") if key in given}
    known = {name: settings_of({**choices, **groups}) for name, choices in members.items()}
    for keys in known.values():
        if "optimizer.lr" not in keys:
            keys.discard("optimizer")
    every = set().union(*known.values())
    if strays := [key for key in given if not is_known_key(key, every)]:
        raise unknown_setting(strays[0], every)
    configs = {}
    for name, choices in members.items():
        own = {key: text for key, text in given.items() if is_known_key(key, known[name])}
        own.pop((skip or {}).get(name, ""), None)
        configs[name] = sweep_config(f"{key}={text}" for key, text in {**choices, **own}.items())
    return configs
