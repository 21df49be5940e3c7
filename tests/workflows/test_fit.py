"""The saved model has every row, and `fit` trains its settings on others."""

import shutil
import signal
import threading
from pathlib import Path

import pandas as pd
import pytest

import recsweep
from recsweep.ingest.settings import Synthetic
from recsweep.ingest.synthetic import generate
from recsweep.search import driver
from tests.helpers import TINY, contents, everyones_lists, mlflow_runs, save, saved, served, shop, summary
from tests.processes import exit_code, forked

ORDERS = ("data=file", "data.path=orders.csv", "split=temporal")
RATINGS = ("data=file", "data.path=ratings.csv", "model=biasmf", "optimizer.epochs=5", "split.folds=1")
FIT = ("fit", "from=tuned", "data.path=tonight.parquet", "out=prod")


@pytest.fixture
def ratings():
    """The last 60 users arrive in the last tenth of the time."""
    frame = generate(Synthetic(ratings=3000))[0].sort_values("time", ignore_index=True)
    frame.loc[2700:, "user"] = 1000 + frame.index[2700:] % 60
    frame = frame.drop_duplicates(["user", "item"])
    frame.to_csv("ratings.csv", index=False)
    return frame


@pytest.fixture
def tuned(cli, no_mlflow):
    shop(users=60).to_csv("orders.csv", index=False)
    shop().to_parquet("tonight.parquet")
    cli("train", *ORDERS, "model=ease", "data.seen=keep", "out=tuned")


@pytest.mark.usefixtures("no_mlflow")
@pytest.mark.parametrize("split", ["split=temporal", "split.refit=false", "split=temporal model=ials"])
def test_the_saved_model_knows_every_row(cli, ratings, split):
    assert "the best trial, retrained on all of" in cli("train", *RATINGS, *split.split(), "out=run").out
    model = recsweep.load("run")
    assert set(model.predict(ratings["user"], ratings["item"])["status"]) == {"ok"}
    assert model.model.training.counts.users.sum() == len(ratings)
    lists = everyones_lists("run")
    assert lists["score"].tolist() == pytest.approx(model.predict(lists["user"], lists["item"])["prediction"], abs=1e-5)
    assert (lists[lists["user"].astype(int) >= 1000]["because"] != "").any(), "the ranker has the newest rows too"


@pytest.mark.usefixtures("no_mlflow")
@pytest.mark.parametrize("refit", ["true", "false"])
def test_it_knows_nothing_of_a_test_file(cli, ratings, refit):
    ratings[:2400].to_csv("ratings.csv", index=False)
    for out, rows in (("one", ratings[2400:2550]), ("other", ratings[2550:])):
        rows.to_csv("test.csv", index=False)
        given = ("split=given", "data.test_path=test.csv", f"split.refit={refit}")
        assert "but not on the test file" in cli("train", *RATINGS, *given, f"out={out}").out
    assert everyones_lists("one", n=200).equals(everyones_lists("other", n=200))
    assert recsweep.load("one").model.training.counts.users.sum() == 2400


@pytest.mark.usefixtures("no_mlflow")
def test_on_the_same_data_fit_gives_the_sweeps_model_without_a_search(cli, ratings, monkeypatch):
    cli("sweep", *RATINGS, "model.k=20", "optimizer.epochs=60", "optimizer.lr=0.03", "search.trials=3", "out=tuned")
    assert summary("tuned")["epochs"] < 60
    monkeypatch.setattr(driver, "validate", None)
    Path("optuna.db").unlink()
    for source in ("tuned", "prod"):
        cli("fit", f"from={source}", "data=file", "data.path=ratings.csv", "out=prod")
        assert everyones_lists("prod").equals(everyones_lists("tuned"))
        assert recsweep.load("prod").recommend(ratings={1: 5}).equals(recsweep.load("tuned").recommend(ratings={1: 5}))
    assert not Path("optuna.db").exists()


def test_it_logs_each_nights_model_once(cli, ratings, mlflow_at):
    mlflow_at()
    cli("train", *TINY, "out=tuned")
    addresses = []
    for rows in (2000, 2500, 2500):
        ratings[:rows].to_csv("tonight.csv", index=False)
        shown = cli("fit", "from=tuned", "data.path=tonight.csv", "out=prod").out
        addresses.append(summary("prod")["model_uri"])
        assert f"mlflow models serve -m {addresses[-1]}" in shown
        assert served(addresses[-1]) == saved("prod")
    assert addresses[0] != addresses[1] == addresses[2]
    assert [run.info.status for run in mlflow_runs()[1] if run.info.run_name.startswith("fit")] == ["FINISHED"] * 2


