"""Estimates of memory are upper bounds, and a job that does not fit says so."""

import gzip
import json
import subprocess
import sys
import tracemalloc
from contextlib import contextmanager

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from recsweep.config.compose import sweep_config
from recsweep.errors import UserError
from recsweep.models.mf.state import GraphRegulariser
from recsweep.util import memory
from recsweep.workflows.steps.inputs import prepare
from tests.helpers import ROOT, random_matrix, training_set
from tests.reading import HEADER, ROWS, dataset, frame, question, read, text, workbook, write

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc and limits on address space")


def ratings(rows, users=5000, items=5000):
    random = np.random.default_rng(0)
    sizes = {"user": users, "item": items, "rating": 5}
    return pd.DataFrame({name: 1 + random.integers(size, size=rows) for name, size in sizes.items()})


def with_long_text(name, rows=100_000):
    """0.4 MB of Parquet, with a column that is 750 MB when it is spelt out."""
    column = pa.DictionaryArray.from_arrays(np.zeros(rows, np.int32), ["word " * 1500])
    pq.write_table(pa.Table.from_pandas(ratings(rows)).append_column(name, column), "in.parquet", store_schema=False)


@contextmanager
def capped(room):
    process = psutil.Process()
    before = process.rlimit(psutil.RLIMIT_AS)
    process.rlimit(psutil.RLIMIT_AS, (process.memory_info().vms + room, before[1]))
    try:
        yield
    finally:
        process.rlimit(psutil.RLIMIT_AS, before)


def measured(*arguments):
    ran = subprocess.run([sys.executable, ROOT / "tests/peak.py", *arguments], capture_output=True, text=True)
    found = json.loads(ran.stdout.splitlines()[-1])
    assert found["status"] == 0, ran.stderr
    return found


@pytest.mark.parametrize("column", ["review", "title"])
def test_long_text_in_parquet_costs_nothing(column):
    with_long_text(column)
    found = measured("data", "data=file", "data.path=in.parquet")
    assert found["peak"] <= found["allowed"] < 200e6


def test_under_a_cap_what_fits_is_read_and_what_does_not_is_refused():
    pq.write_table(pa.table({name: pa.repeat(1, 10_000_000) for name in ("user", "item")}), "rows.parquet")
    write("large.gz", gzip.compress(b"1,2,3\n" * 1_000_000) * 100)
    with capped(300_000_000):
        assert read(gzip.compress(text().encode()), name="small.gz") == ROWS
        for name in ("rows.parquet", "large.gz"):
            assert "GB of memory" in question(None, name=name)


def test_a_lack_of_memory_is_not_called_damage(cli, monkeypatch):
    def fail(*_, **__):
        raise pa.ArrowMemoryError("malloc failed")

    write("in.parquet", frame().to_parquet())
    monkeypatch.setattr(pq.ParquetFile, "iter_batches", fail)
    assert "Memory ran out" in cli("data", "data=file", "data.path=in.parquet", fails=True).err


def test_what_cannot_fit_is_refused_before_it_is_read_or_trained(monkeypatch):
    data = dataset(text())
    monkeypatch.setattr(memory, "available", lambda: 100)
    with pytest.raises(UserError, match=r"Reading .* GB of memory"):
        read(text())
    with pytest.raises(UserError, match=r"Training immf .* GB of memory"):
        prepare(sweep_config([]), data)


ROWS_OF_A_FILE = 1_000_000
MOMENTS = 1_500_000_000 + 7 * np.arange(ROWS_OF_A_FILE)
FILES = {
    "short lines": lambda: ratings(3 * ROWS_OF_A_FILE, 9, 9).to_csv(index=False),
    "distinct ids": lambda: ratings(ROWS_OF_A_FILE).assign(user=MOMENTS, item=-MOMENTS).to_csv(index=False),
    "distinct dates": lambda: ratings(ROWS_OF_A_FILE).assign(time=pd.to_datetime(MOMENTS, unit="s")).to_csv(),
    "reviews": lambda: ratings(100_000).assign(review="é😀 two\nlines " * 20).to_csv(),
    "one long review": lambda: ratings(9).assign(review=["😀, very good " * 700_000, *["short"] * 8]).to_csv(),
    "JSON Lines": lambda: ratings(200_000).assign(review="word " * 20).to_json(orient="records", lines=True),
    "a JSON array": lambda: ratings(200_000).assign(review="word 😀" * 20).to_json(orient="records", force_ascii=False),
    "xlsx": lambda: workbook(ratings=[HEADER, *ratings(100_000).to_numpy().tolist()]),
    "Parquet": lambda: ratings(3 * ROWS_OF_A_FILE).to_parquet(),
}


@pytest.mark.slow
@pytest.mark.parametrize("case", FILES)
def test_reading_stays_within_its_estimate(case):
    write("table", FILES[case]())
    found = measured("data", "data=file", "data.path=table")
    assert found["allowed"] / 5 < found["peak"] <= found["allowed"]


@pytest.mark.slow
@pytest.mark.usefixtures("project")
@pytest.mark.parametrize(("users", "items", "folds"), [(6000, 6000, 2), (600, 60_000, 6)])
def test_a_sweep_with_the_exact_graph_stays_within_its_estimate(users, items, folds):
    ratings(200_000, users, items).to_parquet("in.parquet")
    found = measured("train", "data=file", "data.path=in.parquet", "optimizer.epochs=1", f"split.folds={folds}")
    assert found["allowed"] / 5 < found["peak"] <= found["allowed"]


@pytest.mark.slow
@pytest.mark.usefixtures("project")
@pytest.mark.parametrize("model", ["ials model.k=256 optimizer.epochs=2", "ease", "spectral", "blend", "transitions"])
def test_a_ranking_sweep_stays_within_its_estimate(model):
    ratings(300_000, 20_000, 5000).to_parquet("in.parquet")
    found = measured("train", *f"model={model}".split(), "data=file", "data.path=in.parquet", "split.folds=2")
    assert found["allowed"] / 5 < found["peak"] <= found["allowed"]


@pytest.mark.slow
@pytest.mark.usefixtures("project")
def test_many_large_folds_stay_within_an_estimate_that_counts_only_those_in_use():
    ratings(3_000_000, 20_000, 20_000).to_parquet("in.parquet")
    settings = "model=biasmf model.k=4 optimizer.epochs=1 split=kfold split.folds=40 workers=2 lists=false"
    found = measured("train", "data=file", "data.path=in.parquet", *settings.split())
    assert found["peak"] <= found["allowed"]
    assert found["peak"] < 3_000_000 * 40 * 12 / 2, "half of a copy for each fold"


@pytest.mark.parametrize("name", ["immf", "lbrmf"])
def test_a_graph_is_built_within_its_footprint(name):
    model = sweep_config([f"model={name}"]).model
    small = training_set(random_matrix(0))
    GraphRegulariser(model, model.item_graph(small), small, 0.01)
    data = training_set(random_matrix(0, 6000, 6000, density=0.002))
    footprint = model.footprint(6000, 6000, len(data.ratings))
    tracemalloc.start()
    try:
        GraphRegulariser(model, model.item_graph(data), data, 0.01)
        kept, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert kept <= footprint.per_fold
    assert peak <= footprint.per_fold + footprint.per_worker < 300e6
