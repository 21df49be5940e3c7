import io
import json
import os
import subprocess
import sys
import urllib.request
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import recsweep
from recsweep.data import Counts, Scale, Sequences, TrainingInfo
from recsweep.ingest.settings import Synthetic
from recsweep.ingest.synthetic import generate
from recsweep.rendering.blocks import Table
from recsweep.scorers.factors import Factors
from recsweep.serving.recommender import Recommender
from recsweep.serving.saved_model import SavedModel
from recsweep.util.files import csv_text
from recsweep.util.ownership import OwnedFiles
from tests.helpers import (
    PROGRAMS,
    answers,
    as_model,
    as_new_users,
    fitted,
    free_port,
    mlflow_runs,
    predicted,
    running,
    setup,
    summary,
    wait_until,
)


@pytest.fixture
def small():
    """Two tastes. `rare` would lead every list, and `a2` and `a3` both score past the top of the scale."""
    items = {
        "a1": (1, 0),
        "a2": (2, 0.1),
        "a3": (3, 0.1),
        "b1": (0, 1),
        "b2": (0.1, 2),
        "rare": (9, 9),
        "=1+1": (-1, -1),
    }
    factors = Factors(
        3.0, np.zeros(3), np.zeros(7), np.array([(1.5, 0), (0, 1), (0, 0)]), np.array(list(items.values()))
    )
    rated = sparse.csr_array(
        np.array([[5, 0, 0, 4, 0, 0, 0], [1, 0, 0, 5, 0, 0, 0], [0, 0, 0, 5, 0, 0, 0]], np.float32)
    )
    counts = Counts(np.array([2, 2, 0]), np.array([30, 30, 30, 30, 30, 1, 30]))
    training = TrainingInfo(
        Scale(1, 5, 3), counts, lambda: Sequences(rated.indptr, rated.indices, rated.data), noise=0.1
    )
    titles = [*(f"Title {name}" for name in list(items)[:-1]), "@SUM(A1)"]
    model = SavedModel(factors, training, ["0043", "43", "late"], list(items), titles, "ratings", "rating")
    model.save(OwnedFiles(Path("run"), "sweep"))
    return model


def trained(*overrides, epochs=40):
    recipe, inputs = setup(*overrides)
    return as_model(fitted(recipe, inputs, epochs), inputs, {"rmse": 0.7}), inputs


def test_a_list_is_of_unseen_items_ranked_before_clipping_with_reasons(small):
    table = recsweep.load("run").recommend("0043", n=3)
    assert table["item"].tolist() == ["a3", "a2", "b2"]
    assert table["score"].tolist() == pytest.approx([5, 5, 3.15])
    assert table["because"].tolist() == ["a1 | b1", "a1 | b1", "b1 | a1"]
    assert table["title"][0] == "Title a3"
    assert recsweep.load("run").recommend("0043", min_ratings=1)["item"][0] == "rare"


def test_everyones_lists_are_the_single_lists_whatever_the_block_size(cli, small, monkeypatch):
    monkeypatch.setattr("recsweep.serving.recommender._ROWS_PER_BLOCK", 1)
    cli("recommend", "from=run", "n=2", "out=lists.csv")
    table = pd.read_csv("lists.csv", dtype=str)
    assert table["user"].tolist() == ["0043", "0043", "43", "43", "late", "late"]
    assert table["item"].str.lstrip("'").tolist() == [
        item for user in small.users for item in Recommender(small).recommend(user, 2)["item"]
    ]


def test_a_new_user_brings_ratings_inline_or_in_a_file(cli, small):
    Path("mine.csv").write_text("Film;Stars\nb1;5\na1;1,5\nnowhere;3\n")
    inline, from_file = (
        cli("recommend", "from=run", f"ratings={given}", "n=1") for given in ("b1:5,a1:1.5", "mine.csv")
    )
    assert inline.out == from_file.out
    assert "Title b2" in inline.out
    assert "'nowhere'" in from_file.err


def test_unknown_ids_are_flagged(cli, small):
    Path("pairs.tsv").write_text("43\tb1\n043\tb1\n43\tnone\nlate\tb1\nx\ty\n")
    ran = cli("predict", "from=run", "pairs=pairs.tsv")
    table = pd.read_csv(io.StringIO(ran.out), dtype={"user": str})
    assert table["status"].tolist() == ["ok", "unknown user", "unknown item", "unknown user", "unknown user and item"]
    assert table[["user", "prediction"]][:2].to_numpy().tolist() == [["43", 4], ["043", 3]]
    assert "4 of 5 pairs" in ran.err


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("recommend from=run user=043", "no user '043'"),
        ("recommend from=run ratings=zz:5", "knows none"),
        ("recommend from=run ratings=a1:50", "scale, 1 to 5"),
        ("recommend from=run user=43 n=0", "n=0 is not valid"),
        ("recommend from=run min_ratings=99", "the most is 30"),
        ("recommend from=run usr=43", "Did you mean user?"),
        ("recommend user=43", "from=DIR"),
        ("recommend from=. user=43", "such as"),
        ("similar from=run item=zz", "nothing about item 'zz'"),
        ("similar from=run", "item is missing"),
        ("predict from=run pairs=none.csv", "Cannot read"),
        ("predict from=run pairs=p.csv out=p.csv", "would be lost"),
        ("recommend from=~nobody-at-all/run", "no such home"),
        ("recommend from=run ratings=~nobody-at-all:5", "knows none"),
    ],
)
def test_bad_requests(cli, small, command, message):
    assert message in cli(*command.split(), fails=True).err


