"""A user's own item graph, model as a variant, and metric."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from recsweep.config.compose import sweep_config
from recsweep.errors import UserError
from recsweep.ingest.item_graph import read_item_graph
from recsweep.ingest.settings import DataSettings
from recsweep.models.mf import MatrixFactorisation, custom_graphs
from recsweep.search.identity import identity_of
from recsweep.tasks import Evaluation
from recsweep.workflows.steps.inputs import load_data
from tests import references
from tests.helpers import (
    SMALL,
    TINY,
    examples,
    planned,
    random_matrix,
    restart_python,
    save,
    shelves,
    summary,
    task_named,
    training_set,
    validated,
)

pytestmark = pytest.mark.usefixtures("no_mlflow")
FILE = DataSettings(name="file")
LINKS = [[0, 2, 0.5, 0], [1, 0, 0, 0], [0.5, 0, 0, 0], [0, 0, 0, 0]]


def links(text):
    save("links.csv", text)
    return read_item_graph("links.csv", ["01", "b2", "3", "4"], FILE).toarray().tolist()


@pytest.mark.parametrize(
    "text",
    [
        "01,b2,2\nb2,01,1\n01,3,0.5\n",
        "item,item,weight\n01,b2,2\nb2,01,1\n01,3,0.5\n01,3,0.5\n3,3,1\n3,4,-1\n3,9,1\n",
        "My graph\n\nSource;Target;Similarity\n01;b2;2\n\nb2;01;1\n3;01;0,5\n",
        ",a,b,cosine\n0,01,b2,2\n1,b2,01,1\n2,01,3.0,0.5\n",
        "weight\tfrom\tto\n2\t01\tb2\n1\tb2\t01\n0.5\t01\t3\n",
        "note,item_a,item_b,weight,n\nx,01,b2,2,1\n,b2,01,1,1\ny,01,3,0.5,1\n",
        "row,col,data\n01,b2,2\nb2,01,1\n01,3,0.5\n",
    ],
)
def test_a_table_of_links_as_users_save_it(text):
    assert links(text) == LINKS


def test_links_without_weights_weigh_one():
    assert links("item_a,item_b\n01,3\n4,3\n")[2] == [1, 0, 0, 1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b,w\n01,3,1\n01,3,2\n", "line 3: an earlier row gives these two items another weight"),
        ("a,b,w\n01,3,1\n01,4,high\n", "line 3: 'high' is not a number"),
        ("item,01,b2,3,4\n01,0,1,0,1\nb2,1,0,0,0\n", "a row for each link"),
        ("item,weight\n01,1\n3,4\n", "a row for each link"),
        ("x1,y1,1\nx2,y2,1\n", "shares almost no item ids"),
        ("01,3,0\n01,4,-1\n", "links no two items"),
    ],
)
def test_a_wrong_table_of_links_is_refused(text, message):
    with pytest.raises(UserError, match=message):
        links(text)


def strongest(similarity, counts, neighbours):
    """The plain rule: the largest positive weights to other items with ratings, and of equal ones the more rated."""
    expected = np.zeros_like(similarity)
    for item, row in enumerate(similarity):
        others = [other for other in range(len(row)) if other != item and counts[other] and row[other] > 0]
        chosen = sorted(others, key=lambda other: (-row[other], -counts[other], other))[:neighbours]
        expected[item, chosen] = row[chosen]
    return expected


@given(st.integers(0, 1000), st.integers(1, 10), st.booleans())
def test_a_matrix_gives_each_item_its_strongest_neighbours(seed, neighbours, is_sparse):
    data = training_set(random_matrix(seed, density=0.15))
    similarity = np.random.default_rng(seed).integers(-1, 4, (9, 9)).astype(float)
    given = sparse.coo_array(similarity) if is_sparse else similarity
    graph = custom_graphs.matrix_graph(data, given, neighbours, "Own")
    assert references.dense(graph) == pytest.approx(strongest(similarity, data.counts.items, neighbours))
    assert custom_graphs.as_matrix(graph).toarray() == pytest.approx(references.dense(graph))


def test_attributes_give_the_mean_cosine_over_the_fields(monkeypatch):
    random = np.random.default_rng(0)
    fields = {name: random.random((9, 3)) * (random.random((9, 3)) < 0.6) for name in "ab"}
    data = training_set(
        random_matrix(0), items={name: sparse.csr_array(each, dtype="f") for name, each in fields.items()}
    )
    units = [each / np.maximum(np.linalg.norm(each, axis=1, keepdims=True), 1e-9) for each in fields.values()]
    expected = strongest(np.mean([unit @ unit.T for unit in units], axis=0), data.counts.items, 3)
    assert references.dense(custom_graphs.attribute_graph(data, 3)) == pytest.approx(expected, abs=1e-6)

    monkeypatch.setattr(custom_graphs, "MAX_ITEMS_PER_VALUE", 2)
    alike = training_set(random_matrix(0), items={"kind": sparse.csr_array(np.ones((9, 1), "f"))})
    most_rated = np.argsort(-alike.counts.items, kind="stable")[:2]
    assert set(custom_graphs.attribute_graph(alike, 5).neighbours.flat) == {-1, *most_rated}


@pytest.mark.parametrize(("matrix", "message"), [(np.ones((3, 3)), "must be 9 x 9"), (np.full((9, 9), np.nan), "NaN")])
def test_a_wrong_similarity_is_refused(matrix, message):
    with pytest.raises(UserError, match=message):
        custom_graphs.matrix_graph(training_set(random_matrix(0)), matrix, 3, "Own")


def test_an_override_of_the_similarity_replaces_immfs_graph_alone():
    class Doubled(MatrixFactorisation):
        def similarity(self, data):
            return 2 * super().similarity(data)

    data = training_set(random_matrix(0))
    for graph, factor in (("likes", 2), ("cosine", 1)):
        own, usual = (kind(_target_="", name="", graph=graph) for kind in (Doubled, MatrixFactorisation))
        assert references.dense(own.item_graph(data)) == pytest.approx(
            factor * references.dense(usual.item_graph(data))
        )


@pytest.fixture
def kinds():
    """Items of one kind are rated alike, and each has too few ratings to show that by itself."""
    random = np.random.default_rng(0)
    users, items = np.nonzero(random.random((60, 600)) < 0.1)
    ratings = np.where((users + items) % 2, 5, 1)
    pd.DataFrame({"user": users, "item": items, "rating": ratings}).to_csv("ratings.csv", index=False)
    pd.DataFrame({"item": range(600), "kind": ["even", "odd"] * 300}).to_csv("items.csv", index=False)
    for name, step in (("right (1).csv", 2), ("wrong.csv", 1)):
        rows = [(item, (item + step * gap) % 600, 1) for item in range(600) for gap in (1, 3, 5, 7)]
        pd.DataFrame(rows, columns=["a", "b", "weight"]).to_csv(name, index=False)
    return [
        "data=file",
        "data.path=ratings.csv",
        "split.folds=2",
        "lists=false",
        "model.lambda2=0.02",
        "optimizer.lr=0.02",
    ]


def test_a_graph_that_knows_the_items_helps_and_one_that_does_not_hurts(kinds):
    def mae(*graph):
        return validated(*kinds, "optimizer.patience=null", *graph).scores["mae"]

    none = mae("model.graph=none")
    assert mae("model.graph=right (1).csv") < 0.9 * none
    assert mae("model.graph=attributes", "data.item_path=items.csv") < 0.9 * none
    assert mae("model.graph=wrong.csv") > none


def test_a_graphs_content_is_part_of_the_study_and_fit_finds_it_from_another_folder(cli, kinds, monkeypatch):
    command = ["train", *kinds, "optimizer.epochs=3", "model.graph=wrong.csv", "out=run"]
    assert "4,800 links from 600 of 600 items" in cli(*command).err
    Path("wrong.csv").write_text(Path("right (1).csv").read_text())
    assert "graphs.wrong.csv was" in cli(*command, fails=True).err
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    assert "links from" in cli("fit", "from=../run", "out=prod").err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("model.graph=cosin", "Did you mean cosine?"),
        ("model.graph=missing.csv", "missing.csv"),
        ("model.graph=attributes", "Give data.user_path or data.item_path"),
    ],
)
def test_a_graph_that_is_not_there(cli, kinds, arguments, message):
    assert message in cli("train", *kinds, arguments, fails=True).err


def variants(text):
    save("sweeps/mine.yaml", f"# @package _global_\nvariants:\n{text}")
    return "sweeps=[fig7,mine]"


def test_a_variant_of_another_model_gets_the_sweeps_settings_that_it_has():
    mine = variants("  FM: {model: fm, model.embed_dim: '${model.k}'}\n  BFM: {model: bfm}\n  Adam: {optimizer: adam}")
    plan = planned(mine, "model.init_scale=0.2")
    fm, bfm, adam = (plan.recipe({"variant": name, "model.k": 10}) for name in ("FM", "BFM", "Adam"))
    assert (fm.model.embed_dim, fm.model.task, fm.optimizer.name, fm.optimizer.lr) == (10, "rating", "adam", 0.003)
    assert (fm.stopping.epochs, fm.stopping.patience, fm.optimizer.weight_decay) == (40, None, 5e-5)
    assert (bfm.model.embed_dim, bfm.model.init_scale, bfm.optimizer) == (12, 0.2, None)
    assert (adam.model.name, adam.model.k, adam.model.biases, adam.optimizer.name) == ("immf", 10, False, "adam")
    mine = variants("  MF: {model: basicmf}\ndefaults:\n  - override /optimizer: adagrad")
    optimizer = planned(mine).recipe({"variant": "MF"}).optimizer
    assert (optimizer.name, optimizer.lr) == ("adagrad", 0.1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{model: fn}", "Did you mean fm?"),
        ("{model: ease}", "has the task ranking"),
        ("{model: fm, model.theta: 1}", "model.theta is not a searchable setting of fm"),
        ("{model: bfm, optimizer: adam}", "needs no optimizer"),
        ("{model: fm, model.embed_dim: -1}", "embed_dim=-1 is not valid"),
        ("fm", "variants maps names to settings"),
    ],
)
def test_a_wrong_variant_is_refused(cli, text, message):
    assert message in cli("sweep", variants(f"  Other: {text}"), fails=True).err


def test_a_plug_in_is_a_line_of_figure_7_and_can_win(cli):
    save("als.py", examples("plugins.md", "python")[0])
    save("conf/model/als.yaml", examples("plugins.md", "yaml")[0])
    mine = variants(
        examples("grids.md", "yaml")[1].removeprefix("variants:\n") + "  BFM: {model: bfm, model.samples: 1}"
    )
    small = [*TINY[:3], "optimizer.epochs=2", "search.repeats=1", "model.k=18,20", "workers=1"]
    cli("sweep", mine, *small, "variant=ALS,FM,LBRMF,IMMF4", "model.init_scale=2", "out=run")
    figure = pd.read_csv("run/fig7-mine.csv").set_index(["variant", "model.k"])["mae"]
    alone = validated("model=als", *small[:4], "split=kfold", "optimizer.patience=null", "model.k=18")
    assert figure["ALS", 18] == pytest.approx(alone.scores["mae"])
    assert figure["FM", 18] != figure["FM", 20]
    assert summary("run")["model"] == yaml.safe_load(Path("run/best.yaml").read_text())["model"]["name"] == "als"
    cli("train", "run/best.yaml", "out=again")
    assert summary("again")["validation"] == summary("run")["validation"]

    def identity():
        config = sweep_config([mine, *small])
        return identity_of(config, load_data(config))

    before = identity()
    save("als.py", Path("als.py").read_text() + "# edited\n")
    restart_python()
    assert identity() != before


OWN = ["search.metric=losses.far_off", "search.direction=minimize"]


def test_an_own_metric_picks_the_winner_and_is_part_of_the_study(cli):
    save("losses.py", examples("plugins.md", "python")[-1])
    command = ["sweep", *SMALL, "search.trials=4", "must_beat=mean", "out=run"]
    assert "its test far_off is" in cli(*command, *OWN).out
    found, trials = summary("run"), pd.read_csv("run/trials.csv")
    assert found["validation"]["own_far_off"] == trials["own_far_off"].min() < trials["own_far_off"].max()
    assert found["test_interval"]["low"] < found["test"]["own_far_off"] < found["baselines"]["mean"]["own_far_off"]
    cli("train", "run/best.yaml", "out=again")
    assert summary("again")["test"] == found["test"]
    save("losses.py", Path("losses.py").read_text().replace("> 1", "> 2"))
    restart_python()
    assert "the metric's source code has changed" in cli(*command, *OWN, fails=True).err


def test_a_librarys_metric_that_a_baseline_has_no_value_of(cli):
    save(
        "losses.py",
        "import numpy\ndef r(a, b):\n    return numpy.corrcoef(a, b)[0, 1] if b.std() > 1e-6 else numpy.nan",
    )
    cli("train", *TINY, "model=basicmf", "search.metric=losses.r", "search.direction=maximize", "out=run")
    assert 0 < summary("run")["test"]["own_r"] < summary("run")["baselines"]["biases"]["own_r"]
    assert "own_r" not in summary("run")["baselines"]["mean"]
    cli("train", *TINY, "search.metric=sklearn.metrics.mean_absolute_error", "search.direction=minimize", "out=theirs")
    cli("train", *TINY, "out=ours")
    assert summary("theirs")["test"]["own_mean_absolute_error"] == pytest.approx(summary("ours")["test"]["mae"])
    assert summary("theirs")["test_interval"] == pytest.approx(summary("ours")["test_interval"])


def test_an_own_metric_of_lists_judges_a_claim(cli):
    shelves().to_csv("log.csv", index=False)
    save("losses.py", "def first(wanted, hits):\n    return hits[:, 0]\n")
    save(
        "sweeps/mine.yaml",
        """# @package _global_
