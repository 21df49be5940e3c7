"""How a log is split for ranking, and which of its weights are searched."""

import numpy as np
import pandas as pd
import pytest

from recsweep.config.compose import sweep_config
from recsweep.data.times import as_dates
from recsweep.workflows.steps.inputs import load_data, prepare
from tests.helpers import (
    planned,
    setup,
    shelves,
    summary,
    validated,
)

FILE = ("data=file", "data.path=log.csv")


@pytest.fixture(autouse=True)
def log():
    frame = shelves()
    frame.to_csv("log.csv", index=False)
    return frame


@pytest.mark.parametrize("folds", [1, 3])
def test_a_pair_of_a_log_is_on_one_side_of_a_shuffled_cut_unless_it_can_be_had_again(log, folds):
    pd.concat([log.assign(time=log["time"] + pd.Timedelta(minutes=n)) for n in range(3)]).to_csv("log.csv", index=False)
    for seen in ("exclude", "keep"):
        _, inputs = setup("model=ials", *FILE, f"split.folds={folds}", f"data.seen={seen}")
        parts = (inputs.folds.training(0).ratings, inputs.folds.validation(0).interactions, inputs.test.interactions)
        pairs = sum(len(set(part.pairs())) for part in parts)
        assert (pairs == len(log)) == (seen == "exclude")
        assert len(inputs.test.interactions) == pytest.approx(0.6 * len(log), abs=3)


@pytest.mark.usefixtures("no_mlflow")
@pytest.mark.parametrize("split", ["split=holdout", "split=given data.test_path=test.csv"])
def test_exact_duplicates_of_noise_give_nothing_away(cli, split):
    random = np.random.default_rng(0)
    noise = pd.DataFrame({"user": random.integers(200, size=2000), "item": random.integers(900, size=2000)})
    noise["time"] = 1_700_000_000 + 600 * noise.index
    pd.concat([noise, noise]).to_csv("log.csv", index=False)
    noise[::4].to_csv("test.csv", index=False)
    cli("train", "model=history", *FILE, "data.seen=keep", *split.split(), "out=run")
    assert max(summary("run")[part]["ndcg_at_10"] for part in ("validation", "test")) < 0.02


def test_only_a_log_with_exact_duplicates_gets_new_folds_and_so_a_new_study(log):
    assert "split.duplicates" not in setup("model=ials", *FILE, "data.seen=keep")[1].identity
    pd.concat([log, log[:1]]).to_csv("log.csv", index=False)
    assert "split.duplicates" in setup("model=ials", *FILE, "data.seen=keep")[1].identity
    assert "split.duplicates" not in setup("model=ials", *FILE, "data.seen=keep", "split=temporal")[1].identity


@pytest.mark.parametrize("date", ["2021-04-01", "20210401", "2021-04-01T02:00+02:00", "'2021-04-01 00:00'"])
@pytest.mark.parametrize("spelling", ["%Y-%m-%d %H:%M", "%d.%m.%Y %H:%M", "%Y%m%d"])
def test_a_date_cuts_the_test_period(log, date, spelling):
    log.assign(time=log["time"].dt.strftime(spelling)).to_csv("log.csv", index=False)
    _, inputs = setup("model=ials", *FILE, "split=temporal", f"split.test_from={date}")
    assert inputs.identity["split.test_from"] == "2021-04-01T00:00:00+00:00"
    assert len(inputs.test.interactions) == (log["time"] >= "2021-04-01").sum() == 240
    assert inputs.folds.training(0).ratings.times.max() < inputs.folds.validation(0).interactions.times.min()
    assert len(inputs.folds.validation(0).interactions) == 72


@pytest.mark.parametrize("unit", [1, 1e3, 1e6])
def test_dates_are_known_in_every_unit_and_plain_numbers_are_not(unit):
    assert as_dates(np.array([1.5e9, 1.6e9]) * unit) == pytest.approx([1.5e9, 1.6e9])
    assert as_dates(np.array([20210401000001 / 1000])) == pytest.approx([1617235201], abs=0.1)
    assert as_dates(np.array([44298.0, 44299])) is None


def test_a_weight_is_searched_where_the_data_has_it(log):
    def searched_weights(*overrides):
        config = sweep_config(["model=ease", *overrides])
        return {name.removeprefix("model.") for name in prepare(config, load_data(config)).plan.space} - {"penalty"}

    assert searched_weights(*FILE, "sweeps=wide") == set()
    assert searched_weights(*FILE, "split=temporal") == {"half_life"}
    assert searched_weights(*FILE, "split=temporal", "model.half_life=30") == set()
    assert searched_weights("data=synthetic", "sweeps=wide") == {"dislike_weight"}
    assert searched_weights("data=synthetic", "model.half_life=1,2") == {"half_life"}
    log.assign(plays=1 + log.index % 3).to_csv("log.csv", index=False)
    assert searched_weights(*FILE, "sweeps=wide", "data.columns.count=plays") == {"count_weight"}
    assert not {"model.half_life", "model.dislike_weight"} & set(planned("model=fm", "sweeps=wide").space)


def test_age_helps_where_tastes_have_moved():
    before = shelves(each=12)
    after = shelves(seed=1).eval("item = 100 + item - item % 5 + (user // 5) % 5")
    others = shelves(each=12, seed=2).eval("user = user + 1000").eval("item = item + 200 * (item >= 30)")
    pd.concat([before, others, after.assign(time=after["time"] + pd.Timedelta(days=900))]).to_csv(
        "log.csv", index=False
    )
    plain, recent = (
        validated(
            "model=ease", *FILE, "split=temporal", "split.test=0.05", "split.validation=0.05", f"model.half_life={days}"
        )
        for days in ("null", 60)
    )
    assert recent.scores["ndcg_at_10"] > plain.scores["ndcg_at_10"] + 0.1
