"""Whole grids, with their figures and claims."""

import json
from pathlib import Path

import optuna
import pandas as pd
import pytest

from recsweep.models.fm import FactorisationMachine
from recsweep.models.mf import MatrixFactorisation
from recsweep.rendering.blocks import Table
from tests.helpers import TINY, mlflow_runs, save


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
    cell = [run for run in children if "IMMF biases=true k=24" in run.info.run_name]
    starts = {run.data.params["model.init_scale"]: "a large start" in run.info.run_name for run in cell}
    assert starts == {"0.1": False, "1.5": True}
    assert pd.read_csv("run/mine-what-if.csv")["mae"].min() > pd.read_csv("run/mine.csv")["mae"].min()
    (parent,) = (run for run in parents if run.info.run_name.startswith("mine-immf"))
    assert "mine.png" in {item.path for item in client.list_artifacts(parent.info.run_id)}


@pytest.mark.usefixtures("no_mlflow")
def test_a_lead_that_only_the_what_if_has_is_told_though_the_verdict_stays(cli):
    save(
        "sweeps/mine.yaml",
        """# @package _global_
model: {biases: false}
variants: {Ours: {}, Theirs: {model.biases: true, model.lambda1: 0.5}}
search: {sampler: grid, space: {model.k: [18, 20, 24]}}
claims: [{id: a, text: We win by far, kind: beats, cells: {variant: Ours}, others: {variant: Theirs}, margin: 1}]
what_if: {name: With biases, settings: {model.biases: true}}
""",
    )
    shown = cli("sweep", *TINY, "sweeps=mine", "out=run").out
    (found,) = json.loads(Path("run/claims.json").read_text())
    assert found["verdict"] == found["otherwise"]["With biases"] == "does not hold"
    for text in (shown, Path("run/report.html").read_text().partition("<h2>")[0]):
        assert "With biases: the mean scores put Ours over Theirs at k=18 to 24" in text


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
    page = Path("run/report.html").read_text()
    assert page.count("<img") == 8
    for words in ("trained for 2 epochs", "θ = 1, λ₃ = 0.1", "the data cannot tell", "The FM post is a blog post"):
        assert words in page
    assert ">same<" not in page
    figure_7 = page.partition("<h2>Figure 7")[2].partition("<h2>")[0]
    assert claims["h"]["why"] in figure_7
    assert claims["h"]["what_if"]["why"] in figure_7
    assert claims["e"]["why"] not in figure_7
    (name,) = (name for name in optuna.get_all_study_names("sqlite:///optuna.db") if name.startswith("fig7-what-if"))
    what_if = optuna.load_study(study_name=name, storage="sqlite:///optuna.db")
    assert [trial.params["variant"] for trial in what_if.trials] == ["IMMF3", "IMMF4"]
    assert what_if.user_attrs["recsweep"]["identity"]["model.biases"] is True

    for model in (MatrixFactorisation, FactorisationMachine):
        monkeypatch.setattr(model, "fit", None)
    monkeypatch.setattr("recsweep.paper.figures.rendered", lambda *_, **__: b"drawn again")
    Path("run/fig5.png").unlink()
    again = cli("reproduce", *small, "out=run", "must_beat=biases", fails=True)
    assert again.out == first
    assert Path("run/fig5.png").read_bytes() == b"drawn again"
    assert "must_beat=biases" in again.err
