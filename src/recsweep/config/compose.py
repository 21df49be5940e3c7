"""Composing a command's overrides and the YAML files into a validated `Config`.

`sweep_config` is the entry point. It works on a tree, which is the configuration as nested dictionaries, in four steps:

1. `tree.base_tree` has Hydra compose the YAML files of the chosen groups, such as `model=fm` and `split=temporal`.
2. `override` applies every other argument. One value fixes a setting, and sweep syntax adds it to the search space.
3. `${...}` is resolved. A tie, which refers to a searched hyperparameter, is also kept for each trial to resolve.
4. Pydantic validates each section, and `checks.check` applies the rules between sections.

In this package, `overrides` maps each key to its text as the user typed it, as in `{"model.k": "16,32"}`.
"""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from recsweep.config.best_yaml import read_best
from recsweep.config.checks import check
from recsweep.config.event_weights import add_event_weights
from recsweep.config.groups import GROUPS
from recsweep.config.interpolation import Tree, escape, resolve
from recsweep.config.overrides import (
    Swept,
    explain_validation_errors,
    parse_value,
    split_arguments,
    unknown_setting,
    unquote,
)
from recsweep.config.schema import Config, InputSettings, Search
from recsweep.config.space import Params, Space
from recsweep.config.tree import EVENT_WEIGHT_RANGE, base_tree, chosen_groups, is_ranking, sweep_file_tree
from recsweep.config.variants import settings_in, variants_choose_groups, with_learners, with_ties
from recsweep.config.warm_start import read_earlier_sweep
from recsweep.errors import UserError
from recsweep.ingest.settings import Columns, DataSettings, with_columns
from recsweep.models.base import EVENT_WEIGHTS
from recsweep.models.weighted import WEIGHTS
from recsweep.splitting.settings import SplitSettings
from recsweep.util.files import expand_path
from recsweep.util.settings import Settings, flatten, set_setting

TAGS = "tracking.tags."
_GRID_ONLY = ("variants", "figure", "claims", "what_if")


def sweep_config(arguments: Iterable[str]) -> Config:
    """Compose the configuration of a sweep from its `key=value` arguments.

    With `from=FOLDER` the sweep is a warm start. The earlier sweep's overrides apply first, and then `arguments`.
    """
    overrides = split_arguments(arguments)
    if "from" not in overrides:
        return _build_config(base_tree(overrides), overrides)
    folder = parse_path(overrides.pop("from"))
    inherited, studies = read_earlier_sweep(folder)
    overrides = inherited | overrides
    config = _build_config(base_tree(overrides), overrides, studies)
    if not studies.keys() & (config.seeds or {config.seed}):
        seeds = ",".join(map(str, studies))
        raise UserError(f"{folder} was run with seed={seeds}. Give that seed too, or leave out from=.")
    return config


def parse_path(text: str) -> Path:
    """Resolve the path in `from=`. It is read before the other settings, so a `${...}` cannot refer to them."""
    return expand_path(resolve({"from": unquote(text)})["from"])


def train_config(arguments: Iterable[str]) -> Config:
    """Compose a sweep of one trial, from the overrides and either the defaults or the `best.yaml` in `from=`."""
    overrides = split_arguments(arguments)
    saved = read_best(parse_path(overrides.pop("from"))) if "from" in overrides else {}
    if saved and "model" in overrides:
        raise UserError("The file in from= names the model. Leave out model=, or leave out the file.")
    return one_configuration(saved, overrides)


def one_configuration(saved: Tree, overrides: Mapping[str, str], data: Tree | None = None) -> Config:
    """Compose a configuration with an empty search space.

    Args:
        saved: The contents of a `best.yaml`, or an empty tree. A section is ignored if `overrides` chooses its group.
        overrides: The command's overrides, which are applied last.
        data: Settings to add to the `data` section, whichever data set is chosen.
    """
    tree = base_tree({"model": saved["model"]["name"], **overrides} if saved else overrides)
    for section, value in escape(saved).items():
        if section == "search":
            tree[section] |= value
        elif section not in overrides:
            tree[section] = value
    tree["data"] |= escape(data or {})
    for section in _GRID_ONLY:
        tree.pop(section, None)
    tree["search"]["space"] = {}
    tree.get("weights", {}).clear()
    tuned = tree["model"].pop("event_weights", {})
    config = _build_config(tree | {"name": "train", EVENT_WEIGHT_RANGE: None}, overrides, tuned_event_weights=tuned)
    if searched := list(config.search.space):
        raise UserError(f"train runs one configuration, but {searched[0]} has several values. Use sweep.")
    return config


def with_settings(config: Config, settings: Params) -> Config:
    """Return a validated copy with new values for these settings, also in every variant's model that has them."""
    tree = config.model_dump(exclude_unset=True)
    for name, value in settings.items():
        set_setting(tree, name, value)
        tree["ties"].pop(name, None)
        for variant, learner in config.learners.items():
            if name in learner.defaults:
                set_setting(tree["learners"][variant], name, value)
                tree["learners"][variant]["ties"].pop(name, None)
    return _validate(tree)


def overridable_keys(overrides: Mapping[str, str]) -> set[str]:
    """Return the keys that can be overridden, for the config groups that `overrides` chooses."""
    return _known_keys(base_tree(overrides))


def data_keys() -> set[str]:
    """Return the keys of the `data` section that can be overridden."""
    return _field_keys("data", DataSettings) | _field_keys("data.columns", Columns)


def _field_keys(section: str, kind: type[Settings]) -> set[str]:
    return {f"{section}.{name}" for name in kind.model_fields}


