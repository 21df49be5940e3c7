"""The examples in the docs, run as they are written."""

import json
import re
import shlex
from functools import partial
from pathlib import Path
from urllib.request import Request, urlopen

import numpy as np
import pandas as pd
import pytest

import recsweep
from recsweep.ingest.settings import Synthetic
from recsweep.ingest.synthetic import generate
from tests.helpers import ROOT, TINY, answers, examples, free_port, running, save, shop, summary, wait_until, walks

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.slow
def test_the_tutorial(cli):
    exec(examples("tutorial.md", "python")[0], {})
    shown = [cli(*shlex.split(line)[1:]).out for line in "".join(examples("tutorial.md", "sh")).splitlines()]
    assert any("beats the best baseline" in text for text in shown)


@pytest.mark.usefixtures("no_mlflow")
def test_from_a_click_log_to_next_item_lists(cli):
    exec(examples("next-item.md", "python")[0], {})
    ran = [cli(*shlex.split(line)[1:]) for line in "".join(examples("next-item.md", "sh")).splitlines()]
    assert summary("next")["split"]["target"] == "last"
    assert any("Transitions beats the best baseline" in each.out for each in ran)
    for shown in examples("next-item.md", "text")[1:]:
        assert any(shown.split()[:8] == each.out.split()[:8] for each in ran), shown
    assert recsweep.load("next").recommend(items=["page-7", "page-40"])["item"][0] == "page-41"


@pytest.mark.usefixtures("no_mlflow")
def test_a_papers_protocol(cli):
    log = walks(users=150, each=12).sort_values("user", kind="stable")
    log.assign(rating=np.where(log.index % 7, 5, 2)).to_csv("reviews.csv", index=False)
    save("sequences.txt", "".join(f"{user} {' '.join(items)}\n" for user, items in log.groupby("user")["item"]))
    from_end = log.groupby("user").cumcount(ascending=False)
    for name, rows in {"train": from_end > 1, "valid": from_end == 1, "test": from_end == 0}.items():
        log[rows].to_csv(f"{name}.csv", index=False)
    commands = "".join(examples("protocols.md", "sh")).replace("\\\n", "").splitlines()
    for line in commands:
        cli(*shlex.split(line)[1:], *(["search.trials=2"] if " sweep " in line else []))
    assert summary("lists")["test"] == summary("given")["test"]
    assert summary("lists")["test"]["list_users"] > 100
    assert 1400 < summary("reviews")["data"]["ratings"] <= np.count_nonzero(log.index % 7)


@pytest.mark.usefixtures("no_mlflow")
def test_the_notebook_example(project):
    generate(Synthetic(ratings=3000))[0].to_csv("ratings.csv", index=False)
    exec(examples("python.md", "python")[0], names := {})
    assert len(names["result"].table) == 10
    assert len(names["model"].recommend("1", n=5)) == 5


@pytest.mark.usefixtures("no_mlflow")
def test_a_users_own_model_joins_through_one_class_and_one_file(cli):
    save("als.py", examples("plugins.md", "python")[0])
    save("conf/model/als.yaml", examples("plugins.md", "yaml")[0])
    cli("sweep", "model=als", "data=synthetic", "split.folds=2", "search.trials=4", "out=run")
    found = summary("run")
    assert set(found["best"]) == {"model.k", "model.penalty"}
    assert found["test"]["mae"] < 0.8 * found["baselines"]["mean"]["mae"]
    Path("als.py").unlink()
    assert len(cli("recommend", "from=run", "n=1").out.splitlines()) == 1 + found["data"]["users"]


@pytest.fixture
def with_genres():
    ratings, _, items = generate(Synthetic(ratings=3000))
    ratings.to_csv("ratings.csv", index=False)
    items.rename(columns={"tags": "genres"}).to_csv("items.csv", index=False)
    return ["data=file", "data.path=ratings.csv", "split.folds=2", "workers=1", "lists=false"]


@pytest.mark.usefixtures("no_mlflow")
@pytest.mark.parametrize(("place", "name"), [(1, "tastes"), (2, "deep"), (3, "mixed")])
def test_the_other_plug_ins(cli, with_genres, place, name):
    save(f"{name}.py", examples("plugins.md", "python")[place])
    save(f"conf/model/{name}.yaml", examples("plugins.md", "yaml")[place])
    attributes = [] if name == "deep" else ["data.item_path=items.csv"]
    cli("train", f"model={name}", *with_genres, *attributes, "must_beat=mean", "out=run")
    assert summary("run")["model"] == name


