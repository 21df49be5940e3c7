"""The blend, and the comparison of models of lists that makes one."""

import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import recsweep
from recsweep.config.jobs import LINEUPS
from recsweep.data import Histories, Sequences
from recsweep.models.ease import Ease
from recsweep.models.ials import ImplicitAls
from recsweep.models.spectral import Spectral
from recsweep.scorers import blended
from recsweep.scorers.blended import Blended
from recsweep.scorers.factors import Factors
from recsweep.scorers.top_n import Candidates, top_n
from recsweep.util import memory
from tests.helpers import blank_histories, everyones_lists, predicted, save, shop, summary

pytestmark = pytest.mark.usefixtures("no_mlflow")
ORDERS = ("data=file", "data.path=orders.csv", "split=holdout", "split.folds=2")
COMPARE = ("compare", *ORDERS, "search.trials=3", "out=board")


@pytest.fixture(autouse=True)
def orders(own_folder):
    shop().to_csv("orders.csv", index=False)


def board():
    return pd.read_csv("board/leaderboard.csv", index_col="model")


def random_blend(seed, users=6, items=20, keeps_seen=False):
    random = np.random.default_rng(seed)
    members = [
        Factors(0, np.zeros(users), np.zeros(items), random.normal(size=(users, 3)), random.normal(size=(items, 3)))
        for _ in range(3)
    ]
    seen = sparse.random_array((users, items), density=4 / items, rng=random, format="csr", dtype=np.float32)
    training = replace(
        blank_histories(users, items).training, sequences=lambda: Sequences(seen.indptr, seen.indices, seen.data)
    )
    return Blended(members, [1, 0.3, 2], keeps_seen), Histories.of_all_users(training)


@given(st.integers(0, 1000), st.booleans(), st.sampled_from([5, 300]))
def test_scores_are_standardised_over_the_first_members_best_and_added(seed, keeps_seen, most):
    blend, histories = random_blend(seed, keeps_seen=keeps_seen)
    users = np.arange(6)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(blended, "BLEND_CANDIDATES", most)
        lists = top_n(blend, histories, Candidates.of(blend, histories.training, 0, keeps_seen), 20)
        firsts = predicted(blend, histories, users, lists.items[:, 0])
    assert firsts == pytest.approx(lists.scores[:, 0], abs=1e-5)
    for user in users:
        scores = np.array([member.scores(histories)[user] for member in blend.members])
        seen = [] if keeps_seen else histories.matrix[[user]].indices
        ranked = [item for item in np.argsort(-scores[0]) if item not in seen]
        candidates = scores[:, ranked[:most]]
        total = blend.weights @ ((scores.T - candidates.mean(axis=1)) / candidates.std(axis=1)).T
        expected = sorted(ranked, key=lambda item: -total[item])
        assert lists.items[user, : len(ranked)].tolist() == expected
        assert lists.scores[user, 0] == pytest.approx(total[expected[0]], abs=1e-4)


def test_its_memory_does_not_grow_with_the_users_asked_for():
    blend, histories = random_blend(0, users=4000, items=20_000)
    candidates = Candidates.of(blend, histories.training, 0, False)

    def peak(count):
        tracemalloc.start()
        try:
            top_n(blend, histories[np.arange(count)], candidates, 10)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(4000) < 1.1 * peak(400)


def test_the_folder_holds_the_leader_and_a_second_run_trains_nothing(cli, monkeypatch):
    shown = cli(*COMPARE).out
    found = summary("board")
    leader = found["leader"]
    assert sorted(board().index) == ["blend", "ease", "ials", "spectral", "transitions"]
    assert leader == board()["validation_ndcg_at_10"].idxmax() == board().index[0]
    assert found["test"] == found["lists"] == summary(f"board/{leader}")["test"]
    assert everyones_lists("board").equals(everyones_lists(f"board/{leader}"))
    assert "Product" in cli("recommend", "from=board/blend", "items=p1,p5").out
    assert "Product" in cli("similar", "from=board/blend", "item=p1").out
    for model in (ImplicitAls, Ease, Spectral):
        monkeypatch.setattr(model, "fit", None)
    assert cli(*COMPARE).out == shown


