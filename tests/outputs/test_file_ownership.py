"""recsweep replaces only what it wrote, for the same purpose."""

import os
import shutil
import stat
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from recsweep.errors import UserError
from recsweep.outputs.manifest import RunManifest
from recsweep.util.files import create_once
from recsweep.util.ownership import OwnedFiles
from tests.helpers import ROOT, SMALL, TINY, contents, mlflow_runs, save, summary

COMPARE = ("compare", *SMALL, "models=[biasmf,basicmf]", "search.trials=1")
GRID = "# @package _global_\nsearch: {sampler: grid, space: {model.k: [2, 3]}}\nfigure: {x: model.k}\n"


@pytest.fixture
def model():
    shutil.copytree(ROOT / "tests/stored/model", "m/model")
    shutil.copy(ROOT / "tests/stored/ratings.csv", "ratings.csv")
    save("mine.csv", "item,rating\n4,5\n")


def refused(cli, *command):
    """The error of a command that must leave every file of the user's as it was."""
    before = contents()
    error = cli(*command, fails=True).err
    assert contents() == before
    return error


@pytest.mark.usefixtures("model")
@pytest.mark.parametrize("out", ["ratings.csv", "mine.csv", "m/model/model.json", "m/model/arrays.npz"])
@pytest.mark.parametrize(
    "command", ["recommend", "recommend ratings=mine.csv", "similar item=4", "predict pairs=p.csv"]
)
def test_no_csv_replaces_a_file_of_the_users(cli, command, out):
    save("p.csv", "5,4\n")
    assert "did not write" in refused(cli, *command.split(), "from=m", f"out={out}")


@pytest.mark.usefixtures("model")
def test_a_csv_is_written_again_by_its_own_command_until_the_user_changes_it(cli):
    cli("recommend", "from=m", "n=1", "out=lists.csv")
    Path("lists.csv").chmod(0o600)
    cli("recommend", "from=m", "n=2", "out=lists.csv")
    assert Path("lists.csv").read_text() == cli("recommend", "from=m", "n=2").out
    assert stat.S_IMODE(Path("lists.csv").stat().st_mode) == 0o600
    assert "`recsweep recommend` wrote" in refused(cli, "similar", "from=m", "item=4", "out=lists.csv")
    save("lists.csv", Path("lists.csv").read_text() + "5,3,my own pick,,\n")
    assert "has changed" in refused(cli, "recommend", "from=m", "out=lists.csv")


@pytest.mark.usefixtures("model")
@pytest.mark.parametrize("command", ["recommend", "similar item=4", "predict pairs=pairs.csv"])
def test_an_empty_file_can_be_written_and_an_edited_copy_of_our_own_cannot(cli, command):
    save("pairs.csv", "user,item\n5,4\n")
    cli(*command.split(), "from=m", "out=first.csv")
    Path("empty.csv").touch()
    cli(*command.split(), "from=m", "out=empty.csv")
    assert Path("empty.csv").read_text() == Path("first.csv").read_text()
    save("edited.csv", edited := Path("first.csv").read_text() + "my,own,row\n")
    assert "did not write" in cli(*command.split(), "from=m", "out=edited.csv", fails=True).err
    assert Path("edited.csv").read_text() == edited


@pytest.mark.usefixtures("model")
def test_a_link_stays_a_link_and_its_target_is_guarded(cli):
    Path("latest.csv").symlink_to("dated/lists.csv")
    for n in (1, 2):
        cli("recommend", "from=m", f"n={n}", "out=latest.csv")
    assert Path("latest.csv").is_symlink()
    assert Path("dated/lists.csv").read_text() == cli("recommend", "from=m", "n=2").out
    Path("alias.csv").symlink_to("ratings.csv")
    assert "ratings.csv" in refused(cli, "recommend", "from=m", "out=alias.csv")
    assert "is a folder" in refused(cli, "recommend", "from=m", "out=dated")


@pytest.mark.usefixtures("model")
def test_a_pipe_is_written_into(cli):
    os.mkfifo("pipe")
    assert "Start its reader" in cli("recommend", "from=m", "out=pipe", fails=True).err
    with os.fdopen(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)) as reader:
        cli("recommend", "from=m", "out=pipe")
        assert reader.read() == cli("recommend", "from=m").out
    assert Path("pipe").is_fifo()


