"""No password or token reaches a file, the terminal or MLflow."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import recsweep
from recsweep.config.overrides import public_argument
from recsweep.ingest.settings import Synthetic
from recsweep.ingest.synthetic import generate
from recsweep.redaction import public_address, redact
from tests.helpers import TINY, files_holding, free_port


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("http://me@corp:S3CRET@127.0.0.1:5412", "http://***@127.0.0.1:5412"),
        ("https://S3CRET@host/mlflow", "https://***@host/mlflow"),
        ("http://me:p@S3CRET/!@host", "http://***@host"),
        ("me:S3CRET@host:8786", "***@host:8786"),
        ("postgresql://db/x?password=S3CRET&sslmode=require", "postgresql://db/x?password=***&sslmode=require"),
        ("postgresql:///x?password=a@S3CRET", "postgresql:///x?password=***"),
        ("postgresql://db/x?password=a@S3CRET", "postgresql://***"),
        ("https://host/ml.zip?sig=S3CRET", "https://host/ml.zip?sig=***"),
        ("postgresql+psycopg://recsweep@db/optuna", "postgresql+psycopg://recsweep@db/optuna"),
        ("sqlite:////home/me@corp/mlflow.db", "sqlite:////home/me@corp/mlflow.db"),
    ],
)
def test_an_address_is_shown_without_its_secrets(address, shown):
    assert public_address(address) == shown
    assert "://" not in address or redact(f"cannot reach {address} now") == f"cannot reach {shown} now"


@given(st.text("ab@:. "), *[st.text(" @:/?#&='\"%\\a")] * 2, st.sampled_from(["http", "postgresql", "tcp"]))
def test_whatever_a_password_holds_none_of_it_is_shown(user, before, after, scheme):
    argument = f"storage={scheme}://{user}:{before}S3CRET{after}@host/name"
    assert public_argument(argument) in (f"storage={scheme}://***@host/name", f"storage={scheme}://***")


@pytest.mark.parametrize("credentials", ["me@corp:S3CRET", "me:two S3CRET words", "S3CRET"])
def test_a_tracking_password_reaches_nothing(cli, monkeypatch, credentials):
    monkeypatch.setenv("RECSWEEP_DEBUG", "1")
    ran = cli("train", *TINY, f"tracking.uri=http://{credentials}@127.0.0.1:{free_port()}")
    assert "MLflow is behind" in ran.err
    assert "Traceback" in ran.err
    assert "S3CRET" not in ran.out + ran.err
    assert files_holding("S3CRET") == []


def test_nor_from_python(project, capsys):
    uri = f"http://me:two S3CRET words@127.0.0.1:{free_port()}"
    result = recsweep.sweep(generate(Synthetic(ratings=600))[0], *TINY[2:], "search.trials=1", f"tracking.uri={uri}")
    assert "S3CRET" not in f"{result}{capsys.readouterr()}"
    assert "tracking.uri=http://***@127.0.0.1" in (result.out / "report.html").read_text()
    assert files_holding("S3CRET") == []


@pytest.mark.parametrize(
    "argument",
    [
        "storage=postgresql://me@corp:two S3CRET words@127.0.0.1:PORT/x",
        "storage=postgresql://127.0.0.1:PORT/x?password=S3CRET",
        "scheduler=nothing://me:two S3CRET words@127.0.0.1:PORT",
        "data.path=http://me:S3CRET@127.0.0.1:PORT/ratings.csv",
        "http://me:two S3CRET words@127.0.0.1:PORT",
    ],
)
def test_nor_an_error(cli, monkeypatch, argument):
    monkeypatch.setenv("RECSWEEP_DEBUG", "1")
    data = ["data=file"] if argument.startswith("data.") else TINY
    assert "S3CRET" not in cli("sweep", *data, argument.replace("PORT", str(free_port())), fails=True).err
    assert files_holding("S3CRET") == []
