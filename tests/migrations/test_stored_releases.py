"""What each release stored opens whole. Never regenerate `tests/stored`.

`project.tar.xz` is a working directory as 0.1.0 left it after the lines of its `commands.txt`, with the model of
`named` registered as `prod`. Its pictures are cut short, to keep it small.
`project-0.2.0.tar.xz` is the same of 0.2.0, without its pages, its pictures and MLflow's copies of the source.
`lists.csv` has the start of each of its models' lists. The other files are of 0.1.0.
"""

import contextlib
import json
import shutil
import sqlite3
import tarfile
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
import pytest
from pydantic import create_model

import recsweep
from recsweep.config.compose import sweep_config, train_config
from recsweep.evaluation.training import validate
from recsweep.ingest.settings import Synthetic
from recsweep.ingest.synthetic import generate
from recsweep.models.bfm import BayesianFactorisationMachine
from recsweep.models.fm import FactorisationMachine
from recsweep.models.mf import MatrixFactorisation
from recsweep.scorers.base import sparse_arrays
from recsweep.search import driver
from recsweep.search.identity import identity_of
from recsweep.workflows.steps.inputs import load_data
from recsweep.workflows.steps.session import Session
from tests.helpers import ROOT, TINY, everyones_lists, mlflow_runs, save, saved, served, shop, summary


def unpacked(name):
    with tarfile.open(ROOT / "tests/stored" / name) as archive:
        archive.extractall(filter="data")
    return [line.split() for line in Path("commands.txt").read_text().splitlines()]


@pytest.fixture
def commands(project):
    return unpacked("project.tar.xz")


def with_out(commands, out):
    return next(command for command in commands if f"out={out}" in command)


def record():
    studies = {study.study_name: study.n_trials for study in optuna.get_all_study_summaries("sqlite:///optuna.db")}
    _, parents, children = mlflow_runs()
    folders = (path.parent for path in Path().rglob("trials.csv") if "mlruns" not in path.parts)
    scores = {folder: summary(folder)["test"] for folder in folders}
    return studies, {run.info.run_id for run in parents + children}, scores


def test_every_kind_of_model_of_0_2_gives_its_lists():
    unpacked("project-0.2.0.tar.xz")
    kinds = set()
    for folder, lists in pd.read_csv("lists.csv", dtype=str, keep_default_na=False).groupby("folder"):
        found = everyones_lists(folder, n=3)[: len(lists)]
        assert found["user"].tolist() == lists["user"].tolist()
        assert found["item"].tolist() == lists["item"].tolist()
        assert found["score"].tolist() == pytest.approx(lists["score"].astype(float).tolist(), abs=1e-4)
        kinds.add(recsweep.load(folder).model.scorer.kind)
    assert len(kinds) == 8


@pytest.mark.slow
def test_every_command_of_0_2_finds_its_work_done(cli, monkeypatch):
    commands = unpacked("project-0.2.0.tar.xz")
    before = record()
    with_out(commands, "pooled").append("split=holdout")  # the upgrade step for a log with times
    commands.remove(comparison := with_out(commands, "lists"))
    with monkeypatch.context() as patch:
        patch.setattr(driver, "validate", None)
        patch.setattr(Session, "refit", None)
        for command in commands:
            assert "MLflow" not in cli(*command).err.replace("Copying to MLflow", "")
    assert record() == before

    assert cli(*comparison).err.count("is finished already") == 4, "only the new models and the blend are tuned"
    studies, runs, scores = record()
    assert (studies.items() > before[0].items(), runs > before[1]) == (True, True)
    assert [folder for folder in before[2] if scores[folder] != before[2][folder]] in ([], [Path("lists/blend")])


def test_every_command_finds_its_search_and_its_test_done(cli, commands, monkeypatch):
    """Its saved models lack the test rows, so a second run trains those again, and a third trains nothing."""
    before, predictions = record(), pd.read_csv("predictions.csv")
    for name in ("predictions.csv", "lists.csv"):  # 0.1.0 kept no record of them, so they are not replaced
        Path(name).unlink()
    cli(*with_out(commands, "predictions.csv"))
    pd.testing.assert_frame_equal(pd.read_csv("predictions.csv").iloc[:, :4], predictions, atol=1e-6)

    def validate_rankers_only(folds, stop, recipe, fold):
        assert recipe.model.task == "ranking", "0.1.0 had no ranker, and that is all there is to tune"
        return validate(folds, stop, recipe, fold)

    monkeypatch.setattr(driver, "validate", validate_rankers_only)
    for _ in range(2):
        for command in commands:
            ran = cli(*command)
            assert "MLflow is" not in ran.err
            assert "MLflow has" not in ran.err
        assert record() == before
        for model in (MatrixFactorisation, FactorisationMachine, BayesianFactorisationMachine):
            monkeypatch.setattr(model, "fit", None)
    assert recsweep.load("named").model.training.counts.users.sum() == summary("named")["data"]["ratings"]
    assert "judged on their folds" in json.loads(Path("grid/claims.json").read_text())[0]["why"]
    assert pd.read_csv("board/leaderboard.csv")["behind_low"][1:].notna().all()
    assert "finished already" in cli(*with_out(commands, "plugin")[:-1]).err
    assert record()[:2] == before[:2]


