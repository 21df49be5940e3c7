"""Click logs: every impression, its context, and splits that keep the click rate."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import recsweep
from recsweep.config.compose import sweep_config
from recsweep.data import Dataset, Entities, Interactions, Scale
from recsweep.data.context import ContextField
from recsweep.models.fm.machine import MachineObjective
from recsweep.workflows.steps import inputs as workflow
from tests.helpers import predicted, random_matrix, run_on, searched, setup, split_by, summary, training_set, validated
from tests.models.test_fm import FM, randomised
from tests.reading import dataset, table, write

FILE = ("data=file", "data.path=log.csv")
CONTEXT = "data.context=[hour,device]"


@pytest.fixture
def impressions():
    """Evenings bring clicks, phones favour the odd items, and desktops the even ones."""
    random = np.random.default_rng(0)
    ranges = {"user": range(1, 21), "item": range(101, 116), "hour": range(24), "device": ["phone", "desktop"]}
    log = pd.DataFrame({name: random.choice(list(values), 4000) for name, values in ranges.items()})
    logits = 1.5 * (log["hour"] > 17) + 2 * ((log["device"] == "phone") == log["item"] % 2) - 2
    log["click"] = (random.logistic(size=4000) < logits).astype(int)
    log.to_csv("log.csv", index=False)
    return log


def test_every_impression_is_kept_and_unused_columns_are_named(impressions, capsys):
    assert dataset(None, name="log.csv").interactions.values.tolist() == impressions["click"].tolist()
    line = capsys.readouterr().err
    for part in ("4,000 impressions", f"{impressions['click'].sum():,} clicks (above 0.5)", "not used: hour, device"):
        assert part in line
    assert dataset(impressions.astype({"click": bool}).to_csv()).digest == dataset(None, name="log.csv").digest


def test_a_test_file_takes_no_impression_from_training(impressions, cli):
    write("test.csv", impressions[3000:].replace("phone", "watch").to_csv())
    data = dataset(impressions[:3000].to_csv(), "data.test_path=test.csv", CONTEXT)
    assert len(data.interactions) == 3000
    assert ((data.test.context[:, 1] < 0) == (impressions["device"][3000:] == "phone")).all()
    assert "in the test file too" in cli("data", *FILE, "data.test_path=log.csv", fails=True).err


@pytest.mark.usefixtures("impressions")
def test_context_is_what_lets_fm_and_lr_learn():
    def auc(*overrides):
        return validated(*FILE, "split.folds=1", *overrides).scores["auc"]

    assert auc("model=fm") < 0.58 < auc("model=lr", CONTEXT) < 0.72 < auc("model=fm", CONTEXT)


@pytest.mark.parametrize("model", ["immf", "bfm"])
def test_the_other_models_take_repeats_and_refuse_context(impressions, cli, model):
    quick = ["model.samples=20"] if model == "bfm" else ["optimizer.epochs=10"]
    assert (
        validated(*FILE, f"model={model}", "split.folds=1", *quick).scores["rmse"] < 1.05 * impressions["click"].std()
    )
    assert "would ignore data.context" in cli("train", *FILE, f"model={model}", CONTEXT, fails=True).err


@given(st.integers(0, 1000), st.sampled_from([0, 3, 20]), st.booleans())
def test_the_scorer_predicts_what_the_module_does_and_an_unknown_value_is_the_average(seed, embed_dim, attributes):
    data = training_set(random_matrix(seed), {"tags": sparse.csr_array(random_matrix(seed + 1, 12, 4) / 9)})
    context = np.random.default_rng(seed).integers([3, 2, 4], size=(len(data.ratings), 3), dtype=np.int32)
    data = replace(data, ratings=replace(data.ratings, context=context), context_sizes=(3, 2, 5))
    model = FM.model_copy(update={"embed_dim": embed_dim, "attributes": attributes})
    objective = randomised(MachineObjective(model, data, run_on(data, task="click")), seed)
    rows = data.ratings
    scale = Scale(0, 1, 0.5)

    with torch.no_grad():
        scorer = objective.scorer()

    def logits(context):
        with torch.no_grad():
            return objective(*(torch.tensor(each).long() for each in (rows.users, rows.items, context))).numpy()

    def with_last(code):
        return np.column_stack([context[:, :2], np.full(len(rows), code, np.int32)])

    def chances(logits):
        return pytest.approx(1 / (1 + np.exp(-logits)), abs=1e-4)

    assert scorer.predict(data.histories, rows, scale) == chances(logits(context))
    one = np.tile(context[0], (len(rows), 1))
    assert predicted(scorer, replace(data.histories, context=context[0]), rows.users, rows.items, scale) == chances(
        logits(one)
    )
    average = sum(np.mean(context[:, 2] == code) * logits(with_last(code)) for code in range(4))
    for unknown in (-1, 4):
        assert scorer.predict(data.histories, replace(rows, context=with_last(unknown)), scale) == chances(average)


def test_fractions_are_binned_and_whole_numbers_are_categories_however_spelt():
    def field(values):
        codes, words = pd.factorize(pd.Series(values).astype(str))
        return ContextField.of("x", words, codes)

    assert field(range(200)).size == 200
    assert field(["Phone", "phone.", "13.0", "True"]).codes(["PHONE", 13, True, "tv"]).tolist() == [0, 1, 2, -1]
    prices = field([*np.arange(0.5, 100), "-"])
    assert prices.codes([-3, 5, 55.5, 1e6, "-", "cheap"]).tolist() == [1, 1, 6, 10, 0, -1]


def test_context_goes_through_predict_serving_and_recommend(impressions, cli, mlflow_at):
    import mlflow

    write("train.csv", impressions[:3000].to_csv(index=False))
    write("test.csv", impressions[3000:].to_csv(index=False))
    files = ("data=file", "data.path=train.csv", "data.test_path=test.csv", "split=given", "split.folds=1")
    cli("train", "model=fm", *files, CONTEXT, "out=run")
    scored = pd.read_csv(io.StringIO(cli("predict", "from=run", "pairs=test.csv").out))
    surprise = -np.log(scored["prediction"].where(scored["click"] == 1, 1 - scored["prediction"]))
    assert surprise.mean() == pytest.approx(summary("run")["test"]["logloss"], abs=1e-9)

    mlflow_at()
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(".")  # so that the path is put back
        served = mlflow.pyfunc.load_model(summary("run")["model_uri"])
    request = impressions[3000:].drop(columns="click").astype({"user": str, "item": str})
    for each in (request, request.astype(str)):
        assert served.predict(each)["prediction"].tolist() == pytest.approx(scored["prediction"].tolist())

    model = recsweep.load("run")
    for device, parity in (("phone", 1), ("desktop", 0)):
        context = {"hour": 20, "device": device}
        best = model.recommend("1", n=5, context=context, seen="keep")
        assert set(best["item"].astype(int) % 2) == {parity}
        assert best["score"].tolist() == pytest.approx(
            model.predict("1", best["item"], context)["prediction"], abs=1e-5
        )
        everyone = next(model.recommend_all(5, context=context, seen="keep"))
        assert everyone.query("user == '1'")["item"].tolist() == best["item"].tolist()
        newcomer = cli("recommend", "from=run", "ratings=101:1,102:1", f"context.Device={device}", "n=1", "out=new.csv")
        assert pd.read_csv("new.csv")["item"][0] % 2 == parity, newcomer.err
    assert model.predict("1", "101", {"hour": 20.0, "device": "watch"})["status"].tolist() == ["unknown context"]
    assert "context.hour=VALUE" in (plain := cli("recommend", "from=run", "user=1").err)
    assert "seen=keep" in plain

    write("bare.csv", "user,item\n1,101\n")
    mistakes = {
        "predict pairs=bare.csv": "'hour'",
        "recommend context.device=watch": "such as desktop, phone",
        "recommend context.huor=1": "Did you mean hour?",
        "recommend context=phone": "context.NAME=VALUE",
    }
    for command, message in mistakes.items():
        assert message in cli(*command.split(), "from=run", fails=True).err
    with pytest.raises(recsweep.UserError, match="device is missing"):
        model.predict("1", "101", {"hour": 1})


@given(st.integers(0, 1000), st.integers(7, 150), st.integers(2, 5))
def test_every_part_has_the_same_click_rate_to_within_one_click(seed, clicks, count):
    rows = np.arange(300, dtype=np.int32)
    side = Entities(list(map(str, rows)))
    data = Dataset(
        "log", Interactions(rows, rows, np.float32(rows < clicks)), side, side, kind="clicks", stratified=True
    )
    folds, test = split_by(data, seed, name="holdout", folds=count)
    for part in (test, *map(folds.validation, range(count))):
        assert abs(part.liked.sum() - clicks * len(part.liked) / 300) <= 1


def rare(clicks):
    write("log.csv", table("user,item,click", lambda n, u, i, r: (u, i, int(n < clicks))))


def test_rare_clicks_train_under_any_seed_and_too_few_are_counted(cli):
    rare(7)
    for seed in range(5):
        assert setup("model=fm", *FILE, f"seed={seed}")[1].test.liked.any()
    rare(4)
    assert "4 clicks in 200 rows: too few for 5 folds" in cli("sweep", "model=fm", *FILE, fails=True).err


@pytest.mark.usefixtures("project", "no_mlflow")
def test_a_study_of_clicks_that_were_split_at_random_goes_on_with_its_folds(monkeypatch):
    rare(80)
    command = ("model=lr", *FILE, "split.folds=2", "optimizer.epochs=2", "workers=1")
    assert workflow.load_data(sweep_config(command)).stratified
    with monkeypatch.context() as patch:
        patch.setattr(workflow, "has_unstratified_study", lambda *_: True)
        first = searched(*command, "search.trials=1")
    assert searched(*command, "search.trials=2")[:1] == first
    assert not workflow.load_data(sweep_config([*FILE, "model=immf"])).stratified
