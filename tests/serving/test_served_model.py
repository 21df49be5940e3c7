"""Awkward requests to a logged model: in this process, and through a real server."""

import json
import os
from contextlib import contextmanager
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import mlflow
import numpy as np
import pandas as pd
import pytest
from mlflow.exceptions import MlflowException

import recsweep
from tests.helpers import PROGRAMS, answers, free_port, mlflow_model, running, shop, summary, wait_until

FIRST = 1205640308657491200  # it is a float exactly, so its neighbours round to it
USER, NEIGHBOUR, SMALL = str(FIRST), FIRST + 1, 79


@pytest.fixture
def model(cli, mlflow_at):
    """Users have 19 digits, but for one. Odd items are plain numbers, and even ones have zeros in front."""
    orders = shop()
    users, items = (orders[name].str[1:].astype(int) for name in ("user", "item"))
    ids = {"user": users.where(users == SMALL, FIRST + users), "item": [f"{n:0{4 - n % 2 * 3}}" for n in items]}
    orders.assign(**ids).to_csv("orders.csv", index=False)
    mlflow_at()
    cli("train", "data=file", "data.path=orders.csv", "split.folds=1", "model=ease", "out=run")
    return recsweep.load("run")


@contextmanager
def server():
    port = free_port()
    serve = ["models", "serve", "-m", summary("run")["model_uri"], "--env-manager=local", f"--port={port}"]
    path = f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"MLFLOW_TRACKING_URI": "sqlite:///mlflow.db", "PATH": path}

    def post(body):
        kind, text = ("text/csv", body) if isinstance(body, str) else ("application/json", json.dumps(body))
        with urlopen(Request(f"http://127.0.0.1:{port}/invocations", text.encode(), {"Content-Type": kind})) as reply:
            return json.load(reply)["predictions"]

    with running(PROGRAMS / "mlflow", *serve, env=environment) as process:
        wait_until(lambda: process.poll() is not None or answers(f"http://127.0.0.1:{port}/ping"))
        assert process.poll() is None, Path("server.log").read_text()
        yield post


def check_records(ask, model):
    """`ask` takes records and params, as a server or `pyfunc.predict` does."""

    def items(records, **params):
        found = ask(records, params)
        assert [answer["status"] for answer in found] == ["ok"] * len(records)
        return [answer["items"] for answer in found]

    def faults(records, **params):
        found = ask([*records, {"user": USER, "item": "1"}], params)
        assert found.pop()["status"] == "ok"
        assert all(answer["status"].startswith("error: ") and answer["items"] == [] for answer in found), found
        return " ".join(answer["status"] for answer in found)

    a, b, c, *_ = own = model.recommend(SMALL)["item"].tolist()
    small = {"user": SMALL}
    assert items([small, {"user": NEIGHBOUR}]) == [own, model.recommend(NEIGHBOUR)["item"].tolist()]
    assert items([small, {"items": [1, 5]}]) == [own, model.recommend(items=["1", "5"])["item"].tolist()]
    for exclude in (f"{a},{b}", f'["{a}", "{b}"]', [int(a), int(b)], [a, int(b)]):
        assert items([small | {"exclude": exclude}])[0][0] == items([small], exclude=exclude)[0][0] == c
    assert items([small | {"exclude": [a]}, small], exclude=[int(b)], n=1) == [[c], [a]]
    assert items([small | {"only": [a, b]}], only=[b, c]) == [[b]]

    assert "nothing can be listed" in faults([small], only=[])
    assert "nothing can be listed" in faults([small | {"only": []}])
    assert "the model's id is '0002'" in faults([small | {"exclude": [2]}])
    assert "lost digits" in faults([{"user": float(NEIGHBOUR)}, {"user": float(NEIGHBOUR), "item": "1"}])
    assert "one id" in faults([{"user": [USER, "79"]}, {"user": USER, "item": ["1"]}])
    assert "needs a user" in faults([{"customer": USER}, {"customer": USER, "n": 3}, {}])
    assert "Did you mean user?" in faults([{"user_id": USER}, {"user_id": USER, "items": ["1"]}])
    assert "Did you mean exclude?" in faults([small | {name: [a]} for name in ("excluded", "exlude", "onyl", "params")])
    assert "looks like a file" in faults([small | {"exclude": "sold-out.csv"}])
    assert "one is a dict" in faults([small | {"exclude": [{"id": a}]}, small | {"exclude": {"id": a}}])
    assert items([small | {"request_id": 7, "user_agent": "x"}]) == [own]
    assert {answer["status"] for answer in ask([{"items": []}, {"user": ""}], {})} == {"unknown user"}
    with pytest.raises((MlflowException, HTTPError)):
        ask([small], {"exlude": [a]})


def test_in_this_process(model):
    with mlflow_model(summary("run")["model_uri"]) as served:
        check_records(lambda records, params: served.predict(records, params).to_dict("records"), model)
        pairs = pd.DataFrame({"user": [NEIGHBOUR, SMALL], "item": [1, 3]})
        assert served.predict(pairs)["prediction"].tolist() == model.predict(*pairs.T.to_numpy())["prediction"].tolist()
        assert served.predict({"user": SMALL})["items"][0] == model.recommend(SMALL)["item"].tolist()
        assert "one id" in served.predict({"user": ["7", "8"]})["status"][0]
        gapped = served.predict(pd.DataFrame([{"user": NEIGHBOUR}, {"items": ["1"]}, {"user": SMALL}]))
        assert gapped["status"].str[:5].tolist() == ["error", "ok", "ok"]
    for users in (float(NEIGHBOUR), np.float32([2**24 + 1])):
        with pytest.raises(recsweep.UserError, match="lost digits"):
            model.predict(users, "1")


def test_other_models_keep_mlflows_checks(model):
    class Echo(mlflow.pyfunc.PythonModel):
        def predict(self, context, model_input):
            return model_input

    mlflow.pyfunc.save_model("echo", python_model=Echo(), pip_requirements=[], input_example=pd.DataFrame({"a": ["x"]}))
    with mlflow_model(summary("run")["model_uri"]), pytest.raises(MlflowException, match="enforce schema"):
        mlflow.pyfunc.load_model("echo").predict(pd.DataFrame({"a": [1]}))


@pytest.mark.slow
def test_through_a_real_server(model):
    with server() as post:
        check_records(lambda records, params: post({"dataframe_records": records, "params": params}), model)
        mixed = post({"dataframe_records": [{"user": NEIGHBOUR}, {"items": ["1"]}, {"user": SMALL}]})
        assert [answer["status"][:5] for answer in mixed] == ["error", "ok", "ok"]

        a, b, c = model.recommend(USER, 3)["item"]
        assert a.startswith("00")
        by_csv = post(f'user,items,exclude,n\n{USER},,{a},1\n{USER},,"{a},{b}",1\n,0002,,1\n')
        assert [answer["items"][0] for answer in by_csv] == [b, c, model.recommend(items="0002")["item"][0]]

        lists = [model.recommend(user)["item"].tolist() for user in (NEIGHBOUR, SMALL)]
        for body in ({"instances": [{"user": NEIGHBOUR}, {"user": SMALL}]}, {"inputs": {"user": [NEIGHBOUR, SMALL]}}):
            assert [answer["items"] for answer in post(body)] == lists
        assert post({"inputs": {"user": USER, "exclude": [a, b], "n": 1}})[0]["items"] == [c]
        with pytest.raises(HTTPError):
            post({"instances": [{"user": USER, "exclude": [a]}, {"user": SMALL}]})
