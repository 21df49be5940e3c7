"""The Python API: `sweep` tunes a model on a DataFrame, and `load` opens a saved model."""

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
    """Tune a model on a DataFrame, refit the best trial, and score it once on the test set.

    This is `recsweep sweep` for data in memory. It writes the same output folder, Optuna study and MLflow runs, and
    repeating a call resumes its search. Calls from several threads run one at a time.

    Args:
        ratings: The interactions, one a row: ratings, clicks or implicit feedback. It replaces `data.path`. Columns
            are recognised as in a file, and an override such as `"data.columns.user=customer"` names one.
        *overrides: Settings as on the command line, one `key=value` a string, such as `"model=fm"` or
            `"model.k=16,32,64"`. The default model is IMMF, or iALS for implicit feedback.
        test: Test interactions, in place of `data.test_path`. With them the default split is `split=given`. Without
            them the test set is held out from `ratings`: by time if it is implicit feedback with times, and otherwise
            at random.
        users: A table of user attributes, in place of `data.user_path`.
        items: A table of item attributes, in place of `data.item_path`.

    Returns:
        The finished sweep. Its `summary` has the contents of `summary.json`, its `table` is `trials.csv` as a
        DataFrame, and its `out` is the output folder, which `load` takes.

    Raises:
        UserError: If an argument, an override or the data is invalid, if `seed=` has several values, or if the model
            fails a `must_beat=` or `must_match=` gate. The results are written before a gate is checked.
    """
    if not isinstance(ratings, pd.DataFrame):
        raise UserError(f"sweep takes a pandas DataFrame first, not {type(ratings).__name__}. Overrides follow it.")
    for name, table in {"test": test, "users": users, "items": items}.items():
        if not isinstance(table, pd.DataFrame | None):
            raise UserError(f"{name}= takes a pandas DataFrame, not {type(table).__name__}.")
    if not all(isinstance(override, str) for override in overrides):
        raise UserError('Give each override as a separate string, as in sweep(ratings, "model=fm", "seed=1").')
    with process_settings():
        from recsweep.config.compose import sweep_config
        from recsweep.config.data_defaults import MODEL_FOR_LOGS, with_data_defaults
        from recsweep.config.overrides import public_argument
        from recsweep.ingest.load import Frames
        from recsweep.workflows.gates.gate import sweep_gate
        from recsweep.workflows.steps.inputs import load_data
        from recsweep.workflows.sweep import run_sweep

        groups = ["data=file"] if test is None else ["data=file", "split=given"]
        frames = Frames(ratings, test, users, items)
        arguments, parsed = with_data_defaults([*groups, *overrides], MODEL_FOR_LOGS, frames)
        config = sweep_config(arguments)
        if config.seeds:
            raise UserError("sweep takes one seed. Call it once for each.")
        data = load_data(config, frames=frames, parsed=parsed)
        gate = sweep_gate(config, data)
        shown = [repr(public_argument(override)) for override in overrides]
        result = run_sweep(config, data, f"recsweep.sweep({', '.join(['ratings', *shown])})")
        gate(result)
    return result


def load(folder: str | os.PathLike[str]) -> Recommender:
    """Load a saved model, for recommendations, predictions and similar items.

    Args:
        folder: The output folder of a run, such as the `out` of a result of `sweep`, or the `model` folder inside it.

    Returns:
        The model, with the methods `recommend`, `recommend_all`, `predict` and `similar`.

    Raises:
        UserError: If the folder has no model, or the model is damaged or was saved by a newer recsweep.
    """
    return Recommender(SavedModel.load(expand_path(folder)))
