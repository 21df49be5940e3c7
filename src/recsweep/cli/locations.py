"""The last lines of a command that trains: where its results are, and how to look at them and serve them."""

import shlex
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit

from recsweep.config.schema import Tracking
from recsweep.redaction import public_address
from recsweep.util.files import relative_path


def print_locations(
    paths: Mapping[str, Path], tracking: Tracking, model_uri: str | None, runs_page: str | None
) -> None:
    uri = public_address(tracking.uri or "sqlite:///mlflow.db")
    places = {name: relative_path(path) for name, path in paths.items()}
    if model_uri:
        places |= {"Model": model_uri, "Serve": _serve_command(uri, model_uri)}
    if runs_page:
        places |= _mlflow_places(uri, runs_page)
    for name, place in places.items():
        print(f"{name + ':':<9}{place}")


def _serve_command(uri: str, model_uri: str) -> str:
    """MLflow starts its server by name, so the folder of its programs must be on the PATH."""
    path = "" if shutil.which("mlflow") else f'PATH={shlex.quote(str(Path(sys.executable).parent))}:"$PATH" '
    serve = ["mlflow", "models", "serve", "-m", model_uri, "--env-manager=local", "--port", "5001"]
    return f"{path}MLFLOW_TRACKING_URI={shlex.quote(uri)} {shlex.join(serve)}"


def _mlflow_places(uri: str, table: str) -> dict[str, str]:
    """The store is always named: a bare `mlflow ui` takes any old file store in `mlruns/` instead, and dies."""
    if uri.startswith("http"):
        server = urlsplit(uri)
        return {"Runs": f"{server.scheme}://{server.netloc.rpartition('@')[2]}{server.path.rstrip('/')}{table}"}
    mlflow = "mlflow" if shutil.which("mlflow") else relative_path(Path(sys.executable).with_name("mlflow"))
    return {"UI": shlex.join([mlflow, "ui", "--backend-store-uri", uri]), "Runs": f"http://127.0.0.1:5000{table}"}
