"""Preparing a tree's variants and ties for the trials.

A variant is a named set of hyperparameters in a sweep file. It may also choose a different model or optimizer.
"""

from collections.abc import Mapping
from typing import Any

from recsweep.config import groups
from recsweep.config.interpolation import Tree, escape, resolve, ties_in
from recsweep.errors import UserError
from recsweep.util.settings import flatten, set_setting

SECTIONS = ("model", "optimizer")
_NEVER_INHERITED = ("model._target_", "model.name", "model.task", "optimizer.name")


def settings_in(tree: Tree) -> dict[str, Any]:
    """Return the settings of the tree's model and optimizer, by override name."""
    return flatten({section: tree[section] for section in SECTIONS if isinstance(tree.get(section), dict)})


def variants_choose_groups(variants: Mapping[str, Tree]) -> bool:
    """Check whether any variant chooses a model or an optimizer."""
    return any(section in settings for settings in variants.values() for section in SECTIONS)


def with_learners(tree: Tree, pinned: set[str], optimizer: str | None) -> Tree:
    """Add a resolved entry to the tree's `learners` for each variant that chooses a model or an optimizer.

    The sweep's `pinned` settings, and any `optimizer` that it chose, apply to every variant's model that has them.
    """
    pins = {name: value for name, value in settings_in(tree).items() if name in pinned and name not in _NEVER_INHERITED}
    default = settings_in(groups.compose_groups({"model": tree["model"]["name"]})).get("optimizer.name")
    if (in_use := settings_in(tree).get("optimizer.name")) != default:  # the sweep file chose an optimizer
        optimizer = in_use
    variants = {}
    learners = {}
    for name, settings in tree["variants"].items():
        variants[name] = {key: value for key, value in settings.items() if key not in SECTIONS}
        if chosen := {group: str(settings[group]) for group in SECTIONS if group in settings}:
            sections = _compose_learner({"model": tree["model"]["name"]} | chosen, optimizer)
            if "model" not in chosen:
                sections["model"] = dict(tree["model"])
            elif sections["model"].get("task") == "click":  # FM and LR take the sweep's task
                sections["model"]["task"] = tree["model"].get("task", "rating")
            for key in pins.keys() & settings_in(sections).keys():
                set_setting(sections, key, pins[key])
            learners[name] = _resolve_learner(tree | sections, _varying(tree))
    return tree | {"variants": variants, "learners": escape(learners)}


def with_ties(tree: Tree) -> Tree:
    """Copy the tree's ties to `ties`, escaped, so that they survive resolving and each trial can resolve them.

    Only the settings of the model and the optimizer can be tied. No setting can refer to a seed with several values.
    """
    varying = _varying(tree)
    learner_settings = settings_in(tree)
    ties = ties_in(learner_settings, varying)
    others = flatten({key: value for key, value in tree.items() if key not in (*SECTIONS, "variants", "learners")})
    varying_seed = {"seed"} if tree.get("seeds") else set()
    if invalid := ties_in(others, {*varying, *ties}) or ties_in(learner_settings | others, varying_seed):
        name, text = next(iter(invalid.items()))
        raise UserError(f"{name} is {text}, but that refers to several values. Set {name} to a plain value.")
    variants = {
        name: settings | escape(ties_in(settings, {*varying, *ties}))
        for name, settings in tree.get("variants", {}).items()
    }
    return tree | {"ties": escape(ties), "variants": variants}


def _varying(tree: Tree) -> set[str]:
    """Return the names of the settings that can differ between trials."""
    in_variants = (name for settings in tree.get("variants", {}).values() for name in settings)
    what_if = flatten((tree.get("what_if") or {}).get("settings", {}))
    return {*tree["search"]["space"], *tree.get("weights", {}), *in_variants, *what_if} - {*SECTIONS, "variant"}


def _compose_learner(chosen: dict[str, str], optimizer: str | None) -> Tree:
    """Compose a variant's model and optimizer. `optimizer` is the default choice, if the model uses one."""
    tree = groups.compose_groups(chosen)
    if optimizer and "optimizer.lr" in settings_in(tree):
        tree = groups.compose_groups({"optimizer": optimizer} | chosen)
    return {section: tree.get(section) for section in (*SECTIONS, "rates")}


def _resolve_learner(tree: Tree, varying: set[str]) -> Tree:
    resolved = resolve({key: value for key, value in tree.items() if key in (*SECTIONS, "rates", "seed", "data")})
    return {"model": resolved["model"], "optimizer": resolved["optimizer"], "ties": ties_in(settings_in(tree), varying)}
