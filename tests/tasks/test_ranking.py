"""Ranking as a task: its scores, and whole sweeps on logs."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import recsweep
from recsweep.data import IMPLICIT, Entities, Interactions
from recsweep.errors import UserError
from recsweep.scorers.factors import Factors
from recsweep.splitting.folds import Folds
from recsweep.tasks import ranking
from recsweep.util import memory
from tests.helpers import (
    essence,
    mlflow_runs,
    save,
    saved,
    searched,
    served,
    setup,
    shelves,
    summary,
    task_named,
    validated,
)
from tests.references import by_trec_eval

FILE = ("data=file", "data.path=log.csv")
QUICK = (*FILE, "split.folds=2", "search.trials=3")
GIVEN = ("data=file", "data.path=train.csv", "split=given", "split.folds=2", "search.trials=3")


@pytest.fixture(autouse=True)
def log():
    frame = shelves()
    frame.to_csv("log.csv", index=False)
    frame[200:].to_csv("train.csv", index=False)
    frame[:200].to_csv("test.csv", index=False)
    return frame


def as_ratings(matrix):
    users, items = np.nonzero(matrix)
    return Interactions(users.astype(np.int32), items.astype(np.int32), np.ones(len(users), np.float32))


@given(st.integers(0, 10**6), st.integers(1, 40), st.booleans())
def test_the_metrics_are_trec_evals(seed, cutoff, keeps_seen):
    random = np.random.default_rng(seed)
    seen, later = random.random((2, 9, 30)) < random.uniform(0.05, 0.5, (2, 1, 1))
    seen[0, :3], later[0, :3], seen[1, 1] = (1, 0, 0), (0, 1, 0), 1
    sides = (Entities([str(n) for n in range(size)]) for size in seen.shape)
    part = Folds(as_ratings(seen), [], IMPLICIT, *sides).test_set(as_ratings(later))
    scorer = Factors(0, np.zeros(9), np.zeros(30), random.normal(size=(9, 4)), random.normal(size=(30, 4)))
    allowed = seen.any(0) & (keeps_seen | ~seen)
    order = np.argsort(-scorer.p @ scorer.q.T)
    lists = {user: order[user][allowed[user, order[user]]][:cutoff] for user in range(9)}
    targets = later & (keeps_seen | ~seen)
    wanted = {user: np.flatnonzero(targets[user]) for user in range(9) if seen[user].any() and targets[user].any()}
    found = task_named("ranking", cutoff=cutoff, keeps_seen=keeps_seen).evaluate(scorer, part).scores()
    expected = by_trec_eval(lists, wanted, cutoff)
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    listed = pd.Series(np.concatenate([lists[user] for user in wanted])).value_counts()
    assert found[f"coverage_at_{cutoff}"] == pytest.approx(len(listed) / seen.any(0).sum())
    assert found[f"top_ten_share_at_{cutoff}"] == pytest.approx(listed.iloc[:10].sum() / listed.sum())


@pytest.mark.usefixtures("no_mlflow")
@pytest.mark.parametrize("case", ["model=ials", "model=ease data.seen=keep", "model=spectral"])
def test_the_scored_lists_are_those_of_recommend_and_the_test_file_reaches_no_trial(cli, log, case):
    log[:200].assign(item=np.random.default_rng(0).permutation(log["item"][:200])).to_csv("shuffled.csv", index=False)
    for name in ("test", "shuffled"):
        cli("sweep", *case.split(), *GIVEN, "search.cutoff=4", f"data.test_path={name}.csv", f"out={name}")
    written = cli("recommend", "from=test", "n=4").out
    lists = pd.read_csv(io.StringIO(written)).groupby("user")["item"].agg(list)
    expected = by_trec_eval(lists, log[:200].groupby("user")["item"].agg(list).to_dict(), 4)
    found = summary("test")
    assert {name: found["test"][name] for name in expected} == pytest.approx(expected)
    assert found["lists"] == found["test"]

    assert Path("test/trials.csv").read_text() == Path("shuffled/trials.csv").read_text()
    assert cli("recommend", "from=shuffled", "n=4").out == written
    assert found["test"]["ndcg_at_4"] > summary("shuffled")["test"]["ndcg_at_4"]


@pytest.mark.plots
def test_a_log_becomes_lists_with_no_model_named(cli, mlflow_at):
    ran = cli("sweep", *QUICK, "search.metric=recall", "search.cutoff=5", "must_beat=popularity", "out=run")
    found = summary("run")
    assert (found["model"], found["metric"]) == ("ials", "recall_at_5")
    assert found["test_interval"]["low"] > 3 * found["baselines"]["popularity"]["recall_at_5"]
    assert found["segments"]["light users"]["users"] == found["test"]["list_users"]
    for words in (f"over {found['test']['list_users']} users", "coverage", "top-ten share", "non-test interactions"):
        assert words in ran.out
        assert words in Path("run/report.html").read_text()
    _, (parent,), children = mlflow_runs(mlflow_at())
    assert parent.data.metrics["test_coverage_at_5"] == found["test"]["coverage_at_5"]
    assert children[found["best_trial"]].data.metrics["validation_recall_at_5"] == found["validation"]["recall_at_5"]
    assert served(found["model_uri"]) == saved("run")

    cli("train", "run/best.yaml", "out=again")
    assert (summary("again")["validation"], summary("again")["test"]) == (found["validation"], found["test"])

    save("mine.csv", "Item ID\n7\n12\n")
    save("whole.csv", "user;item;time\nx;7;1\nx;12;2\n")
    asked = ("items=7,12", "items=mine.csv", "items=whole.csv", "ratings=7:1,12:1")
    assert len({cli("recommend", "from=run", each).out for each in asked}) == 1
    cli("recommend", "from=run", "items=7,12", "n=5", "out=lists.csv")
    lists = pd.read_csv("lists.csv")
    assert set(lists["item"] % 5) == {2}
    assert set(lists["because"]) <= {"7", "12", "7 | 12", "12 | 7"}
    assert {int(item) % 5 for item in recsweep.load("run").similar(7, n=5, min_ratings=1)["item"]} == {2}
    assert "needs a count above 0" in cli("recommend", "from=run", "ratings=7:0", fails=True).err
    assert "items=" in cli("recommend", "from=run", "ratings=7,12", fails=True).err


@pytest.mark.usefixtures("no_mlflow")
def test_python_takes_a_log_too(project, log):
    result = recsweep.sweep(log, "split=kfold", "split.folds=2", "search.trials=2", "model.penalty=0.02")
    assert (result.summary["model"], result.summary["test"], result.summary["lists"]) == ("ials", None, None)
    assert len(recsweep.load(result.out).recommend(items=[7, 12], n=3)) == 3


@pytest.mark.parametrize("model", ["ials", "spectral"])
def test_a_resumed_search_on_other_workers_has_the_same_trials(project, no_mlflow, model):
    whole = searched(f"model={model}", *QUICK, "search.trials=8", "workers=2", "study=whole")
    searched(f"model={model}", *QUICK, "workers=1")
    assert essence(searched(f"model={model}", *QUICK, "search.trials=8", "workers=1")) == essence(whole)


def test_ials_stops_on_the_list_metric_by_the_usual_settings():
    stopped = validated("model=ials", *FILE, "split.folds=1", "optimizer.epochs=50", "optimizer.patience=1")
    assert len(stopped.curve) == stopped.epoch + 1 < 50
    assert stopped.scores["ndcg_at_10"] == max(stopped.curve.values())
    assert validated("model=ials", *FILE, "optimizer.epochs=3", "optimizer.patience=null").epoch == 3


def test_validation_takes_a_fixed_sample_of_users_and_the_test_takes_all(monkeypatch):
    monkeypatch.setattr(ranking, "VALIDATION_USERS", 25)
    recipe, inputs = setup("model=ease", *FILE)
    scorer = recipe.task.baselines(inputs.folds, recipe.metric)(inputs.folds.training(0))["popularity"]
    assert len(recipe.task.evaluate(scorer, inputs.folds.validation(0))) == 25
    assert len(recipe.task.evaluate(scorer, inputs.test)) == len(set(inputs.test.interactions.users)) > 25


@pytest.mark.usefixtures("no_mlflow")
def test_a_score_of_too_few_users_is_withheld(cli):
    shelves(users=10).to_csv("log.csv", index=False)
    ran = cli("sweep", *QUICK, "out=run")
    found = summary("run")
    assert "withheld" in ran.out
    assert "too few to tell trials apart" in ran.out
    assert list(found["test"]) == list(found["lists"]) == list(found["baselines"]["popularity"]) == ["list_users"]
    assert (found["test_interval"], found["segments"]) == (None, {})
    assert "cannot be judged" in cli("sweep", *QUICK, "out=run", "must_beat=popularity", fails=True).err
    assert "comparing lists needs 20" in cli("compare", *QUICK, fails=True).err
    cli("sweep", *QUICK, "seed=0,1", "out=seeds")
    assert list(summary("seeds")["test"]) == ["list_users"]


@pytest.mark.usefixtures("no_mlflow")
def test_where_items_are_had_again_history_is_a_baseline_and_lists_repeat_them(cli):
    habits = shelves(each=2)
    pd.concat([habits.assign(time=habits["time"] + pd.Timedelta(minutes=n)) for n in range(6)]).to_csv(
        "log.csv", index=False
    )
    command = ("train", "model=ease", "model.penalty=0.1", *FILE, "split=holdout", "data.seen=keep", "out=run")
    assert "\nhistory " in cli(*command, "must_beat=popularity").out
    assert summary("run")["baselines"]["history"]["recall_at_10"] > 0.99
    assert "must_beat=history fails" in cli(*command, "must_beat=history", fails=True).err
    own = {str(item) for item in habits["item"][habits["user"] == 3]}
    model = recsweep.load("run")
    assert own <= set(model.recommend(3)["item"])
    assert not own & set(model.recommend(3, seen="exclude")["item"])


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("model=immf", "is implicit feedback, and model=immf needs ratings"),
        ("model=fm", "model=ials"),
        ("sweeps=fig4", "is implicit feedback, and model=immf needs ratings"),
        ("model.theta=1", "not a setting of model=ials"),
        ("model=ials model.task=rating", "Did you mean ranking?"),
        ("model=ials optimizer=adam", "needs no optimizer"),
        ("model=ials optimizer.lr=0.1", "needs no optimizer"),
        ("model=ease optimizer.epochs=3", "needs no optimizer"),
        ("model=ials search.metric=ndcg_at_10", "search.cutoff"),
        ("search.cutoff=0", "search.cutoff=0 is not valid"),
        ("search.metric=ndcg must_beat=history", "must_beat=history is for data in which users return"),
        ("model=ials must_beat=history", "Add data.seen=keep"),
        ("model=ials model.dislike_weight=0", "has no dislikes"),
        ("model=ials model.count_weight=0", "no user-item pair is repeated"),
        ("model=ials model.half_life=9 data.columns.time=false", "no column is named as the time"),
        ("model=fm model.half_life=9", "Add model.task=ranking"),
        ("split=holdout split.test_from=2021-04-01", "Add split=temporal"),
        ("split=temporal split.test_from=04/01/2021", "Write it as 2021-04-12"),
        ("split=temporal split.test_from=2021-04-01 split.test=0.1", "Leave one out"),
        ("split=temporal split.test_from=2022-01-01", "nothing to test on: its times run from 2021-01-01"),
        ("split=temporal split.test_from=2020-01-01", "nothing to train on"),
        ("model=ease model.penalty=1e-30 data.path=few.csv", "Raise model.penalty"),
        ("data.path=single.csv", "No list can be scored"),
        ("data.path=weeks.csv split=temporal split.test_from=2021-04-01", "plain numbers"),
        ("data.path=weeks.csv model.half_life=9", "plain numbers such as"),
    ],
)
@pytest.mark.usefixtures("no_mlflow")
def test_bad_requests(cli, log, overrides, message):
    log.assign(user=log.index).to_csv("single.csv", index=False)
    log.assign(time=log.index // 50).to_csv("weeks.csv", index=False)
    log.assign(user=log["user"] % 35).to_csv("few.csv", index=False)
    assert message in cli("train", *FILE, *overrides.split(), fails=True).err


def test_ease_refuses_a_catalogue_that_would_not_fit_and_names_spectral(monkeypatch):
    pd.DataFrame({"user": np.arange(60_000) % 300, "item": np.arange(60_000) // 3}).to_csv("log.csv", index=False)
    monkeypatch.setattr(memory, "available", lambda: 4e9)
    with pytest.raises(UserError, match=r"20,000 items needs .* model=spectral"):
        setup("model=ease", *FILE)
    assert setup("model=spectral", *FILE)[1].folds.count == 5


@pytest.mark.usefixtures("no_mlflow")
def test_an_fm_with_attributes_recommends_an_item_that_nobody_has_had(cli):
    pd.DataFrame({"item": range(65), "shelf": [f"s{item % 5}" for item in range(65)]}).to_csv("items.csv", index=False)
    fm = ("model=fm", "model.task=ranking", "model.attributes=true", "data.item_path=items.csv", "workers=1")
    cli("train", *fm, *FILE, "split.folds=1", "optimizer.lr=0.02", "out=run")
    model = recsweep.load("run")
    for user in range(5):
        assert str(60 + user) in model.recommend(user, n=5)["item"].tolist()


@pytest.mark.usefixtures("no_mlflow")
def test_compare_takes_the_ranking_models_on_a_log_and_a_model_of_clicks_goes_along(cli):
    assert "leads on validation data" in cli("compare", *QUICK, "search.trials=2", "out=board").out
    board = pd.read_csv("board/leaderboard.csv")
    assert set(board["model"]) == {"ials", "ease", "spectral", "transitions", "trending", "blend"}
    assert board["validation_ndcg_at_10"].is_monotonic_decreasing
    assert (board["test_ndcg_at_10"][0] - board["test_ndcg_at_10"]).tolist() == pytest.approx(board["behind"].tolist())
    cli("compare", *QUICK, "search.trials=2", "models=[lr,ease]", "optimizer.epochs=2", "workers=1", "out=board")
    assert pd.read_csv("board/leaderboard.csv")["model"][:2].isin(["ease", "blend"]).all()


@pytest.mark.usefixtures("no_mlflow")
def test_a_plug_in_ranks_with_plain_factors_and_folds_users_in(cli):
    save(
        "svd.py",
        """
