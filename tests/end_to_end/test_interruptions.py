"""Real sweep processes, interrupted, run side by side and given a poor stream."""

import os
import re
import signal
from pathlib import Path

import psutil
import pytest
import sqlalchemy

from recsweep.util.interrupts import uninterrupted
from tests.helpers import FEW_FACTORS, SMALL, TINY, mlflow_runs, save, wait_until
from tests.processes import exit_code, forked, log, stored_trials

ENDLESS = ("sweep", *TINY, "search.trials=100000", "workers=2")
IN_PROCESSES = """
from recsweep.models.mf import MatrixFactorisation, sgd

class InProcesses(MatrixFactorisation):
    def uses_torch(self, optimizer):
        return True

    def fit(self, data, run):
        return sgd.fit(self, None, data, run)
"""


@pytest.fixture
def in_processes():
    """A model that gets worker processes as torch's do, without their wait for torch."""
    save("in_processes.py", IN_PROCESSES)
    model = "model: {_target_: in_processes.InProcesses, name: mf, lambda1: 0.1}"
    save("conf/model/in_processes.yaml", f"# @package _global_\n{model}\n")
    return ("model=in_processes", "model.lambda1=interval(0,1)")


def wait_for_the_end_of(workers):
    wait_until(lambda: all(not each.is_running() or each.status() == psutil.STATUS_ZOMBIE for each in workers), 20)


@pytest.mark.parametrize(("number", "pool"), [(signal.SIGINT, "processes"), (signal.SIGTERM, "threads")])
def test_a_signal_stops_the_sweep_with_the_best_so_far(project, in_processes, number, pool):
    with forked(*ENDLESS, *(in_processes if pool == "processes" else [FEW_FACTORS])) as process:
        wait_until(lambda: stored_trials() >= 3)
        workers = psutil.Process(process.pid).children(recursive=True)
        os.killpg(process.pid, number)  # as a terminal does
        assert exit_code(process, 10) == 128 + number
        wait_for_the_end_of(workers)
    assert "trials so far" in log()
    assert log().endswith("run the same command again to resume.\n")
    assert "Traceback" not in log()
    _, (parent,), children = mlflow_runs()
    assert parent.info.status == "KILLED"
    assert len([run for run in children if run.info.status != "RUNNING"]) == stored_trials()


def test_ctrl_c_waits_for_a_write_unless_it_is_pressed_twice(request):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background starts with it ignored
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))

    def write(presses, steps):
        with uninterrupted():
            for _ in range(presses):
                signal.raise_signal(signal.SIGINT)
            steps.append("written")

    for presses, expected in ((1, ["written"]), (2, [])):
        with pytest.raises(KeyboardInterrupt):
            write(presses, steps := [])
        assert steps == expected


def test_a_second_copy_is_refused_and_workers_do_not_outlive_a_killed_driver(cli, in_processes):
    with forked(*ENDLESS, *in_processes) as process:
        wait_until(stored_trials)
        assert "running already" in cli(*ENDLESS, *in_processes, fails=True).err
        assert "running already" in cli(*ENDLESS, *in_processes, "out=elsewhere", fails=True).err
        workers = psutil.Process(process.pid).children(recursive=True)
        assert len(workers) >= 2
        process.kill()
        wait_for_the_end_of(workers)


def test_two_sweeps_at_once_in_a_fresh_folder():
    sweep = ("sweep", *SMALL, "search.trials=8")
    with forked(*sweep, "seed=1", log="other.log") as first, forked(*sweep) as second:
        assert (exit_code(first), exit_code(second)) == (0, 0), log()
    assert [len(runs) for runs in mlflow_runs()[1:]] == [2, 16]
    notes = log().partition("\nThe split is")[0]  # the results begin with it
    steps = ("Read", "IMMF", "Refitting", "Copying", "Logging", "Writing")
    assert [line for line in notes.splitlines() if line.strip() and not line.startswith(steps)] == []


@pytest.mark.parametrize("insert", ["INSERT INTO experiments (name", "INSERT INTO datasets"])
def test_another_sweep_may_add_a_shared_row_just_after_mlflow_looked_for_it(cli, insert):
    rivals = []

    def overtake(connection, cursor, statement, *_):
        if statement.startswith(insert) and not rivals:
            with forked("sweep", *TINY, "search.trials=1", "seed=1") as rival:
                rivals.append(exit_code(rival))

    sqlalchemy.event.listen(sqlalchemy.Engine, "before_cursor_execute", overtake)
    try:
        notes = cli("sweep", *TINY, "search.trials=1").err
    finally:
        sqlalchemy.event.remove(sqlalchemy.Engine, "before_cursor_execute", overtake)
    assert rivals == [0], log()
    assert "MLflow is" not in notes
    _, parents, children = mlflow_runs()
    assert [(run.info.status, len(run.inputs.dataset_inputs)) for run in parents + children] == [("FINISHED", 1)] * 4


def test_a_stream_without_greek_letters_takes_results_and_a_csv_stays_whole(project):
    def output(*arguments):
        environment = {"PYTHONIOENCODING": "cp1252", "RECSWEEP_DEBUG": "1"}
        with forked(*arguments, log=arguments[0], environment=environment) as process:
            assert exit_code(process) == 0
        return Path(arguments[0]).read_text(errors="replace")

    save("sweeps/mine.yaml", "# @package _global_\nvariants: {θ: {model.theta: 2}}\nsearch: {space: {}}\n")
    save("ratings.csv", "user,item,rating\n" + "".join(f"θ{n % 11},{n % 13},{n % 5}\n" for n in range(100)))
    shown = output("sweep", "sweeps=mine", "data=file", "data.path=ratings.csv", *TINY[2:], "out=run")
    assert re.search(r"\n0 [\d. ]+ \\u03b8", shown)
    assert "A new study created" in shown, "the switch shows the libraries' logs"
    assert "\nθ0,1," in output("recommend", "from=run")
