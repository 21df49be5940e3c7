"""Scoring a saved model on newer rows, and the gates of `must_beat`."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from recsweep.ingest.settings import Synthetic
from recsweep.ingest.synthetic import generate
from tests.helpers import contents, shop, summary

pytestmark = pytest.mark.usefixtures("no_mlflow")
OLD = ("data=file", "data.path=old.csv", "split.folds=1")
GIVEN = (*OLD, "split=given", "data.test_path=new.csv")
RATINGS = generate(Synthetic(ratings=4000))[0]
QUICK = "optimizer.epochs=8 workers=1"


def impressions(rows=4000):
    """Pairs recur, and a phone brings clicks."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"user": random.integers(50, size=rows), "item": random.integers(30, size=rows)})
    frame["device"] = random.choice(["phone", "desk"], rows)
    frame["price"] = random.random(rows)
    frame["click"] = (random.random(rows) < 0.05 + 0.3 * (frame["device"] == "phone") + frame["item"] / 100).astype(int)
    return frame.assign(time=1_700_000_000 + 60 * frame.index)


def cut(frame):
    old, new = frame[: len(frame) * 3 // 4], frame[len(frame) * 3 // 4 :]
    for name, rows in {"old": old, "new": new, "all": frame}.items():
        rows.to_csv(f"{name}.csv", index=False)
    return old, new


def evaluated(cli, path, *overrides):
    cli("evaluate", "from=run", f"data.path={path}", *overrides, "out=scores")
    return summary("scores")


def duel(ran):
    return [
        float(score)
        for score in re.search(r"is (\d\.\d+) for the model and (\d\.\d+) for the reference", ran.err).groups()
    ]


@pytest.mark.parametrize(
    ("frame", "model"),
    [
        (RATINGS, f"model=biasmf {QUICK}"),
        (RATINGS, "model=ease"),
        (shop(), "model=ease data.seen=keep"),
        (shop(), "model=spectral search.metric=recall search.cutoff=5"),
    ],
)
def test_it_gives_the_sweeps_own_test_scores_whether_or_not_the_old_rows_come_along(cli, frame, model):
    cut(frame)
    cli("train", *GIVEN, *model.split(), "out=run")
    for path in ("new.csv", "all.csv"):
        found = evaluated(cli, path)
        assert found["metric"] == summary("run")["metric"]
        for part in ("test", "lists"):
            assert found[part] == pytest.approx(summary("run")[part])
        for name in found["baselines"].keys() - {"biases"}:  # whose penalty is picked on another fold
            assert found["baselines"][name] == pytest.approx(summary("run")["baselines"][name])
    assert "trained on every row" in cli("evaluate", "from=run", "data.path=old.csv", fails=True).err


def test_new_impressions_of_old_pairs_count_in_their_context(cli):
    old, new = cut(impressions())
    reading = ("data.columns.rating=click", "data.context=[device,price]")
    cli("train", *OLD, *reading, "split=temporal", "model=fm", "optimizer.lr=0.03", *QUICK.split(), "out=run")
    found = evaluated(cli, "all.csv", "search.metric=logloss")
    assert (found["data"]["left_out"], found["data"]["ratings"]) == (len(old), len(new))
    cli("predict", "from=run", "pairs=new.csv", "out=predicted.csv")

    def logloss(chances):
        return -np.log(np.where(new["click"], chances, 1 - chances)).mean()

    assert found["test"]["logloss"] == pytest.approx(logloss(pd.read_csv("predicted.csv")["prediction"].to_numpy()))
    assert found["baselines"]["mean"]["logloss"] == pytest.approx(logloss(old["click"].mean()))


def test_what_a_like_is_can_be_changed(cli):
    cut(RATINGS)
    cli("train", *GIVEN, "model=ease", "out=run")
    assert evaluated(cli, "new.csv", "data.liked_above=4")["test"]["list_users"] < summary("run")["test"]["list_users"]


def test_dates_may_be_spelt_another_way(cli):
    old, _ = cut(shop())
    cli("train", *OLD, "model=ease", "data.seen=keep", "out=run")
    first = evaluated(cli, "all.csv")
    orders = shop()
    orders.assign(time=orders["time"].astype("datetime64[ms]").astype(int)).to_parquet("all.parquet")
    assert evaluated(cli, "all.parquet")["test"] == first["test"]
    assert first["data"]["left_out"] >= len(old)


def test_without_times_only_the_whole_log_tells_a_repeat_from_an_old_row(cli):
    cut(shop().drop(columns="time"))
    cli("train", *GIVEN, "model=ease", "data.seen=keep", "out=run")
    assert evaluated(cli, "all.csv")["test"] == pytest.approx(summary("run")["test"])
    assert "give the whole log" in cli("evaluate", "from=run", "data.path=new.csv", fails=True).err


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("", "data.path=FILE"),
        ("data.path=new.csv search.metric=mae", "not a metric of the ranking task"),
        ("data.path=new.csv must_beat=history", "data.seen=keep"),
        ("data.path=new.csv must_beat=popular", "Did you mean popularity?"),
        ("data.path=new.csv must_beat=.", "holds no saved model"),
        ("data.path=new.csv model.penalty=1", "not a setting of evaluate"),
        ("data.path=new.csv out=run", "another job"),
        ("data.path=few.csv", "needs 20"),
        ("data.path=strangers.csv", "shares almost no user ids"),
    ],
)
def test_bad_requests(cli, overrides, message):
    _, new = cut(shop())
    new[:15].to_csv("few.csv", index=False)
    new.assign(user="x" + new["user"]).to_csv("strangers.csv", index=False)
    cli("train", *OLD, "model=ease", "out=run")
    before = contents()
    assert message in cli("evaluate", "from=run", *overrides.split(), fails=True).err
    assert contents() == before


