"""recsweep as a guest in someone else's program."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import recsweep
from recsweep.data.ids import look_up
from recsweep.ingest.settings import Synthetic
from recsweep.ingest.synthetic import generate
from recsweep.ingest.tables.frame import Frame
from recsweep.util.process import process_settings
from tests.helpers import ROOT, SMALL, mlflow_runs, save

pytestmark = pytest.mark.usefixtures("project")

QUICK = (*SMALL[2:], "search.trials=2")
HYDRA_APP = """
import logging, os, sys
from dataclasses import dataclass

import hydra, matplotlib, optuna
from hydra.core.config_store import ConfigStore

import recsweep
from recsweep.ingest.settings import Synthetic
from recsweep.ingest.synthetic import generate

@dataclass
class Theirs:
    rate: float = 0.5

ConfigStore.instance().store(name="config", node=Theirs)

def state():
    settings = {name: value for name, value in os.environ.items() if name.startswith("MLFLOW")}
    return [settings, sys.path[:], optuna.logging.get_verbosity(), sys.getswitchinterval(), hydra.version.getbase(),
            hydra.core.utils.JobRuntime().get("name"), logging.root.level, logging.root.manager.disable,
            matplotlib.rcParams["axes.grid"], hydra.compose("config").rate]

@hydra.main(config_name="config", version_base="1.2")
def app(config):
    before = state()
    recsweep.sweep(generate(Synthetic(ratings=600))[0], "search.trials=1", "split.folds=2", "out=run")
    assert state() == before, (state(), before)
    assert logging.getLogger("mlflow").level == logging.INFO
    assert {"torch", "mlflow", "numba"} & sys.modules.keys() == {"mlflow", "numba"}
    print("the same")

app()
"""


@pytest.fixture
def ratings():
    return generate(Synthetic(ratings=600))[0]


def test_inside_a_hydra_app_it_runs_without_torch_and_leaves_the_process_as_it_was():
    save("app/main.py", HYDRA_APP)
    ran = subprocess.run([sys.executable, "app/main.py"], capture_output=True, text=True)
    assert ran.stdout == "the same\n", ran.stderr


def test_mlflows_telemetry_is_off_while_it_runs(monkeypatch):
    monkeypatch.delenv("MLFLOW_DISABLE_TELEMETRY")
    with process_settings():
        assert os.environ["MLFLOW_DISABLE_TELEMETRY"] == "true"
    assert "MLFLOW_DISABLE_TELEMETRY" not in os.environ


def test_from_two_threads(ratings):
    with ThreadPoolExecutor(2) as threads:
        results = list(threads.map(lambda seed: recsweep.sweep(ratings, *QUICK, f"seed={seed}"), (0, 1)))
    assert [len(result.table) for result in results] == [2, 2]
    assert [len(runs) for runs in mlflow_runs()[1:]] == [2, 4]


def test_a_frame_with_float_ids_is_known_to_its_own_model(ratings):
    frame = ratings.astype({"user": float, "item": "float32"})
    model = recsweep.load(recsweep.sweep(frame, *QUICK).out)
    table = model.predict(frame["user"], frame["item"])
    assert (table["status"] == "ok").mean() > 0.9
    assert table.equals(model.predict(ratings["user"].astype(str), ratings["item"]))
    user, item = frame.loc[0, ["user", "item"]]
    assert model.recommend(user, n=2.0).equals(model.recommend(str(int(user)), n=2))
    assert model.similar(item, n=np.int8(2)).equals(model.similar(int(item), n=2))
    assert model.recommend(ratings=pd.Series({item: 5})).equals(model.recommend(ratings={str(int(item)): 5}))


@pytest.mark.parametrize(
    "column",
    [
        pd.Series([196.0, 7.5]),
        pd.Series([196.0, 7.0], dtype=object),
        pd.Series([196.0, 7.0], dtype="category"),
        pd.Series([196, 2**62 + 1]),
        pd.Series([196, 7], dtype="Int64"),
        pd.Series([" 0043 ", 43]),
        pd.Series([True, False]),
        pd.Series([b"a", b"b"]),
        pd.to_datetime(pd.Series(["2020-01-01", "2021-01-01"])),
    ],
    ids=lambda column: f"{column.dtype} {column[1]}",
)
def test_any_column_of_ids_finds_itself(column):
    known = Frame("frame", column.to_frame("user")).text(0).words
    for ids in (column, column.set_axis([5, 5]), column.to_numpy(), column.tolist(), iter(column)):
        assert look_up(known, ids)[1].tolist() == [0, 1]
    assert look_up(known, ["new", column[0], None])[1].tolist() == [-1, 0, -1]


@pytest.fixture
def model():
    return recsweep.load(ROOT / "tests/stored/model")


def test_an_accent_is_found_as_one_letter_or_two():
    assert look_up(pd.Index(["é", "a\u0300", "1.0"]), ["e\u0301", "à", "1", "01"])[1].tolist() == [0, 1, 2, -1]


def test_one_id_is_one_id(model):
    assert model.predict("10", "42")[["user", "item"]].to_numpy().tolist() == [["10", "42"]]
    assert model.predict(5, ["4", "3"]).equals(model.predict(["5", "5"], [4, 3]))
    assert len(model.predict([], [])) == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.predict([1, 2], [1, 2, 3]), "2 users and 3 items"),
        (lambda model: model.predict(pd.DataFrame({"user": [1]}), [1]), "not this DataFrame"),
        (lambda model: model.recommend("5", n=2.5), "whole number"),
        (lambda model: model.recommend("5", n="2"), "whole number"),
        (lambda model: model.recommend_all(n=float("nan")), "whole number"),
        (lambda model: model.similar("4", min_ratings="many"), "min_ratings='many'"),
        (lambda model: model.recommend(["5", "6"]), "Give one id"),
        (lambda model: model.recommend(ratings=["4"]), "must map each item"),
        (lambda model: model.recommend(ratings={"4": "good"}), "Give a number"),
        (lambda _: recsweep.sweep(pd.DataFrame(), ["seed=1"]), "a separate string"),
        (lambda _: recsweep.sweep(pd.DataFrame(), test="test.csv"), "test= takes a pandas DataFrame"),
        (lambda _: recsweep.sweep(pd.DataFrame(), "data.path=other.csv"), "both given"),
    ],
)
def test_a_bad_call_is_a_user_error(model, call, message):
    with pytest.raises(recsweep.UserError, match=message):
        call(model)
