import json
from itertools import product
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
import pytest

from recsweep.evaluation.cells import Cell
from recsweep.evaluation.claims import Claim, Published
from recsweep.evaluation.intervals import LEVEL
from recsweep.evaluation.verdicts import judge, judge_published
from recsweep.models.fm import FactorisationMachine
from recsweep.models.mf import MatrixFactorisation
from recsweep.report.blocks import Table
from tests.helpers import TINY, mlflow_runs, save, task_named

MAE = task_named("rating").metric("mae")
AUC = task_named("click").metric("auc")
BEATS = Claim(id="1", text="", kind="beats", cells={"m": "a"}, others={"m": "b"})
BEST = Claim(id="2", text="", kind="among_best", cells={"m": "a", "k": 3})
FALLS = Claim(id="3", text="", kind="trend", along="k", direction="falls")


def grid(effect, noise, seed=0, ks=(2, 1, 3)):
    """With a positive effect, `a` has less error than `b`, and error falls with k. Folds differ far more."""
    random, hardness = np.random.default_rng(seed), np.array([0.7, 0.9, 0.8, 0.6, 1.0])
    cells = [{"m": m, "k": k} for m, k in product("ab", ks)]
    return [Cell(c, c, hardness - effect * ((c["m"] == "a") + c["k"]) + random.normal(0, noise, 5)) for c in cells]


def verdict(claim, cells, metric=MAE):
    return judge(claim, cells, metric, 0.25).verdict


@pytest.mark.parametrize("claim", [BEATS, BEST, FALLS])
def test_an_effect_its_reverse_and_noise_give_the_three_verdicts(claim):
    assert verdict(claim, grid(0.05, 0.003)) == "holds"
    assert verdict(claim, grid(-0.05, 0.003)) == "does not hold"
    assert verdict(claim, grid(0, 0.003)) == "inconclusive"


@pytest.mark.parametrize("claim", [BEATS, BEST, FALLS])
@pytest.mark.parametrize("noise", [0.01, 1.0])
def test_under_noise_a_claim_holds_no_more_often_than_the_level(claim, noise):
    ks = (3,) if claim is not FALLS else (1, 3)  # the fewest comparisons, which is the easiest to pass by chance
    assert np.mean([verdict(claim, grid(0, noise, seed, ks)) == "holds" for seed in range(1000)]) <= LEVEL


def test_a_sure_but_small_difference_is_no_win():
    assert verdict(BEATS, grid(0.0005, 1e-5)) == "does not hold"
    assert verdict(BEST, grid(-0.0002, 1e-5)) == "holds"
    assert verdict(BEATS, grid(0.003, 1e-5)) == "holds"
    assert verdict(BEATS.model_copy(update={"margin": 0.005}), grid(0.003, 1e-5)) == "does not hold"


def test_verdicts_follow_the_metrics_direction():
    assert verdict(BEATS, grid(0.05, 0.003), AUC) == "does not hold"
    assert verdict(FALLS, grid(0.05, 0.003), AUC) == "holds"


def test_a_claim_cannot_hold_on_part_of_its_cells():
    first, *rest = grid(0.05, 0.003)
    assert verdict(BEATS, [Cell(first.params, first.settings, None), *rest]) == "inconclusive"
    assert judge(BEST, grid(0.05, 0.003, ks=(1, 2)), MAE, 0.25).remark == "the grid has no k=3"


def test_a_published_score_holds_within_its_tolerance():
    published = Published(validation={"auc": 0.78}, test={"auc": 0.78, "mae": 0.7})
    verdicts = judge_published(published, "post", {"validation": {"auc": 0.785}, "test": {"auc": 0.76}}, [AUC])
    assert [each.verdict for each in verdicts] == ["holds", "does not hold", "inconclusive"]
    assert verdicts[0].text == "post: mean validation AUC is within 0.01 of 0.78"


