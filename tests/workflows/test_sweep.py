"""Whole sweeps, and what they leave."""

import json
import shutil
import statistics
import threading
from pathlib import Path

import optuna
import pandas as pd
import pytest

import recsweep
from recsweep.evaluation.results import Diverged
from recsweep.evaluation.training import refit
from recsweep.ingest.settings import Synthetic
from recsweep.ingest.synthetic import generate
from recsweep.models.mf import MatrixFactorisation
from recsweep.util.ownership import OwnedFiles
from recsweep.workflows.steps import session
from tests.helpers import SMALL, TINY, mlflow_runs, setup, summary


@pytest.mark.plots
def test_the_outputs_and_a_rerun_of_the_winner(cli):
    ran = cli(
        "sweep",
        *SMALL,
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
    assert set(found["test"]) == {"mae", "rmse", "ndcg_at_10", "recall_at_10", *found["lists"]}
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
    assert Path("run/report.html").read_text().count("<img") == 8

    cli("train", "run/best.yaml", "out=again")
    assert (summary("again")["validation"], summary("again")["test"]) == (found["validation"], found["test"])
    cli("train", "from=run", "model.k=2", "out=changed")
    assert summary("changed")["test"] != found["test"]


def test_a_finished_sweep_trains_nothing_and_a_lost_folder_is_restored(cli, monkeypatch):
    command = ["sweep", *SMALL, "search.trials=3", "out=run"]
    first, found = cli(*command).out, summary("run")
    with monkeypatch.context() as patch:
        patch.setattr(MatrixFactorisation, "fit", None)
        assert cli(*command).out == first
    shutil.rmtree("run")
    cli(*command)
    assert summary("run") == found
    assert [len(runs) for runs in mlflow_runs()[1:]] == [1, 3]


@pytest.mark.usefixtures("no_mlflow")
def test_each_seed_is_a_sweep_of_its_own_and_their_scores_are_averaged(cli):
    ran = cli("train", *TINY, "seed=0,1,2", "out=run")
    cli("train", *TINY, "seed=1", "out=alone", "study=alone")
    seeds = [summary(f"run/seed{seed}") for seed in range(3)]
    assert seeds[1]["test"] == summary("alone")["test"]
    for part in ("validation", "test"):
        scores = [found[part]["mae"] for found in seeds]
        assert len(set(scores)) == 3
        assert summary("run")[part]["mae"] == pytest.approx(statistics.mean(scores))
    (mean,) = (line for line in ran.out.splitlines() if line.startswith("mean"))
    assert f"{summary('run')['test']['mae']:.4f}" in mean
    assert pd.read_csv("run/trials.csv")["seed"].tolist() == [0, 1, 2]


@pytest.mark.usefixtures("no_mlflow")
def test_without_a_refit_the_first_folds_own_model_is_tested(cli):
    settings = (*TINY, "optimizer.patience=null", "split.refit=false")
    assert "trained on the first fold's training ratings" in cli("train", *settings, "out=run").out
    recipe, inputs = setup(*settings)
    scorer = refit(inputs.folds, threading.Event(), recipe, 0, 6)
    first_fold = inputs.plan.task.evaluate(scorer, inputs.folds.validation(0)).scores()
    assert first_fold["mae"] == pytest.approx(pd.read_csv("run/trials.csv")["fold0_mae"][0], abs=1e-12)
    assert inputs.plan.task.evaluate(scorer, inputs.test).scores()["mae"] == summary("run")["test"]["mae"]


@pytest.mark.usefixtures("no_mlflow")
def test_kfold_has_no_test_score_and_says_so(cli):
    ran = cli("train", *TINY, "split=kfold", "out=run")
    assert "optimistic" in ran.out
    assert "near a limit of the search: optimizer.epochs=6" in ran.out
    assert summary("run")["test"] is None


@pytest.mark.usefixtures("no_mlflow")
def test_an_output_folder_keeps_to_its_study_and_spares_other_files(cli):
    cli("train", *TINY, "out=run")
    before = summary("run")
    assert "model.k was 25 and is now 3" in cli("train", *TINY, "out=run", "model.k=3", fails=True).err
    assert summary("run") == before
    Path("mine").mkdir()
    Path("mine/report.html").write_text("precious")
    assert "already holds report.html" in cli("train", *TINY, "out=mine", fails=True).err
    assert Path("mine/report.html").read_text() == "precious"


@pytest.mark.usefixtures("no_mlflow")
def test_a_run_that_stored_nothing_does_not_keep_its_folder(cli):
    cli("train", *TINY, "out=run", "optimizer.lr=9", fails=True)
    cli("train", *TINY, "out=run")
    assert summary("run")["trials"]["complete"] == 1


@pytest.mark.usefixtures("no_mlflow")
def test_the_smoke_check_can_fail(cli):
    error = cli("train", "sweeps=smoke", *TINY, "model=basicmf", "optimizer.epochs=1", fails=True).err
    assert "must_beat=mean" in error


@pytest.mark.usefixtures("no_mlflow")
@pytest.mark.parametrize("job", ["refit", "refit_on"])
def test_the_next_best_trial_wins_if_the_best_diverges_on_all_the_data(cli, monkeypatch, job):
    original, calls = getattr(session, job), []

    def fails_once(*arguments):
        calls.append(1)
        if len(calls) == 1:
            raise Diverged("diverged")
        return original(*arguments)

    monkeypatch.setattr(session, job, fails_once)
    assert "The next best trial takes its place" in cli("sweep", *SMALL, "search.trials=3", "out=run").err
    assert summary("run")["best_trial"] == pd.read_csv("run/trials.csv")["mae"].nsmallest(2).index[1]


@pytest.mark.usefixtures("no_mlflow")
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
        ratings[400:], *SMALL[2:], "search.trials=2", test=ratings[:400], items=items.assign(title="film")
    )
    assert outcome.summary == json.loads((outcome.out / "summary.json").read_text())
    assert len(outcome.table) == 2
    assert recsweep.load(outcome.out).recommend(ratings["user"][500], n=3)["title"].tolist() == ["film"] * 3
    with pytest.raises(recsweep.UserError, match="Did you mean"):
        recsweep.sweep(ratings, "model.kk=3")


