"""Each winner is a logged model of its own, and what is registered never changes."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import mlflow
import pytest

from tests.helpers import (
    PAIRS,
    PROGRAMS,
    TINY,
    answers,
    free_port,
    mlflow_runs,
    running,
    saved,
    served,
    summary,
    wait_until,
)

GRID = ("sweep", *TINY, "model=biasmf", "search.sampler=grid", "model.k=4", "model.lambda1=3,0.01", "out=run")


def assert_registered_models_stay(cli, uri, *overrides):
    cli(*GRID, "search.trials=1", *overrides)
    client, (parent,), _ = mlflow_runs(uri)
    by_run = f"runs:/{parent.info.run_id}/model"
    first, first_uri = saved("run"), summary("run")["model_uri"]
    mlflow.register_model(by_run, "prod")
    mlflow.register_model(first_uri, "prod")

    ran = cli(*GRID, "search.trials=2", *overrides)
    second, second_uri = saved("run"), summary("run")["model_uri"]
    assert second != first
    assert f"Model:   {second_uri}" in ran.out
    assert served(by_run) == served(second_uri) == second
    assert served("models:/prod/1") == served("models:/prod/2") == served(first_uri) == first

    shutil.rmtree("run")
    cli(*GRID, "search.trials=2", *overrides)
    assert summary("run")["model_uri"] == second_uri
    assert len(client.search_logged_models([parent.info.experiment_id])) == 2


def test_a_longer_search_changes_no_registered_model(cli, mlflow_at):
    assert_registered_models_stay(cli, mlflow_at())


@pytest.mark.slow
def test_nor_on_a_real_server(cli, mlflow_at):
    port = free_port()
    server = [PROGRAMS / "mlflow", "server", f"--port={port}", "--workers=1", "--backend-store-uri=sqlite:///mlflow.db"]
    with running(*server, env=os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}):
        uri = f"http://127.0.0.1:{port}"
        wait_until(lambda: answers(f"{uri}/health"))
        assert_registered_models_stay(cli, mlflow_at(uri), f"tracking.uri={uri}")


def test_a_model_that_cannot_be_packaged_fails_no_sweep_and_is_logged_later(cli, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(mlflow.pyfunc, "save_model", lambda *_, **__: 1 / 0)
        ran = cli("train", *TINY, "out=run")
    client, (parent,), _ = mlflow_runs()
    assert "not the model: division by zero" in ran.err
    assert (parent.info.status, parent.data.metrics["test_mae"]) == ("FINISHED", summary("run")["test"]["mae"])
    assert (summary("run")["model_uri"], client.search_logged_models(["1"])) == (None, [])
    cli("train", *TINY, "out=run")
    assert [model.model_uri for model in client.search_logged_models(["1"])] == [summary("run")["model_uri"]]


def test_no_file_of_the_users_is_uploaded_with_the_model(cli):
    Path("run/model").mkdir(parents=True)
    for name in ("pyproject.toml", "uv.lock", ".python-version", "run/model/notes.txt"):
        Path(name).write_text("# https://me:S3CRET@index.invalid/simple\n")
    cli("train", *TINY, "out=run")
    uploaded = [path for path in Path("mlruns").rglob("*") if path.is_file()]
    assert "arrays.npz" in {path.name for path in uploaded}
    assert [path for path in uploaded if b"S3CRET" in path.read_bytes()] == []


def test_the_logged_model_runs_on_its_own_code_where_no_cache_can_be_written(cli):
    cli("train", *TINY, "out=run")
    (logged,) = mlflow_runs()[0].search_logged_models(["1"])
    shutil.copytree(logged.artifact_location, "deployed")
    for package in Path("deployed/code").rglob("__init__.py"):
        package.with_name("__pycache__").touch()  # a file in its place stops root too
    script = (
        "import mlflow, pandas; model = mlflow.pyfunc.load_model('deployed'); import recsweep;"
        "assert 'deployed' in recsweep.__file__;"
        f"print(model.predict(pandas.DataFrame({PAIRS.to_dict('list')}))['prediction'].tolist())"
    )
    homeless = {"HOME": os.devnull, "XDG_CACHE_HOME": os.devnull, "NUMBA_CACHE_DIR": ""}
    ran = subprocess.run([sys.executable, "-c", script], env=os.environ | homeless, capture_output=True, text=True)
    assert ran.stdout == f"{saved('run')}\n", ran.stderr
