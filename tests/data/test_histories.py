"""Interactions keep their order, and histories give it to a scorer."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recsweep.data import IMPLICIT, Entities, Histories, Interactions, Scale, Sequences
from recsweep.splitting.folds import Folds

USERS, ITEMS = 5, 7
rows_of = st.lists(st.tuples(*(st.integers(0, n - 1) for n in (USERS, ITEMS, 4, 3))), min_size=1, max_size=40)


def table(rows, timed=True):
    users, items, times, events = np.int32(rows).T
    return Interactions(
        users, items, np.ones(len(rows), np.float32), times=1.0 * times if timed else None, events=events
    )


def histories_of(rows, scale=IMPLICIT):
    users, items = (Entities([str(n) for n in range(size)]) for size in (USERS, ITEMS))
    return Folds(rows, [], scale, users, items).training(None).histories


def listed(sequences, column="items"):
    return [part.tolist() for part in np.split(getattr(sequences, column), sequences.starts[1:-1])]


@given(rows_of, st.booleans(), st.integers(0, 99))
def test_order_survives_a_shuffle_a_cut_and_a_join(rows, timed, seed):
    random = np.random.default_rng(seed)
    shuffled = table(rows, timed).numbered()[random.permutation(len(rows))]
    is_first = random.random(len(rows)) < 0.5
    sequences = Sequences.of(shuffled[is_first] + shuffled[~is_first], USERS)
    in_order = sorted(rows, key=lambda row: row[2] * timed)
    for column, place in (("items", 1), ("events", 3), ("times", 2))[: 2 + timed]:
        assert listed(sequences, column) == [
            [row[place] for row in in_order if row[0] == user] for user in range(USERS)
        ]


@given(rows_of, st.lists(st.integers(-1, USERS - 1), min_size=1, max_size=8))
def test_a_batch_has_its_users_histories_and_then_what_was_added(rows, users):
    everyone = histories_of(table(rows))
    count = len(users)
    added = Sequences(
        np.arange(count + 1), np.full(count, 6, np.int32), np.ones(count, np.float32), np.full(count, 3.0)
    )
    batch = Histories(everyone.training, np.int32(users), added)
    expected = [[*(listed(everyone.sequences)[user] if user >= 0 else []), 6] for user in users]
    assert listed(batch.sequences) == expected
    assert listed(batch[np.arange(count)[::-1]].sequences) == expected[::-1]
    assert batch.matrix.toarray().tolist() == [np.bincount(items, minlength=ITEMS).tolist() for items in expected]
    assert (batch.needs_fold_in.all(), everyone.needs_fold_in.any()) == (True, False)


@pytest.mark.parametrize(("rating", "kept"), [(4, [2, 1, 4]), (1, [2, 1])])
def test_an_added_rating_replaces_the_highest_of_its_pair_and_a_dislike_replaces_all(rating, kept):
    stored = histories_of(Interactions(np.int32([0, 0, 0]), np.int32([3, 2, 3]), np.float32([5, 2, 1])), Scale(1, 5, 3))
    assert stored.matrix[0, 3] == 5
    added = Sequences(np.array([0, 1]), np.int32([3]), np.float32([rating]))
    updated = Histories(stored.training, np.int32([0]), added)
    assert (updated.sequences.values.tolist(), updated.matrix[0, 3]) == (kept, rating)
