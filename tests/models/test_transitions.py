"""The transitions model against its formula, and order in requests."""

import re
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import recsweep
from recsweep.data import IMPLICIT, Entities, Interactions
from recsweep.models.transitions import Transitions
from recsweep.serving.responses import answer
from recsweep.splitting.folds import Folds
from tests.helpers import save, summary, walks

ITEMS = 12
HISTORIES = st.lists(
    st.lists(st.lists(st.integers(0, ITEMS - 1), min_size=1, max_size=3), min_size=1, max_size=40),
    min_size=1,
    max_size=4,
)
SETTINGS = {"decay": 0.7, "backward": 0.3, "source_power": 0.6, "target_power": 0.2, "sharpness": 0.8, "recency": 1.2}


def trained(histories, items=ITEMS, **settings):
    """`histories` has each user's baskets, oldest first."""
    rows = [
        (u, item, time) for u, baskets in enumerate(histories) for time, basket in enumerate(baskets) for item in basket
    ]
    users, listed, times = np.array(rows, np.int32).T
    log = Interactions(users, listed, np.ones(len(rows), np.float32), times=times.astype(float)).numbered()
    entities = (Entities(list(map(str, range(count)))) for count in (len(histories), items))
    data = Folds(log[np.random.default_rng(0).permutation(len(log))], [], IMPLICIT, *entities).training(None)
    return next(Transitions(_target_="", name="t", **(SETTINGS | settings)).fit(data, None)).scorer, data.histories


def by_the_formula(histories):
    forward = np.zeros((ITEMS, ITEMS))
    counts = 1 + np.bincount([item for baskets in histories for basket in baskets for item in basket], minlength=ITEMS)
    for baskets in histories:
        for first, second in product(range(len(baskets)), repeat=2):
            if 1 <= second - first <= 20:
                for pair in product(baskets[first], baskets[second]):
                    forward[pair] += (second - first) ** -0.7
    weights = ((forward + 0.3 * forward.T) / np.outer(counts**0.6, counts**0.2)) ** 0.8
    recent = np.zeros((len(histories), ITEMS))
    for user, baskets in enumerate(histories):
        read = 0
        for age, basket in enumerate(reversed(baskets), start=1):
            if read < 50:
                np.add.at(recent[user], basket, age**-1.2)
            read += len(basket)
    return weights, recent


@given(HISTORIES)
def test_scores_and_reasons_follow_the_formula(histories):
    scorer, users = trained(histories)
    weights, recent = by_the_formula(histories)
    assert scorer.scores(users) == pytest.approx(recent @ weights, rel=1e-5)
    lists = np.tile(np.arange(ITEMS), (len(histories), 1))
    reasons = scorer.reasons(users, lists, users.matrix, 1)[..., 0]
    terms = recent[:, None] * weights.T
    found = np.where(reasons < 0, 0, np.take_along_axis(terms, reasons[..., None], 2)[..., 0])
    assert found == pytest.approx(terms.max(axis=2), rel=1e-5)


@given(HISTORIES, st.integers(1, 5))
def test_a_row_keeps_its_largest_entries_whatever_the_items_numbers_or_their_order_in_a_basket(histories, count):
    whole = trained(histories)[0].weights.toarray()
    kept = trained(histories, neighbours=count)[0].weights.toarray()
    floors = np.sort(whole, axis=1)[:, [-count - 1]]
    assert np.array_equal(kept, np.where(whole > floors, whole, 0))
    mirrored = [[[ITEMS - 1 - item for item in reversed(basket)] for basket in baskets] for baskets in histories]
    assert np.array_equal(trained(mirrored, neighbours=count)[0].weights.toarray()[::-1, ::-1], kept)


def test_huge_baskets_are_read_evenly_and_in_bounded_work():
    scorer, _ = trained([[range(1000), range(1000, 2000), [2000]]], items=2001, backward=0)
    counts = (scorer.weights[:1000] > 0).sum(axis=0)
    assert counts.tolist() == [0] * 1000 + [100] * 1000 + [0]


