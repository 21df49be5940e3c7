"""Running a finished job again redoes only what was lost or has changed."""

import shutil
from pathlib import Path

import pytest

from tests.helpers import SMALL, TINY, imported_by, mlflow_runs, summary

SWEEP = ("sweep", *SMALL, "search.trials=3", "out=run")


def changed_at():
    paths = (path for path in Path("run").rglob("*") if ".recsweep" not in path.parts)
    return {path: path.stat().st_mtime_ns for path in paths if path.is_file()}


@pytest.mark.plots
def test_a_finished_sweep_keeps_its_files_and_its_commands_import_no_more_than_they_need(cli):
    command = [*SWEEP, "lists=true"]
    first = cli(*command).out
    before = changed_at()
    shown, modules = imported_by(*command)
    assert shown == first.splitlines()
    assert changed_at() == before
    assert not modules & {"matplotlib", "sklearn"}
    _, modules = imported_by("recommend", "from=run", "user=1")
    assert not modules & {"mlflow", "optuna", "hydra", "omegaconf", "jinja2", "sqlalchemy"}


@pytest.mark.parametrize("job", [("compare", "models=[biasmf,basicmf]"), ("sweep", "model=biasmf", "seed=0,1")])
def test_a_finished_job_is_not_written_again_until_it_grows(cli, job):
    command = [*job, *TINY, "search.trials=1", "out=run"]
    first = cli(*command).out
    before = changed_at()
    runs = {run.info.run_id for kind in mlflow_runs()[1:] for run in kind}
    assert cli(*command).out == first
    again = changed_at()
    assert again[Path("run/report.html")] == before[Path("run/report.html")]
    assert runs == {run.info.run_id for kind in mlflow_runs()[1:] for run in kind}
    cli(*command, "search.trials=2")
    assert sum(summary("run")["trials"].values()) > 1
    assert "search.trials=2" in Path("run/report.html").read_text()


def test_whatever_a_finished_sweep_has_lost_is_put_back(cli):
    def whole():
        client, (parent,), children = mlflow_runs()
        (model,) = client.search_logged_models([parent.info.experiment_id])
        assert model.model_uri == summary("run")["model_uri"] == parent.data.tags["model_uri"]
        assert (parent.info.status, len(children)) == ("FINISHED", 3)
        assert len(client.list_artifacts(parent.info.run_id)) == 4
        assert any("sharedViewState" in tag for tag in client.get_experiment(parent.info.experiment_id).tags)
        assert Path("run/trials.csv").exists()
        return client, parent, children, model

    losses = [
        lambda: Path("run/trials.csv").unlink(),
        lambda: client.delete_run(children[1].info.run_id),
        lambda: client.delete_logged_model(model.model_id),
        lambda: client.update_run(parent.info.run_id, status="KILLED"),
        lambda: shutil.rmtree(parent.info.artifact_uri),
        lambda: client.delete_experiment_tag("1", f"mlflow.sharedViewState.{parent.data.tags['recsweep.study']}"),
        lambda: client.delete_experiment("1"),
    ]
    cli(*SWEEP)
    client, parent, children, model = whole()
    for lose in losses:
        lose()
        cli(*SWEEP)
        client, parent, children, model = whole()


def test_a_changed_yaml_file_redraws_a_finished_sweep(cli):
    for title in ("Before", "After"):
        Path("sweeps").mkdir(exist_ok=True)
        figure = f"figure: {{x: model.k, title: {title}}}\nsearch: {{sampler: grid, space: {{model.k: [2, 3]}}}}\n"
        Path("sweeps/mine.yaml").write_text(f"# @package _global_\n{figure}")
        cli("sweep", *TINY, "sweeps=mine", "out=run")
        assert title in Path("run/mine.svg").read_text()
