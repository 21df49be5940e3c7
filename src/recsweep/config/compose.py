"""From a command's overrides to its Config."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

import dpath

from recsweep.config.best_yaml import read_best
from recsweep.config.checks import check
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
from recsweep.config.tree import chosen_groups, sweep_file_tree, tree_of
from recsweep.config.variants import names_groups, settings_in, with_learners, with_ties
from recsweep.config.warm_start import read_earlier
from recsweep.errors import UserError
from recsweep.ingest.settings import Columns, DataSettings, with_columns
from recsweep.models.weighted import WEIGHTS
from recsweep.splitting.settings import SplitSettings
from recsweep.util.files import expand_path
from recsweep.util.settings import Settings, flatten

TAGS = "tracking.tags."
_GRID_ONLY = ("variants", "figure", "claims", "what_if")


def sweep_config(arguments: Iterable[str]) -> Config:
    given = split_arguments(arguments)
    if "from" not in given:
        return _finish(tree_of(given), given)
    folder = parse_path(given.pop("from"))
    earlier = read_earlier(folder)
    given = earlier.arguments | given
    config = _finish(tree_of(given), given, earlier.studies)
    if not earlier.studies.keys() & (config.seeds or {config.seed}):
        seeds = ",".join(map(str, earlier.studies))
        raise UserError(f"{folder} has the folds of seed={seeds}. Give that too, or leave out from=.")
    return config


def parse_path(text: str) -> Path:
    """For `from=`, which is read before there are settings to refer to."""
    return expand_path(resolve({"from": unquote(text)})["from"])


def train_config(arguments: Iterable[str]) -> Config:
    """A sweep of one trial: the defaults or the file given by `from=`, and the overrides."""
    given = split_arguments(arguments)
    saved = read_best(parse_path(given.pop("from"))) if "from" in given else {}
    if saved and "model" in given:
        raise UserError("The file in from= names the model. Leave out model=, or leave out the file.")
    return one_configuration(saved, given)


def one_configuration(saved: Tree, given: Mapping[str, str], data: Tree | None = None) -> Config:
    """A `saved` section stands unless its group is `given`. The settings in `data` hold for any choice of data."""
    tree = tree_of({"model": saved["model"]["name"], **given} if saved else given)
    for section, value in escape(saved).items():
        if section == "search":
            tree[section] |= value
        elif section not in given:
            tree[section] = value
    tree["data"] |= escape(data or {})
    for section in _GRID_ONLY:
        tree.pop(section, None)
    tree["search"]["space"] = {}
    tree.get("weights", {}).clear()
    config = _finish(tree | {"name": "train"}, given)
    if searched := list(config.search.space):
        raise UserError(f"train runs one configuration, but {searched[0]} has several values. Use sweep.")
    return config


def with_settings(config: Config, settings: Params) -> Config:
    """A checked copy with other values for these override names, in every model that has them."""
    tree = config.model_dump(exclude_unset=True)
    for name, value in settings.items():
        dpath.new(tree, name, value, separator=".")
        tree["ties"].pop(name, None)
        for variant, learner in config.learners.items():
            if name in learner.defaults:
                dpath.new(tree["learners"][variant], name, value, separator=".")
                tree["learners"][variant]["ties"].pop(name, None)
    return _checked(tree)


def settings_of(given: Mapping[str, str]) -> set[str]:
    """The keys that can be overridden under these choices of groups."""
    return _known(tree_of(given))


def model_of(given: Mapping[str, str]) -> Tree:
    """The `model` section under these choices of groups, before any override."""
    return tree_of(given)["model"]


def data_keys() -> set[str]:
    return _keys("data", DataSettings) | _keys("data.columns", Columns)


def _keys(section: str, kind: type[Settings]) -> set[str]:
    return {f"{section}.{name}" for name in kind.model_fields}


def _known(tree: Tree) -> set[str]:
    """A model's settings are those in its YAML file, so that one without effect is refused."""
    known = data_keys() | _keys("split", SplitSettings) | _keys("search", Search)
    known |= {*flatten({key: value for key, value in tree.items() if key not in _GRID_ONLY}), *GROUPS}
    if tree.get("claims") or tree.get("variants"):
        known |= {"variant", "what_if"}
    if "weights" in tree:
        known |= set(WEIGHTS)
    names = (f"{group}.name" for group in GROUPS)
    derived = ("rates.", "provenance.", "learners.", "ties.")
    hidden = ("search.space.", "weights.", "model._target_", "name", TAGS, *names, *derived)
    return {name for name in known if not name.startswith(hidden)} | {f"{TAGS}NAME"}