@pytest.mark.usefixtures("no_mlflow")
def test_requests_are_ordered_and_repeats_count_everywhere(cli):
    log = walks()
    log.to_csv("log.csv", index=False)
    cli("train", "model=transitions", "data=file", "data.path=log.csv", "out=run")
    model = recsweep.load("run")
    for history, following in (
        ("i5,i30", "i31"),
        ("i30,i5", "i6"),
        ("i5,i30,i5", "i6"),
        ("i5,i5,i5,i5,i5,i5,i30", "i6"),
    ):
        save("history.csv", "item\n" + history.replace(",", "\n"))
        expected = model.recommend(items=history.split(","))
        assert expected["item"][0] == following
        for given_as in ([f"items={history}"], ["items=history.csv"], [f"items={item}" for item in history.split(",")]):
            cli("recommend", "from=run", *given_as, "out=list.csv")
            assert pd.read_csv("list.csv")["score"].tolist() == pytest.approx(expected["score"].tolist())
        assert answer(model, [{"items": history.split(",")}], {})["items"][0] == expected["item"].tolist()
    stored = log["item"][log["user"] == "u3"].tolist()
    extended = model.recommend("u3", items=["i40", "i20"]).drop(columns="user")
    assert extended.equals(model.recommend(items=[*stored, "i40", "i20"]).drop(columns="user"))
    assert model.recommend(items=["i30", "i5"])["because"][0].startswith("i5")

    ran = cli("similar", "from=run", "item=i5", "min_ratings=1")
    assert (ran.out.split()[4], "often comes next" in ran.err) == ("i6", True)
    assert model.similar("i5", n=60, min_ratings=1)["cosine"].sum() <= 1.0001


@pytest.mark.usefixtures("no_mlflow")
@pytest.mark.parametrize(("ties", "follows"), [("together", False), ("order", True)])
def test_equal_times_are_one_basket_unless_the_file_is_to_be_followed(cli, ties, follows):
    log = walks()
    log.assign(time=log.groupby("user").cumcount() // 2).to_csv("log.csv", index=False)
    save("log.csv", Path("log.csv").read_text() + "v,first,0\nv,second,0\nv,i1,1\n")
    cli("train", "model=transitions", "data=file", "data.path=log.csv", "split=last", f"data.ties={ties}", "out=run")
    cli("fit", "from=run", "out=prod")
    for out in ("run", "prod"):
        assert ("second" in recsweep.load(out).similar("first", min_ratings=1)["item"].tolist()) == follows


@pytest.mark.usefixtures("no_mlflow")
def test_sessions_are_scored_by_evaluate_and_by_every_gate(cli):
    log = walks(sessions=True, users=600, each=4)
    log[:1800].to_csv("old.csv", index=False)
    log.to_csv("new.csv", index=False)
    old = ("data=file", "data.path=old.csv")
    cli("train", "model=transitions", *old, "must_beat=trending", "out=run")
    assert summary("run")["test"]["ndcg_at_10"] > 0.6
    cli("evaluate", "from=run", "data.path=new.csv", "must_beat=trending", "out=scores")
    assert summary("scores")["test"]["ndcg_at_10"] > 0.6
    assert summary("scores")["test"]["list_users"] > 130

    nightly = ("fit", "from=run", "out=prod", "must_beat=trending", "must_match=prod")
    cli(*nightly, "data.path=old.csv")
    assert re.search(r"must_match=prod passes: nDCG@10 is (0.[6-9]\d+) .* \1", cli(*nightly, "data.path=new.csv").err)
    blind = ("train", "model=trending", "data=file", "data.path=new.csv", "out=blind")
    assert "must_match=run fails" in cli(*blind, "must_match=run", fails=True).err
    cli("train", "model=trending", *old, "out=weak")
    ran = cli("train", "model=transitions", "data=file", "data.path=new.csv", "must_beat=weak", "out=later")
    assert f"nDCG@10 is {summary('later')['test']['ndcg_at_10']:.4f} for the model" in ran.err
