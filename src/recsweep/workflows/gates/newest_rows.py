"""The gates of `recsweep fit` without a test file: train on the older interactions, and test on the newest."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from recsweep.config.schema import Config
from recsweep.data import Dataset
from recsweep.data.times import format_period, normalise_times
from recsweep.errors import UserError
from recsweep.ingest.settings import DataSettings
from recsweep.serving.recipe import SavedRecipe
from recsweep.serving.saved_model import SavedModel
from recsweep.splitting.apply import split_of
from recsweep.splitting.settings import SplitSettings
from recsweep.splitting.temporal import TemporalSplitter
from recsweep.util.progress import note
from recsweep.util.text import plural
from recsweep.workflows.gates.data_change import DataChange
from recsweep.workflows.gates.gate import Gate, TooFewRows
from recsweep.workflows.steps.held_out import TestRows

_NEARLY_ALL = 0.9  # of the reference model's user-item pairs


def require_on_newest(
    gates: Sequence[Gate], config: Config, data: Dataset, train: Callable[[Dataset], SavedModel], recipe: SavedRecipe
) -> None:
    """Raise UserError unless every gate passes on the newest rows. `train` trains the `recipe` on a data set."""
    for gate in gates:
        try:
            _require(gate, config, data, train)
        except TooFewRows:
            if gate.condition.needs_a_lead or not _is_nearly_the_same(gate, data, config.data, recipe):
                raise
            note(
                f"{gate.condition} passes: too few of that model's users have newer rows to compare the two, "
                "and it has the same settings and nearly the same data."
            )


def _require(gate: Gate, config: Config, data: Dataset, train: Callable[[Dataset], SavedModel]) -> None:
    """Hold out the newest `split.test` share, or `split.days`, of the rows, train on the rest, and check the gate.

    Rows that the reference model trained on are never held out, so both models are trained up to the same time.
    """
    times = data.interactions.times
    if times is None:
        raise UserError(
            f"{gate.condition} is judged on the newest rows, and {data.name} has no times. Name them with "
            "data.columns.time=POSITION, or give newer rows as data.test_path."
        )
    is_recent = np.zeros(len(data.interactions), bool)
    newest = SplitSettings(name="temporal", folds=1, test=config.split.test, days=config.split.days)
    is_recent[split_of(data, TemporalSplitter(newest), 0).test] = True
    is_held_out = times >= times[gate.usable_rows(data, is_recent)].min()
    if is_held_out.all():
        raise TooFewRows(f"{gate.condition} cannot be judged: {data.name} has no older rows to train on. Give more.")
    times = normalise_times(times)[is_held_out]
    period = format_period(times.min(), times.max())
    note(f"For {gate.condition}, holding out {plural(len(times), 'row')}, from {period}.")
    model = train(replace(data, interactions=data.interactions[~is_held_out], is_validation=None))
    gate.require(model, data, TestRows.of_new(is_held_out, data, model))


def _is_nearly_the_same(gate: Gate, data: Dataset, settings: DataSettings, recipe: SavedRecipe) -> bool:
    """Tell whether the reference model has the same settings and nearly the same data.

    That happens when few interactions have arrived since the last fit, or when a nightly job is run twice.
    """
    if not gate.saved or gate.saved.recipe != recipe:
        return False
    change = DataChange.since(gate.saved, gate.condition.target, data, settings)
    return change.kept >= _NEARLY_ALL and not change.problem
