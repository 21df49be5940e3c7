"""What the chosen YAML files say before any override, with the search space that they amount to."""

from collections.abc import Mapping

from recsweep.config import groups
from recsweep.config.groups import GROUPS, names_in
from recsweep.config.interpolation import Tree, is_interpolated, references, resolve
from recsweep.config.overrides import unquote
from recsweep.config.space import Params
from recsweep.config.variants import SECTIONS, settings_in
from recsweep.errors import UserError, suggest
from recsweep.util.settings import flatten


def chosen_groups(given: Mapping[str, str]) -> dict[str, str]:
    return {group: unquote(given[group]) for group in GROUPS if given.get(group, "null") not in ("null", "[]")}


def tree_of(given: Mapping[str, str]) -> Tree:
    """Its interpolations are as they were written."""
    chosen = chosen_groups(given)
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
        space = resolve(tree | {"search": tree["search"] | {"space": space}})["search"]["space"]
    weights = tree.get("weights", {})
    if not isinstance(space, str):
        weights.clear()
        return _without(flatten(space), _pinned_later(given))
    spaces = {"wide": tree["spaces"]["default"]} | tree["spaces"]
    if space not in spaces:
        raise UserError(f"search.space={space} is not one of the model's spaces. {suggest(space, spaces)}")
    own = sweep_file_tree(given)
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
    sweeps = chosen_groups(given).get("sweeps")
    for own in map(groups.own_lines, names_in(sweeps) if sweeps else ()):
        space = own.get("search", {}).get("space")
        pinned |= settings_in(own).keys()
        pinned -= flatten(space).keys() if isinstance(space, dict) else set()
    return pinned


def _without(space: Params, names: set[str]) -> Params:
    return {name: values for name, values in space.items() if name not in names}


def sweep_file_tree(given: Mapping[str, str]) -> Tree:
    """Without what the model's and the optimizer's files say."""
    sweeps = chosen_groups(given).get("sweeps")
    return groups.compose_groups({"sweeps": sweeps}, without=SECTIONS) if sweeps else {}
