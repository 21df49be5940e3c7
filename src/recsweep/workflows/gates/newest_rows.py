"""The gates of a `fit` without a test file: its settings are trained on the older rows, and judged on the newest."""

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
from recsweep.splitting.apply import rows_tested
from recsweep.splitting.settings import SplitSettings
from recsweep.splitting.temporal import TemporalSplitter
from recsweep.util.progress import note
from recsweep.util.text import plural
from recsweep.workflows.gates.data_change import DataChange
from recsweep.workflows.gates.gate import Gate, TooFewRows

_NEARLY_ALL = 0.9


def require_on_newest(
    gates: Sequence[Gate], config: Config, data: Dataset, train: Callable[[Dataset], SavedModel], recipe: SavedRecipe
) -> None:
    """Check each gate. `train` trains the `recipe` on a data set."""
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
    """The last `split.test` of the rows are held out, but none that a reference model has: both then train up to one time."""
    times = data.interactions.times
    if times is None:
        raise UserError(
            f"{gate.condition} is judged on the newest rows, and {data.name} has no times. Name them with "
            "data.columns.time=POSITION, or give newer rows as data.test_path."
        )
    is_recent = np.zeros(len(data.interactions), bool)
    is_recent[rows_tested(data, TemporalSplitter(SplitSettings(name="temporal", test=config.split.test)), 0)] = True
    is_held_out = times >= times[gate.usable_rows(data, is_recent)].min()
    if is_held_out.all():
        raise TooFewRows(f"{gate.condition} cannot be judged: {data.name} has no older rows to train on. Give more.")
    times = normalise_times(times)[is_held_out]
    note(
        f"For {gate.condition}, holding out {plural(len(times), 'row')}, from {format_period(times.min(), times.max())}."
    )
    older = replace(data, interactions=data.interactions[~is_held_out])
    gate.require(train(older), data, is_held_out)


def _is_nearly_the_same(gate: Gate, data: Dataset, reading: DataSettings, recipe: SavedRecipe) -> bool:
    """Whether the reference is this model but for a few rows, as on a quiet night or when a night's job is run again."""
    if not gate.saved or gate.saved.recipe != recipe:
        return False
    change = DataChange.since(gate.saved, gate.condition.target, data, reading)
    return change.kept >= _NEARLY_ALL and not change.fault
