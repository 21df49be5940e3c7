"""Other systems' streams and signals, upgrades of the kernels, and the switch for debugging."""

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from recsweep.cli import main
from recsweep.search import pools
from tests.helpers import ROOT, TINY, running, save
from tests.processes import exit_code, forked

PREDICT = (
    "import numpy as np; from recsweep.scorers.factors import Factors; from recsweep.data.scale import Scale;"
    "one = np.ones((1, 1)); zero = np.zeros(1, np.int32);"
    "print(Factors(2, zero, zero, one, one).predict(zero, zero, Scale(1, 5, 3))[0])"
)


def test_a_stream_without_greek_letters_takes_results_and_a_csv_stays_whole(project):
    def output(*arguments):
        environment = {"PYTHONIOENCODING": "cp1252", "RECSWEEP_DEBUG": "1"}
        with forked(*arguments, log=arguments[0], environment=environment) as process:
            assert exit_code(process) == 0
        return Path(arguments[0]).read_text(errors="replace")

    save("sweeps/mine.yaml", "# @package _global_\nvariants: {θ: {model.theta: 2}}\nsearch: {space: {}}\n")
    save("ratings.csv", "user,item,rating\n" + "".join(f"θ{n % 11},{n % 13},{n % 5}\n" for n in range(100)))
    shown = output("sweep", "sweeps=mine", "data=file", "data.path=ratings.csv", *TINY[2:], "out=run")
    assert re.search(r"\n0 +\\u03b8", shown)
    assert "A new study created" in shown, "the switch shows the libraries' logs"
    assert "\nθ0,1," in output("recommend", "from=run")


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
