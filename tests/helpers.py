"""Small steps that many tests share."""

import json
import re
import shutil
import socket
import subprocess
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
from recsweep.data import Counts, Entities, Histories, Interactions, Scale, Sequences, TrainingInfo
from recsweep.evaluation.results import average
from recsweep.evaluation.training import refit, validate
from recsweep.ingest.settings import DataSettings
from recsweep.migrations.studies import stored_name
from recsweep.models.base import Run
from recsweep.splitting import SPLITTERS
from recsweep.splitting.apply import split_data
from recsweep.splitting.folds import Folds
from recsweep.splitting.settings import SplitSettings
from recsweep.tasks import TASKS
from recsweep.tasks.list_metrics import ListOptions
from recsweep.workflows.steps.final_model import TunedModel
from recsweep.workflows.steps.inputs import load_data, prepare
from recsweep.workflows.steps.session import open_session

ROOT = Path(__file__).parents[1]
PROGRAMS = Path(sys.executable).parent
TINY = ("data=synthetic", "data.ratings=3000", "split.folds=2", "optimizer.epochs=6", "lists=false")
FEW_FACTORS = "model.k=range(17,33)"
SMALL = (*TINY, FEW_FACTORS)
PROTOCOLS_BY_ORDER = (
    "model=transitions split=last split.refit=false",
    "model=transitions split.target=last split.folds=2",
    "model=trending split.days=7 split.folds=2",
)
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


def as_model(scorer, inputs, validation):
    """Of a scorer that was trained on all the folds."""
    return TunedModel.of(inputs.config, inputs.plan, {}, 0, validation).package(scorer, None, inputs.data, inputs.folds)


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
    return Folds(ratings, [], Scale(1, 5, 3), *sides).training(None)


def blank_histories(users, items):
    """Trained users of whom nothing else is known, for scorers that only look their users up."""
    nothing = Sequences(np.zeros(users + 1, int), np.empty(0, np.int32), np.empty(0, np.float32))
    return Histories.of_all_users(TrainingInfo(Scale(1, 5, 3), Counts(np.ones(users), np.ones(items)), lambda: nothing))


def as_new_users(histories, training=None):
    """The same interactions, from users that were not trained on."""
    return Histories(training or histories.training, np.full(len(histories), -1, np.int32), histories.sequences)


def predicted(scorer, histories, users, items, scale=None):
    pairs = Interactions(users, items, np.zeros(len(users), np.float32))
    return scorer.predict(histories, pairs, scale or histories.training.scale)


def split_by(data, seed=0, **settings):
    """The folds and the test set, under the given `split` settings."""
    splitter = SPLITTERS[settings["name"]](SplitSettings(**settings))
    return split_data(data, splitter, seed, DataSettings(name="file"), for_ranking=False)


def restart_python():
    """Forget the plug-ins that were imported from the working directory, as a new process would."""
    local = {path.stem for path in Path().glob("*.py")} | {path.parent.name for path in Path().glob("*/*.py")}
    for name in [name for name in sys.modules if name.partition(".")[0] in local]:
        del sys.modules[name]
    for cache in [*Path().glob("__pycache__"), *Path().glob("*/__pycache__")]:
        shutil.rmtree(cache)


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


def walks(users=120, each=8, items=60, seed=0, sessions=False):
    """A timed log in which item i is mostly followed by item i + 1. With `sessions`, each user comes for minutes."""
    random = np.random.default_rng(seed)
    steps = np.where(random.random((users, each)) < 0.8, 1, random.integers(items, size=(users, each)))
    steps[:, 0] = random.integers(items, size=users)
    if sessions:
        minutes = random.integers(60 * 24 * 60, size=(users, 1)) + np.arange(each)
    else:
        minutes = np.sort(random.permutation(60 * 24 * 60)[: users * each].reshape(users, each))
    log = {
        "user": [f"u{user}" for user in np.repeat(np.arange(users), each)],
        "item": [f"i{item}" for item in steps.cumsum(axis=1).ravel() % items],
        "time": pd.Timestamp("2024-01-01") + pd.to_timedelta(minutes.ravel(), "min"),
    }
    return pd.DataFrame(log).sort_values("time", kind="stable", ignore_index=True)


def funnel(users=300, each=6, seed=0):
    """A timed log of events. Users buy from their own aisle, often after a cart, and view items at random."""
    random = np.random.default_rng(seed)
    rows = []
    for user in range(users):
        aisle = user % 10 + 10 * random.permutation(30)
        for item, hour in zip(aisle[:each], random.integers(400, 2000, each), strict=True):
            rows.append((user, item, "purchase", hour))
            if random.random() < 0.6:
                rows.append((user, item, "cart", hour - random.integers(1, 400)))
        rows += [(user, item, "cart", random.integers(2000)) for item in aisle[each : each + 2]]
        rows += [(user, random.integers(300), "view", random.integers(2000)) for _ in range(2 * each)]
    log = pd.DataFrame(rows, columns=["user", "item", "event", "time"]).sort_values("time", ignore_index=True)
    time = pd.Timestamp("2024-01-01") + pd.to_timedelta(3600 * log["time"] + log.index % 3600, "s")
    return log.assign(user="u" + log["user"].astype(str), item="i" + log["item"].astype(str), time=time)


def fashions(users=200, rows=4000, days=60, seed=0):
    """A timed log without tastes, in which everyone takes the items that came out in the last few days."""
    random = np.random.default_rng(seed)
    day = np.sort(random.uniform(0, days, rows))
    items = (day - random.exponential(5, rows)).clip(0).astype(int)
    time = pd.Timestamp("2024-01-01") + pd.to_timedelta((day * 86_400).astype(int), "s")
    return pd.DataFrame({"user": random.integers(users, size=rows), "item": items, "time": time})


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


def imported_by(*arguments):
    script = "import sys; from recsweep.cli.main import main; assert not main(sys.argv[1:]); print(*sys.modules)"
    ran = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    *shown, modules = ran.stdout.splitlines()
    return shown, set(modules.split())
