"""From a command's overrides to its Config."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

import dpath

from recsweep.config import groups
from recsweep.config.best import read_best
from recsweep.config.checks import check
from recsweep.config.earlier import read_earlier
from recsweep.config.groups import GROUPS, names_in
from recsweep.config.interpolation import Tree, escaped, is_interpolated, references, resolved
from recsweep.config.overrides import Swept, explained, split_arguments, unknown, unquote, value_of
from recsweep.config.schema import Config, Search
from recsweep.config.space import Params, Space
from recsweep.config.variants import SECTIONS, names_groups, settings_in, with_learners, with_ties
from recsweep.data.settings import Columns, DataSettings, SplitSettings, with_columns
from recsweep.errors import UserError, suggest
from recsweep.files import expanded
from recsweep.models.ranking import WEIGHTS
from recsweep.settings import Settings, flatten

TAGS = "tracking.tags."
_GRID_ONLY = ("variants", "figure", "claims", "what_if")


def sweep_config(arguments: Iterable[str]) -> Config:
    given = split_arguments(arguments)
    if "from" not in given:
        return _finish(_composed(given), given)
    folder = path_in(given.pop("from"))
    earlier = read_earlier(folder)
    given = earlier.arguments | given
    config = _finish(_composed(given) | {"earlier": escaped(earlier.studies)}, given)
    if not earlier.studies.keys() & (config.seeds or {config.seed}):
        seeds = ",".join(map(str, earlier.studies))
        raise UserError(f"{folder} has the folds of seed={seeds}. Give that too, or leave out from=.")
    return config


def path_in(text: str) -> Path:
    """For `from=`, which is read before there are settings to refer to."""
    return expanded(resolved({"from": unquote(text)})["from"])


def train_config(arguments: Iterable[str]) -> Config:
    """A sweep of one trial: the defaults or the file given by `from=`, and the overrides."""
    given = split_arguments(arguments)
    saved = read_best(path_in(given.pop("from"))) if "from" in given else {}
    if saved and "model" in given:
        raise UserError("The file in from= names the model. Leave out model=, or leave out the file.")
    return one_configuration(saved, given)


def one_configuration(saved: Tree, given: Mapping[str, str], data: Tree | None = None) -> Config:
    """A `saved` section stands unless its group is `given`. The settings in `data` hold for any choice of data."""
    tree = _composed({"model": saved["model"]["name"], **given} if saved else given)
    for section, value in escaped(saved).items():
        if section == "search":
            tree[section] |= value
        elif section not in given:
            tree[section] = value
    tree["data"] |= escaped(data or {})
    for section in _GRID_ONLY:
        tree.pop(section, None)
    tree["search"]["space"] = {}
    tree.get("weights", {}).clear()
    config = _finish(tree | {"name": "train"}, given)
    if searched := list(config.search.space):
        raise UserError(f"train runs one configuration, but {searched[0]} has several values. Use sweep.")
    return config


def changed(config: Config, settings: Params) -> Config:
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
    return _known(_composed(given))


def model_of(given: Mapping[str, str]) -> Tree:
    """The `model` section under these choices of groups, before any override."""
    return _composed(given)["model"]


def data_keys() -> set[str]:
    return _keys("data", DataSettings) | _keys("data.columns", Columns)


def _keys(section: str, kind: type[Settings]) -> set[str]:
    return {f"{section}.{name}" for name in kind.model_fields}


def _chosen(given: Mapping[str, str]) -> dict[str, str]:
    return {group: unquote(given[group]) for group in GROUPS if given.get(group, "null") not in ("null", "[]")}


def _composed(given: Mapping[str, str]) -> Tree:
    """Before the overrides, and so with interpolations as they are written."""
    chosen = _chosen(given)
    tree = groups.compose_groups(chosen)
    tree["search"]["space"] = _space(tree, given)
    del tree["spaces"]
    if variants := tree.get("variants"):
        if not isinstance(variants, dict) or not all(isinstance(each, dict) for each in variants.values()):
            raise UserError("variants maps names to settings, as in `FM: {model: fm, model.embed_dim: 8}`. Correct it.")
        tree["variants"] = {name: flatten(settings) for name, settings in variants.items()}
        tree["search"]["space"] = {"variant": list(variants)} | tree["search"]["space"]
    return {"name": "-".join(names_in(chosen["sweeps"])) if "sweeps" in chosen else None} | tree


def _space(tree: Tree, given: Mapping[str, str]) -> Params:
    """It also settles the tree's `weights`. What is pinned or tied in a file leaves the model's spaces."""
    space = given.get("search.space", tree["search"]["space"])
    if is_interpolated(space):
        space = resolved(tree | {"search": tree["search"] | {"space": space}})["search"]["space"]
    weights = tree.get("weights", {})
    if not isinstance(space, str):
        weights.clear()
        return _without(flatten(space), _pinned_later(given))
    spaces = {"wide": tree["spaces"]["default"]} | tree["spaces"]
    if space not in spaces:
        raise UserError(f"search.space={space} is not one of the model's spaces. {suggest(space, spaces)}")
    own = _of_the_sweeps_file(given)
    pinned = settings_in(own).keys() - flatten(own.get("spaces", {}).get(space, {})).keys()
    settings = settings_in(tree)
    leaders = {name for name in settings if not name.endswith(".name")}
    pinned |= {name for name, value in settings.items() if references(name, value) & leaders}
    if "weights" in tree:
        tree["weights"] = _without(flatten(weights.get(space, {})), pinned)
    return _without(flatten(spaces[space]), pinned)


def _pinned_later(given: Mapping[str, str]) -> set[str]:
    """A sweep's file can pin what a file before it searches."""
    pinned: set[str] = set()
    sweeps = _chosen(given).get("sweeps")
    for own in map(groups.own_lines, names_in(sweeps) if sweeps else ()):
        space = own.get("search", {}).get("space")
        pinned |= settings_in(own).keys()
        pinned -= flatten(space).keys() if isinstance(space, dict) else set()
    return pinned


