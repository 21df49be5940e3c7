"""The tree of settings that the chosen YAML files give before any override, including its search space.

A setting is pinned when a file or an override gives it a single value, which removes it from the search space.
"""

from collections.abc import Mapping

from recsweep.config import groups
from recsweep.config.groups import GROUPS, names_in
from recsweep.config.interpolation import Tree, is_interpolated, references, resolve
from recsweep.config.overrides import unquote
from recsweep.config.space import Params
from recsweep.config.variants import SECTIONS, settings_in
from recsweep.errors import UserError, suggest
from recsweep.models.plugins import model_class
from recsweep.util.settings import flatten

EVENT_WEIGHT_RANGE = "event_weight_range"


def chosen_groups(overrides: Mapping[str, str]) -> dict[str, str]:
    """Return the overrides that choose a config group, such as `model=fm`, as a mapping from group to choice."""
    return {group: unquote(overrides[group]) for group in GROUPS if overrides.get(group, "null") not in ("null", "[]")}


def base_tree(overrides: Mapping[str, str]) -> Tree:
    """Compose the chosen YAML files, and fill in `search.space`. The settings' `${...}` are left unresolved."""
    chosen = chosen_groups(overrides)
    tree = groups.compose_groups(chosen)
    tree["search"]["space"] = _choose_space_and_weights(tree, overrides)
    del tree["spaces"]
    if variants := tree.get("variants"):
        if not isinstance(variants, dict) or not all(isinstance(value, dict) for value in variants.values()):
            raise UserError("variants maps names to settings, as in `FM: {model: fm, model.embed_dim: 8}`. Correct it.")
        tree["variants"] = {name: flatten(settings) for name, settings in variants.items()}
        tree["search"]["space"] = {"variant": list(variants)} | tree["search"]["space"]
    return {"name": "-".join(names_in(chosen["sweeps"])) if "sweeps" in chosen else None} | tree


def is_ranking(model: Tree) -> bool:
    """Check whether a `model` section, or else the class that it names, has the ranking task."""
    return (model.get("task") or model_class(model.get("_target_")).model_fields["task"].default) == "ranking"


def _choose_space_and_weights(tree: Tree, overrides: Mapping[str, str]) -> Params:
    """Return the search space, and reduce the tree's `weights` to the ranges that go with that space.

    `search.space` is either a mapping of settings to ranges, or the name of one of the model's `spaces`. A setting that
    a file pins or ties is removed from a named space.

    `weights` holds the ranges of the interaction weights, such as `model.half_life`. `Plan` later adds those that suit
    the data to the search space.
    """
    space = overrides.get("search.space", tree["search"]["space"])
    if is_interpolated(space):
        space = resolve(tree | {"search": tree["search"] | {"space": space}})["search"]["space"]
    weights = tree.get("weights", {})
    if not isinstance(space, str):
        weights.clear()
        tree[EVENT_WEIGHT_RANGE] = None
        return _without(flatten(space), _pinned_by_sweep_files(overrides))
    spaces = {"wide": tree["spaces"]["default"]} | tree["spaces"]  # a model without a wide space uses its default one
    if space not in spaces:
        raise UserError(f"search.space={space} is not one of the model's spaces. {suggest(space, spaces)}")
    sweep_files = sweep_file_tree(overrides)
    pinned = settings_in(sweep_files).keys() - flatten(sweep_files.get("spaces", {}).get(space, {})).keys()
    settings = settings_in(tree)
    referable = {name for name in settings if not name.endswith(".name")}
    pinned |= {name for name, value in settings.items() if references(name, value) & referable}
    if "weights" in tree:
        tree["weights"] = _without(flatten(weights.get(space, {})), pinned)
    return _without(flatten(spaces[space]), pinned)


def _pinned_by_sweep_files(overrides: Mapping[str, str]) -> set[str]:
    """Return the settings that the sweep files pin. If files disagree on pinning or searching, the later one wins."""
    pinned: set[str] = set()
    for file in _sweep_files(overrides):
        space = file.get("search", {}).get("space")
        pinned |= settings_in(file).keys()
        pinned -= flatten(space).keys() if isinstance(space, dict) else set()
    return pinned


def sweep_file_sets(overrides: Mapping[str, str], group: str) -> bool:
    """Check whether a chosen sweep file picks a choice of this config group, in its `defaults` list or by name."""
    files = _sweep_files(overrides)
    entries = (entry for file in files for entry in file.get("defaults", ()) if isinstance(entry, dict))
    return any(f"override /{group}" in entry for entry in entries) or any(
        f"{group}.name" in flatten(file) for file in files
    )


def _sweep_files(overrides: Mapping[str, str]) -> list[Tree]:
    sweeps = chosen_groups(overrides).get("sweeps")
    return [groups.read_sweep_file(name) for name in (names_in(sweeps) if sweeps else ())]


def _without(space: Params, names: set[str]) -> Params:
    return {name: values for name, values in space.items() if name not in names}


def sweep_file_tree(overrides: Mapping[str, str]) -> Tree:
    """Compose the chosen sweep files without the model's and the optimizer's files."""
    sweeps = chosen_groups(overrides).get("sweeps")
    return groups.compose_groups({"sweeps": sweeps}, without=SECTIONS) if sweeps else {}
