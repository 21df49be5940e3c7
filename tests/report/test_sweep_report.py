"""What a sweep's report says."""

import math
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from recsweep.evaluation.results import FoldResult
from recsweep.evaluation.test_scores import TestScores as Scores
from recsweep.report.importance import importances
from recsweep.report.ranges import describe_range
from recsweep.report.result import ModelScores
from recsweep.report.scores import against_baseline
from recsweep.search.proposer import Proposer
from recsweep.search.trials import Trial
from tests.helpers import SMALL, planned, summary, task_named


def planted(params, random):
    """The variances are as 9 : 4 : 1 : 0. θ's small effect has its best at an edge, where the trials crowd."""
    lambda2 = np.interp(math.log10(params["model.lambda2"]), [-5, -3.5, -1], [1, 0, 1])
    k = math.log2(128 / params["model.k"]) / 4
    theta = math.log(30 / params["model.theta"]) / math.log(3e6)
    return 0.7 + 0.03 * lambda2 + 0.02 * k + 0.01 * theta + random.normal(0, 0.0005)


@pytest.mark.parametrize("seed", range(3))
def test_importance_finds_a_planted_objective_under_the_real_sampler_and_pruner(seed):
    plan, random, trials = planned(f"seed={seed}"), np.random.default_rng(seed), []
    proposer = Proposer(plan, [])
    for number in range(100):
        params, to_match = proposer.propose(trials)
        fold = FoldResult({"mae": planted(params, random)}, 1)
        state = "pruned" if to_match and fold.scores["mae"] > to_match else "complete"
        trials.append(Trial(number, state, params, [fold], fold))
    found = importances(plan.space, trials, plan.metric)
    assert list(found) == ["model.lambda2", "model.k", "model.theta", "model.lambda3"]
    assert list(found.values()) == pytest.approx(np.array([9, 4, 1, 0]) / 14, abs=0.03)


def test_importance_of_choices_and_listed_numbers():
    plan = planned(
        "model.graph=none,likes,cosine", "model.k=64,4,16", "model.lambda2=1,2", "model.theta=1", "model.lambda3=1"
    )
    trials = []
    for number, cell in enumerate(plan.space.cells()):
        fold = FoldResult({"mae": 2.0 * (cell["model.graph"] == "likes") + (cell["model.k"] == 16)}, 1)
        trials.append(Trial(number, "complete", cell, [fold], fold))
    expected = {"model.graph": 0.8, "model.k": 0.2, "model.lambda2": 0}
    assert importances(plan.space, trials, plan.metric) == pytest.approx(expected, abs=0.01)


def test_equal_scores_have_no_importance():
    plan, fold = planned("model=biasmf"), FoldResult({"mae": 1.0}, 1)
    trials = [Trial(n, "complete", {"model.k": 8 + n, "model.lambda1": 0.01}, [fold], fold) for n in range(10)]
    assert importances(plan.space, trials, plan.metric) == {}


@pytest.mark.parametrize(
    ("task", "own", "sentence"),
    [
        (
            "rating",
            0.4,
            "M beats the best baseline, biases only: its test MAE is 0.4000, which is 20.0% better",
        ),
        (
            "rating",
            0.6,
            "M loses to the best baseline, biases only: its test MAE is 0.6000, which is 20.0% worse",
        ),
        ("rating", 0.5, "M ties with the best baseline, biases only"),
        (
            "click",
            0.6,
            "M loses to the best baseline, mean only: its test AUC is 0.6000, which is 25.0% worse than mean only",
        ),
        (
            "click",
            0.9,
            "M beats the best baseline, mean only: its test AUC is 0.9000, which is 12.5% better than mean only",
        ),
    ],
)
def test_the_answer_gives_the_best_baseline_the_gap_and_its_direction(task, own, sentence):
    assert answer_for(task, own, noise=0.01).startswith(sentence)


def answer_for(task, own, noise):
    metric = task_named(task).metrics[0]
    baselines = {"mean": 0.8, "biases": 0.5}
    tested = Scores(
        {name: {metric.name: score} for name, score in baselines.items()},
        {metric.name: own},
        resampled=[own - noise, own, own + noise] if noise else [own] * 3,
        baselines_resampled={name: [score] * 3 for name, score in baselines.items() if noise},
    )
    return against_baseline([ModelScores("M", task_named(task), metric, tested.test, tested, None, None, "")])


@pytest.mark.parametrize(
    ("own", "noise", "start", "end"),
    [
        (0.4, 0.05, "M beats the best", "+0.1000 [+0.0020, +0.1980] (95% bootstrap interval, paired by user)."),
        (
            0.4,
            0.06,
            "M is not clearly ahead of the best",
            "[-0.0176, +0.2176] (95% bootstrap interval, paired by user).",
        ),
        (0.6, 0.06, "M is not clearly behind the best", "[-0.2176, +0.0176] (95% bootstrap interval, paired by user)."),
        (0.4, 0, "M is ahead of the best", "so it may be noise."),
    ],
)
def test_it_says_beats_only_where_the_paired_interval_excludes_zero(own, noise, start, end):
    answer = answer_for("rating", own, noise)
    assert answer.startswith(start)
    assert answer.endswith(end)


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ("tag(log,int(interval(8,128)))", "8 to 128, integers, on a log scale"),
        ("range(8,65,8)", "8 to 64 in steps of 8"),
        ("interval(0,0.5)", "0 to 0.5"),
        ("1,0.5", "1, 0.5"),
    ],
)
def test_a_range_in_words(given, words):
    assert describe_range(planned(f"model.theta={given}").space, "model.theta") == words


@pytest.mark.plots
@pytest.mark.usefixtures("no_mlflow")
def test_the_page_opens_with_the_answer_gives_reasons_and_ends_with_a_command(cli):
    axes = ["model.lambda3=null,0.1", "model.graph=likes,cosine", "optimizer.lr=0.01,9", "model.biases=true,false"]
    ran = cli("sweep", *SMALL, *axes, "search.trials=5", "out=run")
    assert summary("run")["trials"]["failed"] > 0
    page = Path("run/report.html").read_text()
    opening, *_, ending = page.split("<h2>")
    assert "the best baseline" in opening
    assert "recsweep recommend from=run" in ending
    assert "interval(" not in page.removesuffix(ending)
    for text in (page, ran.out):
        assert re.search(r"lr=9.*fold 0 diverged in epoch", text)
    pictures = list(Path("run/plots").iterdir())
    assert page.count('<img src="data:image/svg+xml') == len(pictures) == 10
    assert {ElementTree.parse(path).getroot().tag for path in pictures} == {"{http://www.w3.org/2000/svg}svg"}
