"""The stack of docker-compose.yml, with its own commands, as processes on loopback."""

import os
import re
import shutil
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psycopg
import pytest
import yaml

from tests.helpers import (
    PROGRAMS,
    PROTOCOLS_BY_ORDER,
    ROOT,
    SMALL,
    answers,
    everyones_lists,
    files_holding,
    free_port,
    mlflow_runs,
    running,
    summary,
    wait_until,
    walks,
)
from tests.shortcuts import skip_mlflow

COMPOSE = yaml.safe_load((ROOT / "docker-compose.yml").read_text())
SERVICES = COMPOSE["services"]
INITDB = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
PASSWORD = "hunter2-for-this-test"


@contextmanager
def postgresql(port):
    user = {"user": "postgres"} if os.geteuid() == 0 else {}  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, "postgres")
        initdb = [
            INITDB,
            "data",
            "--username=recsweep",
            "--pwfile=password",
            "--auth=scram-sha-256",
            "--encoding=UTF8",
            "--no-sync",
        ]
        subprocess.run(initdb, check=True, capture_output=True, cwd=folder, **user)
        server = [Path(INITDB).with_name("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", ""]
        with running(*server, log="postgres.log", cwd=folder, **user) as process:
            wait_until(lambda: "ready to accept" in Path("postgres.log").read_text())
            address = f"host=127.0.0.1 port={port} user=recsweep password={PASSWORD}"
            with psycopg.connect(address, dbname="postgres", autocommit=True) as connection:
                connection.execute(f"CREATE DATABASE {SERVICES['postgres']['environment']['POSTGRES_DB']}")
                connection.execute(COMPOSE["configs"]["databases"]["content"])
            yield address
            process.send_signal(3)  # its quickest shutdown that still frees shared memory
            process.wait()


@pytest.mark.slow
@pytest.mark.skipif(not INITDB, reason="needs PostgreSQL's server: apt-get install postgresql")
def test_a_sweep_on_the_stack_survives_a_killed_worker_and_equals_a_local_one(cli, project, monkeypatch):
    ports = {"5432": free_port(), "5000": free_port(), "8786": free_port()}

    def local(text):
        text = re.sub(r"\b(postgres|mlflow|scheduler)(?=:\d)|0\.0\.0\.0|(?<=--host )scheduler", "127.0.0.1", text)
        text = re.sub(r"\b(5432|5000|8786|8787)\b", lambda port: str(ports.get(port[0]) or free_port()), text)
        return text.replace(" /artifacts", f" {project}/artifacts").replace("${POSTGRES_PASSWORD}", PASSWORD)

    def start(service, *more, log=None):
        settings = SERVICES[service]
        program, *arguments = settings.get("entrypoint") or local(settings["command"]).split()
        environment = os.environ | {key: local(value) for key, value in settings.get("environment", {}).items()}
        return stack.enter_context(
            running(PROGRAMS / program, *arguments, *more, log=log or f"{service}.log", env=environment)
        )

    def stored():
        with psycopg.connect(database, dbname="optuna") as connection:
            ready = connection.execute("SELECT to_regclass('trials')").fetchone()[0]
            return connection.execute("SELECT count(*) FROM trials").fetchone()[0] if ready else 0

    sweep = ["sweep", *SMALL, "search.trials=16"]
    tracking = local("http://mlflow:5000")
    with ExitStack() as stack:
        database = stack.enter_context(postgresql(ports["5432"]))
        start("mlflow")
        start("scheduler")
        workers = [start("worker", "--host=127.0.0.1") for _ in range(2)]
        wait_until(lambda: answers(f"{tracking}/health") and Path("worker.log").read_text().count("Registered to") == 2)
        with_password = local(f"storage=postgresql://recsweep:{PASSWORD}@postgres:5432/optuna")
        driver = start("sweep", *sweep, "out=remote", with_password)
        wait_until(lambda: stored() >= 3 or driver.poll() is not None)
        for process in [*workers[0].children(recursive=True), workers[0]]:
            process.kill()
        assert 3 <= stored() < 16, Path("sweep.log").read_text()
        driver.suspend()
        assert "running already" in cli(*sweep, "out=second", with_password, fails=True).err
        driver.resume()
        assert driver.wait(120) == 0, Path("sweep.log").read_text()

        client, (parent,), children = mlflow_runs(tracking)
        assert len(children) == stored() == 16
        assert "report.html" in {item.path for item in client.list_artifacts(parent.info.run_id)}
        assert [model.model_uri for model in client.search_logged_models(["1"])] == [summary("remote")["model_uri"]]
        assert PASSWORD not in str([run.data for run in (parent, *children)])
    assert list((project / "artifacts").rglob("report.html"))
    assert files_holding(PASSWORD) == []
    skip_mlflow(monkeypatch.setattr)
    cli(*sweep, "out=local")
    assert Path("remote/trials.csv").read_text() == Path("local/trials.csv").read_text()
    assert summary("remote")["test"] == summary("local")["test"]


@pytest.mark.slow
@pytest.mark.usefixtures("no_mlflow")
def test_the_splits_and_models_of_order_give_the_same_on_dask(cli):
    address = f"tcp://127.0.0.1:{free_port()}"
    scheduler = ("scheduler", "--host=127.0.0.1", f"--port={address.rpartition(':')[2]}", "--no-dashboard")
    with (
        running(PROGRAMS / "dask", *scheduler, "--dashboard-address=127.0.0.1:0"),
        running(PROGRAMS / "dask", "worker", address, "--host=127.0.0.1", "--no-dashboard", log="worker.log"),
    ):
        wait_until(lambda: "Registered to" in Path("worker.log").read_text())
        for number, protocol in enumerate(PROTOCOLS_BY_ORDER):
            walks(sessions="last" in protocol).to_csv("log.csv", index=False)
            sweep = ("sweep", "data=file", "data.path=log.csv", *protocol.split(), "search.trials=5")
            remote, local = f"remote{number}", f"local{number}"
            cli(*sweep, f"scheduler={address}", f"study={remote}", f"out={remote}")
            cli(*sweep, f"out={local}")
            assert Path(remote, "trials.csv").read_text() == Path(local, "trials.csv").read_text()
            assert everyones_lists(remote).equals(everyones_lists(local))


def test_every_service_of_recsweep_runs_the_image_that_up_builds():
    (built,) = (service for service in SERVICES.values() if "build" in service)
    assert "profiles" not in built
    assert "PIP_EXTRA_INDEX_URL" in built["build"]["args"]
    ours = [service for name, service in SERVICES.items() if name != "postgres"]
    assert {(service["image"], service["pull_policy"]) for service in ours} == {(built["image"], "never")}


def test_only_mlflow_is_published_and_only_on_loopback():
    assert {name: service["ports"] for name, service in SERVICES.items() if "ports" in service} == {
        "mlflow": ["127.0.0.1:5000:5000"]
    }
