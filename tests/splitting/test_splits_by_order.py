"""The temporal and leave-last-out splits, a validation file, and what each of them hides from a fold."""

import threading
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from recsweep.evaluation.training import refit, validate
from recsweep.ingest.load import Frames, load, read_input
from recsweep.ingest.settings import DataSettings
from recsweep.serving.recommender import Recommender
from recsweep.workflows.steps.final_model import TunedModel
from tests.helpers import mlflow_runs, save, setup, split_by, summary, walks

FILE = ("data=file", "data.path=log.csv")
DAY = 86_400


def read(frame):
    settings = DataSettings(name="file")
    return load(read_input(settings, Frames(frame)), settings)


def named(rows, data):
    return sorted((data.users.ids[u], data.items.ids[i]) for u, i in zip(rows.users, rows.items, strict=True))


def days_of(rows):
    return sorted({int(time - 1_704_067_200) // DAY + 1 for time in rows.times})


@pytest.fixture
def month():
    """Ten rows on each day of January."""
    days = pd.date_range("2024-01-01", "2024-01-31").repeat(10)
    return pd.DataFrame({"user": np.arange(310) % 10, "item": np.arange(310), "time": days})


@pytest.mark.parametrize(("start", "last"), [(None, 31), ("2024-01-22", 28)])
def test_windows_of_days_roll_back_and_each_fold_trains_on_its_past(month, start, last):
    folds, test = split_by(read(month), name="temporal", folds=2, days=7, test_from=start)
    assert days_of(test.interactions) == list(range(last - 6, last + 1))
    for fold in range(2):
        first = last - 13 - 7 * fold
        assert days_of(folds.validation(fold).interactions) == list(range(first, first + 7))
        assert days_of(folds.training(fold).ratings) == list(range(1, first))
    assert days_of(folds.training(None).ratings) == list(range(1, last - 6))


@given(st.integers(0, 99), st.integers(1, 4), st.sampled_from(["all", "last"]))
def test_windows_by_share_cover_the_newest_rows_once(seed, count, target):
    log = walks(users=30, seed=seed)
    folds, test = split_by(
        read(log.assign(time=log["time"].dt.floor("D"))), name="temporal", folds=count, target=target
    )
    end = np.inf
    rows = 0
    for fold in (None, *range(count)):
        held_out = test if fold is None else folds.validation(fold)
        scored, added = held_out.interactions, held_out.histories.added
        window = scored + added.interactions() if added else scored
        assert folds.training(fold).ratings.times.max() < window.times.min() <= window.times.max() < end
        end = window.times.min()
        rows += len(window)
        if target == "last":
            latest = pd.Series(window.times).groupby(window.users).transform("max")
            assert ((window.times == latest) == (np.arange(len(window)) < len(scored))).all()
    assert rows + len(folds.training(count - 1).ratings) == len(log)


BASKETS = """user,item,time
a,d,3
a,e,3
a,c,2
a,b,1
b,a,1
b,b,2
b,c,2
b,d,5
c,a,1
c,b,2
d,a,9
"""


@pytest.mark.parametrize(
    ("options", "validated", "tested"),
    [
        ("", "ac bb bc", "ad ae bd cb"),
        ("data.ties=order", "ad bc", "ae bd cb"),
        ("data.columns.time=false", "ac bc", "ab bd cb"),
    ],
)
def test_leave_last_out_holds_out_whole_baskets_and_never_a_first_one(options, validated, tested):
    save("log.csv", BASKETS)
    _, inputs = setup(*FILE, "model=transitions", "split=last", *options.split())
    assert " ".join(map("".join, named(inputs.folds.validation(0).interactions, inputs.data))) == validated
    assert " ".join(map("".join, named(inputs.test.interactions, inputs.data))) == tested


def test_leave_last_out_orders_ratings_by_their_times():
    log = walks()
    log.assign(rating=1 + log.index % 5).sample(frac=1, random_state=0).to_csv("log.csv", index=False)
    _, inputs = setup(*FILE, "model=biasmf", "split=last")
    last = log.groupby("user").tail(1)
    assert named(inputs.test.interactions, inputs.data) == sorted(zip(last["user"], last["item"], strict=True))


SPLITS = [
    "split=temporal split.folds=2",
    "split=temporal split.folds=2 split.days=7 data.seen=keep",
    "split=temporal split.folds=2 split.target=last",
    "split=last",
    "split=last data.ties=order split.refit=false",
]


@pytest.mark.parametrize(
    ("model", "split"), [*product(["transitions", "ease"], SPLITS), *product(["trending"], SPLITS[:3])]
)
def test_scrambling_what_a_fold_must_not_see_changes_none_of_its_scores(split, model):
    """The file is sorted by user, so the scrambled rows also renumber the items. Most counts tie."""
    log = walks(items=300, each=12).sort_values("user", kind="stable", ignore_index=True)
    log.to_csv("log.csv", index=False)
    recipe, inputs = setup(*FILE, f"model={model}", *split.split())
    for fold in range(inputs.folds.count):
        visible = inputs.folds.interactions[np.any([mask for mask in inputs.folds.fold(fold) if mask is not None], 0)]
        is_hidden = ~np.isin(inputs.data.interactions.times, visible.times)
        assert is_hidden.sum() >= 120
        strangers = [f"i{item}" for item in np.random.default_rng(0).integers(400, size=len(log))]
        log.assign(item=log["item"].mask(is_hidden, strangers)).to_csv("other.csv", index=False)
        _, other = setup(*FILE, "data.path=other.csv", f"model={model}", *split.split())
        first, second = (validate(each.folds, threading.Event(), recipe, fold).scores for each in (inputs, other))
        assert second == (pytest.approx(first, rel=0.02) if model == "ease" else first)  # EASE rounds by the order


@pytest.mark.parametrize("split", ["split=last split.refit=false", "split=temporal split.target=last", "split=last"])
@pytest.mark.parametrize("model", ["transitions", "ease", "ials"])
def test_the_lists_that_are_scored_are_those_of_the_same_history_in_a_request(split, model):
    log = walks(sessions=True, users=200)
    log.to_csv("log.csv", index=False)
    recipe, inputs = setup(*FILE, f"model={model}", *split.split())
    fold = inputs.config.split.tested_fold
    scorer = refit(inputs.folds, threading.Event(), recipe, fold, 3)
    tuned = TunedModel.of(inputs.config, inputs.plan, {}, 3, {})
    recommender = Recommender(tuned.package(scorer, None, inputs.data, inputs.folds, fold))
    scored = recipe.task.evaluate(scorer, inputs.test)
    assert len(scored) > 25
    for user, listed in zip(scored.users[:25], scored.lists, strict=False):
        name = inputs.data.users.ids[user]
        if model == "ials" and split == "split=last":  # a trained user's factors are looked up
            found = recommender.recommend(name)
        else:
            found = recommender.recommend(items=log["item"][log["user"] == name][:-1])
        assert found["item"].tolist() == [inputs.data.items.ids[item] for item in listed]


def test_a_validation_file_is_the_one_fold_and_joins_the_refit(capsys):
    log = walks()
    from_end = log.groupby("user").cumcount(ascending=False)
    new = pd.DataFrame({"user": ["u1"], "item": ["new"], "time": [pd.Timestamp("2024-03-01")]})
    log[from_end > 1].to_csv("log.csv", index=False)
    pd.concat([log[from_end == 1], log[:3], new]).to_csv("valid.csv", index=False)
    log[from_end == 0].to_csv("test.csv", index=False)
    save("items.csv", "item,title\nnew,Brand new\n" + "".join(f"i{n},Old\n" for n in range(60)))
    files = ("data.validation_path=valid.csv", "data.test_path=test.csv", "data.item_path=items.csv")
    _, inputs = setup(*FILE, *files, "model=transitions", "split=given")
    folds = inputs.folds
    assert (folds.count, len(folds.training(0).ratings), len(folds.validation(0).interactions)) == (1, 717, 124)
    assert len(folds.training(None).ratings) == 841
    assert inputs.data.items.titles[inputs.data.items.ids.index("new")] == "Brand new"
    assert "717 to train on, 124 in the validation file and 120 in the test file; dropped 3" in capsys.readouterr().err


def test_a_timed_log_is_split_by_time_and_every_output_has_the_dates(cli, month):
    month.assign(item=month.index % 37).to_csv("log.csv", index=False)
    ran = cli("train", *FILE, "split.days=7", "out=run")
    assert "the default is split=temporal" in ran.err
    period = {"first": "2024-01-25 00:00", "last": "2024-01-31 00:00"}
    assert summary("run")["split"] | {"name": "temporal", "target": "all", "test": period} == summary("run")["split"]
    dates = "2024-01-25 00:00 to 2024-01-31 00:00"
    assert f"test from {dates}" in ran.out
    assert f"test from {dates}" in Path("run/report.html").read_text()
    assert (
        mlflow_runs()[1][0].data.tags | {"split": "temporal", "split.test_dates": dates}
        == mlflow_runs()[1][0].data.tags
    )


@pytest.mark.parametrize(
    ("options", "name", "target"),
    [
        ("", "temporal", "last"),
        ("model=ease", "temporal", "last"),
        ("model=fm model.task=ranking", "temporal", "last"),
        ("data.path=rated.csv data.min_rating=3", "temporal", "last"),
        ("data.path=rated.csv model=ease split=temporal", "temporal", "last"),
        ("data.path=returning.csv", "temporal", None),
        ("split.target=all", "temporal", "all"),
        ("split=holdout", "holdout", None),
        ("split.shuffle=false", "holdout", None),
        ("sweeps=random", "holdout", None),
        ("data.columns.time=false", "holdout", None),
        ("data.path=rated.csv", "holdout", None),
        ("data.path=rated.csv model=ease", "holdout", None),
        ("data.path=rated.csv split=temporal", "temporal", None),
    ],
)
def test_the_data_decides_only_what_the_user_left_open(cli, options, name, target):
    log = walks(sessions=True)
    log.to_csv("log.csv", index=False)
    log.assign(rating=1 + log.index % 5).to_csv("rated.csv", index=False)
    walks().to_csv("returning.csv", index=False)
    save("sweeps/random.yaml", "# @package _global_\ndefaults:\n  - override /split: holdout\n")
    ran = cli("sweep", *FILE, *options.split(), "--cfg", "job")
    split = yaml.safe_load(ran.out)["split"]
    assert (split["name"], split.get("target")) == (name, target)
    assert ("the default is split.target=last" in ran.err) == (target == "last")


@pytest.mark.usefixtures("no_mlflow")
def test_sessions_that_are_stamped_with_their_start_follow_the_file(cli):
    log = walks(sessions=True, users=200)
    log.assign(time=log.groupby("user")["time"].transform("min")).to_csv("log.csv", index=False)
    assert "the default is data.ties=order" in cli("train", *FILE, "model=transitions", "out=run").err
    assert summary("run")["test"]["ndcg_at_10"] > 0.6
    assert "data.ties=order" in cli("train", *FILE, "data.ties=together", fails=True).err


@pytest.mark.usefixtures("no_mlflow")
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("split=holdout split.days=7", "would ignore split.days"),
        ("split=last split.target=last", "would ignore split.target"),
        ("split=last split.folds=3", "would ignore split.folds"),
        ("split=last split.test=0.1", "would ignore split.test"),
        ("split=last model=trending", "would see the future"),
        ("split=last model.half_life=7", "would see the future"),
        ("split=last must_beat=trending", "split by time"),
        ("split=last data.path=pairs.csv", "at least three interactions"),
        ("split.days=7 split.test=0.1", "Leave one out"),
        ("split.days=40", "Change split.days"),
        ("split.days=1 data.path=numbered.csv", "plain numbers"),
        ("split.folds=8", "for random folds add split=holdout"),
        ("split.target=all", "split.target=last"),
        ("data.path=new_test_users.csv split.target=all", "in the test set"),
        ("model=trending data.columns.time=false", "model=trending and model.half_life need one"),
        ("data.validation_path=log.csv", "Use split=given"),
        ("data.validation_path=log.csv split=given split.folds=2", "Leave out split.folds"),
        ("data.validation_path=log.csv split=given data.test_path=pairs.csv", "is in the validation file too"),
        ("data.validation_path=untimed.csv split=given data.test_path=pairs.csv", "untimed.csv has none"),
    ],
)
def test_a_split_that_cannot_work_is_refused(cli, options, message):
    log = walks(sessions=True, each=3)
    log.to_csv("log.csv", index=False)
    log.groupby("user").head(2).to_csv("pairs.csv", index=False)
    log.assign(time=log.index).to_csv("numbered.csv", index=False)
    log.drop(columns="time").to_csv("untimed.csv", index=False)
    returning = walks()
    returning.assign(user=returning["user"].mask(returning.index >= 768, "new")).to_csv(
        "new_test_users.csv", index=False
    )
    assert message in cli("train", *FILE, *options.split(), fails=True).err