def test_it_reads_as_the_run_did(cli, no_mlflow):
    names = {"user": "who", "item": "what", "title": "label"}
    shop(users=60).rename(columns=names).to_csv("orders.csv", index=False)
    shop().rename(columns=names).to_parquet("tonight.parquet")
    reading = ("data.columns=[who,what]", "data.columns.title=label", "data.seen=keep")
    cli("train", *ORDERS, *reading, "model=spectral", "model.half_life=7", "out=tuned")
    cli(*FIT, "data=file")
    model = recsweep.load("prod")
    assert model.model.keeps_seen
    assert model.recommend("c79")["title"].str.startswith("Product").all()
    shop().rename(columns=names).drop(columns="time").to_parquet("tonight.parquet")
    assert "time" in cli(*FIT, fails=True).err


@pytest.mark.usefixtures("tuned")
@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("out=tuned", "did not write"),
        ("out=mine", "did not write"),
        ("out=orders.csv", "where a folder belongs"),
        ("data.path=absent.csv", "Cannot read"),
        ("model.penalty=3", "not a setting of fit"),
        ("from=mine", "holds no best.yaml"),
        ("data.test_path=orders.csv", "only for must_beat"),
        ("must_match=prdo", "neither a baseline nor"),
        ("must_beat=", "is empty"),
        ("force=yes", "not a choice"),
        ("must_beat=popularity data.test_path=orders.csv data.path=orders.csv", "every row"),
    ],
)
def test_what_it_refuses_loses_nothing(cli, overrides, message):
    save("mine/notes.txt", "mine")
    cli(*FIT)
    before = contents()
    assert message in cli(*FIT, *overrides.split(), fails=True).err
    assert contents() == before


@pytest.mark.usefixtures("tuned")
def test_a_log_without_times_is_taken_once_the_split_is_changed(cli):
    shop().drop(columns="time").to_parquet("tonight.parquet")
    assert "split=holdout" in cli(*FIT, fails=True).err
    assert "data.test_path" in cli(*FIT, "split=holdout", "must_beat=popularity", fails=True).err
    cli(*FIT, "split=holdout")
    assert len(recsweep.load("prod").model.users) == 80


@pytest.mark.usefixtures("tuned")
def test_a_gate_keeps_the_old_model(cli):
    orders = shop()
    orders[:1400].to_parquet("tonight.parquet")
    orders[1400:].to_csv("later.csv", index=False)
    cli(*FIT, "must_beat=popularity", "data.test_path=later.csv")
    orders[:1300].to_parquet("less.parquet")
    before = contents()
    gate = ("must_beat=history", "data.test_path=later.csv")
    error = cli(*FIT, "data.path=less.parquet", "force=true", *gate, fails=True).err
    assert "must_beat=history fails" in error
    assert contents() == before


@pytest.mark.usefixtures("tuned")
def test_a_kill_leaves_the_old_model_or_the_new(cli):
    cli(*FIT)
    new = everyones_lists("prod")
    outcomes = []
    for point in [("numpy.savez", 1), *(("pathlib.Path.replace", call) for call in range(2, 7))]:
        cli(*FIT, "data.path=orders.csv")
        old = everyones_lists("prod")
        with forked(*FIT, die_at=point) as process:
            assert exit_code(process) == -signal.SIGKILL
        found = everyones_lists("prod")
        assert found.equals(old) != found.equals(new)
        outcomes.append(found.equals(new))
    assert set(outcomes) == {False, True}


@pytest.mark.usefixtures("tuned")
def test_a_reader_sees_one_model_or_the_other(cli):
    cli(*FIT)
    done = threading.Event()
    seen = []

    def read():
        while not done.is_set():
            try:
                seen.append(len(recsweep.load("prod").model.users))
            except recsweep.UserError as error:
                seen.append(error)

    reader = threading.Thread(target=read)
    reader.start()
    try:
        for path in ["orders.csv", "tonight.parquet"] * 3:
            cli(*FIT, f"data.path={path}")
    finally:
        done.set()
        reader.join()
    assert set(pd.unique(pd.Series(seen))) == {60, 80}


@pytest.mark.usefixtures("no_mlflow")
def test_fit_takes_the_recipe_from_the_saved_model_and_without_one_from_the_summary(cli):
    cli("train", *TINY, "lists=true", "out=run")
    recipe = recsweep.load("run").model.recipe
    assert (recipe.epochs, recipe.ranker.settings) == (summary("run")["epochs"], summary("run")["ranker"]["settings"])
    shutil.copytree("run", "no-model", ignore=shutil.ignore_patterns("model"))
    Path("run/summary.json").unlink()
    for run in ("run", "no-model"):
        cli("fit", f"from={run}", f"out={run}-fitted")
        assert recsweep.load(f"{run}-fitted").model.recipe == recipe
    assert everyones_lists("run-fitted").equals(everyones_lists("run"))
