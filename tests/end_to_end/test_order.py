"""An order-aware scorer and a splitter that exist in this file alone, from a sweep to a served list.

Each user walks round a ring of items. Only the order of a history tells which item comes next.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest

import recsweep
from recsweep.scorers.base import Scorer, ScorerState
from recsweep.scorers.registry import SCORERS
from recsweep.splitting import SPLITTERS
from recsweep.splitting.base import Fold, Split, Splitter
from tests.helpers import mlflow_model, save, summary

RING = 30
SWEEP = ("sweep", "model=next", "split=tail", "data=file", "data.path=walks.csv", "search.cutoff=1", "out=run")


@dataclass
class NextItem(Scorer):
    """Scores an item by how often it followed the last item of the history."""

    kind: ClassVar[str] = "next item"

    counts: np.ndarray

    def scores(self, histories):
        sequences = histories.sequences
        return self.counts[sequences.items[sequences.starts[1:] - 1]]

    def state(self):
        return ScorerState({}, {"counts": self.counts})

    @classmethod
    def restore(cls, state, shape):
        return cls(state.arrays["counts"])


class NextItemModel(recsweep.Model):
    uses_optimizer: ClassVar[bool] = False

    lag: int = 1

    def fit(self, data, run):
        rows = data.histories.sequences.interactions()
        same_user = rows.users[self.lag :] == rows.users[: -self.lag]
        counts = np.zeros((data.shape[1],) * 2, np.float32)
        np.add.at(counts, (rows.items[: -self.lag][same_user], rows.items[self.lag :][same_user]), 1)
        yield recsweep.Epoch(0.0, NextItem(counts))


class TailSplitter(Splitter):
    """A user's last four rows are a validation history, the validation row, a test history and the test row."""

    def split(self, data, random):
        rows = data.interactions.numbered()
        from_end = pd.Series(rows.positions).groupby(rows.users).rank(ascending=False).to_numpy()
        searched = np.flatnonzero(from_end > 2)
        fold = Fold(from_end[searched] > 4, from_end[searched] == 3, history=from_end[searched] == 4)
        return Split(searched, [fold], np.flatnonzero(from_end == 1), test_history=np.flatnonzero(from_end == 2))


@pytest.fixture(autouse=True)
def toys(monkeypatch):
    monkeypatch.setitem(SCORERS, NextItem.kind, NextItem)
    monkeypatch.setitem(SPLITTERS, "tail", TailSplitter)
    save("conf/split/tail.yaml", "name: tail\nfolds: 1\n")
    save(
        "conf/model/next.yaml",
        f"""# @package _global_
defaults:
  - override /optimizer: null
model: {{_target_: {__name__}.NextItemModel, name: next, task: ranking, lag: 2}}
spaces:
  default:
    model.lag: [1, 2, 3]
""",
    )


def walks(timed):
    """User u begins at item u. With times the rows are shuffled, and without them the file has the order."""
    steps = [(f"u{user}", f"i{(user + step) % RING}", 1.7e9 + 3600 * step) for step in range(8) for user in range(60)]
    table = pd.DataFrame(steps, columns=["user", "item", "time"])
    return table.sample(frac=1, random_state=0) if timed else table.drop(columns="time")


@pytest.mark.parametrize("timed", [True, False])
def test_order_reaches_validation_the_test_the_saved_model_and_requests(cli, mlflow_at, timed):
    walks(timed).to_csv("walks.csv", index=False)
    cli(*SWEEP)
    found = summary("run")
    assert found["best"] == {"model.lag": 1}
    assert sorted(pd.read_csv("run/trials.csv")["ndcg_at_1"]) == [0, 0, 1]
    assert found["test"]["ndcg_at_1"] == 1 > 3 * found["baselines"]["popularity"]["ndcg_at_1"]

    model = recsweep.load("run")
    assert (model.model.histories.sequences.times is not None) == timed
    assert model.recommend("u3", n=1)["item"].tolist() == ["i11"]
    assert model.recommend("u3", items=["i20"], n=1)["item"].tolist() == ["i21"]
    assert model.predict("u3", ["i11", "i12"])["prediction"].tolist() == [14, 0]
    for items, following in (("i5,i17", "i18"), ("i17,i5", "i6")):
        cli("recommend", "from=run", f"items={items}", "n=1", "out=list.csv")
        assert pd.read_csv("list.csv")["item"].tolist() == [following]
    mlflow_at()
    with mlflow_model(found["model_uri"]) as served:
        answers = served.predict([{"items": ["i5", "i17"]}, {"items": ["i17", "i5"]}, {"user": "u3"}], {"n": 1})
    assert answers["items"].tolist() == [["i18"], ["i6"], ["i11"]]


@pytest.mark.usefixtures("no_mlflow")
def test_a_scorer_may_lack_similar_items_and_reasons(cli):
    walks(True).to_csv("walks.csv", index=False)
    cli(*SWEEP)
    assert "has no item similarities" in cli("similar", "from=run", "item=i1", fails=True).err
    assert recsweep.load("run").recommend("u3")["because"].tolist() == [""] * 10
