"""What a trial of a ranking model costs, with its scoring: beside irspack's `tune`, and on ten times the data."""

import io
import json
import logging
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import irspack
import numpy as np
import optuna
from scipy import sparse
from threadpoolctl import threadpool_limits

from benchmarks.common import LOG, Row, beside, child, race
from recsweep.config.compose import train_config
from recsweep.evaluation.training import validate
from recsweep.tasks.list_evaluation import relevant_items
from recsweep.tasks.ranking import VALIDATION_USERS
from recsweep.workflows.steps.inputs import Inputs, load_data, prepare

_ONE_SET = ("split=kfold", "split.folds=1")
_TRIALS = 34
_PEERS = {"ease": (irspack.DenseSLIMRecommender, 3), "ials": (irspack.IALSRecommender, 2)}  # and the target
_FIXED = ("model=ials", "model.k=64", "optimizer.epochs=6", "optimizer.patience=null")
_TEN_TIMES = ("data.ratings=4550000", "data.users=59490", "data.items=28100")


def run(_: list[str]) -> Iterator[Row]:
    small = _inputs(*_FIXED)
    for model, (kind, target) in _PEERS.items():
        ours, our_best = _our_trial(model)
        peer, peer_best = _peer_trial(kind, small)
        measured = (
            f"{beside('ours', ours, 'irspack', peer)}; best nDCG@10: ours {our_best:.3f}, irspack {peer_best:.3f}"
        )
        yield Row(f"An added trial of `{model}`, against irspack's `tune`", measured, peer / ours, target, True)
    large = _inputs(*_FIXED, *_TEN_TIMES)
    trials = [partial(validate, each.folds, threading.Event(), each.plan.recipe({}), 0) for each in (large, small)]
    with threadpool_limits(1):
        slow, quick = race(trials, 3)
    work = "An iALS trial at ten times the rows and ids"
    yield Row(work, beside("large", slow, "small", quick), slow / quick, 15, False)


def _inputs(*overrides: str) -> Inputs:
    config = train_config([*LOG, *_ONE_SET, *overrides])
    return prepare(config, load_data(config))


def _our_trial(model: str) -> tuple[float, float]:
    """The seconds of a sweep of twice the trials less those of one, each from scratch, and that one's best score."""
    sweep = ["-m", "recsweep", "sweep", f"model={model}", *LOG, *_ONE_SET, "workers=2", "out=run"]
    with tempfile.TemporaryDirectory() as folder:
        child([*sweep, "search.trials=1"], Path(folder, "warm-up"))
        short, _ = child([*sweep, f"search.trials={_TRIALS}"], Path(folder, "short"))
        long, _ = child([*sweep, f"search.trials={2 * _TRIALS}"], Path(folder, "long"))
        summary = json.loads(Path(folder, "short/run/summary.json").read_text())
    return (long - short) / _TRIALS, summary["validation"]["ndcg_at_10"]


def _peer_trial(kind: type[irspack.BaseRecommender], inputs: Inputs) -> tuple[float, float]:
    """On two threads, with the same training rows and the same sample of users, in a study in memory."""
    data = inputs.folds.training(0)
    part = inputs.folds.validation(0)
    scored = relevant_items(part, keeps_seen=False, max_users=VALIDATION_USERS).histories.users
    order = np.concatenate([scored, np.setdiff1d(np.arange(data.shape[0]), scored)])
    matrix = sparse.csr_matrix(data.ratings.matrix(data.shape)[order])
    evaluator = irspack.Evaluator(
        sparse.csr_matrix(part.interactions.matrix(data.shape)[scored]), cutoff=10, n_threads=2
    )
    threads = {"n_threads": 2} if kind is irspack.IALSRecommender else {}
    logger = logging.getLogger(__name__)
    optuna.logging.set_verbosity(logging.WARNING)
    with threadpool_limits(2), redirect_stdout(io.StringIO()):
        start = time.perf_counter()
        _, trials = kind.tune(matrix, evaluator, n_trials=_TRIALS, tuning_random_seed=0, logger=logger, **threads)
        seconds = time.perf_counter() - start
    return seconds / _TRIALS, trials["ndcg@10"].max()
