"""What users of Hydra expect: interpolation, pins in files, lists of files and --cfg job."""

import re
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from recsweep.config.compose import sweep_config, train_config
from recsweep.config.interpolation import escape, resolve
from recsweep.config.jobs import compare_configs
from recsweep.errors import UserError
from tests.helpers import SMALL, TINY, mlflow_runs, planned, save, shelves, summary


def sweep_file(text, name="mine"):
    save(f"sweeps/{name}.yaml", f"# @package _global_\n{text}\n")
    return f"sweeps={name}"


@pytest.fixture(params=["command", "sweep's file", "relative", "model's file", "through another"])
def tied(request):
    """The overrides that tie λ2 to λ1, in each place where that can be written."""
    if request.param == "command":
        return ["model.lambda2=${model.lambda1}"]
    if request.param == "model's file":
        save(
            "conf/model/own.yaml", "# @package _global_\ndefaults: [immf, _self_]\nmodel:\n  lambda2: ${model.lambda1}"
        )
        return ["model=own"]
    lines = {
        "sweep's file": "lambda2: ${model.lambda1}",
        "relative": "lambda2: ${.lambda1}",
        "through another": "lambda2: ${model.theta}\n  theta: ${model.lambda1}",
    }
    return [sweep_file(f"model:\n  {lines[request.param]}")]


def test_a_tie_follows_an_override_and_a_searched_value(tied):
    pinned = planned(*tied, "model.lambda1=0.2")
    assert (pinned.recipe({}).model.lambda2, "model.lambda2" in pinned.space) == (0.2, False)
    searched = planned(*tied, "model.lambda1=interval(0,1)")
    assert searched.recipe({"model.lambda1": 0.7}).model.lambda2 == 0.7
    assert train_config([*tied, "model.lambda1=0.3"]).model.lambda2 == 0.3


def test_searching_the_follower_unties_it():
    plan = planned(sweep_file("model:\n  lambda2: ${model.lambda1}"), "model.lambda1=1,2", "model.lambda2=3,4")
    assert plan.recipe({"model.lambda1": 1, "model.lambda2": 4}).model.lambda2 == 4


def test_a_tied_sweep_trains_logs_and_saves_the_tied_value(cli):
    cli("sweep", *SMALL, "model.lambda1=0.01,0.02", "model.lambda2=${model.lambda1}", "search.trials=3", "out=run")
    _, (parent,), children = mlflow_runs()
    assert {(run.data.params["model.lambda1"], run.data.params["model.lambda2"]) for run in children} == {
        ("0.01", "0.01"),
        ("0.02", "0.02"),
    }
    assert "model.lambda2" not in parent.data.params
    assert (
        yaml.safe_load(Path("run/best.yaml").read_text())["model"]["lambda2"] == summary("run")["best"]["model.lambda1"]
    )
    assert "tied to ${model.lambda1}" in Path("run/report.html").read_text()


def test_interpolation_on_the_command_line(monkeypatch):
    monkeypatch.setenv("WHERE", "a b, (c) é")
    config = sweep_config(["out=runs (1)/${now:%H%M}-${model.k}", "model.k=8", "data.path=${oc.env:WHERE}/x.csv"])
    assert re.fullmatch(r"runs \(1\)/\d{4}-8", str(config.out.relative_to(Path.cwd())))
    assert config.data.path == Path("a b, (c) é/x.csv").absolute()
    assert sweep_config([r"out=\${plain}"]).out.name == "${plain}"


@pytest.mark.usefixtures("no_mlflow")
def test_every_command_resolves_its_paths_and_a_saved_path_stays_text(cli, monkeypatch):
    monkeypatch.setenv("RUN", "run")
    shelves().to_csv("${log}.csv", index=False)
    shelves(seed=1).to_csv("newer.csv", index=False)
    cli("train", "model=ease", "data=file", r"data.path=\${log}.csv", "split=holdout", "out=${oc.env:RUN}")
    cli("fit", "from=${oc.env:RUN}", "out=${oc.env:RUN}-fit")
    cli("evaluate", "from=run", "data.path=newer.csv", "out=${oc.env:RUN}-scores")
    cli("recommend", "from=${oc.env:RUN}", "out=${oc.env:RUN}.csv")
    assert {"run", "run-fit", "run-scores", "run.csv"} <= {path.name for path in Path().iterdir()}


@given(st.text(alphabet="\\${}a:."))
def test_any_text_can_be_escaped(text):
    assert resolve(escape({"value": text})) == {"value": text}


@pytest.mark.parametrize("k", [8, 25])
def test_a_value_in_a_sweeps_file_pins_even_the_default(k):
    mine = sweep_file(f"model: {{k: {k}}}\noptimizer: {{lr: 0.01}}")
    for plan in (planned(mine), planned(mine, "search.space=wide")):
        assert (plan.model.k, {"model.k", "optimizer.lr"} & set(plan.space)) == (k, set())
        assert "model.theta" in plan.space
    assert "model.k" in planned(mine, "model.k=4,8").space
    assert "model.k" not in compare_configs([mine, "models=[immf,biasmf]"])["biasmf"].search.space