def test_members_are_scored_on_rows_that_they_did_not_train_on(cli):
    """With one member's weight alone, the blend has that member's own validation score, fold by fold."""
    cli(*COMPARE, "models=[ease,spectral]", "search.trials=21", "search.pruner=none")
    first, second = yaml.safe_load(Path("board/blend/best.yaml").read_text())["model"]["members"]
    trials = pd.read_csv("board/blend/trials.csv").set_index(f"model.weights.{second}")
    own = pd.read_csv(f"board/{first}/trials.csv").iloc[summary(f"board/{first}")["best_trial"]]
    for column in ("fold0_ndcg_at_10", "fold1_ndcg_at_10"):
        assert trials[column][0] == own[column]
    assert trials["ndcg_at_10"].nunique() > 10
    assert trials["ndcg_at_10"].idxmax() == summary("board/blend")["best"][f"model.weights.{second}"]


def test_a_blend_that_only_ties_does_not_lead(cli):
    save("conf/model/twin.yaml", "# @package _global_\ndefaults: [ease, _self_]\nmodel: {name: twin}\n")
    cli(*COMPARE, "models=[ease,twin]", "search.trials=1")
    assert board()["validation_ndcg_at_10"].nunique() == 1
    assert board().index.tolist() == ["ease", "twin", "blend"]


def test_where_items_are_had_again_the_history_is_a_member(cli):
    cli(*COMPARE, "data.seen=keep", "models=[ials,ease]")
    members = yaml.safe_load(Path("board/blend/best.yaml").read_text())["model"]["members"]
    assert set(members) == {"ials", "ease", "history"}
    cli("train", *ORDERS, "model=history", "data.seen=keep", "out=own")
    assert summary("own")["test"] == summary("own")["baselines"]["history"]
    assert summary("board")["validation"]["ndcg_at_10"] >= summary("own")["validation"]["ndcg_at_10"]
    assert "data.seen=keep" in cli("sweep", *ORDERS, "model=history", fails=True).err


def test_a_larger_budget_blends_the_new_winners_and_the_blend_can_be_trained_again(cli):
    cli(*COMPARE, "study=mine", "search.trials=1")
    first = summary("board/blend")["study"]
    cli(*COMPARE, "study=mine", "search.trials=6")
    assert summary("board/blend")["study"] != first
    cli("train", "board/blend", "out=again")
    assert summary("again")["test"] == summary("board/blend")["test"]
    cli("fit", "from=board/blend", "out=prod")
    assert everyones_lists("prod").equals(everyones_lists("board/blend"))


def test_ease_is_left_out_where_it_does_not_fit(cli, monkeypatch):
    monkeypatch.setattr(Ease, "max_items", 50)
    assert "EASE is left out: 80 items" in cli(*COMPARE, "search.trials=1").out
    assert "ease" not in board().index
    assert "EASE is left out" in Path("board/report.html").read_text()
    named = (*COMPARE, "search.trials=1", "models=[ials,ease,spectral]")
    cli(*named)
    assert "ease" in board().index
    monkeypatch.setattr(Ease, "footprint", lambda *_: recsweep.models.base.MemoryFootprint(2 * memory.available()))
    assert "GB of memory" in cli(*named).out
    assert list(summary("board")["left_out"]) == ["ease"]
    assert "GB of memory" in cli(*COMPARE, "models=[ials,ease]", fails=True).err


def test_large_data_gets_one_validation_set_unless_folds_are_given(cli, monkeypatch):
    monkeypatch.setitem(LINEUPS, "ranking", LINEUPS["ranking"]._replace(one_fold_from=1000))
    quick = ("search.trials=1", "models=[ease,spectral]")
    assert "split.folds=1" in cli("compare", *ORDERS[:3], *quick, "out=one").err
    cli(*COMPARE, *quick)
    assert ["fold1_ndcg_at_10" in pd.read_csv(f"{out}/blend/trials.csv") for out in ("one", "board")] == [False, True]


def test_the_task_chooses_the_models_and_every_task_leaves_its_leader(cli):
    ratings = ("compare", "data=synthetic", "data.ratings=3000", "split.folds=2", "search.trials=1", "workers=1")
    cli(*ratings, "task=ranking", "out=board")
    assert sorted(board().index) == ["blend", "ease", "ials", "spectral"]
    cli(*ratings, "models=[basicmf,biasmf]", "optimizer.epochs=3", "out=stars")
    assert summary("stars")["leader"] == "biasmf"
    assert summary("stars")["lists"] == summary("stars/biasmf")["ranker"]["test"]
    assert everyones_lists("stars").equals(everyones_lists("stars/biasmf"))
    assert "different tasks" in cli(*ratings, "task=ranking", "models=[immf,biasmf]", fails=True).err
    assert "Did you mean ranking?" in cli(*ratings, "task=rank", fails=True).err
