"""The settings `model.event_weights.NAME`, which a ranking model has for each event type besides the target."""

from collections.abc import Mapping

from recsweep.config.interpolation import Tree, resolve
from recsweep.config.tree import EVENT_WEIGHT_RANGE, is_ranking
from recsweep.errors import UserError, suggest
from recsweep.ingest.settings import DataSettings
from recsweep.models.base import DEFAULT_EVENT_WEIGHT, EVENT_WEIGHTS
from recsweep.util.text import event_name


def add_event_weights(tree: Tree, tuned: Mapping[str, float]) -> None:
    """Give the tree's models a weight for each event type, and search those that nothing fixes.

    `tuned` has the weights of an earlier run, whose data may have had other types.
    """
    values = tree.pop(EVENT_WEIGHT_RANGE)
    space = tree["search"]["space"]
    fixed = {event_name(str(name)): weight for name, weight in tree["model"].pop("event_weights", {}).items()}
    searched = [name.removeprefix(EVENT_WEIGHTS) for name in space if name.startswith(EVENT_WEIGHTS)]
    data = _event_settings(tree)
    for name in (*fixed, *searched):
        _require_type(name, data)
    if not (data.other_events and is_ranking(tree["model"])):
        return
    weights = {name: tuned.get(name, DEFAULT_EVENT_WEIGHT) for name in data.other_events} | fixed
    for learner in (tree, *tree.get("learners", {}).values()):
        learner["model"]["event_weights"] = dict(weights)
    set_by_variants = {name for settings in tree.get("variants", {}).values() for name in settings}
    for name in weights if values else ():
        if name not in fixed and f"{EVENT_WEIGHTS}{name}" not in set_by_variants:
            space.setdefault(f"{EVENT_WEIGHTS}{name}", list(values))


def _event_settings(tree: Tree) -> DataSettings:
    data = resolve(tree, sections=["data"])["data"] if tree["data"].get("target") else {}
    return DataSettings(name="file", events=data.get("events"), target=data.get("target"))


def _require_type(name: str, data: DataSettings) -> None:
    setting = f"{EVENT_WEIGHTS}{name}"
    if name in (data.target or ()):
        raise UserError(f"{name} is a target event, whose weight is always 1. Leave out {setting}.")
    if not data.other_events:
        raise UserError(f"{setting} needs a log with event types besides those of data.target. Leave it out.")
    if name not in data.other_events:
        raise UserError(f"{setting} names no event type that is in use. {suggest(name, data.other_events)}")
