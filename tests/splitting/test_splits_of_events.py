"""With several event types, a target event is predicted from what came before it alone."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from recsweep.data import Dataset, Entities, EventTypes, Interactions
from recsweep.splitting import SPLITTERS
from recsweep.splitting.apply import split_of
from recsweep.splitting.settings import SplitSettings


def log_and_split(seed, **settings):
    """A log with many equal times, and the row numbers of (input, held-out rows) for each fold and for the test."""
    random = np.random.default_rng(seed)
    users, items, times, events = random.integers([12, 6, 30, 3], size=(200, 4), dtype=np.int32).T
    rows = Interactions(users, items, np.ones(200, np.float32), times=1.0 * times, events=events.astype(np.int8))
    entities = (Entities(list(map(str, range(size)))) for size in (12, 6))
    data = Dataset("log", rows, *entities, kind="log", events=EventTypes(("buy",), ("cart", "view")))
    split = split_of(data, SPLITTERS[settings["name"]](SplitSettings(**settings)), seed)
    parts = [(np.union1d(split.rows, split.test_history), split.test)]
    for train, validation, history in split.folds:
        parts.append((split.rows[train if history is None else train | history], split.rows[validation]))
    return rows, [(rows[inputs], rows[held_out][rows.is_target[held_out]]) for inputs, held_out in parts]


@given(st.integers(0, 1000), st.sampled_from([{"name": "last"}, {"name": "temporal", "target": "last"}]))
def test_the_last_target_gets_all_that_came_before_it_and_nothing_else(seed, settings):
    rows, parts = log_and_split(seed, folds=1, **settings)
    for inputs, targets in parts:
        assert len(targets)
        for user, time in zip(targets.users, targets.times, strict=True):
            own = rows.times[rows.users == user]
            assert sorted(inputs.times[inputs.users == user]) == sorted(own[own < time])
    _, tested = parts[0]
    for user, time in zip(tested.users, tested.times, strict=True):
        assert time == rows.times[(rows.users == user) & rows.is_target].max()


@given(st.integers(0, 1000))
def test_a_random_split_keeps_the_cart_before_a_purchase_and_not_the_view_after_it(seed):
    rows, ((inputs, targets), *folds) = log_and_split(seed, name="holdout", folds=3)
    assert len(targets) + sum(len(held_out) for _, held_out in folds) == rows.is_target.sum()
    for part, held_out in [(inputs, targets), *folds]:
        for pair in np.unique(held_out.pairs()):
            first = held_out.times[held_out.pairs() == pair].min()
            own = rows.times[rows.pairs() == pair]
            assert sorted(part.times[part.pairs() == pair]) == sorted(own[own < first])