def _known_keys(tree: Tree) -> set[str]:
    """Return the keys of this tree that can be overridden.

    A model's keys are only those in its YAML file, so that a hyperparameter without any effect on it is refused.
    """
    known = data_keys() | _field_keys("split", SplitSettings) | _field_keys("search", Search)
    known |= {*flatten({key: value for key, value in tree.items() if key not in _GRID_ONLY}), *GROUPS}
    if tree.get("claims") or tree.get("variants"):
        known |= {"variant", "what_if"}
    if "weights" in tree:
        known |= set(WEIGHTS)
    if is_ranking(tree["model"]) or tree["model"].get("task") == "click":  # FM can be given the ranking task
        known.add(f"{EVENT_WEIGHTS}NAME")
    names = (f"{group}.name" for group in GROUPS)
    derived = ("rates.", "provenance.", "learners.", "ties.")
    hidden = ("search.space.", "weights.", "model._target_", "name", EVENT_WEIGHT_RANGE, TAGS, *names, *derived)
    return {name for name in known if not name.startswith(hidden)} | {f"{TAGS}NAME"}


def input_settings(overrides: Mapping[str, str]) -> InputSettings:
    """Compose only the data and the split, before the defaults that depend on the data are known.

    Unknown keys outside the model are refused.
    """
    tree = base_tree(overrides)
    _override_all(tree, {key: text for key, text in overrides.items() if not key.startswith(("model.", "optimizer."))})
    with explain_validation_errors(_known_keys(tree)):
        return InputSettings.model_validate(resolve(tree, sections=list(InputSettings.model_fields)))


def _override_all(tree: Tree, overrides: Mapping[str, str]) -> None:
    """Apply the overrides to the tree, and refuse unknown keys. `base_tree` has handled groups and `search.space`."""
    known = _known_keys(tree)
    model = f"model={tree['model'].get('name')}"
    for key, text in overrides.items():
        if key.startswith("optimizer.") and key not in known and "optimizer.lr" not in known:
            raise UserError(f"{model} needs no optimizer. Leave out {key}.")
        if key == "task":
            raise UserError("task= is for compare. In a sweep the model decides the task: for ranking, try model=ials.")
        if not is_known_key(key, known):
            raise unknown_setting(key, known, f" of {model}" if key.startswith("model.") else "")
        if key not in (*GROUPS, "search.space"):
            override(tree, key, parse_value(key, text))


def _build_config(
    tree: Tree,
    overrides: Mapping[str, str],
    earlier: Mapping[int, str] | None = None,
    tuned_event_weights: Mapping[str, float] | None = None,
) -> Config:
    """Apply the overrides, resolve `${...}`, and validate. `earlier` maps seeds to the studies of a warm start."""
    _override_all(tree, overrides)
    if tree["data"].get("validation_path") and "split.folds" not in overrides:
        tree["split"]["folds"] = 1
    if variants_choose_groups(tree.get("variants", {})):
        pinned = {*overrides, *settings_in(sweep_file_tree(overrides))}
        tree = with_learners(tree, pinned, chosen_groups(overrides).get("optimizer"))
    with explain_validation_errors(data_keys()):
        add_event_weights(tree, tuned_event_weights or {})
    tree = resolve(with_ties(tree))
    del tree["rates"]  # each optimizer's default learning rates, which only served to resolve `${rates...}`
    return _validate(tree | {"provenance": {"arguments": dict(overrides), "earlier": earlier or {}}})


def is_known_key(key: str, known: Collection[str]) -> bool:
    """Check whether a key can be overridden. `NAME` stands for any name of a tag or an event type."""
    return next((f"{prefix}NAME" for prefix in (TAGS, EVENT_WEIGHTS) if key.startswith(prefix)), key) in known


def _validate(tree: Tree) -> Config:
    """Turn a resolved tree into a `Config`, or raise UserError for its first mistake."""
    with explain_validation_errors(_known_keys(tree)):
        config = Config.model_validate(tree)
        check(config)
    return config


def override(tree: Tree, key: str, value: Any) -> None:
    """Apply one parsed override to the tree, in place.

    A plain value fixes the setting and removes it from the search space. A `Swept` value adds the setting to the search
    space, except that several seeds become `seeds`, each of which gets a separate sweep.
    """
    space = tree["search"]["space"]
    if key.startswith(TAGS):
        tree["tracking"].setdefault("tags", {})[key.removeprefix(TAGS)] = value or ""
        return
    if any(key in settings for settings in tree.get("variants", {}).values()):
        raise UserError(f"{key} is set by this sweep's variants. Change it in a copy of the sweep's file.")
    if key == "variant" and not isinstance(value, Swept):
        space[key] = [value]
    elif key == "seed" and isinstance(value, Swept):
        tree["seeds"] = Space({key: value.text}).values(key)
        if not tree["seeds"]:
            raise UserError("seed needs a list of whole numbers, such as seed=0,1,2 or 'seed=range(0,3)'.")
    elif not isinstance(value, Swept):
        space.pop(key, None)
        tree.get("weights", {}).pop(key, None)
        if key.startswith("data.columns"):
            role = key.removeprefix("data.columns").lstrip(".")
            key = "data.columns"
            value = with_columns(tree["data"].get("columns"), role, value)
        set_setting(tree, key, value)
        if key == "seed":
            tree.pop("seeds", None)
    elif key.startswith(("model.", "optimizer.", "variant")):
        space[key] = value.text
    else:
        raise UserError(f"{key}={value.text} has several values, but only model and optimizer settings are searched.")