def input_settings(given: Mapping[str, str]) -> InputSettings:
    """Compose the data and the split alone, before a model is chosen. Unknown settings outside the model are refused."""
    tree = tree_of(given)
    _apply(tree, {key: text for key, text in given.items() if not key.startswith(("model.", "optimizer."))})
    with explain_validation_errors(_known(tree)):
        return InputSettings.model_validate(resolve(tree, sections=list(InputSettings.model_fields)))


def _apply(tree: Tree, given: Mapping[str, str]) -> None:
    known = _known(tree)
    for key, text in given.items():
        if key.startswith("optimizer.") and key not in known and "optimizer.lr" not in known:
            raise UserError(f"model={tree['model'].get('name')} needs no optimizer. Leave out {key}.")
        if key == "task":
            raise UserError("task= is for compare. A sweep has its model's task: model=ials makes lists, for one.")
        if not is_known_key(key, known):
            raise unknown_setting(
                key, known, f" of model={tree['model'].get('name')}" if key.startswith("model.") else ""
            )
        if key not in (*GROUPS, "search.space"):
            override(tree, key, parse_value(key, text))


def _finish(tree: Tree, given: Mapping[str, str], earlier: Mapping[int, str] | None = None) -> Config:
    _apply(tree, given)
    if names_groups(tree.get("variants", {})):
        pinned = {*given, *settings_in(sweep_file_tree(given))}
        tree = with_learners(tree, pinned, chosen_groups(given).get("optimizer"))
    tree = resolve(with_ties(tree))
    del tree["rates"]
    return _checked(tree | {"provenance": {"arguments": dict(given), "earlier": earlier or {}}})


def is_known_key(key: str, known: Collection[str]) -> bool:
    """A tag can have any name."""
    return (f"{TAGS}NAME" if key.startswith(TAGS) else key) in known


def _checked(tree: Tree) -> Config:
    with explain_validation_errors(_known(tree)):
        config = Config.model_validate(tree)
        check(config)
    return config


def override(tree: Tree, key: str, value: Any) -> None:
    """One value pins a setting, and sweep syntax searches it."""
    space = tree["search"]["space"]
    if key.startswith(TAGS):
        tree["tracking"].setdefault("tags", {})[key.removeprefix(TAGS)] = value or ""
        return
    if any(key in settings for settings in tree.get("variants", {}).values()):
        raise UserError(f"{key} is set by this sweep's variants. Change it in a copy of the sweep's file.")
    if key == "variant" and not isinstance(value, Swept):
        space[key] = [value]
    elif key == "seed" and isinstance(value, Swept):
        tree["seeds"] = Space({key: value.text}).values(key) or [-1]
    elif not isinstance(value, Swept):
        space.pop(key, None)
        tree.get("weights", {}).pop(key, None)
        if key.startswith("data.columns"):
            role = key.removeprefix("data.columns").lstrip(".")
            key = "data.columns"
            value = with_columns(tree["data"].get("columns"), role, value)
        dpath.new(tree, key, value, separator=".")
        if key == "seed":
            tree.pop("seeds", None)
    elif key.startswith(("model.", "optimizer.", "variant")):
        space[key] = value.text
    else:
        raise UserError(f"{key}={value.text} has several values, but only model and optimizer settings are searched.")
