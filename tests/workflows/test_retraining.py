"""Night after night: what `fit` lets replace a model, and what `evaluate` scores."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import recsweep
from tests.helpers import contents, examples, shop, summary

pytestmark = pytest.mark.usefixtures("no_mlflow")
ORDERS = shop(users=150, each=30).drop(columns="title")
TUNE = ("train", "data=file", "data.path=orders.csv", "split=temporal", "data.seen=keep", "out=tuned")
FIT = ("fit", "from=tuned", "data.path=tonight.parquet", "out=prod")


def until(day, orders=ORDERS, window=999):
    days = (orders["time"] - orders["time"].min().floor("D")).dt.days
    return orders[(days < day) & (days >= day - window)]


def export(orders):
    orders.to_parquet("tonight.parquet", index=False)


def broken_exports(orders):
    """Each with the words that its refusal must hold."""
    late = orders.copy()
    late.loc[late.index[100], "time"] += pd.Timedelta(days=365)
    ids = orders["user"].unique()
    return [
        (orders[orders["time"] > orders["time"].max() - pd.Timedelta(days=1)], "lacks 9"),
        (orders[: len(orders) * 4 // 5], "ends earlier"),
        (orders.rename(columns={"user": "item", "item": "user"}), "lacks 100.0%"),
        (orders.assign(user=orders["user"].map(dict(zip(ids, np.roll(ids, 1), strict=True)))), "lacks"),
        (late, "row 101"),
    ]


@pytest.fixture
def tuned(cli):
    until(70).to_csv("orders.csv", index=False)
    cli(*TUNE, "model=ease")


@pytest.mark.parametrize("window", [999, pytest.param(60, marks=pytest.mark.slow)])
def test_the_manuals_recipe_ships_ten_good_nights_and_none_of_five_broken_ones(cli, window):
    orders = shop(users=300, each=20)
    orders["event"] = np.where(orders.index % 10, "purchase", "cart") if window == 999 else "purchase"
    until(45, orders).to_csv("events.csv", index=False)
    tune, night = (shlex.split(text)[1:] for text in examples("production.md", "sh")[:2])
    cli(*tune, "search.trials=3")
    for number in range(10):
        good = until(47 + number, orders, window * 2 // 3)
        if number % 2:
            broken, words = broken_exports(good)[number // 2]
            export(broken)
            before = contents()
            assert words in cli(*night, fails=True).err
            assert contents() == before
        export(good)
        shown = cli(*night).err
        assert "Compared with the model in" in shown
        if number and window == 999:  # both models then have the same settings and the same rows
            assert "lead is +0.0000" in shown
        assert summary("prod")["data"]["ratings"] == len(good)
        assert recsweep.load("prod").model.training.cutoff == good["time"].max().timestamp()


@pytest.mark.usefixtures("tuned")
def test_a_rolling_window_replaces_the_model_and_one_row_does_only_by_force(cli):
    for day in (72, 73, 80):
        export(until(day, window=30))
        assert re.search(r"keeps \d+\.\d% of that model's pairs. It runs from 2024-0", cli(*FIT).err)
    export(until(81)[-1:])
    assert "force=true" in cli(*FIT, fails=True).err
    export(until(81).drop(columns="time"))
    assert "no times" in cli(*FIT, "split=holdout", fails=True).err
    export(until(81, window=2))
    cli(*FIT, "force=true")
    assert summary("prod")["data"]["ratings"] == len(until(81, window=2))


def test_cut_or_changed_ratings_are_refused_though_its_run_read_no_times(cli):
    ratings = ORDERS.drop_duplicates(["user", "item"]).assign(rating=lambda rows: rows.index % 5 + 1)
    ratings.to_csv("orders.csv", index=False)
    cli(*TUNE[:3], "model=biasmf", "optimizer.epochs=2", "lists=false", "out=tuned")
    export(ratings)
    cli(*FIT)
    export(ratings[:-200])
    assert "ends earlier" in cli(*FIT, fails=True).err
    export(ratings.assign(rating=6 - ratings["rating"]))
    assert "rates them differently" in cli(*FIT, fails=True).err
    later = ratings[-300:].assign(user="new" + ratings["user"], time=ratings["time"].max() + pd.Timedelta(hours=9))
    export(pd.concat([ratings, later.assign(rating=2 * later["rating"])]))
    assert "300 new rows on another scale" in cli(*FIT, fails=True).err
    export(ratings.assign(rating=1))
    assert "reads as implicit feedback, but the run was tuned on ratings" in cli(*FIT, "force=true", fails=True).err


@pytest.mark.usefixtures("tuned")
@pytest.mark.parametrize("release", ["this", "0.2.0"])
def test_a_log_that_gains_a_rating_column_is_still_a_log(cli, release):
    if release == "0.2.0":
        old = summary("tuned")
        del old["data"]["kind"], old["data"]["columns"]
        Path("tuned/summary.json").write_text(json.dumps(old))
    export(until(75).assign(rating=lambda rows: rows.index % 5 + 1))
    assert "not used: rating" in cli(*FIT).err
    assert (summary("prod")["data"]["kind"], summary("prod")["data"]["ratings"]) == ("log", len(until(75)))
    cli(*FIT, "data.columns.rating=rating")
    assert summary("prod")["data"]["kind"] == "ratings"


@pytest.mark.usefixtures("tuned")
def test_a_fault_that_is_only_in_the_new_rows_is_found(cli):
    export(until(72))
    cli(*FIT)
    new = until(75, window=3)
    export(pd.concat([until(72), new.assign(item="SKU-" + new["item"])]))
    assert "almost no known item" in cli(*FIT, fails=True).err
    assert "is 0.0000 for the model" in cli("evaluate", "from=prod", FIT[2], "must_match=tuned", fails=True).err
    cli(*FIT, "data.new_ids=true")


def test_a_log_of_clicks_that_gains_its_zeros_is_not_read_as_all_clicks(cli):
    until(70).assign(click=1).to_csv("orders.csv", index=False)
    cli(*TUNE, "model=ease")
    export(until(75).assign(click=lambda rows: rows.index % 2))
    assert "reads as clicks, but the run was tuned on implicit feedback" in cli(*FIT, fails=True).err


def test_a_new_column_with_a_likelier_name_does_not_become_the_user(cli):
    orders = ORDERS.rename(columns={"user": "household"})
    until(70, orders).to_csv("orders.csv", index=False)
    cli(*TUNE, "model=ease")
    export(orders.assign(user_id=orders.index % 7))
    for command in (FIT, ("evaluate", *FIT[1:3])):
        assert "user=household" in cli(*command).err


@pytest.mark.usefixtures("tuned")
def test_a_gate_holds_out_the_newest_rows_and_the_model_then_trains_on_all(cli):
    export(until(80))
    assert "must_beat=history fails" in cli(*FIT, "must_beat=history", fails=True).err
    assert not Path("prod/model").exists()
    shown = cli(*FIT, "must_beat=popularity").err
    cli(*TUNE, "model=ease", "data.path=tonight.parquet", "out=same")
    assert f"is {summary('same')['test']['ndcg_at_10']:.4f} for the model" in shown
    assert f"[{summary('same')['leads']['popularity']['low']:+.4f}, " in shown
    assert summary("prod")["data"]["ratings"] == len(until(80))
    assert re.search(r"holding out 1,99\d rows", cli(*FIT, "must_beat=popularity", "split.test=0.5").err)


@pytest.mark.usefixtures("tuned")
def test_must_match_fails_on_a_loss_and_not_on_noise(cli):
    cli(*TUNE, "model=ease", "model.penalty=310", "out=near")
    cli(*TUNE, "model=ials", "model.k=1", "out=poor")
    export(until(72))
    assert "no model yet" in cli(*FIT, "must_match=prod").err
    assert "same settings" in cli(*FIT, "must_match=prod").err
    assert "every test row" in cli(*FIT, "from=poor", "must_match=prod", fails=True).err
    export(until(76))
    before = contents()
    assert re.search(r"lead is -\S+ \[-\S+, -", cli(*FIT, "from=poor", "must_match=prod", fails=True).err)
    assert "+0.0000 [+0.0000, +0.0000]" in cli(*FIT, "must_beat=prod", fails=True).err
    assert contents() == before
    for ahead, behind in (("tuned", "near"), ("near", "tuned")):
        cli("evaluate", f"from={ahead}", FIT[2], f"must_match={behind}")
    assert re.search(r"\[-\S+, \+", cli(*FIT, "from=near", "must_match=prod").err)
    assert "neither a baseline" in cli("evaluate", *FIT[1:3], "must_match=scores", "out=scores", fails=True).err


@pytest.mark.usefixtures("tuned")
def test_the_interval_pairs_the_same_users_whatever_their_order_in_each_model(cli):
    until(70).sort_values("item").to_csv("shuffled.csv", index=False)
    cli(*TUNE, "model=ease", "data.path=shuffled.csv", "out=twin")
    export(ORDERS)
    low, high = re.search(r"\[(\S+), (\S+)\]", cli("evaluate", *FIT[1:3], "must_match=twin").err).groups()
    assert float(high) - float(low) < 0.002


def test_must_match_gates_a_sweep_too(cli):
    until(70).to_csv("orders.csv", index=False)
    cli(*TUNE, "model=history", "must_match=history", "out=tie")
    assert "must_match=history fails" in cli(*TUNE, "model=ials", "model.k=1", "must_match=history", fails=True).err


@pytest.mark.parametrize("run", ["data.seen=keep", "data.seen=exclude", "data.seen=exclude split=holdout"])
def test_a_model_of_a_window_is_not_scored_on_the_past(cli, run):
    until(70).to_csv("orders.csv", index=False)
    cli(*TUNE, "model=ease", *run.split())
    export(until(75, window=20))
    cli(*FIT)
    ORDERS[len(until(75)) :].to_csv("later.csv", index=False)
    pd.concat([until(53), ORDERS[len(until(55)) :]]).to_csv("all.csv", index=False)
    shown = [cli("evaluate", "from=prod", f"data.path={name}.csv", f"out={name}").out for name in ("all", "later")]
    assert summary("all")["test"] == summary("later")["test"]
    assert all(re.search(r"from 2024-03-16 \S+ to 2024-03-30", text) for text in shown)


@pytest.mark.usefixtures("tuned")
def test_without_times_such_a_model_is_scored_only_on_the_users_word(cli):
    export(ORDERS.drop(columns="time"))
    assert "data.columns.time=false" in cli("evaluate", *FIT[1:3], fails=True).err
    cli("evaluate", *FIT[1:3], "data.columns.time=false")


def test_rows_of_the_models_own_period_cannot_make_history_look_poor(cli):
    ORDERS[::2].to_csv("orders.csv", index=False)
    export(ORDERS[1:-9:2])
    cli(*TUNE, "model=ease", "split=holdout")
    assert "its cutoff is" in cli("evaluate", *FIT[1:3], "must_beat=history", fails=True).err
