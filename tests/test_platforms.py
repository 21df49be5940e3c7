"""Other systems' pipes and signals, and upgrades of the kernels."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from recsweep.cli import main
from recsweep.search import pools
from tests.helpers import ROOT, running, save

PREDICT = (
    "import numpy as np; from recsweep.scorers.factors import Factors; from recsweep.data.scale import Scale;"
    "one = np.ones((1, 1)); zero = np.zeros(1, np.int32);"
    "print(Factors(2, zero, zero, one, one).predict(zero, zero, Scale(1, 5, 3))[0])"
)


def test_a_closed_pipe_needs_no_posix_signal(monkeypatch):
    def closed(_):
        raise BrokenPipeError

    monkeypatch.delattr(signal, "SIGPIPE")
    monkeypatch.setattr(main, "_dispatch", closed)
    with Path("out").open("w") as out:
        monkeypatch.setattr(sys, "stdout", out)
        assert main.main([]) == 141


def test_a_worker_sees_its_parent_end_where_its_parent_id_never_changes(monkeypatch):
    with running(sys.executable, "-c", "import time; time.sleep(0.3)") as parent, monkeypatch.context() as patch:
        ids = iter([parent.pid] * 20)
        patch.setattr(os, "getppid", lambda: next(ids))
        patch.setattr(os, "_exit", sys.exit)
        with pytest.raises(SystemExit):
            pools._exit_with(parent.pid)
        assert parent.poll() == 0


def test_a_kernel_is_cached_until_a_file_that_it_depends_on_changes():
    def prediction():
        environment = os.environ | {"PYTHONPATH": "site", "NUMBA_CACHE_DIR": "", "NUMBA_DEBUG_CACHE": "1"}
        ran = subprocess.run([sys.executable, "-c", PREDICT], env=environment, capture_output=True, text=True)
        return ran.stdout.split()[-1], "data loaded" in ran.stdout

    shutil.copytree(ROOT / "src/recsweep", "site/recsweep", ignore=shutil.ignore_patterns("__pycache__"))
    assert [prediction(), prediction()] == [("3.0", False), ("3.0", True)]
    vectors = Path("site/recsweep/kernels/vectors.py")
    save(vectors, vectors.read_text().replace('operator.add, "fadd"', 'operator.add, "fsub"  '))
    assert prediction() == ("1.0", False)
