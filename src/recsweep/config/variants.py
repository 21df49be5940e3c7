"""Variants that name a model or an optimizer of their own, and the ties of a configuration."""

from collections.abc import Mapping
from typing import Any

import dpath

from recsweep.config import groups
from recsweep.config.interpolation import Tree, escape, resolve, ties_in
from recsweep.errors import UserError
from recsweep.util.settings import flatten

SECTIONS = ("model", "optimizer")
_OF_THE_MODEL = ("model._target_", "model.name", "model.task", "optimizer.name")


def settings_in(tree: Tree) -> dict[str, Any]:
    """Those of the model and the optimizer, by override name."""
    return flatten({section: tree[section] for section in SECTIONS if isinstance(tree.get(section), dict)})


def names_groups(variants: Mapping[str, Tree]) -> bool:
    return any(section in settings for settings in variants.values() for section in SECTIONS)


def with_learners(tree: Tree, pinned: set[str], optimizer: str | None) -> Tree:
    """Each variant's `model: NAME` becomes a section of `learners`, which is resolved already.

    The settings that the sweep has `pinned`, and any `optimizer` that it chose, reach every model that has them.
    """
    pins = {name: value for name, value in settings_in(tree).items() if name in pinned and name not in _OF_THE_MODEL}
    usual = settings_in(groups.compose_groups({"model": tree["model"]["name"]})).get("optimizer.name")
    if (in_use := settings_in(tree).get("optimizer.name")) != usual:  # its file chose one
        optimizer = in_use
    variants = {}
    learners = {}
    for name, settings in tree["variants"].items():
        variants[name] = {key: value for key, value in settings.items() if key not in SECTIONS}
        if chosen := {group: str(settings[group]) for group in SECTIONS if group in settings}:
            own = _composed({"model": tree["model"]["name"]} | chosen, optimizer)
            if "model" not in chosen:
                own["model"] = dict(tree["model"])
            elif own["model"].get("task") == "click":  # it goes along with the others
                own["model"]["task"] = tree["model"].get("task", "rating")
            for key in pins.keys() & settings_in(own).keys():
                dpath.new(own, key, pins[key], separator=".")
            learners[name] = _learner(tree | own, _varying(tree))
    return tree | {"variants": variants, "learners": escape(learners)}


def with_ties(tree: Tree) -> Tree:
    """The ties are set aside as they were written, so that resolving the tree leaves them for the trials."""
    varying = _varying(tree)
    own = settings_in(tree)
    ties = ties_in(own, varying)
    others = flatten({key: value for key, value in tree.items() if key not in (*SECTIONS, "variants", "learners")})
    for settings, leaders in ((others, {*varying, *ties}), (own | others, {"seed"} if tree.get("seeds") else set())):
        if loose := ties_in(settings, leaders):
            name, text = next(iter(loose.items()))
            raise UserError(f"{name} is {text}, but what that refers to has several values. Give {name} its own.")
    variants = {
        name: settings | escape(ties_in(settings, {*varying, *ties}))
        for name, settings in tree.get("variants", {}).items()
    }
    return tree | {"ties": escape(ties), "variants": variants}


def _varying(tree: Tree) -> set[str]:
    in_variants = (name for settings in tree.get("variants", {}).values() for name in settings)
    what_if = flatten((tree.get("what_if") or {}).get("settings", {}))
    return {*tree["search"]["space"], *tree.get("weights", {}), *in_variants, *what_if} - {*SECTIONS, "variant"}


def _composed(chosen: dict[str, str], optimizer: str | None) -> Tree:
    own = groups.compose_groups(chosen)
    if optimizer and "optimizer.lr" in settings_in(own):
        own = groups.compose_groups({"optimizer": optimizer} | chosen)
    return {section: own.get(section) for section in (*SECTIONS, "rates")}


def _learner(tree: Tree, varying: set[str]) -> Tree:
    whole = resolve({key: value for key, value in tree.items() if key in (*SECTIONS, "rates", "seed", "data")})
    return {"model": whole["model"], "optimizer": whole["optimizer"], "ties": ties_in(settings_in(tree), varying)}
