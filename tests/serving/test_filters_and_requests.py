"""Lists as a shop asks for them: with filters, and from the MLflow model."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mlflow.exceptions import MlflowException

import recsweep
from recsweep.data import Histories, Interactions, Sequences
from recsweep.ingest.settings import Synthetic
from recsweep.ingest.synthetic import generate
from recsweep.serving.responses import answer
from tests.helpers import everyones_lists, mlflow_model, save, shop, summary

TRAIN = ("train", "data=file", "data.path=orders.csv", "split.folds=1", "out=run")
ITEMS = st.lists(st.sampled_from([f"p{item}" for item in range(80)]), min_size=1)


@pytest.fixture(autouse=True)
def orders(own_folder):
    shop().to_csv("orders.csv", index=False)
    return shop()


@pytest.mark.usefixtures("no_mlflow")
@pytest.mark.parametrize("name", ["ease", "blend"])
def test_a_filter_takes_items_out_of_the_whole_list_and_changes_nothing_else(cli, name, monkeypatch):
    monkeypatch.setattr("recsweep.scorers.blended.BLEND_CANDIDATES", 10)
    cli(*TRAIN, f"model={name}")
    model = recsweep.load("run")

    @given(ITEMS, ITEMS, st.sampled_from(["exclude", "keep"]), st.sampled_from([{"user": "c1"}, {"items": ["p3"]}]))
    def check(exclude, only, seen, who):
        whole = model.recommend(**who, n=80, seen=seen)["item"]
        found = model.recommend(**who, n=5, seen=seen, exclude=exclude, only=only)["item"]
        assert found.tolist() == whole[whole.isin(only) & ~whole.isin(exclude)][:5].tolist()

    check()
    assert set(everyones_lists("run", only=["p1", "p2"], exclude="p2")["item"]) == {"p1"}
    assert everyones_lists("run", seen="keep").merge(shop(), on=["user", "item"])["rank"].min() <= 3


@pytest.mark.usefixtures("no_mlflow")
def test_a_filter_is_ids_or_a_file(cli):
    cli(*TRAIN, "model=ease")
    model = recsweep.load("run")
    first, second, third = model.recommend("c1", 3)["item"]
    save("plain.txt", f"{first}\n\n{second}\n")
    save("stock.csv", f"Out of stock\n\nName;Item;Left\nx;{first};0\ny;{second};0\nz;new;0\n")
    for given_as in (f"{first},{second}", f"[{first}, {second}]", "plain.txt", "stock.csv"):
        assert third in cli("recommend", "from=run", "user=c1", "n=1", f"exclude={given_as}").out.split()
        assert len(cli("recommend", "from=run", "user=c1", f"only={given_as}").out.splitlines()) == 3
    for file in ("plain.txt", Path("stock.csv")):
        assert model.recommend("c1", 1, exclude=file)["item"][0] == third
    assert f",{first}," not in cli("recommend", "from=run", "exclude=plain.txt").out
    for nothing in ("", "item\n", "item,left\n"):
        save("none.csv", nothing)
        assert first in cli("recommend", "from=run", "user=c1", "n=1", "exclude=none.csv").out.split()
    save("empty.txt", "")
    assert "empty.txt has no ids" in cli("recommend", "from=run", "user=c1", "exclude=empty.txt").err
    assert "Cannot read" in cli("recommend", "from=run", "exclude=stok.csv", fails=True).err
    assert "knows none" in cli("recommend", "from=run", "only=a,b", fails=True).err
    with pytest.raises(recsweep.UserError, match="Cannot read"):
        model.recommend("c1", exclude="stok.csv")


@pytest.mark.usefixtures("no_mlflow")
def test_no_filter_fails_open(cli):
    cli(*TRAIN, "model=ease")
    model = recsweep.load("run")
    first, second, third, fourth = model.recommend("c1", 4)["item"]

    def listed(*filters):
        return [line.split(",")[2] for line in cli("recommend", "from=run", *filters).out.splitlines() if "c1," in line]

    save("line.txt", f"{first},{second},{third}")
    save("one.lst", first)
    assert listed("exclude=line.txt")[0] == model.recommend("c1", exclude="line.txt")["item"][0] == fourth
    assert listed("exclude=one.lst", "layout=lists")[0] == second
    assert listed("only=line.txt") == [first, second, third]
    assert listed("exclude=one.lst", f"exclude={second},new", "exclude=[new]", "exclude=[]")[0] == third
    assert listed("only=line.txt", f"only={third},{fourth}") == [third]
    assert model.recommend("c1", exclude=f"{first},{second}")["item"][0] == third

    save("spaces.txt", f"{first} {second} {third}")
    save("counts.txt", f"{first} 0\n{second} 0")
    save("skus.txt", "\n".join(f"sku{number}" for number in range(9)))
    save("wrong.csv", f"product_id,code\n77,{first}")
    save(second, third)
    for text, message in {
        "sold-out.lst": "No such file",
        "lists/today": "No such file",
        "soldout": "neither a file nor an item",
        "": "is empty",
        "one.lst,line.txt": "cannot hold files",
        f"{first},sold-out.lst": "No such file",
        first.upper() + ",": f"the model's id is '{first}'",
        "spaces.txt": "as one id",
        "wrong.csv": "new_ids=true",
        "counts.txt": "as one id",
        "skus.txt": "new_ids=true",
        second: "both an item and a file",
    }.items():
        assert message in cli("recommend", "from=run", f"exclude={text}", fails=True).err
    with pytest.raises(recsweep.UserError, match="No such file"):
        model.recommend("c1", exclude="sold-out.lst")
    assert model.recommend("c1", exclude="new")["item"][0] == first


@pytest.mark.usefixtures("no_mlflow")
@pytest.mark.parametrize("model", ["ease model.count_weight=0", "ials model.count_weight=2", "spectral", "history"])
def test_new_items_join_a_stored_history_that_keeps_its_ages(cli, orders, model):
    cli(*TRAIN, "split=temporal", "data.seen=keep", "model.half_life=5", *f"model={model}".split())
    saved = recsweep.load("run")
    scorer = saved.model.scorer
    mine = orders[orders["user"] == "c1"]
    added = [mine["item"].iloc[0], "p2"]  # one that they have had, and one that they have not
    now = pd.DataFrame({"item": added, "time": orders["time"].max()})
    events = pd.concat([mine, now])
    items = saved.item_ids.get_indexer(events["item"])
    times = (events["time"] - pd.Timestamp(0)).dt.total_seconds().to_numpy()
    rows = Interactions(0 * items, items, np.ones(len(items), np.float32), times=times)
    found = saved.recommend("c1", items=added, n=20)
    scores = scorer.scores(Histories(saved.model.training, np.int32([-1]), Sequences.of(rows, 1)))[0]
    assert found["score"].tolist() == pytest.approx(scores[saved.item_ids.get_indexer(found["item"])], abs=1e-4)
    assert found["score"][0] == pytest.approx(scores.max(), abs=1e-4)


@pytest.mark.usefixtures("no_mlflow")
def test_ids_that_look_like_formulas_are_guarded_in_csv_and_come_back_whole(cli, orders):
    orders.assign(user="@" + orders["user"], item="-" + orders["item"]).to_csv("orders.csv", index=False)
    cli(*TRAIN, "model=ease")
    lists = everyones_lists("run")
    assert "an apostrophe was added before" in cli("recommend", "from=run", "out=lists.csv").err
    assert pd.read_csv("lists.csv")["item"].tolist() == ("'" + lists["item"]).tolist()
    for out, read in {"lists.parquet": pd.read_parquet, "lists.JSONL": read_json_lines}.items():
        assert "apostrophe" not in cli("recommend", "from=run", f"out={out}").err
        assert read(out).to_dict("list") == lists.to_dict("list")
    for pairs in ("lists.csv", "lists.parquet", "lists.JSONL"):
        cli("predict", "from=run", f"pairs={pairs}", "out=predicted.parquet")
        found = pd.read_parquet("predicted.parquet")
        assert (set(found["status"]), found["item"].tolist()) == ({"ok"}, lists["item"].tolist())
    cli("recommend", "from=run", "user=@c1", "n=2", "out=first.csv")
    assert (
        lists["item"][lists["user"] == "@c1"].iloc[2]
        in cli("recommend", "from=run", "user=@c1", "n=1", "exclude=first.csv").out.split()
    )


def read_json_lines(name):
    return pd.DataFrame(map(json.loads, Path(name).read_text().splitlines()))


@pytest.mark.usefixtures("no_mlflow")
@pytest.mark.parametrize("model", ["model=ials", "model=biasmf", "model=biasmf lists=false", "model=lr workers=1"])
def test_any_model_serves_every_user_as_it_predicts_them_and_strangers_what_is_trending(cli, model):
    cli(
        "train",
        "data=synthetic",
        "data.ratings=3000",
        "split=temporal",
        "optimizer.epochs=3",
        *model.split(),
        "out=run",
    )
    saved = recsweep.load("run")
    found = answer(saved, pd.DataFrame({"user": saved.model.users}), {})
    lists = everyones_lists("run")
    assert set(found["status"]) == {"ok"}
    assert found["items"].explode().tolist() == lists["item"].tolist()
    predictions = saved.predict(lists["user"], lists["item"])["prediction"]
    assert found["scores"].explode().tolist() == pytest.approx(predictions.tolist(), abs=1e-5)
    (stranger,) = answer(saved, pd.DataFrame({"user": ["nobody"]}), {"n": 3}).to_dict("records")
    liked = generate(Synthetic(ratings=3000))[0].query("rating > 3")
    decayed = 0.5 ** ((liked["time"].max() - liked["time"]) / 86_400 / saved.model.recipe.trending_half_life)
    trending = decayed.groupby(liked["item"].astype(str)).sum().nlargest(3).index.tolist()
    assert (stranger["status"], stranger["items"]) == ("unknown user", trending)


def test_the_mlflow_model_gives_the_lists_of_recommend_and_no_row_fails_another(cli, orders, mlflow_at):
    mlflow_at()
    cli(*TRAIN, "model=spectral", "split=holdout")
    model = recsweep.load("run")
    popular = orders["item"].value_counts()
    save("secret.txt", "p1\n")
    requests = [
        {"user": "c1"},
        {"user": "c2", "n": 2, "seen": "keep"},
        {"items": ["p1", "p5", "other"], "exclude": ["p9"]},
        {"user": "c3", "items": ["p2"], "only": ["p6", "p10", "p14"]},
        {"user": "nobody", "exclude": popular.index[0]},
        {"items": ["other"]},
        {"user": "c1", "n": 0},
        {"user": "c1", "only": "secret.txt"},
        {"user": "c1", "item": "p1"},
    ]
    with mlflow_model(summary("run")["model_uri"]) as served:
        found = served.predict(pd.DataFrame(requests), params={"n": 4})
        everyone = served.predict(pd.DataFrame({"user": model.model.users}))
        filtered = served.predict(pd.DataFrame({"user": ["c1"]}), params={"only": ["p1", "p5"], "seen": "keep"})
        with pytest.raises(MlflowException, match="needs a user"):
            served.predict(pd.DataFrame({"usr": ["c1"]}))
    statuses = ["ok"] * 4 + ["unknown user"] * 2 + ["error"] * 2 + ["ok"]
    assert found["status"].str.partition(":")[0].tolist() == statuses
    for row, request in enumerate(requests[:4]):
        expected = model.recommend(**{"n": 4} | request)
        for plural, name in {"items": "item", "titles": "title", "because": "because"}.items():
            assert found[plural][row] == expected[name].tolist()
        assert found["scores"][row] == pytest.approx(expected["score"].tolist(), abs=1e-5)
    assert popular[found["items"][4]].tolist() == popular.iloc[1:5].tolist()
    assert popular[found["items"][5]].tolist() == popular.iloc[:4].tolist()
    assert found["prediction"][8] == model.predict("c1", "p1")["prediction"][0]
    assert everyone["items"].explode().tolist() == everyones_lists("run")["item"].tolist()
    assert sorted(filtered["items"][0]) == ["p1", "p5"]


@pytest.mark.usefixtures("no_mlflow")
def test_a_lone_id_in_another_case_is_told_its_spelling(cli, orders):
    cli(*TRAIN, "model=ease")
    assert "Did you mean p2?" in cli("recommend", "from=run", "user=c1", "exclude=P2", fails=True).err
