"""`sweep from=`, the advice that leads to it, and `recsweep list`."""

import re
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest

import recsweep
from recsweep.config.space import Space
from recsweep.evaluation.results import FoldResult
from recsweep.ingest.settings import Synthetic
from recsweep.ingest.synthetic import generate
from recsweep.report.ranges import edges
from recsweep.search import driver
from recsweep.search.study import Study
from recsweep.search.trials import Trial
from tests.helpers import TINY, files_holding, planned, save, summary

pytestmark = pytest.mark.usefixtures("no_mlflow")
GRID = ("sweep", *TINY, "model=biasmf", "search.sampler=grid", "model.k=20")


@pytest.fixture
def trained(monkeypatch):
    """The recipe of each first fold that a search trains."""
    recipes, validate = [], driver.validate

    def noting(folds, stop, recipe, fold):
        if not fold:
            recipes.append(recipe)
        return validate(folds, stop, recipe, fold)

    monkeypatch.setattr(driver, "validate", noting)
    return recipes


def table(out):
    return pd.read_csv(Path(out, "trials.csv"))


def test_the_advice_at_an_edge_is_a_command_that_repeats_nothing(cli, trained):
    search = ["model=biasmf", "model.k=20", "model.lambda1=tag(log,interval(0.003,0.004))", "search.trials=12"]
    shown = cli("sweep", *TINY, "optimizer.patience=null", *search, "model.init_scale=0.5,1,2", "out=first run").out
    command = shlex.split(re.search(r"may do better\.\n +(.*)", shown)[1])
    assert command[:3] == ["recsweep", "sweep", "from=first run"]
    assert "model.init_scale=0.25,0.5,1,2" in command
    trained.clear()
    assert "Starting from 12 of the 12 trials" in cli(*command[1:], "out=wider").err
    first, wider = table("first run"), table("wider")
    pd.testing.assert_frame_equal(wider[:12], first, check_like=True)
    assert (len(wider), len(trained)) == (24, 12)
    assert summary("wider")["validation"]["mae"] < summary("first run")["validation"]["mae"]
    assert "finished already" in cli(*command[1:], "out=wider").err


@pytest.mark.parametrize(
    ("first", "then", "kept", "new"),
    [
        ("model.lambda1=0.1,0.2", "model.lambda1=0.2,0.3", 1, 1),
        ("model.lambda1=0.1,0.2", "model.k=20,24", 2, 2),
        ("model.lambda1=0.1,0.2 model.biases=true,false", "model.biases=false", 2, 0),
        ("model.lambda1=0.1,0.2", "model.init_scale=0.2", 0, 2),
        ("model.lambda1=0.1,0.2", "optimizer.epochs=7", 0, 2),
        ("model.lambda1=0.1,0.2", "search.repeats=2", 0, 2),
        ("model.lambda1=0.1,0.2", "model.init_scale=${model.lambda1}", 0, 2),
        ("model.lambda1=0.1,0.2 model.init_scale=${model.lambda1}", "model.lambda1=0.1,0.3", 1, 1),
    ],
)
def test_a_grid_that_carries_on_equals_one_from_nothing(cli, trained, first, then, kept, new):
    cli(*GRID, *first.split(), "out=first")
    trained.clear()
    assert f"Starting from {kept} of" in cli("sweep", "from=first", then, "out=then").err
    assert len(trained) == new
    cli(*GRID, *first.split(), then, "out=alone")
    carried, alone = (
        table(out).drop(columns="number").sort_values("mae", ignore_index=True) for out in ("then", "alone")
    )
    pd.testing.assert_frame_equal(carried, alone)


def test_a_setting_at_its_default_is_matched_though_the_identity_leaves_it_out(cli):
    cli("sweep", *TINY[:3], "model=ease", "model.penalty=300,50", "out=first")
    assert "Starting from 1 of the 2" in cli("sweep", "from=first", "model.penalty=300", "out=pinned").err
    assert "Starting from 1 of the 1" in cli("sweep", "from=pinned", "model.penalty=10,300").err


def test_a_sweep_that_does_not_prune_takes_no_pruned_trial(cli):
    cli("sweep", *TINY, "model=biasmf", "model.k=20", "search.trials=16", "search.parallel=1", "out=first")
    assert summary("first")["trials"]["pruned"]
    cli("sweep", "from=first", "search.pruner=none", "search.trials=1", "out=then")
    assert summary("then")["trials"] == {
        "complete": summary("first")["trials"]["complete"] + 1,
        "pruned": 0,
        "failed": 0,
    }


@pytest.mark.slow
def test_a_figure_gains_a_line_and_a_seed_and_trains_only_those(cli, trained):
    small = [*TINY[:3], "optimizer.epochs=2", "search.repeats=1", "model.k=20,24"]
    cli("sweep", "sweeps=fig7", *small, "out=first")
    save("sweeps/mine.yaml", "# @package _global_\nvariants: {Mine: {model.theta: 5}}")
    trained.clear()
    cli("sweep", "from=first", "sweeps=[fig7,mine]", "out=line")
    assert sorted((recipe.model.theta, recipe.model.biases) for recipe in trained) == [(5, False)] * 2 + [(5, True)] * 2
    for earlier, seeds, new in (("line", "0,1", 1), ("seeds0,1", "0,1,2", 2)):
        trained.clear()
        cli("sweep", f"from={earlier}", f"seed={seeds}", f"out=seeds{seeds}")
        assert {recipe.seed for recipe in trained} == {new}


