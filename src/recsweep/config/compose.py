"""From a command's overrides to its Config."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml

from recsweep.config.groups import GROUPS, compose_groups
from recsweep.config.overrides import Swept, explained, split_arguments, unknown, unquote, value_of
from recsweep.config.schema import Config, Search
from recsweep.config.space import Space
from recsweep.data.settings import Columns, DataSettings, SplitSettings
from recsweep.errors import UserError, first_line, suggest
from recsweep.files import expanded
from recsweep.settings import Settings, assign, flatten

Tree = dict[str, Any]
_GRID_ONLY = ("variants", "figure", "claims", "what_if")


def sweep_config(arguments: Iterable[str]) -> Config:
    given = split_arguments(arguments)
    return _finish(_composed(given), given)


def train_config(arguments: Iterable[str]) -> Config:
    """A sweep of one trial: the defaults or the file given by `from=`, and the overrides."""
    given = split_arguments(arguments)
    saved = _read_saved(expanded(unquote(given.pop("from")))) if "from" in given else {}
    if saved and "model" in given:
        raise UserError("The file in from= names the model. Leave out model=, or leave out the file.")
    tree = _composed(({"model": saved["model"]["name"]} if saved else {}) | given)
    for section, value in saved.items():
        if section not in given:
            tree[section] = tree[section] | value if section == "search" else value
    for section in _GRID_ONLY:
        tree.pop(section, None)
    tree["search"]["space"] = {}
    config = _finish(tree | {"name": "train"}, given)
    if len(config.space):
        raise UserError(f"train runs one configuration, but {next(iter(config.space))} has several values. Use sweep.")
    return config


def settings_of(given: Mapping[str, str]) -> set[str]:
    """The keys that can be overridden under these choices of groups."""
    return _known(_composed(given))


def _composed(given: Mapping[str, str]) -> Tree:
    chosen = {group: unquote(given[group]) for group in GROUPS if given.get(group, "null") != "null"}
    tree = compose_groups(chosen)
    if not isinstance(tree.get("model"), dict) or "model" in tree["model"] or "sweeps" in tree:
        raise UserError("A file in conf/model or sweeps must begin with the line `# @package _global_`. Add it.")
    del tree["rates"]
    spaces, space = tree.pop("spaces"), given.get("search.space", tree["search"]["space"])
    spaces.setdefault("wide", spaces["default"])
    if isinstance(space, str) and space not in spaces:
        raise UserError(f"search.space={space} is not one of the model's spaces. {suggest(space, spaces)}")
    space = flatten(spaces[space] if isinstance(space, str) else space)
    tree["search"]["space"] = ({"variant": list(tree["variants"])} if tree.get("variants") else {}) | space
    return {"name": chosen.get("sweeps")} | tree


def _known(tree: Tree) -> set[str]:
    """A model's settings are those in its YAML file, so that one without effect is refused."""
    sections: dict[str, type[Settings]] = {
        "data": DataSettings,
        "data.columns": Columns,
        "split": SplitSettings,
        "search": Search,
    }
    known = {f"{section}.{name}" for section, kind in sections.items() for name in kind.model_fields}
    known |= {*flatten({key: value for key, value in tree.items() if key not in _GRID_ONLY}), *GROUPS}
    known |= {"variant", "what_if"} if tree.get("claims") or tree.get("variants") else set()
    hidden = ("search.space.", "model._target_", "model.name", "optimizer.name", "data.name", "split.name", "name")
    return {name for name in known if not name.startswith(hidden)}


def _finish(tree: Tree, given: Mapping[str, str]) -> Config:
    known = _known(tree)
    for key, text in given.items():
        if key.startswith("optimizer.") and not tree.get("optimizer"):
            raise UserError(f"model={tree['model'].get('name')} needs no optimizer. Leave out {key}.")
        if key not in known:
            raise unknown(key, known, f" of model={tree['model'].get('name')}" if key.startswith("model.") else "")
        if key not in (*GROUPS, "search.space"):
            _override(tree, key, value_of(key, text))
    with explained(known):
        return Config.model_validate(tree)


def _override(tree: Tree, key: str, value: Any) -> None:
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
        assign(tree, key, value)
        if key == "seed":
            tree.pop("seeds", None)
    elif key.startswith(("model.", "optimizer.", "variant")):
        space[key] = value.text
    else:
        raise UserError(f"{key}={value.text} has several values, but only model and optimizer settings are searched.")


def _read_saved(path: Path) -> Tree:
    path = path / "best.yaml" if path.is_dir() else path
    try:
        tree = yaml.safe_load(path.read_bytes())
    except (OSError, yaml.YAMLError) as error:
        raise UserError(f"Cannot read {path}: {first_line(error)}. Give the best.yaml of a run.") from error
    model = tree.get("model") if isinstance(tree, dict) else None
    if not isinstance(model, dict) or "name" not in model or not isinstance(tree.get("search", {}), dict):
        raise UserError(f"{path} is not a whole configuration. Give the best.yaml of a run.")
    return tree