def test_a_database_is_created_behind_its_link():
    Path("mlflow.db").symlink_to("bigdisk/mlflow.db")
    create_once(Path("mlflow.db"), lambda draft: draft.write_text("made"))
    assert Path("mlflow.db").is_symlink()
    assert Path("bigdisk/mlflow.db").read_text() == "made"


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (COMPARE, "leaderboard.tex"),
        (("sweep", *TINY, "sweeps=fig4"), "fig4.png"),
        (("sweep", *TINY, "sweeps=fig4"), "fig4.csv"),
        (("reproduce", *TINY), "fig7.tex"),
        (("train", *TINY, "seed=0,1"), "summary.json"),
        (("train", *TINY), "model/arrays.npz"),
    ],
)
def test_a_job_refuses_before_it_trains_if_one_of_its_files_is_taken(cli, command, name):
    save(f"paper/{name}", "precious")
    assert f"already holds {name}" in refused(cli, *command, "out=paper")
    assert mlflow_runs()[1] == []


def test_neither_database_gets_the_other_librarys_tables(cli):
    before = Path("mlflow.db").read_bytes()
    assert "belongs to another program" in cli("train", *TINY, "storage=sqlite:///mlflow.db", fails=True).err
    assert Path("mlflow.db").read_bytes() == before
    before = Path(shutil.copy("optuna.db", "other.db")).read_bytes()
    assert "belongs to another program" in cli("train", *TINY, "tracking.uri=sqlite:///other.db").err
    assert Path("other.db").read_bytes() == before


@pytest.mark.usefixtures("no_mlflow")
def test_other_files_may_share_the_folder_and_an_edited_output_is_kept(cli):
    save("paper/main.tex", "precious")
    cli("train", *TINY, "out=paper")
    assert Path("paper/main.tex").read_text() == "precious"
    assert "`recsweep sweep` wrote" in refused(cli, "recommend", "from=paper", "out=paper/trials.csv")
    assert "is the file" in refused(cli, "train", *TINY, "out=paper/main.tex")
    assert "another job" in refused(cli, *COMPARE, "out=paper")
    save("paper/best.yaml", Path("paper/best.yaml").read_text() + "# my notes\n")
    assert "best.yaml, which has changed" in refused(cli, "train", *TINY, "out=paper")


def test_a_figure_cannot_take_the_name_of_another_output(cli):
    save("sweeps/trials.yaml", GRID)
    assert "overwrite trials.csv" in refused(cli, "sweep", *TINY, "sweeps=trials")


@pytest.mark.usefixtures("no_mlflow")
def test_results_are_replaced_only_from_the_study_that_gave_them(cli, project, monkeypatch):
    command = ["sweep", *SMALL, f"out={project / 'run'}"]
    cli(*command, "search.trials=2")
    shutil.copy("optuna.db", "backup.db")
    cli(*command, "search.trials=4")
    assert "results of study" in refused(cli, *command, "search.trials=1", "study=other")
    assert "their trials (4)" in refused(cli, *command, "search.trials=3", "storage=sqlite:///backup.db")
    Path("elsewhere").mkdir()
    with monkeypatch.context() as patch:
        patch.chdir("elsewhere")
        assert "this storage does not have" in cli(*command, "search.trials=2", fails=True).err
    Path("optuna.db").unlink()
    assert "this storage does not have" in refused(cli, *command, "search.trials=2")
    assert sum(summary("run")["trials"].values()) == 4
    for path in Path("run").glob("[!.]*"):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    cli(*command, "search.trials=1")


@pytest.mark.usefixtures("no_mlflow")
def test_a_leaderboard_keeps_to_its_data_and_its_studies(cli):
    cli(*COMPARE, "out=board")
    others = [*COMPARE, "models=[lbrmf,immf]", "out=board"]
    assert "data.hash was" in refused(cli, *others, "data.noise=0.1")
    assert "seed was 0" in refused(cli, *others, "seed=1")
    assert "this storage does not have" in refused(cli, *others, "storage=sqlite:///other.db")


@given(st.lists(st.sampled_from(["sweep", "compare", "the user edits", "the user deletes"]), max_size=8))
def test_a_file_is_replaced_exactly_when_its_last_writer_writes_again(tmp_path_factory, steps):
    path, last = tmp_path_factory.mktemp("owned") / "file", None
    for number, step in enumerate(steps):
        if step == "the user deletes":
            path.unlink(missing_ok=True)
            last = None
        elif step == "the user edits":
            path.write_text(str(number))
            last = step
        elif last in (None, step):
            assert OwnedFiles(path.parent, step).write("file", str(number)).read_text() == str(number)
            last = step
        else:
            with pytest.raises(UserError):
                OwnedFiles(path.parent, step).write("file", str(number))
            assert path.read_text() != str(number)


@pytest.mark.parametrize(("job", "holds_k"), [("compare-seeds", False), ("compare_sizes-seeds", True)])
def test_only_a_comparisons_folder_takes_other_models(job, holds_k):
    assert ("model.k" in RunManifest.of_members(job, [{"data.hash": "a", "model.k": 8}]).identity) == holds_k
