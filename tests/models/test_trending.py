"""Trending as a model, a baseline and a gate, and the fallback of a baseline that leads a comparison."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import recsweep
from recsweep.config.compose import sweep_config
from recsweep.models.trending import HALF_LIVES
from recsweep.serving.responses import answer
from tests.helpers import everyones_lists, fashions, mlflow_model, save, shop, summary

FILE = ("data=file", "data.path=log.csv")


@pytest.fixture(autouse=True)
def log(own_folder):
    fashions().to_csv("log.csv", index=False)
    return fashions()


def test_the_model_and_the_baseline_try_the_same_half_lives():
    config = sweep_config(["model=trending"])
    assert sorted(config.search.space["model.half_life"]) == sorted(HALF_LIVES)


@pytest.mark.usefixtures("no_mlflow")
@pytest.mark.parametrize("numbered", [False, True])
def test_each_interaction_is_halved_for_every_half_life_of_its_age(cli, log, numbered):
    ages = (log["time"].max() - log["time"]).dt.total_seconds() / 86_400
    if numbered:
        log.assign(time=log.index).to_csv("log.csv", index=False)
        ages = (log.index[-1] - log.index.to_series()) * 365 / log.index[-1]
    cli("train", "model=trending", "model.half_life=3", *FILE, "out=run")
    expected = (0.5 ** (ages / 3)).groupby(log["item"]).sum().nlargest(10)
    found = recsweep.load("run").recommend(0, seen="keep")
    assert found["item"].tolist() == expected.index.astype(str).tolist()
    assert found["score"].tolist() == pytest.approx(expected.tolist(), rel=1e-5)


@pytest.mark.usefixtures("no_mlflow")
def test_under_a_cut_in_time_it_is_a_tuned_baseline_a_gate_and_the_list_for_strangers(cli):
    shown = cli("sweep", "model=trending", *FILE, "split.folds=2", "out=own").out
    assert "\ntrending " not in shown, "it is not listed beside itself"
    assert summary("own")["best"]["model.half_life"] <= 4
    other = ("train", "model=ease", *FILE, "split.folds=2", "out=run")
    assert "must_beat=trending fails" in cli(*other, "must_beat=trending", fails=True).err
    baselines = summary("run")["baselines"]
    assert baselines["trending"] == summary("own")["test"] == summary("own")["baselines"]["trending"]
    assert baselines["trending"]["ndcg_at_10"] > 2 * baselines["popularity"]["ndcg_at_10"]
    cli("fit", "from=run", "out=prod")
    expected = recsweep.load("own").recommend(0, seen="keep")["item"].tolist()
    for out in ("run", "prod"):
        assert answer(recsweep.load(out), [{"user": "stranger"}], {})["items"][0] == expected
    assert "must_beat=trending fails" in cli("fit", "from=run", "out=prod", "must_beat=trending", fails=True).err

    cli("train", "model=ease", *FILE, "split=holdout", "out=shuffled")
    assert "trending" not in summary("shuffled")["baselines"]
    untuned = ("fit", "from=shuffled", "split=temporal", "must_beat=trending", "out=other")
    assert "must_beat=trending fails" in cli(*untuned, fails=True).err
    cli(*untuned, "must_beat=null")
    assert summary("other")["trending_half_life"] <= 4


def test_a_leader_that_is_a_baseline_has_one_score_and_a_fallback(cli, mlflow_at):
    """With one trial the blend is its best member alone, which wins the tie."""
    compare = ("compare", *FILE, "models=[ease,spectral]", "search.trials=1", "model.half_life=null", "out=board")
    shown = cli(*compare).out
    found = summary("board")
    board = pd.read_csv("board/leaderboard.csv", index_col="model")
    assert (found["leader"], board["trials"]["trending"]) == ("trending", len(HALF_LIVES))
    assert found["fallback"] == board.index.drop(["trending", "blend"])[0]
    assert "for similar items" in shown
    assert everyones_lists("board").equals(everyones_lists("board/trending"))

    cli("fit", "from=board", "out=prod")
    fallback = recsweep.load(Path("board", found["fallback"]))
    for model in map(recsweep.load, ("board", "prod")):
        assert model.similar(20).equals(fallback.similar(20))
        assert model.recommend(items=[3, 4]).equals(fallback.recommend(items=[3, 4]))
        assert model.recommend(0, items=[3]).equals(fallback.recommend(0, items=[3]))
    mlflow_at()
    with mlflow_model(found["model_uri"]) as served:
        assert served.predict([{"items": [3, 4]}])["items"][0] == fallback.recommend(items=[3, 4])["item"].tolist()
    assert cli(*compare).out == shown
    assert summary("board")["model_uri"] == found["model_uri"]


@pytest.mark.usefixtures("no_mlflow")
def test_the_tuned_history_is_the_history_baseline_of_the_whole_comparison(cli):
    shop().to_csv("log.csv", index=False)
    cli("compare", *FILE, "data.seen=keep", "models=[ease,transitions]", "search.trials=6", "out=board")
    board = pd.read_csv("board/leaderboard.csv", index_col="model")["test_ndcg_at_10"]
    for folder in ("board", "board/ease", "board/blend"):
        for name in ("history", "trending"):
            assert summary(folder)["baselines"][name]["ndcg_at_10"] == pytest.approx(board[name], abs=1e-12)


@pytest.mark.usefixtures("no_mlflow")
def test_a_blend_of_baselines_alone_falls_back_on_its_first_other_member(cli):
    shop().to_csv("log.csv", index=False)
    save(
        "conf/model/plain.yaml",
        """# @package _global_
defaults:
  - override /optimizer: null
model:
  _target_: recsweep.models.blend.Blend
  name: plain
  task: ranking
  members:
    history: {model: {_target_: recsweep.models.history.OwnHistory, name: history}}
    ease: {model: {_target_: recsweep.models.ease.Ease, name: ease}}
  weights: {history: 100, ease: 0}
""",
    )
    for name in ("plain", "history", "ease"):
        cli("train", f"model={name}", *FILE, "data.seen=keep", f"out={name}")
    plain, history, ease = map(recsweep.load, ("plain", "history", "ease"))
    assert plain.recommend("c1", items=["p2"]).equals(history.recommend("c1", items=["p2"]))
    assert plain.recommend(items=["p2"]).equals(ease.recommend(items=["p2"]))
    assert np.array_equal(plain.similar("p2"), ease.similar("p2"))
