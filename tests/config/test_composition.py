import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

from recsweep.cli.help import COMMANDS
from recsweep.config.compose import sweep_config
from recsweep.config.groups import GROUPS, choices
from recsweep.config.jobs import compare_configs, reproduce_configs
from recsweep.config.plan import Plan
from recsweep.errors import UserError
from recsweep.ingest import load
from tests.helpers import ROOT, planned, shop, summary

GRID = "# @package _global_\nsearch: {sampler: grid, space: {model.k: [2, 3]}}\n"


@pytest.mark.parametrize("choice", [f"{group}={name}" for group in GROUPS for name in choices(group)])
def test_every_config_composes(choice):
    assert planned(choice, "data.seen=keep").budget >= 1


@pytest.mark.parametrize("space", ["default", "wide"])
@pytest.mark.parametrize("model", choices("model"))
def test_a_models_defaults_lie_inside_its_spaces(model, space):
    plan = planned(f"model={model}", f"search.space={space}", "data.seen=keep")
    assert len(plan.space) or model == "history", "its only settings are weights, which join where the data has them"
    assert [name for name in plan.space if not plan.space.contains(name, plan.defaults[name])] == []


def test_the_default_searches():
    immf = planned("model=immf")
    fm = planned("model=fm")
    assert immf.space.distributions == {
        "model.k": IntDistribution(8, 128, log=True),
        "model.lambda2": FloatDistribution(1e-5, 1e-1, log=True),
        "model.lambda3": FloatDistribution(1e-4, 1, log=True),
        "model.theta": FloatDistribution(1e-5, 30, log=True),
    }
    assert (immf.budget, immf.metric.name, immf.main_learner.optimizer.name) == (100, "mae", "sgd")
    assert (set(fm.space), fm.metric.name, fm.main_learner.optimizer.name) == (
        {"optimizer.lr", "model.embed_dim"},
        "auc",
        "adam",
    )


def test_one_value_pins_and_sweep_syntax_searches():
    overrides = [
        "-m",
        "model.theta=2",
        "model.k=16,32",
        "model.neighbours=range(8,65)",
        "model.lambda2=tag(log,interval(1e-5,1e-2))",
        "model.lambda3=null",
        "model.graph='likes',cosine",
    ]
    plan = planned(*overrides)
    assert (plan.model.theta, plan.model.lambda3) == (2, None)
    assert plan.space.distributions == {
        "model.graph": CategoricalDistribution(["likes", "cosine"]),
        "model.k": CategoricalDistribution([16, 32]),
        "model.lambda2": FloatDistribution(1e-5, 1e-2, log=True),
        "model.neighbours": IntDistribution(8, 64),
    }


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("model=imf", "Did you mean immf?"),
        ("model=immf,fm", "recsweep compare"),
        ("task=ranking", "model=ials"),
        ("model.lamda2=1", "Did you mean model.lambda2?"),
        ("+model.typo=1", "model.typo is not a setting"),
        ("model=biasmf model.theta=1", "not a setting of model=biasmf"),
        ("lr=0.1", "Did you mean optimizer.lr?"),
        ("model.k=0", "model.k=0 is not valid: it must be greater than or equal to 1"),
        ("model.k=8,100000", "model.k=100000 is not valid"),
        ("model.k=true", "model.k=true is not valid"),
        ("model.k=(", "neither a value nor a range"),
        ("model.lambda2=nan", "model.lambda2=nan is not valid"),
        ("model.lambda2=tag(log,interval(0,1))", "cannot be searched"),
        ("search.sampler=tep", "Did you mean tpe?"),
        ("search.sampler=grid", "A grid needs a list of values"),
        ("search.metric=auc", "Choose from: mae, rmse"),
        ("model=fm model.task=clicks", "Did you mean click?"),
        ("must_beat=bias", "Did you mean biases?"),
        ("seed=1,-1", "Seeds must differ, and lie between"),
        ("seed=interval(0,3)", "seed needs a list"),
        ("search.checkpoints=[-1]", "greater than 0"),
        ("search.trials=1000000", "less than or equal to 100000"),
        ("split.folds=2,3", "only model and optimizer settings are searched"),
        ("model=bfm optimizer=adam", "needs no optimizer"),
        ("model=bfm optimizer.lr=1", "needs no optimizer"),
        ("model=fm model.task=click,rating", "not a searchable setting of fm"),
        ("optimizer.batch_size=64", "one rating at a time"),
        ("device=cuda", "Use device=cpu"),
        ("sweeps=fig6 model.theta=1", "set by this sweep's variants"),
        ("sweeps=fig6 variant=IMMF9", "not among the sweep's variants"),
        ("model.k=interval(8,64)", "Write 'model.k=int(interval(8,64))'"),
        ("optimizer.epochs=tag(log,interval(2,4))", "optimizer.epochs must be an integer"),
        ("model.biases=interval(0,1)", "model.biases must be an integer"),
        ("out=~nobody-at-all/run", "no such home"),
        ("out=s3://bucket/run", "not a path"),
        ("ratings.csv", "Write key=value"),
        ("model=fm optimizer.weight_decay=null,0.1", "cannot be searched over null"),
        ("sweeps=fig7 search.sampler=tpe", "needs every cell of its grid"),
        ("sweeps=fig7 model.k=range(1,4000) model.lambda1=range(0,9)", "the limit is 100,000"),
    ],
)
def test_a_mistake_gets_one_line_before_any_work(cli, overrides, message):
    error = cli("sweep", *overrides.split(), fails=True).err
    assert message in error
    assert error.count("\n") == 1
    assert not Path("outputs").exists()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train ~model.lambda3", "write model.lambda3=null"),
        ("sweep ~model.lambda3=0.1", "write model.lambda3=null"),
        ("train ~nobody-at-all/run", "no such home"),
        ("train model.k=4,8", "model.k has several values"),
        ("train nowhere/best.yaml", "Give the best.yaml of a run"),
        ("reproduce model=fm", "reproduce chooses model itself"),
        ("compare models=[fm,immf] model.task=click", "different tasks: click and rating"),
        ("compare models=[fm,immf] split=kfold", "needs a test set"),
        ("data data=synthetic must_beat=mean", "Leave out must_beat="),
        ("data data=synthetic out=facts.txt", "Leave out out="),
    ],
)
def test_what_a_command_cannot_do_is_refused(cli, command, message):
    assert message in cli(*command.split(), fails=True).err