import numpy as np
from recsweep import Epoch, Factors, Model

class Svd(Model):
    def fit(self, data, run):
        had = data.ratings.matrix(data.shape).toarray()
        q = np.linalg.svd(had)[2][:5].T
        while True:
            yield Epoch(0.0, Factors(0, np.zeros(len(had)), np.zeros(len(q)), had @ q, q))
""",
    )
    save("conf/model/svd.yaml", "# @package _global_\nmodel: {_target_: svd.Svd, name: svd, task: ranking}")
    cli("train", "model=svd", *FILE, "optimizer.epochs=1", "must_beat=popularity", "out=run")
    model = recsweep.load("run")
    table = model.recommend(7, n=4)
    assert table["score"].tolist() == pytest.approx(model.predict(7, table["item"])["prediction"].tolist(), abs=1e-6)
    assert {int(item) % 5 for item in [*table["item"], *model.recommend(items=[7, 12], n=4)["item"]]} == {2}
    log = pd.read_csv("log.csv")
    for user in range(10):
        items = log["item"][log["user"] == user].tolist()
        stored = model.recommend(user, n=4)
        folded = model.recommend(items=items, n=4).set_index("item")["score"]
        assert folded[stored["item"]].tolist() == pytest.approx(stored["score"].tolist(), rel=0.1)
        assert {int(item) % 5 for item in model.recommend(items=items[:1], n=7)["item"]} == {user % 5}
        assert set(model.recommend(user, items=stored["item"][0], n=3)["item"]) == set(stored["item"][1:])


@pytest.mark.usefixtures("no_mlflow")
def test_a_grid_of_rankers_gets_a_figure_and_verdicts(cli):
    save(
        "sweeps/width.yaml",
        """# @package _global_