@pytest.mark.usefixtures("no_mlflow")
def test_its_sweeps_are_listed_and_carried_on(cli, commands):
    (line,) = (line for line in cli("list").out.splitlines() if summary("named")["study"] in line)
    assert line.split()[2:8] == [
        "biasmf",
        "ratings.csv",
        "3",
        "mae",
        f"{summary('named')['validation']['mae']:.4f}",
        "named",
    ]
    assert (
        "Starting from 3 of the 3"
        in cli(*with_out(commands, "named"), "from=named", "model.k=range(2,129)", "search.trials=1", "out=wider").err
    )
    assert "Starting from 4 of the 4" in cli(*with_out(commands, "grid"), "from=grid", "model.k=4,8,12", "out=more").err


@pytest.mark.usefixtures("no_mlflow")
def test_its_runs_can_be_fitted_evaluated_and_beaten(cli, commands):
    rows = generate(Synthetic(ratings=3000, seed=1))[0]
    rows[:2000].to_csv("first.csv", index=False)
    rows.to_csv("all.csv", index=False)
    assert "has no ranker" in cli("fit", "from=named", "data.path=first.csv", "out=prod").err
    assert "biases only" in cli("evaluate", "from=named", "data.path=all.csv", "data.new_ids=true").out
    assert "neither model trained on" in cli("evaluate", "from=prod", "data.path=all.csv", "must_beat=named").err


def test_a_longer_search_goes_on_and_leaves_the_registered_model(cli, commands, mlflow_at):
    first, parents = saved("named"), len(mlflow_runs(mlflow_at())[1])
    (parent,) = (run for run in mlflow_runs()[1] if run.info.run_name == summary("named")["study"])
    mlflow_runs()[0].create_model_version("prod", f"runs:/{parent.info.run_id}/model", parent.info.run_id)
    assert "after 3 trials" in cli(*with_out(commands, "named"), "search.trials=12").err
    assert served("models:/prod/1") == served("models:/prod/2") == first != saved("named")
    assert served(f"runs:/{parent.info.run_id}/model") == saved("named")
    assert len(mlflow_runs()[1]) == parents


@pytest.mark.usefixtures("no_mlflow")
def test_its_folders_are_guarded_like_new_ones(cli, commands):
    board = with_out(commands, "board")
    assert "seed was 0" in cli(*board, "models=[immf,bfm]", "seed=1", fails=True).err
    Path("optuna.db").unlink()
    for out in ("named", "board", "seeds"):
        assert "this storage does not have" in cli(*with_out(commands, out), fails=True).err


@pytest.mark.usefixtures("no_mlflow")
def test_its_study_of_a_model_that_was_edited_since_is_not_resumed(cli, commands):
    save("als.py", Path("als.py").read_text().replace("self.penalty *", "9 * self.penalty *"))
    command, old = with_out(commands, "plugin"), summary("plugin")
    assert "source code has changed" in cli(*command, fails=True).err
    assert "left as it is" in cli(*command, "out=edited").err
    assert summary("edited")["validation"] != old["validation"]


@pytest.mark.parametrize("section", ["model", "optimizer", "split", "search"])
def test_a_setting_of_a_later_release_counts_only_when_it_is_changed(section):
    config = sweep_config(TINY)
    data, today = load_data(config), getattr(config, section)
    later = create_model("Later", __base__=type(today), __module__="recsweep.later", added=(int, 7))

    def identity(added):
        settings = later.model_validate(today.model_dump(exclude_unset=True) | {"added": added})
        return identity_of(config.model_copy(update={section: settings}), data)

    assert identity(7) == identity_of(config, data)
    assert identity(8) == identity_of(config, data) | {f"{section}.added": 8}


def test_a_class_that_has_moved_keeps_its_studies_and_its_best_yaml():
    old = "recsweep.models.fm.BayesianFactorisationMachine"
    save("best.yaml", f"model: {{_target_: {old}, name: bfm, embed_dim: 4}}")
    assert isinstance(train_config(["from=best.yaml"]).model, BayesianFactorisationMachine)
    config = sweep_config(["model=bfm", *TINY[:2]])
    assert identity_of(config, load_data(config))["model._target_"] == old