@pytest.mark.usefixtures("no_mlflow")
def test_compare_under_several_seeds_has_means_deviations_and_a_model(cli):
    ran = cli("compare", *SMALL, "models=[basicmf,biasmf]", "search.trials=2", "seed=0,1,2", "out=run")
    board = pd.read_csv("run/leaderboard.csv").set_index("model")
    seeds = pd.concat(pd.read_csv(f"run/seed{seed}/leaderboard.csv") for seed in range(3)).groupby("model")["test_mae"]
    assert board["test_mae"].to_dict() == pytest.approx(seeds.mean().to_dict())
    assert board["test_mae_deviation"].to_dict() == pytest.approx(seeds.std().to_dict())
    assert 0 < board["behind_low"]["basicmf"] < board["behind"]["basicmf"]
    assert r"$\pm$" in Path("run/leaderboard.tex").read_text()
    assert f"mean test MAE is {board['test_mae']['biasmf']:.4f}" in ran.out
    assert (summary("run")["leader"], summary("run")["test"]["mae"]) == (
        "biasmf",
        pytest.approx(board["test_mae"].iloc[0]),
    )
    cli("fit", "from=run", "out=prod")


def test_compare_ranks_on_validation_and_resumes(cli, monkeypatch):
    command = [
        "compare",
        *SMALL,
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


@pytest.mark.usefixtures("no_mlflow")
def test_a_header_that_a_crash_left_out_of_date_is_written_again(cli):
    cli("train", *TINY, "out=run")
    whole = Path("run/model/model.json").read_text()
    OwnedFiles(Path("run"), "sweep").write("model/model.json", whole.replace('"best_trial": 0', '"best_trial": 7'))
    cli("train", *TINY, "out=run")
    assert Path("run/model/model.json").read_text() == whole
