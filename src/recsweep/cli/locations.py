"""The last lines that a training command prints: where its results are, and how to view and serve them."""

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
    """Print the labelled paths, the model's URI with a command that serves it, and the link to the MLflow runs."""
    uri = public_address(tracking.uri or "sqlite:///mlflow.db")
    locations = {name: relative_path(path) for name, path in paths.items()}
    if model_uri:
        locations |= {"Model": model_uri, "Serve": _serve_command(uri, model_uri)}
    if runs_page:
        locations |= _mlflow_locations(uri, runs_page)
    for name, location in locations.items():
        print(f"{name + ':':<9}{location}")


def _serve_command(uri: str, model_uri: str) -> str:
    """Build the shell command that serves a model. MLflow starts its server by name, so PATH may need extending."""
    path = "" if shutil.which("mlflow") else f'PATH={shlex.quote(str(Path(sys.executable).parent))}:"$PATH" '
    serve = ["mlflow", "models", "serve", "-m", model_uri, "--env-manager=local", "--port", "5001"]
    return f"{path}MLFLOW_TRACKING_URI={shlex.quote(uri)} {shlex.join(serve)}"


def _mlflow_locations(uri: str, runs_page: str) -> dict[str, str]:
    """Return the link to the runs and, for a local store, the command that starts MLflow's UI.

    The command always names the store, because a bare `mlflow ui` picks up any old file store in `mlruns/` and fails.
    """
    if uri.startswith("http"):
        server = urlsplit(uri)
        return {"Runs": f"{server.scheme}://{server.netloc.rpartition('@')[2]}{server.path.rstrip('/')}{runs_page}"}
    mlflow = "mlflow" if shutil.which("mlflow") else relative_path(Path(sys.executable).with_name("mlflow"))
    return {"UI": shlex.join([mlflow, "ui", "--backend-store-uri", uri]), "Runs": f"http://127.0.0.1:5000{runs_page}"}
