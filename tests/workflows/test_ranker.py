"""The ranker that a sweep of ratings or clicks saves beside its winner."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import recsweep
from recsweep.models.ials import ImplicitAls
from recsweep.models.mf import MatrixFactorisation
from tests.helpers import FEW_FACTORS, fitted, planned, saved, setup, shelves, summary
from tests.references import by_trec_eval

FILE = ("data=file", "data.path=ratings.csv")
QUICK = ("split.folds=2", "optimizer.epochs=6", "search.trials=2", "workers=1")
SWEEP = ("sweep", *FILE, *QUICK, FEW_FACTORS, "out=run")
pytestmark = pytest.mark.usefixtures("no_mlflow")


@pytest.fixture(autouse=True)
def ratings():
    """What a user rates tells their shelf, and how they rate it tells nothing."""
    frame = shelves(users=200)
    frame.insert(2, "rating", np.random.default_rng(0).choice([1, 4, 5], len(frame)))
    frame.to_csv("ratings.csv", index=False)
    return frame


def test_the_ranker_orders_lists_and_the_winner_still_predicts(cli):
    ran = cli(*SWEEP)
    found = summary("run")
    assert found["model"] == "immf"
    assert found["lists"]["ndcg_at_10"] > 3 * max(
        found["test"]["ndcg_at_10"], found["baselines"]["popularity"]["ndcg_at_10"]
    )
    for words in (f"ordered by {found['ranker']['label']} (default)", "ordered by IMMF (order=prediction)"):
        assert words in ran.out
        assert words in Path("run/report.html").read_text()

    model = recsweep.load("run")
    for asked, shelf in (({"user": 7}, 2), ({"ratings": {3: 5, 8: 4}}, 3), ({"items": [4]}, 4)):
        assert {int(item) % 5 for item in model.recommend(**asked, n=4)["item"]} == {shelf}
    table = model.recommend(7)
    assert table["score"].tolist() == model.predict(7, table["item"])["prediction"].tolist()
    assert model.recommend(7, order="prediction")["score"].is_monotonic_decreasing
    assert set(model.recommend(ratings={3: 1, 8: 1})["because"]) == {""}
    assert {int(item) % 5 for item in model.recommend(ratings={3: 1, 8: 1})["item"]} != {3}
    assert "order=best is not a choice" in cli("recommend", "from=run", "order=best", fails=True).err


def test_lists_can_be_turned_on_and_off_without_training_the_winner_again(cli, monkeypatch):
    cli(*SWEEP, "lists=false")
    plain, predictions, old_order = summary("run"), saved("run"), cli("recommend", "from=run").out
    assert plain["ranker"] is None
    assert plain["lists"]["ndcg_at_10"] == plain["test"]["ndcg_at_10"]
    monkeypatch.setattr(MatrixFactorisation, "fit", None)

    first = cli(*SWEEP).out
    assert (summary("run")["test"], saved("run")) == (plain["test"], predictions)
    assert cli("recommend", "from=run", "order=prediction").out == old_order != cli("recommend", "from=run").out
    monkeypatch.setattr(ImplicitAls, "fit", None)
    assert cli(*SWEEP).out == first

    cli(*SWEEP, "lists=false")
    assert (summary("run"), cli("recommend", "from=run").out) == (plain, old_order)


def test_both_orders_are_scored_as_recommend_gives_them(cli, ratings):
    test = ratings[:400]
    ratings[400:].to_csv("ratings.csv", index=False)
    test.to_csv("test.csv", index=False)
    cli(*SWEEP, "split=given", "data.seen=keep", "data.test_path=test.csv", "out=test")
    wanted = test[test["rating"] > 3].groupby("user")["item"].agg(list).to_dict()
    found = summary("test")
    for order, part in (("ranker", "lists"), ("prediction", "test")):
        lists = pd.read_csv(io.StringIO(cli("recommend", "from=test", f"order={order}").out))
        expected = by_trec_eval(lists.groupby("user")["item"].agg(list), wanted, 10)
        assert {name: found[part][name] for name in expected} == pytest.approx(expected)


def test_the_test_ratings_do_not_choose_the_ranker(cli, ratings):
    ratings.assign(item=ratings["item"].where(ratings.index < 1280, ratings.index + 100)).to_csv("b.csv", index=False)
    cli(*SWEEP, "split.shuffle=false")
    cli(*SWEEP, "split.shuffle=false", "data.path=b.csv", "out=other")
    first, second = (summary(out)["ranker"] for out in ("run", "other"))
    assert first["settings"] == second["settings"]
    assert first["validation"]["ndcg_at_10"] == second["validation"]["ndcg_at_10"]
    assert first["test"]["ndcg_at_10"] > second["test"]["ndcg_at_10"] == 0


@pytest.mark.parametrize("model", ["model=spectral model.rank=60", "model=spectral model.svd_rank=8 model.rank=8"])
def test_ids_that_only_the_test_set_has_do_not_reach_the_filter(ratings, model):
    is_tested = ratings.index >= 1300  # the first rows of the test set stay, so that some user can be scored
    ratings.assign(user=ratings["user"] + 999 * is_tested, item=ratings["item"] + 99 * is_tested).to_csv("b.csv")
    found = []
    for path in ("ratings.csv", "b.csv"):
        recipe, inputs = setup(*FILE, f"data.path={path}", "split.shuffle=false", *model.split())
        scorer = fitted(recipe, inputs, 1)
        found.append((scorer.vectors[:60], scorer.scores(inputs.test.histories[np.arange(200)])[:, :60]))
    (vectors, scores), (other_vectors, other_scores) = found
    assert np.array_equal(vectors, other_vectors)
    assert scores == pytest.approx(other_scores, abs=1e-6)
    if "60" in model:
        assert not scores[np.abs(scores) < 1e-6].any(), "rounding errors must not order a list"


@pytest.mark.parametrize(("context", "has_ranker"), [([], True), (["data.context=hour"], False)])
def test_a_model_of_clicks_gets_one_unless_it_has_context(cli, ratings, context, has_ranker):
    ratings.assign(rating=1 * (ratings["rating"] > 3), hour=ratings.index % 3).to_csv("ratings.csv", index=False)
    cli("sweep", "model=lr", *FILE, *QUICK, *context, "out=run")
    assert (recsweep.load("run").model.ranker is not None) == (summary("run")["ranker"] is not None) == has_ranker


@pytest.mark.parametrize("split", ["split=kfold", "split=temporal split.folds=1", "split.refit=false"])
def test_every_split_saves_one(cli, split):
    cli(*SWEEP, *split.split())
    assert summary("run")["ranker"]["validation"]["ndcg_at_10"] > 0.3
    assert (summary("run")["lists"] is None) == ("kfold" in split)
    assert {int(item) % 5 for item in recsweep.load("run").recommend(7, n=4)["item"]} == {2}


def test_where_no_list_can_be_scored_it_is_untuned_and_says_so(cli, ratings):
    ratings.assign(user=ratings.index).to_csv("ratings.csv", index=False)
    ran = cli(*SWEEP)
    assert "could not be tuned on validation data" in ran.out
    assert "withheld" in ran.out
    assert len(recsweep.load("run").recommend(7)) == 10


@pytest.mark.parametrize("preset", ["fig4", "fig5", "fig6", "fig7", "fm_post"])
def test_the_papers_presets_skip_it(preset):
    assert planned().adds_ranker
    assert not planned(f"sweeps={preset}").adds_ranker
