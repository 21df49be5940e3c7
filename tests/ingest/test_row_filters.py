"""`data.min_rating` and k-core filtering."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recsweep.data import Interactions
from recsweep.ingest.k_core import outside_core
from tests.helpers import save, summary, walks
from tests.reading import dataset, rows_of

PAIRS = st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), min_size=1, max_size=60)


def as_rows(pairs):
    users, items = np.array(pairs, np.int32).T
    return Interactions(users, items, np.ones(len(pairs), np.float32))


@given(PAIRS, st.integers(1, 4), st.integers(1, 4))
def test_the_core_is_what_filtering_again_and_again_leaves(pairs, per_user, per_item):
    kept = pd.DataFrame(pairs, columns=["user", "item"])
    for _ in pairs:
        kept = kept[kept["user"].map(kept["user"].value_counts()) >= per_user]
        kept = kept[kept["item"].map(kept["item"].value_counts()) >= per_item]
    with_user, with_item = outside_core(as_rows(pairs), per_user, per_item)
    assert np.flatnonzero(~with_user & ~with_item).tolist() == kept.index.tolist()
    assert not (with_user & with_item).any()


def test_a_chain_of_removals_is_followed_to_its_end():
    chain = [(step // 2, (step + 1) // 2) for step in range(400)]
    square = [(500, 500), (500, 501), (501, 500), (501, 501)]
    assert np.flatnonzero(~np.logical_or(*outside_core(as_rows(chain + square), 2, 2))).tolist() == [400, 401, 402, 403]


RATED = "user,item,rating\na,x,5\na,y,4\na,z,5\nb,x,4\nb,y,1\nb,y,5\nc,x,5\nc,y,5\nc,y,2\n"


def test_the_latest_rating_is_filtered_first_and_each_filter_is_reported(capsys):
    data = dataset(RATED, "data.min_rating=4", "data.min_per_user=2", "data.min_per_item=2")
    assert (data.kind, rows_of(data)) == ("log", [("a", "x", 1), ("a", "y", 1), ("b", "x", 1), ("b", "y", 1)])
    dropped = "1 below data.min_rating=4, 1 of users below data.min_per_user=2, 1 of items below data.min_per_item=2"
    assert dropped in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("data.min_rating=6", "log.csv is 5. Lower data.min_rating"),
        ("data.min_rating=4 data.columns.rating=false", "data.min_rating needs ratings"),
        ("data.min_rating=4 data.liked_above=3", "Leave one out"),
        ("data.min_per_user=4", "Lower data.min_per_user"),
        ("data.min_per_item=0", "is not valid"),
    ],
)
def test_a_filter_that_cannot_work_is_refused(cli, options, message):
    save("log.csv", RATED)
    assert message in cli("data", "data=file", "data.path=log.csv", *options.split(), fails=True).err


@pytest.mark.usefixtures("no_mlflow")
def test_fit_and_evaluate_read_ratings_as_the_run_did(cli):
    log = walks(each=12).drop_duplicates(["user", "item"], ignore_index=True)
    log.insert(2, "rating", np.where(log.index % 4, 5, 1))
    log["time"] = log["time"].astype("datetime64[s]").astype(int)
    log[:1000].to_csv("old.csv", index=False, header=False)
    log.to_csv("new.csv", index=False, header=False)
    cli("train", "data=file", "data.path=old.csv", "data.min_rating=4", "model=ease", "out=run")
    cli("fit", "from=run", "data.path=new.csv", "out=prod")
    cli("evaluate", "from=run", "data.path=new.csv", "out=scores")
    assert summary("prod")["data"]["ratings"] == (log["rating"] == 5).sum()
    assert summary("scores")["data"]["ratings"] == (log["rating"][1000:] == 5).sum()