def test_a_sweep_file_in_the_working_directory_is_found_and_checked():
    Path("sweeps").mkdir()
    Path("sweeps/mine.yaml").write_text(GRID)
    assert planned("sweeps=mine").budget == 2
    for name, content, message in (
        ("mine", "search: {trials: 3}\n", "@package _global_"),
        ("mine", "# @package _global_\nsearch: {trails: 3}\n", "Did you mean search.trials"),
        ("mine", "# @package _global_\nsearch: [\n", "do not compose"),
        ("mine", f"{GRID}figure: {{x: model.kk}}", "names model.kk, which is not a setting"),
        ("mine", f"{GRID}variants: {{a: {{model.k: 4}}}}", "cannot be searched as well"),
        ("smoke", "# @package _global_\n", "Rename the file"),
    ):
        Path(f"sweeps/{name}.yaml").write_text(content)
        with pytest.raises(UserError, match=message):
            sweep_config([f"sweeps={name}"])


def plans(configs):
    return {name: Plan(config, 100_000) for name, config in configs.items()}


def test_an_override_of_several_sweeps_reaches_those_that_have_it():
    compared = plans(compare_configs(["model.k=8", "optimizer=adam", "search.trials=3"]))
    assert list(compared) == ["basicmf", "biasmf", "lbrmf", "immf", "fm", "bfm"]
    assert {(plan.budget, plan.metric.name) for plan in compared.values()} == {(3, "mae")}
    assert (compared["immf"].model.k, compared["immf"].main_learner.optimizer.name) == (8, "adam")
    assert "optimizer.weight_decay" in compared["fm"].space
    assert {name: plan.budget for name, plan in plans(reproduce_configs(["seed=7"])).items()} == {
        "fig4": 20,
        "fig5": 20,
        "fig6": 40,
        "fig7": 40,
        "fm_post": 1,
    }
    with pytest.raises(UserError, match=r"Did you mean search\.trials"):
        compare_configs(["search.trails=3"])


def imported_by(*commands):
    script = f"import sys; from recsweep.cli.main import main; [*map(main, {commands!r})]; print(*sys.modules)"
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    return {"torch", "mlflow", "numba"} & set(ran.stdout.splitlines()[-1].split())


def test_help_and_errors_import_nothing_heavy():
    helps = [(name, "--help") for name in COMMANDS]
    errors = [(name, "mistyped=1") for name in COMMANDS]
    assert imported_by(("--help",), *helps, *errors, ("sweep", "model=fm", "model.embed_dim=-1")) == set()


def test_the_checkouts_entry_point():
    ran = subprocess.run([sys.executable, "-m", "src.sweep", "--help"], cwd=ROOT, capture_output=True, text=True)
    assert "model=basicmf|bfm" in ran.stdout


@pytest.mark.usefixtures("no_mlflow")
def test_the_file_is_read_once_to_choose_the_model_and_not_at_all_after_a_typo(cli, monkeypatch):
    shop().to_csv("orders.csv", index=False)
    monkeypatch.setattr(load, "read_training", read := Mock(wraps=load.read_training))
    command = ("train", "data=file", "data.path=orders.csv", "split.folds=1", "model.unseen_weight=0.2", "out=run")
    assert "Did you mean search.trials?" in cli(*command, "search.trails=3", fails=True).err
    assert read.call_count == 0
    cli(*command)
    assert (summary("run")["model"], read.call_count) == ("ials", 1)


@pytest.mark.parametrize("arguments", [["data='file'"], ["data=file", "model=null"]])
def test_any_spelling_of_a_log_without_a_model_gets_the_ranking_model(cli, arguments):
    shop().to_csv("orders.csv", index=False)
    assert "name: ials" in cli("sweep", *arguments, "data.path=orders.csv", "--cfg", "job").out


def test_the_share_of_a_test_period_given_by_date_does_not_limit_validation():
    split = sweep_config(["split=temporal", "split.validation=0.85", "split.test_from=2024-01-20"]).split
    assert split.validation == 0.85