def _without(space: Params, names: set[str]) -> Params:
    return {name: values for name, values in space.items() if name not in names}


def _of_the_sweeps_file(given: Mapping[str, str]) -> Tree:
    """Without what the model's and the optimizer's files say."""
    sweeps = _chosen(given).get("sweeps")
    return groups.compose_groups({"sweeps": sweeps}, without=SECTIONS) if sweeps else {}


def _known(tree: Tree) -> set[str]:
    """A model's settings are those in its YAML file, so that one without effect is refused."""
    known = data_keys() | _keys("split", SplitSettings) | _keys("search", Search)
    known |= {*flatten({key: value for key, value in tree.items() if key not in _GRID_ONLY}), *GROUPS}
    if tree.get("claims") or tree.get("variants"):
        known |= {"variant", "what_if"}
    if "weights" in tree:
        known |= set(WEIGHTS)
    names = (f"{group}.name" for group in GROUPS)
    derived = ("rates.", "arguments.", "earlier.", "learners.", "ties.")
    hidden = ("search.space.", "weights.", "model._target_", "name", TAGS, *names, *derived)
    return {name for name in known if not name.startswith(hidden)} | {f"{TAGS}NAME"}


def _finish(tree: Tree, given: Mapping[str, str]) -> Config:
    known = _known(tree)
    for key, text in given.items():
        if key.startswith("optimizer.") and key not in known and "optimizer.lr" not in known:
            raise UserError(f"model={tree['model'].get('name')} needs no optimizer. Leave out {key}.")
        if key == "task":
            raise UserError("task= is for compare. A sweep has its model's task: model=ials makes lists, for one.")
        if not is_among(key, known):
            raise unknown(key, known, f" of model={tree['model'].get('name')}" if key.startswith("model.") else "")
        if key not in (*GROUPS, "search.space"):
            override(tree, key, value_of(key, text))
    if names_groups(tree.get("variants", {})):
        pinned = {*given, *settings_in(_of_the_sweeps_file(given))}
        tree = with_learners(tree, pinned, _chosen(given).get("optimizer"))
    tree = resolved(with_ties(tree))
    del tree["rates"]
    return _checked(tree | {"arguments": dict(given)})


def is_among(key: str, known: Collection[str]) -> bool:
    """A tag can have any name."""
    return (f"{TAGS}NAME" if key.startswith(TAGS) else key) in known


def _checked(tree: Tree) -> Config:
    with explained(_known(tree)):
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