def test_a_study_and_a_model_open_without_the_rest(cli):
    Path("optuna.db").unlink()
    with contextlib.closing(sqlite3.connect("optuna.db")) as database:
        database.executescript((ROOT / "tests/stored/study.sql").read_text())
    shutil.copytree(ROOT / "tests/stored/model", "old")
    command = ["sweep", "data=file", f"data.path={ROOT / 'tests/stored/ratings.csv'}", *TINY[2:], "out=run"]
    assert "Resuming study" in cli(*command, "search.trials=4").err
    assert sum(record()[0].values()) == len(mlflow_runs()[2]) == 4
    assert (
        cli("predict", "from=old", f"pairs={ROOT / 'tests/stored/ratings.csv'}")
        .out.splitlines()[1]
        .startswith("5,4,3.10993")
    )


def test_format_1_folds_in_a_user_whose_ratings_were_all_test_rows():
    shutil.copytree(ROOT / "tests/stored/model", "old")
    arrays = dict(np.load("old/arrays.npz"))
    for name in ("user_counts", "user_bias", "p"):
        arrays[name][0] = 0
    np.savez("old/arrays.npz", **arrays)
    model = recsweep.load("old")
    history = model.model.histories[np.array([0])].sequences
    ratings = dict(zip(model.item_ids[history.items], history.values.tolist(), strict=True))
    stored, new = model.recommend(model.model.users[0]), model.recommend(ratings=ratings)
    pd.testing.assert_frame_equal(stored.drop(columns="user"), new.drop(columns="user"))


def test_format_2_keeps_the_ages_that_it_saved_in_place_of_times(cli):
    shop().to_csv("orders.csv", index=False)
    settings = ("model=ease", "model.half_life=5", "model.count_weight=2", "split=temporal", "data.seen=keep")
    cli("train", "data=file", "data.path=orders.csv", *settings, "out=run")
    today = recsweep.load("run")
    saved = today.model
    header = json.loads(Path("run/model/model.json").read_text())
    header |= {
        "format": 2,
        "ranks": True,
        "newest": header["cutoff"],
        "scale": {"low": 0, "high": 1, "liked_above": 0, "is_log": True},
    }
    Path("run/model/model.json").write_text(json.dumps(header))
    np.savez(
        "run/model/arrays.npz",
        weights=saved.scorer.weights,
        user_counts=saved.training.counts.users,
        item_counts=saved.training.counts.items,
        **sparse_arrays("rated", saved.histories.matrix),
        **sparse_arrays("profile", saved.scorer.weighting.of_histories(saved.histories)),
    )
    old = recsweep.load("run")
    assert (old.model.recipe, old.model.histories.sequences.times, old.model.follows_time) == (None, None, True)
    for request in ({"user": "c1"}, {"user": "c1", "items": ["p1", "p2"]}, {"items": ["p1"]}):
        pd.testing.assert_frame_equal(old.recommend(**request), today.recommend(**request), atol=1e-5)


@pytest.mark.usefixtures("no_mlflow")
def test_a_test_that_was_stored_without_trending_gains_it_and_trains_nothing(cli, monkeypatch):
    shop().to_csv("orders.csv", index=False)
    command = ("train", "model=ease", "data=file", "data.path=orders.csv", "split=temporal", "out=run")
    with monkeypatch.context() as patch:
        patch.setattr("recsweep.config.schema.HALF_LIVES", ())
        cli(*command)
    before = summary("run")
    monkeypatch.setattr(driver, "validate", None)
    monkeypatch.setattr(Session, "refit", None)
    cli(*command, "must_beat=trending")
    assert (summary("run")["test"], list(before["baselines"])) == (before["test"], ["popularity"])
    assert summary("run")["baselines"].keys() == {"popularity", "trending"}


@pytest.mark.usefixtures("no_mlflow")
def test_a_model_that_lacks_a_field_of_its_format_is_damaged(cli):
    shop().to_csv("orders.csv", index=False)
    cli("train", "model=ease", "data=file", "data.path=orders.csv", "out=run")
    header = json.loads(Path("run/model/model.json").read_text())
    with np.load("run/model/arrays.npz") as stored:
        arrays = {name: stored[name] for name in stored if name != "header"}
    np.savez("run/model/arrays.npz", **arrays)
    for name in ("for_ranking", "keeps_seen", "cutoff"):
        save("run/model/model.json", json.dumps({key: value for key, value in header.items() if key != name}))
        assert "is damaged" in cli("recommend", "from=run", "user=c1", fails=True).err