def test_a_files_own_space_wins_over_its_value_and_a_weight_is_pinned_too():
    assert "model.k" in planned(sweep_file("model: {k: 8}\nspaces: {default: {model.k: [8, 16]}}")).space
    assert "model.lambda3" in planned("sweeps=fig5").space
    assert sweep_config(["model=ials", sweep_file("model: {half_life: 7}")]).weights == {}


def test_a_later_file_pins_what_an_earlier_one_searches():
    sweep_file("model: {k: 8}", "pin")
    sweep_file("defaults: [fig7, _self_]\nmodel: {k: 8}", "extends")
    for sweeps, searched in {"[fig7,pin]": False, "extends": False, "[pin,fig7]": True}.items():
        assert ("model.k" in planned(f"sweeps={sweeps}").space) == searched


def test_sweep_files_combine_and_the_later_wins():
    sweep_file("model: {k: 8, theta: 2}\nsearch: {trials: 5}", "a")
    sweep_file("model: {k: 16}", "b")
    config = sweep_config(["sweeps=[a, b,wide]"])
    assert (config.name, config.model.k, config.model.theta, config.search.trials) == ("a-b-wide", 16, 2, 5)
    assert config.search.space.keys() & {"model.k", "model.theta", "optimizer.lr"} == {"optimizer.lr"}


@pytest.mark.parametrize("flag", ["--cfg job", "--cfg=job", "-c job --resolve"])
def test_cfg_job_prints_the_config_and_does_nothing(cli, flag):
    before = set(Path().iterdir())
    settings = ["model.lambda1=0.1,0.2", "model.lambda2=${model.lambda1}", "tracking.uri=http://me:hunter2@host"]
    printed = cli("sweep", *flag.split(), "model.theta=3", *settings).out
    model = yaml.safe_load(printed)["model"]
    assert (model["theta"], model["lambda1"], model["lambda2"]) == (3, "0.1,0.2", "${model.lambda1}")
    assert "hunter2" not in printed
    assert set(Path().iterdir()) == before


def test_cfg_job_of_other_commands_and_of_a_log(cli):
    def printed(*arguments):
        return yaml.safe_load(cli(*arguments, "--cfg", "job").out)

    shelves().to_csv("log.csv", index=False)
    assert printed("sweep", "data=file", "data.path=log.csv")["model"]["name"] == "ials"
    assert list(printed("compare", "models=[fm,immf]")) == ["fm", "immf"]
    assert printed("reproduce")["fig7"]["optimizer"]["epochs"] == 40
    assert printed("train", *TINY)["split"]["folds"] == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("hydra.run.dir=here", "out=DIR"),
        ("+hydra.sweeper.n_trials=5", "search.trials=N"),
        ("hydra/launcher=joblib", "workers=N"),
        ("hydra/sweeper=optuna", "Optuna"),
        ("hydra.mode=MULTIRUN", "leave it out"),
        ("hydra.anything=1", "Use out="),
        ("+experiment=mine", "sweeps=NAME"),
        ("--config-name mine", "sweeps=NAME"),
        ("--cfg hydra", "Write --cfg job"),
        ("sweeps=wide,smoke", "sweeps=[wide,smoke]"),
        ("sweeps=[wide,smok]", "Did you mean smoke?"),
        ("out=${hydra:runtime.cwd}/run", "never changes directory"),
        ("out=${model.kk}", "The ${...} in out cannot be resolved"),
        ("out=${oops", "for plain text write"),
        ("model.k=${model.k}", "cannot be resolved"),
        ("out=runs/${model.k}", "that refers to several values"),
        ("seed=0,1 data=synthetic data.seed=${seed}", "that refers to several values"),
        ("model.lambda1=-1,1 model.lambda2=${model.lambda1}", "must be greater than or equal to 0"),
        ("model.lambda1=0.5,1 model.neighbours=${model.lambda1} model.k=8", "model.neighbours"),
    ],
)
def test_what_is_not_supported_names_the_way(cli, arguments, message):
    assert message in cli("sweep", *arguments.split(), fails=True).err


def test_an_address_that_cannot_be_resolved_keeps_its_password(cli):
    assert "hunter2" not in cli("sweep", "storage=postgresql://me:${hunter2}@127.0.0.1/x", fails=True).err


@pytest.mark.parametrize("text", ["hydra:\n  run: {dir: here}", "defaults:\n  - override /hydra/sweeper: optuna"])
def test_a_hydra_section_in_a_file_is_not_dropped_in_silence(text):
    with pytest.raises(UserError, match="configures hydra"):
        sweep_config([sweep_file(text)])