def test_the_baselines_of_lists_gate_any_model(cli):
    cut(shop())
    cli("train", *GIVEN, "model=ease", "data.seen=keep", "must_beat=popularity", "out=run")
    assert (
        "must_beat=history fails"
        in cli("evaluate", "from=run", "data.path=new.csv", "must_beat=history", fails=True).err
    )
    chosen = RATINGS[RATINGS["rating"] > 2]
    cut(pd.concat([chosen, generate(Synthetic(ratings=20_000, users=190, items=126))[0].query("rating > 3")]))
    stars = ("train", *OLD, "model=biasmf", "optimizer.epochs=1", "must_beat=popularity")
    cli(*stars, "out=stars")
    assert "nDCG@10" in cli(*stars, "lists=false", "out=stars", fails=True).err


@pytest.mark.parametrize(
    ("frame", "good", "poor"),
    [
        (RATINGS, f"model=biasmf {QUICK}", "model=basicmf optimizer.epochs=1"),
        (shop(), "model=ease", "model=ials model.k=1"),
        (shop(), "model=history data.seen=keep", "model=ease data.seen=keep"),
    ],
)
def test_a_rival_is_met_on_the_test_rows_whatever_its_order_of_ids(cli, frame, good, poor):
    old, _ = cut(frame)
    old[::-1].to_csv("reversed.csv", index=False)
    cli("train", *GIVEN, "data.path=reversed.csv", *poor.split(), "out=poor")
    ran = cli("train", *GIVEN, *good.split(), "must_beat=poor", "out=run")
    metric = summary("run")["metric"]
    scores = [summary(out)["test"][metric] for out in ("run", "poor")]
    assert duel(ran) == pytest.approx(scores, abs=1e-4)
    assert duel(cli("evaluate", "from=run", "data.path=all.csv", "must_beat=poor")) == duel(ran)
    assert duel(cli("evaluate", "from=poor", "data.path=all.csv", "must_beat=run", fails=True)) == duel(ran)[::-1]
    assert (
        "Keep the reference model" in cli("evaluate", "from=run", "data.path=new.csv", "must_beat=run", fails=True).err
    )


def test_rows_that_the_rival_trained_on_do_not_count(cli):
    cut(RATINGS)
    RATINGS[:3600].to_csv("more.csv", index=False)
    cli("train", *OLD, "model=biasmf", *QUICK.split(), "lists=false", "out=run")
    cli("train", *OLD, "data.path=more.csv", "model=basicmf", "optimizer.epochs=1", "lists=false", "out=rival")
    assert "on 400 rows that neither" in cli("evaluate", "from=run", "data.path=all.csv", "must_beat=rival").err


def test_a_rival_that_had_the_test_rows_is_refused_before_the_search(cli):
    cut(shop())
    cli("train", *OLD, "model=ease", "split=temporal", "out=rival")
    command = ("sweep", *OLD, "model=spectral", "split=temporal", "search.trials=1", "must_beat=rival", "out=run")
    assert "every test row" in cli(*command, fails=True).err
    assert not Path("run").exists()
    assert "kfold has none" in cli(*command, "split=kfold", fails=True).err
    cli("train", *OLD, "model=ials", "model.k=1", "split=temporal", "out=poor")
    assert "neither model trained on" in cli(*command, "data.path=all.csv", "must_beat=poor").err


def test_models_of_different_tasks_meet_on_their_lists(cli):
    cut(generate(Synthetic(ratings=20_000, users=190, items=126))[0].query("rating > 2"))
    cli("train", *GIVEN, "model=biasmf", "optimizer.epochs=1", "lists=false", "out=stars")
    ran = cli("train", *GIVEN, "model=ease", "must_beat=stars", "out=run")
    assert duel(ran) == pytest.approx([summary(out)["lists"]["ndcg_at_10"] for out in ("run", "stars")], abs=1e-4)
