"""Stray times, and `data.since` and `data.until`."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.helpers import everyones_lists, shop, summary
from tests.reading import dataset, question

ORDERS = shop().drop(columns="title")  # from 1 January to 12 March 2024
HALF_LIFE = ("train", "data=file", "split=temporal", "data.seen=keep", "model=ials", "model.half_life=1")


def with_times(times, spelling="%Y-%m-%d %H:%M", orders=ORDERS):
    """As CSV, with these times from row 100, which is line 102."""
    spelt = orders["time"].dt.strftime(spelling).tolist()
    spelt[100 : 100 + len(times)] = times
    return orders.assign(time=spelt).to_csv(index=False)


@pytest.mark.parametrize(
    ("strays", "spelling"),
    [
        (["2099-12-31 00:00"], "%Y-%m-%d %H:%M"),
        (["2024-03-20 10:00"], "%Y-%m-%d %H:%M"),
        (["2025-01-04", "2042-02-02", "2024-06-01"], "%Y-%m-%d"),
        (["2025-03-01"] * 60, "%Y-%m-%d"),
        (["9999-12-31"] * 400, "%Y-%m-%d"),
        (["1970-01-01"] * 5, "%Y-%m-%d"),
        (["2023-01-05"], "%Y-%m-%d"),
        (["20991231"], "%Y%m%d"),
        (["0"], "%s"),
        (["17040672000"], "%s"),
    ],
    ids=lambda value: value[0],
)
def test_strays_stop_at_their_line_and_either_answer_reads_the_file(strays, spelling):
    error = question(with_times(strays, spelling))
    assert "line 102" in error
    drop, keep = re.findall(r"data\.(?:since|until)=[\d-]+", error)
    assert len(dataset(None, keep).interactions) == len(ORDERS)
    dropped = dataset(None, drop).digest
    without = ORDERS.drop(range(100, 100 + len(strays)))
    assert dropped == dataset(with_times([], spelling, without)).digest


@pytest.mark.parametrize(("stray", "spelling"), [("99999999", "%Y%m%d"), ("0", "%Y%m%d"), ("123456789", "%j")])
def test_so_do_numbers_that_are_no_dates(stray, spelling):
    assert "line 102" in question(with_times([stray], spelling))


def test_a_range_that_merely_includes_a_stray_does_not_vouch_for_it():
    assert "line 102" in question(with_times(["2025-03-01 00:00"]), "data.until=2030-01-01")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 1000), st.integers(30, 3000), st.sampled_from(["steady", "growing", "weekdays", "holiday"]))
def test_ordinary_logs_are_not_asked_about(seed, rows, shape):
    random = np.random.default_rng(seed)
    days = np.sort(random.uniform(0, 1, rows) ** (0.2 if shape == "growing" else 1)) * min(rows / 5, 400)
    if shape == "weekdays":
        days += 2 * (days // 5)
    if shape == "holiday":
        days += 12 * (days >= days.max() - 2)
    log = pd.DataFrame({"user": random.integers(9, size=rows), "item": 1, "time": 1_600_000_000 + days * 86_400})
    assert len(dataset(log.to_csv(index=False)).interactions) == rows


@pytest.mark.usefixtures("no_mlflow")
def test_a_straggler_too_near_to_be_refused_ages_no_other_row(cli):
    last = ORDERS["time"].max()
    for out, late in (("clean", 0), ("late", 2.5)):
        orders = pd.concat([ORDERS, ORDERS[-1:].assign(time=last + pd.Timedelta(days=late))])
        orders.to_csv(f"{out}.csv", index=False)
        cli(*HALF_LIFE, f"data.path={out}.csv", f"out={out}")
    assert everyones_lists("late").equals(everyones_lists("clean"))
    cli("fit", "from=late", "out=prod")
    cli("fit", "from=late", "data.path=clean.csv", "out=prod")  # which does not end earlier


@pytest.mark.usefixtures("no_mlflow")
def test_every_command_stops_at_a_stray(cli):
    ORDERS[:1500].to_csv("old.csv", index=False)
    dataset(with_times(["2025-01-01 00:00"]), "data.until=2025-01-01", name="stray.csv")
    cli(*HALF_LIFE, "data.path=old.csv", "out=run")
    for command in (
        (*HALF_LIFE, "data.path=stray.csv"),
        (*HALF_LIFE, "data.path=old.csv", "split=given", "data.test_path=stray.csv"),
        ("evaluate", "from=run", "data.path=stray.csv"),
        ("fit", "from=run", "data.path=stray.csv"),
        ("fit", "from=run", "data.test_path=stray.csv", "must_beat=popularity"),
    ):
        assert "stray.csv, line 102" in cli(*command, fails=True).err


def test_ratings_are_asked_about_only_where_a_stray_would_choose_among_repeats():
    ratings = ORDERS.assign(rating=ORDERS.index % 5 + 1)
    assert "line 102" in question(with_times(["2099-01-01 00:00"], orders=pd.concat([ratings, ratings[100:101]])))
    ratings.loc[100, "item"] = "once"
    assert dataset(with_times(["2099-01-01 00:00"], orders=ratings)).kind == "ratings"


@pytest.mark.parametrize("rating", [False, True])
@pytest.mark.parametrize(
    ("period", "first", "end"),
    [
        ("data.since=2024-02-01 data.until=2024-02-10", "2024-02-01", "2024-02-11"),
        ("data.since=20240201", "2024-02-01", "2025"),
        ("data.until=2024-02-10T13:00+01:00", "2020", "2024-02-10 12:00:01"),
        ("data.since=1706745600", "2024-02-01", "2025"),
    ],
)
def test_a_range_reads_as_a_file_of_just_those_rows(period, first, end, rating):
    orders = ORDERS.assign(rating=ORDERS.index % 5 + 1) if rating else ORDERS
    inside = orders[(orders["time"] >= first) & (orders["time"] < end)]
    assert dataset(orders.to_csv(index=False), *period.split()).digest == dataset(inside.to_csv(index=False)).digest


@pytest.mark.parametrize(
    ("content", "override", "message"),
    [
        (with_times([]), "data.since=2025-01-01", "run from 2024-01-01"),
        (with_times([]), "data.since=2023", "give a date"),
        (with_times([]), "data.until=yesterday", "is not a date"),
        (with_times([]), "data.until=", "is empty"),
        (with_times([], "%j"), "data.since=2024-01-01", "give a number"),
        (ORDERS.drop(columns="time").to_csv(index=False), "data.since=2024-01-01", "data.columns.time"),
    ],
    ids=range(6),
)
def test_a_range_that_cannot_be_applied_is_refused(content, override, message):
    assert message in question(content, override)


@pytest.mark.usefixtures("no_mlflow")
def test_the_next_file_keeps_the_runs_start_and_not_its_end(cli):
    ORDERS.to_csv("all.csv", index=False)
    cli(*HALF_LIFE, "data.path=all.csv", "data.since=2024-01-10", "data.until=2024-02-29", "out=run")
    cli("fit", "from=run", "data.path=all.csv", "out=prod")
    assert summary("prod")["data"]["ratings"] == (ORDERS["time"] >= "2024-01-10").sum()
    cli("evaluate", "from=run", "data.path=all.csv", "out=scores")
    assert summary("scores")["data"]["ratings"] == (ORDERS["time"] >= "2024-03-01").sum()