defaults:
  - override /model: ials
search: {sampler: grid, space: {model.k: [1, 5]}, checkpoints: [0.5]}
optimizer: {patience: null}
figure: {x: model.k}
claims:
  - {id: a, text: five shelves need five factors, kind: trend, along: model.k, direction: rises}
""",
    )
    cli("sweep", "sweeps=width", *FILE, "split=holdout", "out=run")
    (verdict,) = pd.read_json("run/claims.json").to_dict("records")
    assert (verdict["verdict"], verdict["otherwise"]) == ("holds", {"at 6 epochs": "holds"})
    assert Path("run/width.png").exists()


@pytest.mark.slow
@pytest.mark.usefixtures("no_mlflow")
@pytest.mark.parametrize(
    ("command", "gain"),
    [
        ("sweep model=ials", 2.05),
        ("sweep model=ease", 2.05),
        ("sweep model=spectral", 1.95),
        ("train model=fm model.task=ranking split.folds=1 workers=1", 1.6),
        ("train model=immf", 2),
    ],
)
def test_lists_on_ml100k_are_far_better_than_popularity(cli, ml100k, command, gain):
    cli(*command.split(), f"data.path={ml100k}", "out=run")
    found = summary("run")
    assert found["lists"]["ndcg_at_10"] >= gain * found["baselines"]["popularity"]["ndcg_at_10"]
