"""The variants of a kernel give the same results, and compiled kernels are cached."""

import os
import subprocess
import sys

import numba
import pytest

from recsweep.kernels import vectors
from recsweep.models.mf import sgd, state
from recsweep.scorers import factors
from tests.helpers import ROOT, TINY, imported_by, summary, validated


def test_every_usual_width_has_one_kernel():
    validated(*TINY, "model.k=1")
    compiled = list(sgd.train_epoch.signatures)
    for k in range(vectors.LANES, vectors.NARROW + 1, vectors.LANES):
        validated(*TINY, f"model.k={k}")
    assert sgd.train_epoch.signatures == compiled


def test_the_kernels_for_wide_rows_give_the_same(monkeypatch):
    unrolled = validated(*TINY, "model.k=40")
    for module in (sgd, state, factors):
        monkeypatch.setattr(module, "if_wide", lambda rows: rows.shape[1])
    assert validated(*TINY, "model.k=40").curve == pytest.approx(unrolled.curve, abs=1e-7)


@pytest.mark.parametrize("holds", [False, True])
def test_holding_rows_in_registers_or_not_gives_the_same_on_any_cpu(monkeypatch, holds):
    usual = validated(*TINY, "model.k=40")
    monkeypatch.setattr(sgd, "has_many_registers", numba.njit(lambda: holds))
    monkeypatch.setattr(sgd, "train_epoch", numba.njit(sgd.train_epoch.py_func))
    assert validated(*TINY, "model.k=40").curve == pytest.approx(usual.curve, abs=1e-6)


@pytest.mark.slow
def test_the_kernels_for_a_cpu_with_few_registers_give_the_same(tmp_path):
    script = (
        "import sys; from tests.helpers import imported_by, validated; print(*validated(*sys.argv[1:]).curve.values())"
    )
    plain = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path / "kernels"), "PYTHONPATH": str(ROOT)}
    curve = subprocess.check_output([sys.executable, "-c", script, *TINY, "model.k=40"], env=os.environ | plain)
    expected = validated(*TINY, "model.k=40").curve.values()
    assert list(map(float, curve.split())) == pytest.approx(list(expected), abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("model", ["immf", "bfm model.samples=4 model.burn_in=1", "blend"])
def test_cached_kernels_run_without_numbas_compiler(project, monkeypatch, model):
    monkeypatch.setenv("NUMBA_CACHE_DIR", os.fspath(project / "kernels"))
    for out in ("first", "second"):
        train = ["train", *f"model={model}".split(), "data=synthetic", "split.folds=1", f"out={out}", f"study={out}"]
        imported_by(*train)
        lists, modules = imported_by("recommend", f"from={out}", "items=1,2")
    assert summary("first")["test"] == summary("second")["test"]
    assert len(lists) == 11
    assert "numba.misc.gdb_hook" not in modules, "the compiler imports it"


def test_compiling_is_announced_once_and_loading_from_the_cache_is_not(tmp_path):
    script = (
        "import numpy as np; from recsweep.kernels.selection import best_in_rows; best_in_rows(np.eye(2), [0, 1], 1)"
    )
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "kernels")}
    runs = [
        subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, check=True) for _ in "12"
    ]
    assert [run.stderr.count(b"Compiling") for run in runs] == [1, 0]
