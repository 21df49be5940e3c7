"""Whole sweeps, and what they leave."""

import json
import shutil
import statistics
from pathlib import Path

import optuna
import pandas as pd
import pytest

import recsweep
from recsweep.data.settings import Synthetic
from recsweep.data.synthetic import generate
from recsweep.evaluation.results import Diverged
from recsweep.models.mf import MatrixFactorisation
from recsweep.workflows import winner
from tests.helpers import TINY, mlflow_runs, summary


def test_the_outputs_and_a_rerun_of_the_winner(cli):
    ran = cli(
        "sweep",
        *TINY,
        "split.folds=3",
        "optimizer.epochs=60",
        "optimizer.lr=0.03",
        "search.trials=10",
        "out=run",
        "study=s",
    )
    found, table = summary("run"), pd.read_csv("run/trials.csv")
    assert found["data"]["ratings"] == 3000
    assert sum(found["trials"].values()) == len(table) == 10
    best = table.loc[table["mae"].idxmin()]
    assert found["best"] == pytest.approx(best[["model.k", "model.lambda2", "model.lambda3", "model.theta"]].to_dict())
    assert found["validation"]["mae"] == pytest.approx(best[["fold0_mae", "fold1_mae", "fold2_mae"]].mean())
    assert (
        found["test_interval"]["low"]
        < found["test"]["mae"]
        < found["test_interval"]["high"]
        < found["baselines"]["mean"]["mae"]
    )
    assert set(found["test"]) == {"mae", "rmse", "ndcg_at_10", "recall_at_10"}
    stored = optuna.load_study(study_name="s", storage="sqlite:///optuna.db").best_trial.user_attrs["recsweep"]
    assert found["epochs"] == statistics.median(fold["epoch"] for fold in stored["folds"])
    for part in (
        f"{found['test']['mae']:.4f}",
        "biases only",
        "popularity",
        "trials were used up",
        "Results: run",
        "mlflow ui",
    ):
        assert part in ran.out
    assert Path("run/report.html").read_text().count("<img") == 4

    cli("train", "run/best.yaml", "out=again")
    assert (summary("again")["validation"], summary("again")["test"]) == (found["validation"], found["test"])
    cli("train", "from=run", "model.k=2", "out=changed")
    assert summary("changed")["test"] != found["test"]


@pytest.mark.usefixtures("no_pictures")
def test_a_finished_sweep_trains_nothing_and_a_lost_folder_is_restored(cli, monkeypatch):
    command = ["sweep", *TINY, "search.trials=3", "out=run"]
    first, found = cli(*command).out, summary("run")
    with monkeypatch.context() as patch:
        patch.setattr(MatrixFactorisation, "fit", None)
        assert cli(*command).out == first
    shutil.rmtree("run")
    cli(*command)
    assert summary("run") == found
    assert [len(runs) for runs in mlflow_runs()[1:]] == [1, 3]


def test_kfold_has_no_test_score_and_says_so(cli):
    assert "optimistic" in cli("train", *TINY, "split=kfold", "out=run").out
    assert summary("run")["test"] is None


@pytest.mark.usefixtures("no_pictures")
def test_an_output_folder_keeps_to_its_study_and_spares_other_files(cli):
    cli("train", *TINY, "out=run")
    before = summary("run")
    assert "model.k was 25 and is now 3" in cli("train", *TINY, "out=run", "model.k=3", fails=True).err
    assert summary("run") == before
    Path("mine").mkdir()
    Path("mine/report.html").write_text("precious")
    assert "already holds report.html" in cli("train", *TINY, "out=mine", fails=True).err
    assert Path("mine/report.html").read_text() == "precious"


@pytest.mark.usefixtures("no_pictures")
def test_a_run_that_stored_nothing_does_not_keep_its_folder(cli):
    cli("train", *TINY, "out=run", "optimizer.lr=9", fails=True)
    cli("train", *TINY, "out=run")
    assert summary("run")["trials"]["complete"] == 1