def test_a_damaged_or_newer_model_is_refused(cli, small):
    header = Path("run/model/model.json")
    Path("run/model/arrays.npz").write_bytes(Path("run/model/arrays.npz").read_bytes()[:300])
    assert "damaged" in cli("similar", "from=run", "item=a1", fails=True).err
    whole = json.loads(header.read_text())
    np.savez("run/model/arrays.npz", user_counts=np.ones(3), item_counts=np.ones(7))
    for change in ({"format": 99}, {"kind": "os.system"}):
        header.write_text(json.dumps(whole | change))
        assert "newer recsweep" in cli("similar", "from=run", "item=a1", fails=True).err


def test_a_table_lines_up_with_wide_letters_and_cannot_drive_the_terminal():
    assert Table(["a", "b"], [["東京", "007"], ["\x1b[2J", "1e3"]]).text() == "a     b\n東京  007\n[2J   1e3"


def test_a_formula_stays_text_in_our_csv(cli, small):
    assert "'=1+1,'@SUM(A1)," in cli("recommend", "from=run").out


@given(st.text("=+-@\t\r a1.", max_size=5))
def test_no_cell_starts_a_formula_and_numbers_are_untouched(cell):
    written = pd.read_csv(
        io.StringIO(csv_text(pd.DataFrame({"a": [cell], "b": [-1.5]})), newline=""), dtype=str, keep_default_na=False
    )
    assert written["b"].tolist() == ["-1.5"]
    assert written["a"][0] in (cell, f"'{cell}")
    if written["a"][0].lstrip(" ").startswith(("=", "+", "-", "@")):
        assert np.isfinite(float(written["a"][0]))


@pytest.mark.parametrize("model", ["immf", "basicmf", "fm", "bfm"])
def test_folding_in_gets_most_of_what_training_would(model):
    settings = {"bfm": ["model.samples=30"], "fm": ["optimizer.lr=0.01"]}.get(model, ["optimizer.lr=0.02"])
    saved, inputs = trained(f"model={model}", "data=synthetic", *settings)
    test = inputs.test.interactions
    new_users = as_new_users(saved.histories)

    def error(histories):
        predictions = predicted(saved.scorer, histories, test.users, test.items)
        return np.square(predictions - inputs.plan.task.targets(inputs.test)).mean()

    own = error(saved.histories)
    folded = error(new_users)
    average = error(replace(new_users, added=None))
    assert average - folded > 0.9 * (average - own) > 0


def test_similar_lists_on_ml100k_make_sense_and_have_no_hub(ml100k):
    tuned = ["model.k=32", "model.theta=18", "model.lambda2=2e-4", "model.lambda3=5e-4"]
    model = Recommender(trained(f"data.path={ml100k}", *tuned, epochs=48)[0])
    leaders = Counter(
        model.similar(item, 1)["item"][0] for item in np.array(model.model.items)[model.model.training.counts.items > 0]
    )
    assert max(leaders.values()) <= 0.05 * leaders.total()
    assert {"Empire Strikes Back, The (1980)", "Return of the Jedi (1983)"} <= set(model.similar(50, 3)["title"])


def test_a_new_process_and_mlflows_server_give_the_predictions_that_were_scored(cli):
    frame = generate(Synthetic(ratings=2000))[0].astype({"user": str, "item": str})
    frame["user"] = frame["user"].str.zfill(4)
    test = pd.concat([frame[:300], pd.DataFrame({"user": ["new"], "item": ["1"], "rating": [3], "time": [0]})])
    frame[300:].to_csv("train.csv", index=False)
    test.to_csv("test.csv", index=False)
    cli("train", "data=file", "data.path=train.csv", "data.test_path=test.csv", "split=given", "out=run")
    Path("train.csv").unlink()

    script = "import sys; from recsweep.cli.main import main; main(sys.argv[1:]); assert 'torch' not in sys.modules"
    subprocess.run(
        [sys.executable, "-c", script, "predict", "from=run", "pairs=test.csv", "out=scores.csv"], check=True
    )
    predictions = pd.read_csv("scores.csv")["prediction"].to_numpy()
    assert np.abs(predictions - test["rating"]).mean() == pytest.approx(summary("run")["test"]["mae"], abs=1e-12)

    port, (parent,) = free_port(), mlflow_runs()[1]
    serve = [
        "models",
        "serve",
        "-m",
        f"runs:/{parent.info.run_id}/model",
        "--env-manager=local",
        "--host=127.0.0.1",
        f"--port={port}",
    ]
    with running(PROGRAMS / "mlflow", *serve, env=os.environ | {"PATH": f"{PROGRAMS}:{os.environ['PATH']}"}) as server:
        wait_until(lambda: server.poll() is not None or answers(f"http://127.0.0.1:{port}/ping"))
        assert server.poll() is None, Path("server.log").read_text()
        body = json.dumps({"dataframe_records": test[["user", "item"]].to_dict("records")}).encode()
        request = urllib.request.Request(
            f"http://127.0.0.1:{port}/invocations", body, {"Content-Type": "application/json"}
        )
        with urllib.request.urlopen(request) as response:
            served = pd.DataFrame(json.load(response)["predictions"])
    assert served["prediction"].to_numpy() == pytest.approx(predictions, abs=1e-12)
    assert served["status"].iloc[-1] == "unknown user"
    assert not list(Path("mlruns").rglob("*.pkl"))
