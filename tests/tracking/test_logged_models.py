"""Each winner is a logged model of its own, and what is registered never changes."""

import os
import shutil
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path

import mlflow
import pandas as pd
import pytest

from tests.helpers import (
    PAIRS,
    PROGRAMS,
    TINY,
    answers,
    free_port,
    mlflow_model,
    mlflow_runs,
    running,
    saved,
    served,
    shop,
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


@contextmanager
def unreliable(port, refused, slow):
    """A proxy for a server on loopback. It answers 429 to the requests that `refused` picks, and delays `slow` ones."""

    class Proxy(BaseHTTPRequestHandler):
        def forward(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, answer = 429, b"{}"
            if not refused(self.path):
                time.sleep(slow(self.path))
                with closing(HTTPConnection("127.0.0.1", port)) as server:
                    server.request(self.command, self.path, body, dict(self.headers))
                    reply = server.getresponse()
                    status, answer = reply.status, reply.read()
            self.send_response(status)
            self.send_header("Content-Length", str(len(answer)))
            self.end_headers()
            self.wfile.write(answer)

        do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = forward

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{proxy.server_port}"
        finally:
            proxy.shutdown()


@pytest.mark.slow
def test_a_busy_server_and_a_slow_upload_lose_nothing(cli, mlflow_at):
    port, requests = free_port(), count(1)
    server = [PROGRAMS / "mlflow", "server", f"--port={port}", "--workers=1", "--backend-store-uri=sqlite:///mlflow.db"]
    with (
        running(*server, env=os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}),
        unreliable(port, lambda _: next(requests) % 5 == 0, lambda path: 17 * path.endswith("arrays.npz")) as proxy,
    ):
        wait_until(lambda: answers(f"http://127.0.0.1:{port}/health"))
        shown = cli(*GRID, f"tracking.uri={proxy}").err
        assert "MLflow is behind" not in shown
        assert "MLflow has" not in shown
        mlflow_at(f"http://127.0.0.1:{port}")
        assert served(summary("run")["model_uri"]) == saved("run")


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
    assert len([path for path in Path("deployed").rglob("*") if path.is_file()]) < 90
    for package in Path("deployed/code").rglob("__init__.py"):
        package.with_name("__pycache__").touch()  # a file in its place stops root too
    script = (
        "import mlflow, pandas; model = mlflow.pyfunc.load_model('deployed'); import recsweep;"
        "assert 'deployed' in recsweep.__file__;"
        f"print(model.predict(pandas.DataFrame({PAIRS.to_dict('list')}))['prediction'].tolist());"
        "assert recsweep.load('run').recommend(items=['1'], exclude=['2']).size"
    )
    homeless = {"HOME": os.devnull, "XDG_CACHE_HOME": os.devnull, "NUMBA_CACHE_DIR": ""}
    ran = subprocess.run([sys.executable, "-c", script], env=os.environ | homeless, capture_output=True, text=True)
    assert (ran.returncode, ran.stdout) == (0, f"{saved('run')}\n"), ran.stderr


@pytest.mark.slow
def test_loading_a_logged_model_first_hides_nothing_of_the_installed_package(cli):
    cli("train", *TINY, "out=run")
    (logged,) = mlflow_runs()[0].search_logged_models(["1"])
    Path("stock.txt").write_text("2\n")
    shop().to_csv("orders.csv", index=False)
    script = (
        f"import mlflow, pandas; mlflow.pyfunc.load_model({logged.artifact_location!r}); import recsweep;"
        "assert 'mlruns' in recsweep.__file__;"
        "assert recsweep.load('run').recommend(items=['1'], only='stock.txt', min_ratings=0)['item'].tolist() == ['2'];"
        "recsweep.sweep(pandas.read_csv('orders.csv'), 'model=ease', 'search.trials=2', 'out=after')"
    )
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    with mlflow_model(summary("after")["model_uri"]) as model:
        assert model.predict(pd.DataFrame({"user": ["c1"]}))["status"].tolist() == ["ok"]