def test_a_crash_while_taking_over_loses_nothing(cli, monkeypatch):
    cli(*GRID, "model.lambda1=0.1,0.2,0.3", "out=first")
    command, add = ["sweep", "from=first", "model.lambda1=0.1,0.2,0.3,0.4", "out=then"], Study.add
    with monkeypatch.context() as patch:
        patch.setattr(Study, "add", lambda study, trial: 1 / 0 if trial.number == 2 else add(study, trial))
        cli(*command, fails=True)
    cli(*command)
    assert table("then")["model.lambda1"].tolist() == [0.1, 0.2, 0.3, 0.4]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("seed=1", "was run with seed=0"),
        ("split.folds=3", "split.folds was 2 and is now 3"),
        ("data.ratings=3001", "data.hash was"),
        ("search.metric=rmse", "search.metric was mae"),
        ("model=basicmf", "model.name was biasmf"),
        ("storage=sqlite:///other.db", "not in this storage"),
        ("out=first", "choose another out="),
        ("from=nowhere", "`recsweep list` shows them"),
    ],
)
def test_other_data_folds_or_models_are_refused(cli, change, message):
    cli(*GRID, "model.lambda1=0.1", "out=first")
    assert message in cli("sweep", "from=first", "out=then", change, fails=True).err
    assert not Path("then/trials.csv").exists()


def test_a_comparison_names_its_sweeps_and_no_password_is_noted(cli):
    settings = [*TINY, "model.k=20", "search.trials=2", "tracking.uri=http://me:hunter2@127.0.0.1:1"]
    cli("compare", *settings, "models=[basicmf,biasmf]", "out=board")
    assert files_holding("hunter2") == []
    assert "such as " in cli("sweep", "from=board", fails=True).err
    assert "Starting from 2 of the 2" in cli("sweep", "from=board/biasmf").err


def test_a_dataframes_sweep_carries_on_in_python(project):
    ratings = generate(Synthetic(ratings=2000))[0]
    first = recsweep.sweep(ratings, *GRID[3:], "model.lambda1=0.1,1,10", "optimizer.patience=null", "out=first")
    call = "recsweep.sweep(ratings, 'from=first', 'model.lambda1=0.01,0.1,1,10')"
    assert call.replace("'", "&#39;") in (first.out / "report.html").read_text()
    assert len(eval(call).table) == 4


@pytest.mark.parametrize(
    ("override", "value", "epochs", "advised"),
    [
        ("model.k=range(8,129)", 128, 5, "model.k=int(interval(8,188))"),
        ("model.k=range(8,129,8)", 128, 5, "model.k=range(8,189,8)"),
        ("model.k=range(8,129)", 10, 5, "model.k=int(interval(4,128))"),
        ("model.k=range(1,129)", 1, 5, None),
        ("model.k=tag(log,int(interval(8,128)))", 10, 5, None),
        ("model.k=tag(log,int(interval(8,128)))", 118, 5, "model.k=tag(log,int(interval(8,256)))"),
        ("model.lambda2=tag(log,interval(1e-5,1e-1))", 1e-5, 5, "model.lambda2=tag(log,interval(1e-07,0.1))"),
        ("model.lambda2=interval(0,1)", 0.0, 5, None),
        ("model.lambda2=interval(0.1,1)", 0.1, 5, "model.lambda2=interval(0.05,1.0)"),
        ("model.lambda2=0.0001,0.001,0.01,0.1", 0.001, 5, None),
        ("model.lambda2=0.0001,0.001,0.01,0.1", 0.0001, 5, "model.lambda2=1e-05,0.0001,0.001,0.01,0.1"),
        ("model.k=32,8,16", 32, 5, "model.k=8,16,32,64"),
        ("model.k=8,16,32", 16, 100, "optimizer.epochs=200"),
        ("model.k=8,16", 16, 5, None),
        ("model.graph=none,likes,cosine", "none", 5, None),
        ("optimizer.epochs=20,200,2000", 200, 150, None),
    ],
)
def test_a_winner_at_the_edge_of_a_range_gets_a_wider_one(override, value, epochs, advised):
    name = override.partition("=")[0]
    plan = planned(override)
    found = edges(plan, Trial(0, "complete", {name: value}, mean=FoldResult({"mae": 1}, epochs)))
    assert [edge.override for edge in found] == ([advised] if advised else [])
    if advised and advised.startswith(name):
        wider = Space({name: advised.partition("=")[2]})
        assert all(wider.contains(name, end) for end in plan.space.extremes(name))


def test_list_shows_each_sweep_and_creates_nothing(cli):
    Path("optuna.db").unlink()
    assert "No sweep is stored" in cli("list").out
    assert not Path("optuna.db").exists()
    cli(*GRID, "model.lambda1=0.1,0.2", "out=first")
    cli("train", *TINY, "optimizer.lr=9", fails=True)
    cli("train", *TINY, "out=gone")
    shutil.rmtree("gone")
    _, first, failed, gone = (line.split()[2:] for line in cli("list").out.splitlines())
    best = f"{summary('first')['validation']['mae']:.4f}"
    assert first == ["biasmf", "synthetic", "2", "mae", best, "first", summary("first")["study"]]
    assert (failed[:3], "mae" in failed, "gone" in gone) == (["immf", "synthetic", "1"], False, False)
    assert "No sweep" in cli("list", "storage=sqlite:///other.db").out
