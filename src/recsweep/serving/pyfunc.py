"""The entry point that MLflow calls to load a logged model."""

from pathlib import Path
from typing import Any

import pandas as pd
from mlflow.exceptions import MlflowException

from recsweep.errors import UserError
from recsweep.serving.answers import answer
from recsweep.serving.recommender import Recommender
from recsweep.serving.saved import SavedModel


class _Served:
    def __init__(self, recommender: Recommender) -> None:
        self._recommender = recommender

    def predict(self, model_input: pd.DataFrame, params: dict[str, Any] | None = None) -> pd.DataFrame:
        try:
            return answer(self._recommender, model_input, params or {})
        except UserError as error:  # the server passes on the message of its own errors alone
            raise MlflowException.invalid_parameter_value(error.message) from error


def _load_pyfunc(path: str) -> _Served:
    return _Served(Recommender(SavedModel.load(Path(path))))
