"""A saved model as an MLflow pyfunc model, with no pickle in it."""

import shutil
from importlib.metadata import version
from pathlib import Path

import mlflow.pyfunc
import pandas as pd
from mlflow.entities import LoggedModel
from mlflow.models import Model, ModelSignature
from mlflow.types import ColSpec, DataType, ParamSchema, ParamSpec, Schema
from mlflow.types.schema import AnyType, Array

from recsweep.serving.answers import OPTIONS
from recsweep.serving.saved import FILES, SavedModel

# The model carries recsweep's source, so serving needs these alone.
_REQUIREMENTS = ("filelock", "lazy-loader", "numba", "numpy", "pandas", "pyarrow", "scipy", "tqdm")


def save_pyfunc(out: Path, scratch: Path, logged: LoggedModel) -> Path:
    """Package the model of the output folder `out` in `scratch`. No other file of the user's comes along."""
    target = scratch / "pyfunc"
    model = scratch / "model"
    model.mkdir()
    for name in FILES:
        shutil.copyfile(out / name, scratch / name)
    context = SavedModel.load(model).context
    example = {"user": "196", "item": "242", **{field.name: field.examples[0] for field in context}}
    mlflow.pyfunc.save_model(
        str(target),
        mlflow_model=Model(run_id=logged.source_run_id, model_uuid=logged.model_id, model_id=logged.model_id),
        uv_project_path=scratch,  # or it takes the working directory's pyproject.toml and uv.lock, with any passwords
        loader_module="recsweep.serving.pyfunc",
        data_path=str(model),
        code_paths=[str(Path(__file__).parents[1])],
        pip_requirements=[f"{name}=={version(name)}" for name in _REQUIREMENTS],
        input_example=pd.DataFrame([example]),
        signature=_signature([field.name for field in context]),
    )
    return target


def _signature(context: list[str]) -> ModelSignature:
    """A request's columns say what it asks for, so none is required. Whatever is a list may also be one value."""
    kinds = {"user": "string", "item": "string"} | dict.fromkeys(["items", *OPTIONS, *context], AnyType())
    texts = Array(DataType.string)
    answers = {"prediction": "double", "status": "string", "items": texts, "titles": texts}
    answers |= {"scores": Array(DataType.double), "because": texts}
    params = [
        ParamSpec(name, "long" if name == "n" else "string", default, (-1,) if default == [] else None)
        for name, default in OPTIONS.items()
    ]
    return ModelSignature(
        Schema([ColSpec(kind, name, required=False) for name, kind in kinds.items()]),
        Schema([ColSpec(kind, name, required=name == "status") for name, kind in answers.items()]),
        ParamSchema(params),
    )