@pytest.mark.usefixtures("no_pictures")
def test_the_smoke_check_can_fail(cli):
    error = cli("train", "sweeps=smoke", *TINY, "model=basicmf", "optimizer.epochs=1", fails=True).err
    assert "must_beat=mean" in error


@pytest.mark.usefixtures("no_pictures")
def test_the_next_best_trial_wins_if_the_best_diverges_on_all_the_data(cli, monkeypatch):
    refit, calls = winner.refit, []

    def fails_once(*arguments):
        calls.append(1)
        if len(calls) == 1:
            raise Diverged("diverged")
        return refit(*arguments)

    monkeypatch.setattr(winner, "refit", fails_once)
    assert "The next best takes its place" in cli("sweep", *TINY, "search.trials=3", "out=run").err
    assert summary("run")["best_trial"] == pd.read_csv("run/trials.csv")["mae"].nsmallest(2).index[1]


def test_where_most_users_rate_once_cold_and_warm_errors_are_apart(cli):
    ran = cli("train", *TINY, "data.users=20000", "data.items=50", "split=temporal", "split.folds=1", "out=run")
    parts = summary("run")["segments"]
    assert parts["cold users"]["ratings"] > parts["warm pairs"]["ratings"] > 0
    assert "cold users" in ran.out


def test_users_text_stays_text_in_the_report(cli):
    name = "<img src=x onerror=alert(1)>$^{.csv"
    generate(Synthetic(ratings=500))[0].to_csv(name, index=False)
    cli("train", "data=file", f"data.path={name}", *TINY[2:], "study=<script>", "out=run")
    page = Path("run/report.html").read_text()
    assert "&lt;img src=x" in page
    assert "<img src=x" not in page
    assert "<script" not in page


@pytest.mark.slow
def test_the_default_immf_sweep_on_the_first_official_fold(cli, ml100k_lines):
    """With fewer trials than the default, to stay quick. They are the first of the default's."""
    Path("u1.test").write_bytes(b"".join(ml100k_lines[:20_000]))
    Path("u1.base").write_bytes(b"".join(ml100k_lines[20_000:]))
    cli(
        "sweep",
        "data=file",
        "data.path=u1.base",
        "data.test_path=u1.test",
        "split=given",
        "search.trials=30",
        "out=run",
    )
    assert summary("run")["test"]["mae"] <= 0.723


def test_the_python_api_sweeps_a_dataframe(project):
    ratings, _, items = generate(Synthetic(ratings=2000))
    outcome = recsweep.sweep(
        ratings[400:], *TINY[2:], "search.trials=2", test=ratings[:400], items=items.assign(title="film")
    )
    assert outcome.summary == json.loads((outcome.out / "summary.json").read_text())
    assert len(outcome.table) == 2
    assert recsweep.load(outcome.out).recommend(ratings["user"][500], n=3)["title"].tolist() == ["film"] * 3
    with pytest.raises(recsweep.UserError, match="Did you mean"):
        recsweep.sweep(ratings, "model.kk=3")


def test_compare_ranks_on_validation_and_resumes(cli, monkeypatch):
    command = [
        "compare",
        *TINY,
        "models=[basicmf,immf,fm,bfm]",
        "search.trials=2",
        "model.samples=20",
        "workers=1",
        "out=run",
    ]
    first = cli(*command).out
    board = pd.read_csv("run/leaderboard.csv")
    assert board["validation_mae"].is_monotonic_increasing
    assert (board["model"].iloc[0], board["model"].iloc[-1]) == ("bfm", "basicmf")
    assert board["behind"].tolist() == pytest.approx((board["test_mae"] - board["test_mae"][0]).tolist())
    assert board["behind_low"].iloc[-1] > 0
    assert board["trials"].tolist() == [2] * 4
    assert "BFM & " in Path("run/leaderboard.tex").read_text()
    assert "Score against time" in Path("run/report.html").read_text()
    overview = next(run for run in mlflow_runs()[1] if run.info.run_name.startswith("compare"))
    assert overview.data.metrics["bfm_test_mae"] == pytest.approx(board["test_mae"][0])
    monkeypatch.setattr(MatrixFactorisation, "fit", None)
    assert cli(*command).out == first
