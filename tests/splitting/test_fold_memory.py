"""The arrays of a fold and of a trial are freed once they are no longer needed."""

import gc
import weakref

import pytest

from recsweep.evaluation.results import Diverged
from recsweep.models.mf import sgd
from recsweep.splitting import folds
from tests.helpers import SMALL, TINY, essence, searched, setup, validated


@pytest.mark.usefixtures("project", "no_mlflow")
def test_a_large_folds_copy_goes_with_its_trial_and_what_was_built_on_it_stays(monkeypatch):
    kept = searched(*SMALL, "search.trials=5")
    monkeypatch.setattr(folds, "MAX_CACHED_ROWS", 100)
    assert essence(searched(*SMALL, "search.trials=5", "study=large")) == essence(kept)
    large = setup(*TINY)[1].folds
    data = large.training(0)
    assert large.training(0) is data
    memo = data.memo
    ratings = weakref.ref(data.ratings)
    del data
    assert ratings() is None
    assert large.training(0).memo is memo


def test_a_diverged_trial_keeps_no_arrays(monkeypatch):
    def start(*arguments):
        model = original(*arguments)
        started.append(weakref.ref(model.p))
        return model

    original = sgd.initial_factors
    started = []
    monkeypatch.setattr(sgd, "initial_factors", start)
    gc.disable()
    try:
        with pytest.raises(Diverged) as failure:
            validated(*TINY, "optimizer.lr=9")
        assert [model() for model in started] == [None], failure
    finally:
        gc.enable()
