"""The entry point that MLflow calls to load a logged model."""

from pathlib import Path
from typing import Any

import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.pyfunc import PyFuncModel

from recsweep.errors import UserError
from recsweep.serving.recommender import Recommender
from recsweep.serving.responses import answer
from recsweep.serving.saved_model import SavedModel

_enforcing_predict = PyFuncModel.predict


class _Served:
    """The adapter between MLflow's pyfunc interface and a `Recommender`."""

    def __init__(self, recommender: Recommender) -> None:
        self._recommender = recommender

    def get_raw_model(self) -> "_Served":
        return self

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        try:
            if not isinstance(params, dict | None):
                raise UserError("params must map each option to its value.")
            return answer(self._recommender, model_input, params or {})
        except UserError as error:  # the server returns the message only of an MlflowException
            raise MlflowException.invalid_parameter_value(error.message) from error


def _predict(model: PyFuncModel, data: Any, params: dict[str, Any] | None = None) -> Any:
    """Replace `PyFuncModel.predict`, to skip schema enforcement for recsweep's models. Other models are unaffected.

    The signature must declare ids as text, or the server reads 0002 in a CSV body as 2. But MLflow's enforcement would
    then refuse integer ids, and it silently drops a misspelt filter. MLflow has no setting for either.
    """
    if model.loader_module == __name__:
        return model.get_raw_model().predict(data, params)
    return _enforcing_predict(model, data, params)


def _load_pyfunc(path: str) -> _Served:
    PyFuncModel.predict = _predict
    return _Served(Recommender(SavedModel.load(Path(path))))
