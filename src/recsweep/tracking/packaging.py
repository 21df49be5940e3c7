"""Packaging a saved model as an MLflow pyfunc model, without pickle."""

import ast
import shutil
from importlib.metadata import version
from pathlib import Path

import mlflow.pyfunc
import pandas as pd
from mlflow.entities import LoggedModel
from mlflow.models import Model, ModelSignature
from mlflow.types import ColSpec, DataType, ParamSchema, ParamSpec, Schema
from mlflow.types.schema import AnyType, Array

from recsweep.serving.records import FILTERS, HISTORY_FIELDS, QUERY_FIELDS
from recsweep.serving.responses import OPTIONS
from recsweep.serving.saved_model import MODEL_FILES, SavedModel
from recsweep.util.version import __version__

_PACKAGE = Path(__file__).parents[1]
_ENTRY_POINTS = ("recsweep.serving.pyfunc", "recsweep.api", "recsweep.migrations.models")
# The model includes the recsweep modules that it needs, so serving requires only these packages.
_REQUIREMENTS = ("filelock", "lazy-loader", "numba", "numpy", "pandas", "pyarrow", "scipy", "tqdm")
# Loading a model puts those modules first on `sys.path`. This code keeps the rest of an installed recsweep importable.
_FIND_THE_REST = f"""
import importlib.metadata
import pkgutil

if any(each.version == {__version__!r} for each in importlib.metadata.distributions(name="recsweep")):
    __path__ = pkgutil.extend_path(__path__, __name__)
"""


def save_pyfunc(out: Path, scratch: Path, logged: LoggedModel) -> Path:
    """Package the model of the output folder `out` under `scratch`. None of the user's other files is included."""
    target = scratch / "pyfunc"
    model = scratch / "model"
    model.mkdir()
    for name in MODEL_FILES:
        shutil.copyfile(out / name, scratch / name)
    context = SavedModel.load(model).context
    example = {"user": "196", "item": "242", **{field.name: field.examples[0] for field in context}}
    mlflow.pyfunc.save_model(
        str(target),
        mlflow_model=Model(run_id=logged.source_run_id, model_uuid=logged.model_id, model_id=logged.model_id),
        uv_project_path=scratch,  # or MLflow copies the user's pyproject.toml and uv.lock, with any passwords
        loader_module="recsweep.serving.pyfunc",
        data_path=str(model),
        code_paths=[str(_copy_code(scratch))],
        pip_requirements=[f"{name}=={version(name)}" for name in _REQUIREMENTS],
        input_example=pd.DataFrame([example]),
        signature=_signature([field.name for field in context]),
    )
    return target


def _copy_code(scratch: Path) -> Path:
    """Copy only the modules that loading a model imports, because an upload takes one request for each file."""
    files = {_PACKAGE / "__init__.pyi"}
    waiting = list(_ENTRY_POINTS)
    while waiting:
        module = waiting.pop()
        path = _PACKAGE.parent.joinpath(*module.split("."))
        file = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
        if module.startswith("recsweep") and file.is_file() and file not in files:
            files.add(file)
            waiting.append(module.rpartition(".")[0])
            imports = (node for node in ast.parse(file.read_bytes()).body if isinstance(node, ast.ImportFrom))
            waiting += [f"{node.module}{end}" for node in imports for end in ("", *(f".{a.name}" for a in node.names))]
    for file in files:
        copy = scratch / file.relative_to(_PACKAGE.parent)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(file.read_bytes() + (_FIND_THE_REST.encode() if file.name == "__init__.py" else b""))
    return scratch / _PACKAGE.name


def _signature(context: list[str]) -> ModelSignature:
    """Describe the columns of requests and responses.

    The columns of a request determine what it asks for, so none is required. Ids are strings, alone or in a list.
    """
    inputs = dict.fromkeys([*QUERY_FIELDS, *HISTORY_FIELDS, *OPTIONS, *context], AnyType())
    inputs |= dict.fromkeys([*QUERY_FIELDS, *FILTERS], "string")
    texts = Array(DataType.string)
    outputs = {"prediction": "double", "status": "string", "items": texts, "titles": texts}
    outputs |= {"scores": Array(DataType.double), "because": texts, "unknown_events": texts}
    params = [
        ParamSpec(name, "long" if name == "n" else "string", default, (-1,) if name in FILTERS else None)
        for name, default in OPTIONS.items()
    ]
    return ModelSignature(
        Schema([ColSpec(kind, name, required=False) for name, kind in inputs.items()]),
        Schema([ColSpec(kind, name, required=name == "status") for name, kind in outputs.items()]),
        ParamSchema(params),
    )
