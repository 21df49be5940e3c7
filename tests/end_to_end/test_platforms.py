"""Other systems' pipes, signals, memory limits and GPUs, and the cache of the kernels."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from unittest.mock import Mock

import pytest
import threadpoolctl

from recsweep.cli import main
from recsweep.models import torch_trainer
from recsweep.models.base import Run
from recsweep.search import pools
from recsweep.search.workers import Workers
from recsweep.util import memory
from tests.helpers import ROOT, planned, running, save

PREDICT = (
    "import numpy as np; from recsweep.scorers.factors import Factors; from recsweep.data import *;"
    "one = np.ones((1, 1)); zero = np.zeros(1, np.int32); scale = Scale(1, 5, 3);"
    "histories = Histories.of_all_users(TrainingInfo(scale, Counts(zero, zero), None));"
    "print(Factors(2, zero, zero, one, one).predict(histories, Interactions(zero, zero, zero), scale)[0])"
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


@pytest.mark.parametrize(
    ("groups", "limits"),
    [
        ("0::/", {"memory.max": 2**31}),
        ("0::/a/b/c", {"a/memory.max": 2**33, "a/b/memory.max": 2**31, "a/b/c/memory.max": "max"}),
        ("5:cpu:/x\n4:memory:/slurm/job", {"memory/slurm/job/memory.limit_in_bytes": 2**31}),
        ("4:memory:/docker/0123\n0::/", {"memory/memory.limit_in_bytes": 2**31, "other/memory.max": 1}),
    ],
)
def test_the_memory_guard_finds_the_limit_of_any_control_group(monkeypatch, groups, limits):
    save("cgroup", groups)
    for name, limit in limits.items():
        save(f"groups/{name}", f"{limit}\n")
    monkeypatch.setattr(memory, "_OWN_GROUPS", Path("cgroup"))
    monkeypatch.setattr(memory, "_GROUPS", Path("groups"))
    monkeypatch.setattr(memory, "_cgroup_limit", memory._cgroup_limit.__wrapped__)
    assert memory._cgroup_limit() == 2**31
    with pytest.raises(memory.TooLarge):
        memory.require(2**31, "It", "")


def test_a_worker_process_may_grow_and_keeps_every_blas_to_one_thread(monkeypatch):
    def job(*_):
        import scipy.linalg  # noqa: F401

        vars(sys).setdefault("held", []).append(b"x" * 50_000_000)
        time.sleep(0.6)  # loky looks for a leak once a second
        return os.getpid(), {library["num_threads"] for library in threadpoolctl.threadpool_info()}

    monkeypatch.setenv("LOKY_MAX_MEMORY_LEAK_SIZE", "3e7")  # a tenth of its default, to keep the test small
    with pools.process_pool(None, 1) as submit:
        first, *others = (submit(job).result() for _ in range(4))
    assert others == [(first[0], {1})] * 3


def test_a_gpu_gets_one_process_and_its_quick_optimizer(monkeypatch):
    plan = planned("model=fm", "device=cuda")
    assert [Workers(plan, wanted, None).local for wanted in (None, 3)] == [1, 3]
    adam = Mock(side_effect=InterruptedError)
    monkeypatch.setitem(torch_trainer._OPTIMIZERS, "adam", adam)
    monkeypatch.setattr(torch_trainer, "require_gpu", lambda: None)
    with pytest.raises(InterruptedError):
        next(torch_trainer.train(Mock(), None, None, Run(None, plan.recipe({}).optimizer, 0, "cuda")))
    assert adam.call_args.kwargs["fused"] is None


def test_a_kernel_is_cached_until_its_files_are_damaged_or_its_source_changes():
    def prediction():
        environment = os.environ | {"PYTHONPATH": "site", "NUMBA_CACHE_DIR": "", "NUMBA_DEBUG_CACHE": "1"}
        ran = subprocess.run([sys.executable, "-c", PREDICT], env=environment, capture_output=True, text=True)
        return ran.stdout.split()[-1], "data loaded" in ran.stdout

    shutil.copytree(ROOT / "src/recsweep", "site/recsweep", ignore=shutil.ignore_patterns("__pycache__"))
    assert [prediction(), prediction()] == [("3.0", False), ("3.0", True)]
    for pattern, length in (("*.nbc", 0), ("*.nbi", 20)):
        for path in Path("site").rglob(pattern):
            os.truncate(path, length)
        assert [prediction(), prediction()] == [("3.0", False), ("3.0", True)]
    vectors = Path("site/recsweep/kernels/vectors.py")
    save(vectors, vectors.read_text().replace('operator.add, "fadd"', 'operator.add, "fsub"  '))
    assert prediction() == ("1.0", False)