def test_text_stays_text_in_latex():
    assert r"\textbackslash{}input\{x\} \& 5\%" in Table(["a"], [[r"\input{x} & 5%"]]).latex()


def test_a_users_own_grid_gets_its_figure_and_verdicts_and_mlflow_its_what_if(cli):
    save(
        "sweeps/mine.yaml",
        """# @package _global_
search: {sampler: grid, space: {model.biases: [false, true], model.k: [20, 24]}}
figure: {x: model.biases, title: "$5 & <b>"}
claims:
  - {id: biases, text: Biases help, kind: beats, cells: {model.biases: true}, others: {model.biases: false}}
what_if: {name: a large start, settings: {model.init_scale: 1.5}}
""",
    )
    cli("sweep", *TINY, "split.folds=5", "sweeps=mine", "out=run")
    (found,) = json.loads(Path("run/claims.json").read_text())
    assert (found["verdict"], len(found["comparisons"]), list(found["otherwise"])) == ("holds", 2, ["a large start"])
    assert len(pd.read_csv("run/mine.csv")) == 4
    client, parents, children = mlflow_runs()
    cell = [run for run in children if run.info.run_name == "IMMF biases=true k=24"]
    assert sorted(run.data.params["model.init_scale"] for run in cell) == ["0.1", "1.5"]
    (parent,) = (run for run in parents if run.info.run_name.startswith("mine-immf"))
    assert "mine.png" in {item.path for item in client.list_artifacts(parent.info.run_id)}


@pytest.mark.usefixtures("no_mlflow")
def test_reproduce_draws_everything_and_then_trains_nothing(cli, monkeypatch):
    small = ["data=synthetic", "data.ratings=1500", "optimizer.epochs=2", "search.repeats=1", "model.k=20"]
    small += ["split.folds=3", "workers=1"]
    first = cli("reproduce", *small, "out=run").out
    for name, cells in {"fig4": 20, "fig5": 20, "fig6": 5, "fig7": 5}.items():
        assert Path(f"run/{name}.png").read_bytes().startswith(b"\x89PNG")
        assert Path(f"run/{name}.pdf").read_bytes().startswith(b"%PDF")
        assert r"\pm" in Path(f"run/{name}.tex").read_text()
        assert sorted(pd.read_csv(f"run/{name}.csv")["mae"]) == pytest.approx(
            sorted(pd.read_csv(f"run/{name}/trials.csv")["mae"])
        )
        assert len(pd.read_csv(f"run/{name}.csv")) == cells
    claims = {claim["id"]: claim for claim in json.loads(Path("run/claims.json").read_text())}
    assert list(claims) == [*"abcdefgh", "validation", "test"]
    assert list(claims["h"]["otherwise"]) == ["at 1 epochs", "at 4 epochs", "IMMF with biases"]
    assert claims["h"]["verdict"] == "does not hold"  # two epochs without biases are far from enough
    assert "other data" in claims["test"]["remark"]
    assert Path("run/report.html").read_text().count("<img") == 4
    (name,) = (name for name in optuna.get_all_study_names("sqlite:///optuna.db") if name.startswith("fig7-what-if"))
    what_if = optuna.load_study(study_name=name, storage="sqlite:///optuna.db")
    assert [trial.params["variant"] for trial in what_if.trials] == ["IMMF3", "IMMF4"]
    assert what_if.user_attrs["recsweep"]["identity"]["model.biases"] is True

    for model in (MatrixFactorisation, FactorisationMachine):
        monkeypatch.setattr(model, "fit", None)
    monkeypatch.setattr("recsweep.report.figures.rendered", lambda *_, **__: b"drawn again")
    Path("run/fig5.png").unlink()
    again = cli("reproduce", *small, "out=run", "must_beat=biases", fails=True)
    assert again.out == first
    assert Path("run/fig5.png").read_bytes() == b"drawn again"
    assert "must_beat=biases" in again.err
