"""A saved model as an MLflow pyfunc model, with no pickle in it."""

from importlib.metadata import version
from pathlib import Path

import mlflow.pyfunc
import pandas as pd
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, Schema

# The model carries recsweep's source, so serving needs these alone.
_REQUIREMENTS = ("filelock", "numba", "numpy", "pandas", "scipy", "tqdm")


def save_pyfunc(model: Path, target: Path) -> None:
    mlflow.pyfunc.save_model(
        str(target),
        loader_module="recsweep.serving.pyfunc",
        data_path=str(model),
        code_paths=[str(Path(__file__).parents[1])],
        pip_requirements=[f"{name}=={version(name)}" for name in _REQUIREMENTS],
        input_example=pd.DataFrame({"user": ["196"], "item": ["242"]}),
        signature=ModelSignature(
            Schema([ColSpec("string", "user"), ColSpec("string", "item")]),
            Schema([ColSpec("double", "prediction"), ColSpec("string", "status")]),
        ),
    )
