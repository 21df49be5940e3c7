"""A log of views, carts and purchases, from the search to requests and the nightly job."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import recsweep
from recsweep.errors import UserError
from recsweep.serving.responses import answer
from tests.helpers import everyones_lists, funnel, summary

pytestmark = pytest.mark.usefixtures("no_mlflow")
LOG = funnel()
DATA = ("data=file", "data.path=log.csv", "data.target=[purchase]")
FIXED = ("model.event_weights.cart=1", "model.event_weights.view=0")


@pytest.fixture(autouse=True)
def log_file(own_folder):
    LOG.to_csv("log.csv", index=False)


def ndcg(out):
    return summary(out)["test"]["ndcg_at_10"]


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 5))])
def test_the_search_tells_the_event_that_predicts_from_the_noise(cli, seed):
    funnel(users=1000, seed=seed).to_csv("log.csv", index=False)
    shown = cli("sweep", *DATA, f"seed={seed}", "out=all").out
    cli("sweep", *DATA, f"seed={seed}", "data.events=[cart,purchase]", "out=by-hand")
    best = summary("all")["best"]
    assert best["model.event_weights.view"] <= 0.1 * best["model.event_weights.cart"] > 0
    assert ndcg("all") > 0.97 * ndcg("by-hand")
    assert "weight in iALS" in shown
    assert "What each event is worth" in Path("all/report.html").read_text()


@pytest.mark.parametrize("model", ["ease", "spectral", "transitions", "history", "trending"])
def test_a_weight_of_zero_is_the_log_without_that_event(cli, model):
    cli("train", f"model={model}", *DATA, *FIXED, "out=zero")
    cli("train", f"model={model}", *DATA, FIXED[0], "data.events=[cart,purchase]", "out=without")
    cli("train", f"model={model}", *DATA, FIXED[0], "model.event_weights.view=1", "out=one")
    pairs = LOG[LOG["event"] == "cart"]
    zero, without, one = (
        recsweep.load(out).predict(pairs["user"], pairs["item"])["prediction"] for out in ("zero", "without", "one")
    )
    assert zero.tolist() == pytest.approx(without.tolist(), rel=0.01, abs=1e-3)
    assert zero.tolist() != pytest.approx(one.tolist(), rel=0.01, abs=1e-3)


def test_numbers_can_name_the_types(cli):
    LOG.assign(event=LOG["event"].map({"view": 1, "cart": 2, "purchase": 4})).to_csv("log.csv", index=False)
    cli("sweep", "model=history", *DATA[:2], "data.target=4", "model.event_weights.1=0", "out=run")
    cli("fit", "from=run", "out=again")
    assert recsweep.load("again").model.scorer.event_weights == {
        "1": 0,
        "2": summary("run")["best"]["model.event_weights.2"],
    }


def test_carts_can_be_listed_and_history_joins_the_blend(cli):
    cli("compare", *DATA, "models=[ials,ease]", "search.trials=4", "model.k=8", "out=run")
    assert "model.weights.history" in summary("run/blend")["best"]
    assert (
        summary("run")["baselines"]["history"]["ndcg_at_10"]
        > 5 * summary("run")["baselines"]["popularity"]["ndcg_at_10"]
    )
    listed = everyones_lists("run").merge(LOG, on=["user", "item"])["event"]
    assert "cart" in {*listed}
    assert "purchase" not in {*listed}
    cli("fit", "from=run", "out=again")
    pd.testing.assert_frame_equal(everyones_lists("again"), everyones_lists("run"))


@pytest.mark.parametrize("model", ["ials", "trending", "transitions"])
def test_an_item_that_is_only_disliked_reaches_nobody_else(cli, model):
    dislikes = LOG[-900::6].assign(item="awful", event="dislike")
    pd.concat([LOG, dislikes]).to_csv("log.csv", index=False)
    cli("train", f"model={model}", *DATA, "model.event_weights.dislike=3", "out=run")
    lists = everyones_lists("run", n=1000)
    assert {*lists["user"][lists["item"] == "awful"]} == {*dislikes["user"]}
    saved = recsweep.load("run")
    assert "awful" not in answer(saved, [{"user": "stranger"}], {"n": 1000})["items"][0]
    assert model == "trending" or "awful" not in {*saved.similar("i1", n=1000, min_ratings=0)["item"]}


def test_requests_carry_events_and_times(cli):
    cli("train", "model=transitions", *DATA, "model.event_weights.view=0.1", "out=run")
    model = recsweep.load("run")
    own = LOG[LOG["user"] == "u3"].sample(frac=1, random_state=0)
    records = own.drop(columns="user").assign(time=own["time"].astype(str)).to_dict("records")
    lists = {
        "items": own["item"].tolist(),
        "events": own["event"].tolist(),
        "times": own["time"].astype("int64").tolist(),
    }
    own.rename(columns={"event": "Action"}).to_csv("own.csv", index=False, sep=";", date_format="%d %b %Y %H:%M:%S")
    cli("recommend", "from=run", "items=own.csv", "out=list.csv")
    found = [
        model.recommend(items=own)["score"],
        model.recommend(items=records)["score"],
        model.recommend("u3", items=own[:5])["score"],  # which the stored history has already
        *answer(model, [{"items": records}, lists], {})["scores"],
    ]
    stored = model.recommend("u3")
    np.testing.assert_allclose(found, [stored["score"]] * 5, rtol=1e-6)
    assert pd.read_csv("list.csv")["item"].tolist() == stored["item"].tolist()
    assert model.recommend(items=own.drop(columns="time"))["score"].tolist() != stored["score"].tolist()


def test_an_unknown_type_in_a_request_is_reported_and_counts_for_nothing(cli, capsys):
    cli("train", "model=ease", *DATA, "out=run")
    model = recsweep.load("run")
    cart, share = {"item": "i1", "event": "cart"}, {"item": "i2", "event": "Share"}
    pd.testing.assert_frame_equal(model.recommend(items=[cart, share]), model.recommend(items=[cart]))
    pd.testing.assert_frame_equal(model.recommend("u1", items=[share]), model.recommend("u1"))
    assert "'share' count for nothing" in capsys.readouterr().err
    with pytest.raises(UserError, match="none of the given events"):
        model.recommend(items=[share])
    records = [
        {"items": [share]},
        {"items": ["i1"], "events": ["cart", "view"]},
        {"items": ["i1"], "event": "view"},
        {"items": ["i1"], "times": ["soon"]},
    ]
    served = answer(model, records, {})
    assert (served["status"][0], served["unknown_events"][0]) == ("unknown user", ["share"])
    for status, cause in zip(served["status"][1:], ["differ in length", "mean events", "not a time"], strict=True):
        assert status.startswith("error")
        assert cause in status


@pytest.mark.parametrize("target", ["all", "last"])
def test_evaluate_scores_new_events_as_the_run_did(cli, target):
    settings = ("model=ease", *DATA, f"split.target={target}")
    cli("train", *settings, "split.test_from=2024-03-10", "out=whole")
    cli("train", *settings, "data.until=2024-03-09", "out=older")
    pd.concat([LOG, LOG[-300:].assign(event="share")]).to_csv("later.csv", index=False)
    shown = cli("evaluate", "from=older", "data.path=later.csv", "must_beat=popularity", "out=scores")
    assert "dropped 300 of event types that are not in use (share)" in shown.err
    assert summary("scores")["test"]["list_users"] == summary("whole")["test"]["list_users"]
    assert ndcg("scores") == pytest.approx(ndcg("whole"), rel=0.01)


def test_the_nightly_job_reads_events_as_the_run_did(cli):
    cli("train", "model=ease", *DATA, *FIXED, "data.until=2024-03-09", "out=run")
    night = ("fit", "from=run", "data.path=tonight.csv", "out=prod")

    def fit(log, *overrides, **options):
        log.to_csv("tonight.csv", index=False)
        return cli(*night, *overrides, **options).err

    fit(LOG, "must_beat=popularity", "must_match=run")
    before = everyones_lists("prod")
    assert "not in use (share)" in fit(pd.concat([LOG, LOG[::3].assign(event="share", item="i0")]))
    assert "no column is read as the event type" in fit(LOG.drop(columns="event"), fails=True)
    assert "has no purchase event" in fit(LOG.replace({"purchase": "order"}), fails=True)
    assert "with a target event" in fit(LOG[(LOG["event"] != "purchase") | (LOG.index % 4 == 0)], fails=True)
    pd.testing.assert_frame_equal(everyones_lists("prod"), before)
    LOG.drop(columns="event").to_csv("tonight.csv", index=False)
    assert "has no column of them" in cli("evaluate", "from=run", "data.path=tonight.csv", fails=True).err
