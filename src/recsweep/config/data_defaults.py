"""The defaults that depend on the data: the model, the event types, the split and what it predicts.

A command that may rank items therefore reads its file before its configuration is composed. Each default is added to
the arguments as an override, so that it is recorded with the run.
"""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from recsweep.config.compose import input_settings
from recsweep.config.overrides import parse_value, split_arguments
from recsweep.config.schema import InputSettings
from recsweep.config.tree import base_tree, chosen_groups, is_ranking, sweep_file_sets
from recsweep.ingest.settings import DataSettings, Times
from recsweep.splitting.temporal import TemporalSplitter
from recsweep.util.progress import note

if TYPE_CHECKING:
    from recsweep.ingest.load import Frames, ParsedInput
    from recsweep.ingest.table_reader import ParsedTable

MODEL_FOR_LOGS = "model=ials"
TASK_FOR_LOGS = "task=ranking"
_FEW = 0.2  # of the users


class Completed(NamedTuple):
    """A command's arguments with their defaults, and the interactions if they had to be read for that."""

    arguments: list[str]
    parsed: "ParsedInput | None" = None

    @property
    def has_times(self) -> bool:
        """Whether times were read."""
        return self.parsed is not None and self.parsed.table.interactions.times is not None


def with_data_defaults(arguments: Sequence[str], default_for_logs: str, frames: "Frames | None" = None) -> Completed:
    """Add an override for each default that the data decides, and announce it.

    `default_for_logs` is the override that chooses a model for implicit feedback, if the command names none.
    """
    overrides = split_arguments(arguments)
    names_a_model = _names_a_model(overrides)
    if "from" in overrides or (names_a_model and not _ranks(overrides)):
        return Completed(list(arguments))
    settings = input_settings(_without_models(overrides))
    follows_time = settings.splitter.follows_time
    if not (frames or _may_be_a_log(settings.data) or (names_a_model and follows_time)):
        return Completed(list(arguments))
    from recsweep.ingest.load import read_input

    parsed = read_input(settings.data, frames, Times.REQUIRED if follows_time else Times.UNUSED)
    is_log = parsed.table.kind == "log"
    added = []
    if is_log and not names_a_model:
        note(f"For implicit feedback, the default is {default_for_logs}.")
        added.append(default_for_logs)
    if parsed.table.events.target and not settings.data.events:
        added.append(f"data.events=[{','.join(parsed.table.events.names)}]")
    if is_log and parsed.table.interactions.times is not None and not _names_a_split(overrides, settings):
        note("For implicit feedback with times, the default is split=temporal.")
        added.append("split=temporal")
        settings = input_settings(_without_models(overrides) | {"split": "temporal"})
    if (is_log or names_a_model) and _has_few_returning_users(settings, parsed.table):
        added.append("split.target=last")
    predicts_last = "split.target=last" in added or settings.split.target == "last"
    if predicts_last and "ties" not in settings.data.model_fields_set and _has_one_time_for_each_user(parsed.table):
        added.append("data.ties=order")
    return Completed([*arguments, *added], parsed)


def _without_models(overrides: Mapping[str, str]) -> dict[str, str]:
    """Leave out the overrides with which a command chooses its models, which may be several."""
    return {key: text for key, text in overrides.items() if key not in ("model", "models", "task", "optimizer")}


def _names_a_model(overrides: Mapping[str, str]) -> bool:
    """Check whether the overrides decide the model. A sweep file that changes the `model` section counts."""
    if "model" in chosen_groups(overrides) or overrides.keys() & {"models", "task"}:
        return True
    return "sweeps" in overrides and base_tree(overrides)["model"] != base_tree({})["model"]


def _ranks(overrides: Mapping[str, str]) -> bool:
    """Check whether the overrides choose the ranking task, or a model whose task that is."""
    if task := overrides.get("model.task") or overrides.get("task"):
        return task == "ranking"
    names = parse_value("models", overrides.get("models") or overrides.get("model", "null")) or ["null"]
    return any(is_ranking(base_tree(_without_models(overrides) | {"model": name})["model"]) for name in names)


def _may_be_a_log(data: DataSettings) -> bool:
    """Check whether the data can be read, and may be implicit feedback. A named data set has ratings."""
    drops_ratings = data.columns.rating is False or data.columns.count is not None or data.min_rating is not None
    return data.path is not None or (data.name != "file" and drops_ratings)


def _names_a_split(overrides: Mapping[str, str], settings: InputSettings) -> bool:
    """Check whether the command or a sweep file chooses the split, or has a setting that only other splits use."""
    in_overrides = "split" in chosen_groups(overrides) or "split.shuffle" in overrides
    has_files = settings.data.test_path is not None or settings.data.validation_path is not None
    is_changed = settings.split.name != "holdout" or settings.split.shuffle is not True
    return in_overrides or has_files or is_changed or sweep_file_sets(overrides, "split")


def _has_few_returning_users(settings: InputSettings, table: "ParsedTable") -> bool:
    """Check whether a temporal split with no `target` could score few of its test users, and say so if it could."""
    splitter = settings.splitter
    if not isinstance(splitter, TemporalSplitter) or "target" in settings.split.model_fields_set:
        return False
    returning, tested = splitter.returning_users(table.interactions, table.name)
    if returning >= _FEW * tested:
        return False
    note(
        f"Only {returning:,} of the {tested:,} users in the test period have an earlier history, so the default is "
        "split.target=last: each user's last interaction is predicted from their earlier ones."
    )
    return True


def _has_one_time_for_each_user(table: "ParsedTable") -> bool:
    """Check whether most users are a single basket, which has nothing before it to predict from. If so, say so."""
    from recsweep.data.baskets import earlier_baskets

    rows = table.interactions
    with_several_rows = np.count_nonzero(np.bincount(rows.users) > 1)
    if len(np.unique(rows.users[earlier_baskets(rows, ties_together=True) > 0])) >= _FEW * with_several_rows:
        return False
    note("Most users have one time for all their rows, so the default is data.ties=order: the file gives their order.")
    return True
