"""From a command's overrides to its Config."""

from collections.abc import Iterable, Mapping
from typing import Any

import dpath

from recsweep.config.best import read_best
from recsweep.config.checks import check
from recsweep.config.groups import GROUPS, compose_groups
from recsweep.config.overrides import Swept, explained, split_arguments, unknown, unquote, value_of
from recsweep.config.schema import Config, Search
from recsweep.config.space import Params, Space
from recsweep.data.settings import Columns, DataSettings, SplitSettings, with_columns
from recsweep.errors import UserError, suggest
from recsweep.files import expanded
from recsweep.models.ranking import WEIGHTS
from recsweep.settings import Settings, flatten

Tree = dict[str, Any]
_GRID_ONLY = ("variants", "figure", "claims", "what_if")


def sweep_config(arguments: Iterable[str]) -> Config:
    given = split_arguments(arguments)
    return _finish(_composed(given), given)


def train_config(arguments: Iterable[str]) -> Config:
    """A sweep of one trial: the defaults or the file given by `from=`, and the overrides."""
    given = split_arguments(arguments)
    saved = read_best(expanded(unquote(given.pop("from")))) if "from" in given else {}
    if saved and "model" in given:
        raise UserError("The file in from= names the model. Leave out model=, or leave out the file.")
    return one_configuration(saved, given)


def one_configuration(saved: Tree, given: Mapping[str, str], data: Tree | None = None) -> Config:
    """A `saved` section stands unless its group is `given`. The settings in `data` hold for any choice of data."""
    tree = _composed({"model": saved["model"]["name"], **given} if saved else given)
    for section, value in saved.items():
        if section == "search":
            tree[section] |= value
        elif section not in given:
            tree[section] = value
    tree["data"] |= data or {}
    for section in _GRID_ONLY:
        tree.pop(section, None)
    tree["search"]["space"] = {}
    tree.get("weights", {}).clear()
    config = _finish(tree | {"name": "train"}, given)
    if searched := list(config.search.space):
        raise UserError(f"train runs one configuration, but {searched[0]} has several values. Use sweep.")
    return config


def changed(config: Config, settings: Params) -> Config:
    """A checked copy with other values for these override names."""
    tree = config.model_dump(exclude_unset=True)
    for name, value in settings.items():
        dpath.new(tree, name, value, separator=".")
    return _checked(tree)


def settings_of(given: Mapping[str, str]) -> set[str]:
    """The keys that can be overridden under these choices of groups."""
    return _known(_composed(given))


def model_of(given: Mapping[str, str]) -> Tree:
    """The `model` section under these choices of groups, before any override."""
    return _composed(given)["model"]


def data_keys() -> set[str]:
    return _keys("data", DataSettings) | _keys("data.columns", Columns)


def _keys(section: str, kind: type[Settings]) -> set[str]:
    return {f"{section}.{name}" for name in kind.model_fields}


def _composed(given: Mapping[str, str]) -> Tree:
    chosen = {group: unquote(given[group]) for group in GROUPS if given.get(group, "null") != "null"}
    tree = compose_groups(chosen)
    if not isinstance(tree.get("model"), dict) or "model" in tree["model"] or "sweeps" in tree:
        raise UserError("A file in conf/model or sweeps must begin with the line `# @package _global_`. Add it.")
    del tree["rates"]
    space = given.get("search.space", tree["search"]["space"])
    spaces = tree.pop("spaces")
    spaces.setdefault("wide", spaces["default"])
    if isinstance(space, str) and space not in spaces:
        raise UserError(f"search.space={space} is not one of the model's spaces. {suggest(space, spaces)}")
    if "weights" in tree:
        tree["weights"] = flatten(tree["weights"].get(space, {})) if isinstance(space, str) else {}
    space = flatten(spaces[space] if isinstance(space, str) else space)
    if tree.get("variants"):
        space = {"variant": list(tree["variants"])} | space
    tree["search"]["space"] = space
    return {"name": chosen.get("sweeps")} | tree


def _known(tree: Tree) -> set[str]:
    """A model's settings are those in its YAML file, so that one without effect is refused."""
    known = data_keys() | _keys("split", SplitSettings) | _keys("search", Search)
    known |= {*flatten({key: value for key, value in tree.items() if key not in _GRID_ONLY}), *GROUPS}
    if tree.get("claims") or tree.get("variants"):
        known |= {"variant", "what_if"}
    if "weights" in tree:
        known |= set(WEIGHTS)
    names = (f"{group}.name" for group in GROUPS)
    hidden = ("search.space.", "weights.", "model._target_", "name", *names)
    return {name for name in known if not name.startswith(hidden)}


def _finish(tree: Tree, given: Mapping[str, str]) -> Config:
    known = _known(tree)
    for key, text in given.items():
        if key.startswith("optimizer.") and key not in known and "optimizer.lr" not in known:
            raise UserError(f"model={tree['model'].get('name')} needs no optimizer. Leave out {key}.")
        if key == "task":
            raise UserError("task= is for compare. A sweep has its model's task: model=ials makes lists, for one.")
        if key not in known:
            raise unknown(key, known, f" of model={tree['model'].get('name')}" if key.startswith("model.") else "")
        if key not in (*GROUPS, "search.space"):
            override(tree, key, value_of(key, text))
    return _checked(tree)


def _checked(tree: Tree) -> Config:
    with explained(_known(tree)):
        config = Config.model_validate(tree)
        check(config)
    return config


def override(tree: Tree, key: str, value: Any) -> None:
    """One value pins a setting, and sweep syntax searches it."""
    space = tree["search"]["space"]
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
