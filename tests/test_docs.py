"""The examples in the docs, run as they are written."""

import re
from pathlib import Path

import pytest

from recsweep.data.settings import Synthetic
from recsweep.data.synthetic import generate
from tests.helpers import ROOT, TINY, save, summary

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.usefixtures("no_mlflow")
def test_the_notebook_example(project):
    generate(Synthetic(ratings=3000))[0].to_csv("ratings.csv", index=False)
    exec(examples("python.md", "python")[0], names := {})
    assert len(names["result"].table) == 10
    assert len(names["model"].recommend("1", n=5)) == 5


@pytest.mark.usefixtures("no_mlflow")
def test_a_users_own_model_joins_through_one_class_and_one_file(cli):
    save("als.py", examples("python.md", "python")[1])
    save("conf/model/als.yaml", examples("python.md", "yaml")[0])
    cli("sweep", "model=als", "data=synthetic", "split.folds=2", "search.trials=4", "out=run")
    found = summary("run")
    assert set(found["best"]) == {"model.k", "model.penalty"}
    assert found["test"]["mae"] < 0.8 * found["baselines"]["mean"]["mae"]
    Path("als.py").unlink()
    assert len(cli("recommend", "from=run", "n=1").out.splitlines()) == 1 + found["data"]["users"]


@pytest.mark.usefixtures("no_mlflow")
def test_a_users_own_sweep_file(cli):
    save("sweeps/mine.yaml", examples("configuration.md", "yaml")[0])
    cli("sweep", "sweeps=mine", *TINY, "out=run")
    assert (summary("run")["model"], sum(summary("run")["trials"].values())) == ("biasmf", 20)


@pytest.mark.usefixtures("no_mlflow")
def test_a_users_own_grid_with_a_figure_and_claims(cli):
    save("sweeps/size.yaml", examples("grids.md", "yaml")[0])
    assert "k = 16 is enough" in cli("sweep", "sweeps=size", *TINY, "out=run").out
    assert {"size.png", "size.pdf", "size.csv", "size.tex", "claims.json"} <= {p.name for p in Path("run").iterdir()}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for file, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (file or page.name)
        assert target.exists()
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert heading in [title.lower().replace(" ", "-") for title in titles]
