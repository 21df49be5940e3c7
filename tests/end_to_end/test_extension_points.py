"""A task and a scorer that exist in this file alone. Neither is like ours: no pairs are scored, and no factors kept."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest

import recsweep
from recsweep.models.base import TrainingGoal
from recsweep.scorers.base import Scorer, ScorerState
from recsweep.scorers.registry import SCORERS
from recsweep.scorers.top_n import Candidates, top_n
from recsweep.tasks import TASKS, Evaluation, Task
from recsweep.tasks.metrics import Mean
from tests.helpers import mlflow_runs, save, saved, served, summary
from tests.models import test_model_contract as contract

FILE = ("data=file", "data.path=log.csv", "split.folds=2")


@dataclass
class Together(Scorer):
    """An item scores by how often it goes with the items of a history."""

    kind: ClassVar[str] = "together"

    weights: np.ndarray
    floor: float = 0.0

    def predict(self, histories, pairs, scale):
        return np.full(len(pairs), scale.low + self.floor)

    def scores(self, histories):
        return histories.matrix.sign() @ self.weights

    def similarities(self, item):
        return self.weights[item]

    def reasons(self, histories, lists, liked, count):
        weights = self.weights[lists] * liked.toarray()[:, None]
        return np.where(weights.any(axis=2), weights.argmax(axis=2), -1)[..., None]

    def state(self):
        return ScorerState({"floor": self.floor}, {"weights": self.weights})

    @classmethod
    def restore(cls, state, shape):
        return cls(state.arrays["weights"], state.values["floor"])


class Counter(recsweep.Model):
    uses_optimizer: ClassVar[bool] = False
    uses_seed: ClassVar[bool] = False
    display_names: ClassVar[dict] = {"counter": "The Counter"}

    power: float = 1.0

    def fit(self, data, run):
        rated = data.ratings.matrix(data.shape).sign()
        yield recsweep.Epoch(0.0, Together((rated.T @ rated).toarray() ** self.power, floor=0.5))


class FirstPlace(Task):
    """Is the first item of a user's list one that they go on to rate?"""

    standard_metrics = (Mean("first", "first-place hits", maximise=True, of_rows=lambda hits, _: hits),)
    baseline_labels: ClassVar[dict] = {"blind": "no idea"}

    def goal(self, data):
        return TrainingGoal(np.ones(len(data.ratings), np.float32), "squared", 1.0)

    def evaluate(self, scorer, part):
        users = np.unique(part.interactions.users)
        candidates = Candidates.of(scorer, part.histories.training, min_ratings=0, keeps_seen=False)
        first = top_n(scorer, part.histories[users], candidates, 1).items[:, 0]
        hits = np.isin(users.astype(np.int64) << 32 | first, part.interactions.pairs())
        return Evaluation(self.metrics, hits.astype(float), np.ones(len(users)), users)

    def baselines(self, folds, metric):
        return lambda data: {"blind": Together(np.ones((data.shape[1],) * 2))}


@pytest.fixture(autouse=True)
def toys(monkeypatch):
    """Each user keeps to one of six shelves of ten items: user 1 to 1, 7, 13 and so on."""
    monkeypatch.setitem(TASKS, "first_place", FirstPlace)
    monkeypatch.setitem(SCORERS, Together.kind, Together)
    random = np.random.default_rng(0)
    rows = [
        (user, user % 6 + 6 * place, random.integers(1, 6))
        for user in range(120)
        for place in random.permutation(10)[:9]
    ]
    pd.DataFrame(rows, columns=["user", "item", "rating"]).to_csv("log.csv", index=False)
    save(
        "conf/model/counter.yaml",
        f"""# @package _global_
defaults:
  - override /optimizer: null
model: {{_target_: {__name__}.Counter, name: counter, task: first_place, power: 1.0}}
spaces:
  default:
    model.power: [0.0, 1.0]
""",
    )


@pytest.mark.plots
def test_they_go_through_sweep_report_save_and_load(cli, mlflow_at):
    ran = cli("sweep", "model=counter", *FILE, "must_beat=blind", "out=run")
    found = summary("run")
    assert (found["metric"], found["best"]) == ("first", {"model.power": 1.0})
    assert found["baselines"]["blind"]["first"] < found["test_interval"]["low"] < found["test"]["first"]
    assert found["test"]["ndcg_at_10"] > 2 * found["baselines"]["popularity"]["ndcg_at_10"]
    assert list(found["segments"]) == ["light users"]
    assert mlflow_runs(mlflow_at())[1][0].data.metrics["test_first"] == found["test"]["first"]

    page = Path("run/report.html").read_text()
    for words in ("The Counter", "test first-place hits", "no idea"):
        assert words in ran.out
        assert words in page
    assert page.count("<img") == 2, "one epoch makes no curve"

    assert json.loads(Path("run/model/model.json").read_text())["kind"] == "together"
    model = recsweep.load("run")
    assert isinstance(model.model.scorer, Together)
    assert saved("run") == served(found["model_uri"]) == [1.5] * 3
    new_user = model.recommend(ratings={"7": 5}, n=9, min_ratings=1)
    for table in (new_user, model.recommend("1", n=1, min_ratings=1), model.similar("1", n=9, min_ratings=1)):
        assert {int(item) % 6 for item in table["item"]} == {1}
    assert set(new_user["because"]) == {"7"}


@pytest.mark.usefixtures("no_mlflow")
def test_our_models_take_the_task_and_are_compared_with_theirs(cli):
    models = ("models=[lr,counter]", "model.task=first_place", "optimizer.epochs=2", "workers=1")
    ran = cli("compare", *models, *FILE, "search.trials=1", "out=board")
    assert "The Counter leads on validation data. On the test ratings it is clearly ahead" in ran.out


def test_a_model_that_takes_no_seed_meets_the_contract():
    contract.test_it_repeats_under_a_seed_and_follows_the_seed_if_it_says_so("model=counter")
    contract.test_it_copes_with_unseen_ids("model=counter")
    contract.test_it_gives_the_same_lists_once_it_is_saved_and_loaded("model=counter")
