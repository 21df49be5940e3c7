"""Small steps that many tests share."""

import json
import re
import socket
import sys
import threading
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

import recsweep
from recsweep.config.compose import sweep_config, train_config
from recsweep.config.plan import Plan
from recsweep.data import Entities, Interactions, Scale, TrainingSet
from recsweep.evaluation.results import average
from recsweep.evaluation.training import refit, validate
from recsweep.migrations.studies import stored_name
from recsweep.models.base import Run
from recsweep.tasks import TASKS
from recsweep.tasks.list_metrics import ListOptions
from recsweep.workflows.steps.final_model import Tuned, as_saved
from recsweep.workflows.steps.inputs import load_data, prepare
from recsweep.workflows.steps.session import open_session

ROOT = Path(__file__).parents[1]
PROGRAMS = Path(sys.executable).parent
TINY = ("data=synthetic", "data.ratings=3000", "split.folds=2", "optimizer.epochs=6", "lists=false")
FEW_FACTORS = "model.k=range(17,33)"
SMALL = (*TINY, FEW_FACTORS)
PAIRS = pd.DataFrame({"user": ["1", "2", "3"], "item": ["3", "2", "1"]})


def setup(*overrides):
    """One configuration's recipe and inputs."""
    config = train_config(overrides)
    inputs = prepare(config, load_data(config))
    return inputs.plan.recipe({}), inputs


def planned(*overrides, ratings=100_000):
    return Plan(sweep_config(overrides), ratings)


def task_named(name, **rules):
    return TASKS[name](ListOptions(**rules))


def run_on(data, optimizer=None, seed=0, task="rating"):
    return Run(task_named(task).goal(data), optimizer, seed)


def validated(*overrides):
    recipe, inputs = setup(*overrides)
    return average([validate(inputs.folds, threading.Event(), recipe, fold) for fold in range(inputs.folds.count)])


def fitted(recipe, inputs, epochs):
    return refit(inputs.folds, threading.Event(), recipe, None, epochs)


def as_model(scorer, recipe, inputs, validation):
    """Of a scorer that was trained on all the folds."""
    return as_saved(scorer, Tuned(recipe, 0, validation), inputs.data, inputs.folds)


def searched(*overrides):
    """The trials of a real search, without the refit and the outputs."""
    config = sweep_config(overrides)
    inputs = prepare(config, load_data(config))
    with open_session(inputs, stored_name(inputs), "test") as session:
        session.search()
        return session.study.trials


def essence(trials):
    """All that must not depend on timing."""
    return [(trial.number, trial.state, trial.params, trial.folds, trial.mean) for trial in trials]


def training_set(matrix, users=None, items=None):
    """A dense matrix, with 0 for no rating, as a model sees it."""
    matrix = np.asarray(matrix, np.float32)
    rows, columns = np.nonzero(matrix)
    order = np.random.default_rng(0).permutation(len(rows))
    ratings = Interactions(rows.astype(np.int32), columns.astype(np.int32), matrix[rows, columns])[order]
    sides = (
        Entities([str(n) for n in range(size)], fields or {})
        for size, fields in zip(matrix.shape, (users, items), strict=True)
    )
    return TrainingSet(ratings, ratings.values > 3, *sides, Scale(1, 5, 3))


def random_matrix(seed, users=12, items=9, density=0.5):
    random = np.random.default_rng(seed)
    matrix = random.integers(1, 6, (users, items)) * (random.random((users, items)) < density)
    matrix[0, :2] = 5, 1
    return matrix


def examples(page, language):
    """The code blocks of a page of the manual."""
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.MULTILINE | re.DOTALL)


def save(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def contents():
    """The files that a user sees in the working directory, but for the databases."""
    files = (path for path in Path().rglob("*") if path.is_file() and ".recsweep" not in path.parts)
    return {path: path.read_bytes() for path in files if path.suffix != ".db"}


def files_holding(text):
    return [path for path in Path().rglob("*") if path.is_file() and text.encode() in path.read_bytes()]


def saved(out):
    """What the model in an output folder predicts for PAIRS."""
    return recsweep.load(out).predict(PAIRS["user"], PAIRS["item"])["prediction"].tolist()


def served(model_uri):
    """What MLflow's copy of a model predicts for PAIRS."""
    with mlflow_model(model_uri) as model:
        return model.predict(PAIRS)["prediction"].tolist()


def summary(out):
    return json.loads(Path(out, "summary.json").read_text())


def mlflow_runs(uri=None):
    """The client, the parents and the children, from every experiment that is not deleted."""
    from mlflow import MlflowClient

    client = MlflowClient(uri or f"sqlite:///{Path('mlflow.db').absolute()}")
    runs = client.search_runs([experiment.experiment_id for experiment in client.search_experiments()])
    children = sorted((run for run in runs if "recsweep.trial" in run.data.tags), key=trial_number)
    return client, [run for run in runs if "recsweep.trial" not in run.data.tags], children


def trial_number(run):
    return int(run.data.tags["recsweep.trial"])


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.05)
    return found


def answers(url):
    try:
        with urllib.request.urlopen(url, timeout=5):
            return True
    except OSError:
        return False


@contextmanager
def running(*command, log="server.log", **options):
    """A background process. It is ended afterwards, with all that it started."""
    with Path(log).open("a") as output:
        process = psutil.Popen([str(part) for part in command], stdout=output, stderr=output, **options)
    try:
        yield process
    finally:
        if process.poll() is None:
            for member in [*process.children(recursive=True), process]:
                if member.is_running():
                    member.kill()
            process.wait()


def shelves(users=120, each=8, seed=0):
    """A log with a time for each row. User u keeps to the twelve items i with i % 5 == u % 5."""
    random = np.random.default_rng(seed)
    rows = [(user, user % 5 + 5 * place) for user in range(users) for place in random.permutation(12)[:each]]
    log = pd.DataFrame(rows, columns=["user", "item"]).sample(frac=1, random_state=seed, ignore_index=True)
    return log.assign(time=pd.Timestamp("2021-01-01") + pd.to_timedelta(3 * log.index, "h"))


def shop(users=80, each=24, seed=0):
    """Orders in time order, one for each customer every three days. Most repeat a few favourites from one aisle."""
    random = np.random.default_rng(seed)
    rows = []
    for user in range(users):
        aisle = user % 4 + 4 * random.permutation(20)
        for visit in range(each):
            item = random.choice(aisle[: 3 + visit // 4] if random.random() < 0.7 else aisle)
            time = pd.Timestamp("2024-01-01") + pd.Timedelta(hours=72 * visit + int(random.integers(72)))
            rows.append((f"c{user}", f"p{item}", f"Product {item}", time))
    return pd.DataFrame(rows, columns=["user", "item", "title", "time"]).sort_values("time", ignore_index=True)


def everyones_lists(out, **options):
    return pd.concat(recsweep.load(out).recommend_all(**options), ignore_index=True)


@contextmanager
def mlflow_model(model_uri):
    import mlflow

    path = list(sys.path)
    try:
        yield mlflow.pyfunc.load_model(model_uri)
    finally:
        sys.path[:] = path  # loading puts the model's copy of recsweep first