variants: {EASE: {}, Poor: {model: ials, model.k: 1}}
search: {sampler: grid, space: {}, metric: losses.first, direction: maximize}
claims: [{id: a, text: EASE wins, kind: beats, cells: {variant: EASE}, others: {variant: Poor}}]
""",
    )
    cli("sweep", "model=ease", "sweeps=mine", "data=file", "data.path=log.csv", "split=holdout", "out=run")
    assert json.loads(Path("run/claims.json").read_text())[0]["verdict"] == "holds"


@pytest.mark.parametrize("body", ["abs(a - b)", "abs(a - b).mean()"])
def test_an_own_metric_is_reweighted_as_ours_is(body):
    save("losses.py", f"def f(a, b):\n    score = {body}\n    a += 1\n    return score\n")
    own = planned("search.metric=losses.f", "search.direction=minimize").metric
    random = np.random.default_rng(0)
    found = Evaluation((), random.random(30), random.random(30), np.arange(30) % 3)
    weights = np.array([2.0, 0, 1])
    assert found.by_user(own)(weights) == pytest.approx(found.by_user(task_named("rating").metrics[0])(weights))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("search.metric=losses.text", "Add search.direction=minimize"),
        ("search.metric=losses.absent search.direction=minimize", "is not a function"),
        ("search.metric=losses.text search.direction=minimize", "returned str"),
        ("search.metric=losses.nan search.direction=minimize", "has no finite nan in epoch"),
        ("search.metric=losses.fails search.direction=minimize", "ZeroDivisionError in losses.py, line 3"),
        ("search.direction=maximize", "MAE is a score to minimize"),
    ],
)
def test_a_wrong_metric_is_refused(cli, arguments, message):
    save("losses.py", "def text(a, b): return 'x'\ndef nan(a, b): return float('nan')\ndef fails(a, b): return 1 / 0\n")
    assert message in cli("train", *TINY, *arguments.split(), fails=True).err
