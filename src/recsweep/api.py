"""The Python API: sweep a DataFrame, and load a model."""

import os
from typing import TYPE_CHECKING

import pandas as pd

from recsweep.errors import UserError
from recsweep.serving.recommender import Recommender
from recsweep.serving.saved_model import SavedModel
from recsweep.util.files import expand_path
from recsweep.util.process import process_settings

if TYPE_CHECKING:
    from recsweep.report.result import SweepResult


def sweep(
    ratings: pd.DataFrame,
    *overrides: str,
    test: pd.DataFrame | None = None,
    users: pd.DataFrame | None = None,
    items: pd.DataFrame | None = None,
) -> "SweepResult":
    """Run `recsweep sweep` on a DataFrame, with the command line's overrides.

    The tables stand in for `data.path`, `data.test_path`, `data.user_path` and `data.item_path`.
    Calls from several threads take turns.
    """
    if not isinstance(ratings, pd.DataFrame):
        raise UserError(f"sweep takes a pandas DataFrame first, not {type(ratings).__name__}. Overrides follow it.")
    for name, table in {"test": test, "users": users, "items": items}.items():
        if not isinstance(table, pd.DataFrame | None):
            raise UserError(f"{name}= takes a pandas DataFrame, not {type(table).__name__}.")
    if not all(isinstance(override, str) for override in overrides):
        raise UserError('Each override is a text of its own, as in sweep(ratings, "model=fm", "seed=1").')
    with process_settings():
        from recsweep.config.compose import sweep_config
        from recsweep.config.default_model import MODEL_FOR_LOGS, with_default_model
        from recsweep.config.overrides import public_argument
        from recsweep.ingest.load import Frames
        from recsweep.workflows.gates.gate import gate_of
        from recsweep.workflows.steps.inputs import load_data
        from recsweep.workflows.sweep import run_sweep

        groups = ["data=file"] if test is None else ["data=file", "split=given"]
        frames = Frames(ratings, test, users, items)
        arguments, parsed = with_default_model([*groups, *overrides], MODEL_FOR_LOGS, frames)
        config = sweep_config(arguments)
        if config.seeds:
            raise UserError("sweep takes one seed. Call it once for each.")
        data = load_data(config, frames=frames, parsed=parsed)
        gate = gate_of(config, data)
        shown = [repr(public_argument(override)) for override in overrides]
        result = run_sweep(config, data, f"recsweep.sweep({', '.join(['ratings', *shown])})")
        gate(result)
    return result


def load(folder: str | os.PathLike[str]) -> Recommender:
    """The model in a run's output folder."""
    return Recommender(SavedModel.load(expand_path(folder)))