@pytest.mark.usefixtures("no_mlflow")
def test_a_genre_graph_joins_figure_7_over_three_seeds_and_gets_a_verdict(cli, with_genres):
    save("sweeps/genres.yaml", examples("grids.md", "yaml")[2])
    smaller = ["data.item_path=items.csv", "optimizer.epochs=4", "search.repeats=2", "model.k=20,24"]
    shown = cli(*shlex.split(examples("grids.md", "sh")[0])[1:], *with_genres, *smaller).out
    (claim,) = json.loads(Path("genres/claims.json").read_text())
    assert re.search(f"The claim “Genres beat IMMF's own graph” (is )?{claim['verdict']}", shown)
    assert claim["why"].startswith("Of 2 comparisons")

    def figure(folder):
        return pd.read_csv(f"{folder}/fig7-genres.csv").set_index(["variant", "model.k"])

    pooled = figure("genres")
    seeds = pd.concat([figure(f"genres/seed{seed}")["mae"] for seed in range(3)], axis=1)
    assert pooled["mae"].tolist() == pytest.approx(seeds.mean(axis=1).tolist())
    assert pooled["deviation"].tolist() == pytest.approx(seeds.std(axis=1).tolist())
    lead = pooled["mae"]["IMMF4", 20] - pooled["mae"]["Genres", 20]
    assert claim["comparisons"][0]["effect"]["estimate"] == pytest.approx(lead) != 0
    cell = pooled.loc["Genres", 20]
    assert rf"{cell['mae']:.4f} $\pm$ {cell['deviation']:.4f}" in Path("genres/fig7-genres.tex").read_text()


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


@pytest.mark.slow
def test_the_shops_path_from_a_log_to_a_request(cli):
    orders = shop(users=400, each=12)
    carts = orders[::2].assign(event="cart", time=orders["time"] - pd.Timedelta(hours=30))
    views = orders.assign(
        event="view", user=orders["user"].to_numpy()[::-1], time=orders["time"] - pd.Timedelta("1min")
    )
    events = pd.concat([orders.assign(event="purchase"), carts, views]).sort_values("time")
    events[:10_000].to_csv("events.csv", index=False)
    events.to_parquet("tonight.parquet")
    *steps, serve, request = examples("production.md", "sh")
    shown = "".join(cli(*line.split()[1:]).out for line in "".join(steps).splitlines())
    printed = re.findall(r"^Serve: +(.*)", shown, re.MULTILINE)[-1]
    assert printed.endswith(serve.strip().replace("models:/MODEL_ID", summary("prod")["model_uri"]))
    port = str(free_port())
    _, address, _, header, _, body = shlex.split(request.replace("5001", port))
    with running("sh", "-c", printed.replace("--port 5001", f"--port {port}")) as server:
        wait_until(lambda: server.poll() is not None or answers(f"http://127.0.0.1:{port}/ping"))
        assert server.poll() is None, Path("server.log").read_text()
        with urlopen(Request(address, body.encode(), dict([header.split(": ")]))) as response:
            known, unseen, new, carted, shared, stranger, pair = json.load(response)["predictions"]

    model = recsweep.load("prod")
    lists = partial(model.recommend, n=5, exclude=["p3", "p7"])
    assert known["titles"] == lists("c7")["title"].tolist()
    assert unseen["items"] == lists("c7", n=2, seen="exclude")["item"].tolist()
    assert new["items"] == lists(items=["p1", "p5"])["item"].tolist()
    cart = pd.DataFrame({"item": ["p9"], "event": ["cart"], "time": [pd.Timestamp("2024-02-07 12:30")]})
    assert carted["scores"] == pytest.approx(lists("c7", items=cart)["score"].tolist())
    assert shared["items"] == lists(items=[{"item": "p1", "event": "cart"}])["item"].tolist()
    assert (shared["status"], shared["unknown_events"], carted["unknown_events"]) == ("ok", ["share"], None)
    assert pair["prediction"] == pytest.approx(model.predict("c7", "p3")["prediction"][0])
    assert [each["status"] for each in (known, unseen, new, stranger, pair)] == ["ok"] * 3 + ["unknown user", "ok"]
    ages = (orders["time"].max() - orders["time"]) / pd.Timedelta(days=summary("prod")["trending_half_life"])
    assert stranger["items"] == (0.5**ages).groupby(orders["item"]).sum().drop(["p3", "p7"]).nlargest(5).index.tolist()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for file, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (file or page.name)
        assert target.exists()
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert heading in [title.lower().replace(" ", "-") for title in titles]
