"""A user's own model: its source is part of its study, wherever it is loaded."""

import importlib
import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest

from recsweep.config.compose import sweep_config
from recsweep.errors import UserError
from recsweep.models.plugins import source_digest
from tests.helpers import PROGRAMS, TINY, free_port, restart_python, running, save, summary, validated, wait_until

pytestmark = pytest.mark.usefixtures("no_mlflow")

MODEL = """
import numpy as np
from recsweep import Epoch, Factors, Model

class Flat(Model):
    a: int = 0
    b: int = 0

    def fit(self, data, run):
        from flat_parts.level import SHIFT

        zeros = [np.zeros(size) for size in data.shape]
        while True:
            yield Epoch(0.0, Factors.of_biases(data.mean + SHIFT + 0.0, *zeros))
"""
TRAIN = ("train", *TINY, "model=flat")


@pytest.fixture(autouse=True)
def flat():
    save("flat.py", MODEL)
    save("flat_parts/level.py", "SHIFT = 0.0\n")
    save("conf/model/flat.yaml", "# @package _global_\nmodel: {_target_: flat.Flat, name: flat, a: 0, b: 0}\n")


def edit(name, old, new):
    save(name, Path(name).read_text().replace(old, new))
    restart_python()


def source():
    return source_digest(type(sweep_config(["model=flat"]).model))


@pytest.mark.parametrize("file", ["flat.py", "flat_parts/level.py"])
def test_an_edit_starts_a_new_study_and_undoing_it_resumes_the_old(cli, file):
    cli(*TRAIN, "out=run")
    before = summary("run")
    edit(file, " 0.0", " 0.9")
    assert "source code has changed" in cli(*TRAIN, "out=run", fails=True).err
    assert "source code has changed" in cli(*TRAIN, f"study={before['study']}", "out=other", fails=True).err
    shutil.rmtree("run")
    cli(*TRAIN, "out=run")
    for part in ("validation", "test"):
        assert summary("run")[part]["rmse"] > before[part]["rmse"] + 0.1
    assert summary("run")["code_version"] != before["code_version"]
    edit(file, " 0.9", " 0.0")
    assert f"{before['study']} is finished already" in cli(*TRAIN).err


def test_other_files_and_line_endings_are_no_part_of_the_source():
    before = source()
    save("analysis.py", "import flat\n")
    Path("flat.py").write_bytes(MODEL.replace("\n", "\r\n").encode())
    assert source() == before


@pytest.mark.parametrize("imported_by", ["recsweep", "the notebook"])
def test_a_file_that_was_edited_after_its_import_needs_a_restart_or_a_reload(monkeypatch, imported_by):
    monkeypatch.syspath_prepend(Path.cwd())
    if imported_by == "recsweep":
        source()
    module = importlib.import_module("flat")
    save("flat.py", MODEL.replace("SHIFT + 0.0", "SHIFT + 0.25"))
    for _ in range(2):
        with pytest.raises(UserError, match=r"flat\.py has changed .* Restart"):
            source()
    importlib.reload(module)
    reloaded = source()
    restart_python()
    assert source() == reloaded


def test_a_file_of_the_same_name_in_another_folder_is_not_taken_for_the_imported_one(monkeypatch):
    source()
    shutil.copytree("conf", "other/conf")
    save("other/flat.py", MODEL + "# another\n")
    monkeypatch.chdir("other")
    with pytest.raises(UserError, match="Restart"):
        source()


def test_a_class_from_a_notebook_keeps_its_study_until_it_is_defined_again(monkeypatch):
    edit("conf/model/flat.yaml", "flat.Flat", "__main__.Flat")
    monkeypatch.setitem(sys.modules, "__main__", notebook := type(sys)("__main__"))
    exec(MODEL, vars(notebook))
    first = source()
    assert source() == first
    exec(MODEL.replace("0.0", "0.9"), vars(notebook))
    assert source() != first


def test_a_model_that_is_never_ready_to_be_scored_is_told_so(cli):
    edit("flat.py", "Factors.of_biases(data.mean + SHIFT + 0.0, *zeros)", "None")
    assert "flat gave no scorer in 6 epochs" in cli(*TRAIN, fails=True).err


def test_it_can_read_every_optimizer_setting(monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    edit("flat.py", "Epoch(0.0", "Epoch(run.optimizer.epochs + run.optimizer.patience + run.optimizer.lr")
    assert validated(*TINY, "model=flat", "optimizer.lr=0.5").losses[1] == 6 + 5 + 0.5


def test_a_combination_that_the_model_refuses_fails_that_trial_alone(cli):
    check = (
        "    def check(self, optimizer):\n        if self.a + self.b > 1:\n            raise ValueError('too much')\n"
    )
    save("flat.py", MODEL + check)
    cli("sweep", *TINY, "model=flat", "search.sampler=grid", "model.a=0,1", "model.b=0,1", "out=run")
    table = pd.read_csv("run/trials.csv")
    assert table["state"].tolist() == ["complete"] * 3 + ["failed"]
    assert table["reason"][3] == "its settings were refused: too much"


def test_a_fault_in_the_model_is_one_line_and_a_switch_shows_the_traceback(cli, monkeypatch):
    edit("flat.py", "SHIFT + 0.0", "1 / 0")
    error = cli(*TRAIN, fails=True).err
    assert "ZeroDivisionError in flat.py, line 14" in error
    assert "RECSWEEP_DEBUG=1" in error
    assert "Traceback" not in error
    monkeypatch.setenv("RECSWEEP_DEBUG", "1")
    assert "Traceback" in cli(*TRAIN, fails=True).err


def test_on_dask_only_the_workers_need_the_model_and_they_need_the_same(cli, project):
    for folder in ("scheduler", "worker"):
        Path(folder).mkdir()
    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    save("losses.py", "def first(wanted, hits):\n    return hits[:, 0]\n")
    ranking = ("train", "model=ials", *TINY, "search.metric=losses.first", "search.direction=maximize")

    def dask(role, *options):
        local = ["--host=127.0.0.1", "--no-dashboard", f"--dashboard-address=127.0.0.1:{free_port()}"]
        return running(PROGRAMS / "dask", role, *options, *local, cwd=role)

    with dask("scheduler", f"--port={port}"), dask("worker", address, "--no-nanny"):
        wait_until(lambda: "Registered to" in Path("server.log").read_text())
        assert "cannot import flat.Flat" in cli(*TRAIN, f"scheduler={address}", fails=True).err
        shutil.copy("flat.py", "worker")
        save("worker/flat_parts/level.py", "SHIFT = 0.9\n")
        assert "different source code" in cli(*TRAIN, f"scheduler={address}", fails=True).err
        shutil.copy("flat_parts/level.py", "worker/flat_parts")
        cli(*TRAIN, f"scheduler={address}", "lists=true", "out=remote")
        assert "cannot import losses.first" in cli(*ranking, f"scheduler={address}", fails=True).err
        shutil.copy("losses.py", "worker")
        cli(*ranking, f"scheduler={address}", "out=remote-ials")
    cli(*ranking, "study=local-ials", "out=local-ials")
    assert summary("remote-ials")["test"] == summary("local-ials")["test"]
    cli(*TRAIN, "lists=true", "study=local", "out=local")
    assert summary("remote")["ranker"] == summary("local")["ranker"]
    assert summary("remote")["test"] == summary("local")["test"]
