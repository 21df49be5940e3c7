"""The entry point that MLflow calls to load a logged model."""

from pathlib import Path

import pandas as pd

from recsweep.serving.recommender import Recommender
from recsweep.serving.saved import SavedModel


class _Served:
    def __init__(self, recommender: Recommender) -> None:
        self._recommender = recommender

    def predict(self, model_input: pd.DataFrame) -> pd.DataFrame:
        table = self._recommender.predict(model_input["user"], model_input["item"], context=model_input)
        return table[["prediction", "status"]]


def _load_pyfunc(path: str) -> _Served:
    return _Served(Recommender(SavedModel.load(Path(path))))
