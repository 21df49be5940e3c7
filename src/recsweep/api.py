"""The Python API: sweep a DataFrame, and load a model."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from recsweep.errors import UserError, redact
from recsweep.serving.recommender import Recommender
from recsweep.serving.saved import SavedModel

if TYPE_CHECKING:
    from recsweep.report.outcome import Outcome


def sweep(
    ratings: pd.DataFrame,
    *overrides: str,
    test: pd.DataFrame | None = None,
    users: pd.DataFrame | None = None,
    items: pd.DataFrame | None = None,
) -> "Outcome":
    """Run `recsweep sweep` on a DataFrame, with the command line's overrides.

    The tables stand in for `data.path`, `data.test_path`, `data.user_path` and `data.item_path`.
    """
    from recsweep.config.compose import sweep_config
    from recsweep.data.load import Frames
    from recsweep.workflows.inputs import load_data
    from recsweep.workflows.sweep import require_gain, run_sweep

    if not isinstance(ratings, pd.DataFrame):
        raise UserError(f"sweep takes a pandas DataFrame first, not {type(ratings).__name__}. Overrides follow it.")
    config = sweep_config(["data=file", *(["split=given"] if test is not None else []), *overrides])
    if config.seeds:
        raise UserError("sweep takes one seed. Call it once for each.")
    data = load_data(config, frames=Frames(ratings, test, users, items))
    outcome = run_sweep(config, data, redact(f"recsweep.sweep({', '.join(['ratings', *map(repr, overrides)])})"))
    require_gain(outcome)
    return outcome


def load(folder: str | os.PathLike[str]) -> Recommender:
    """The model in a run's output folder."""
    return Recommender(SavedModel.load(Path(folder).expanduser()))
