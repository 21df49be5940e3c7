import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recsweep.errors import UserError
from recsweep.ingest.load import Frames, load, read_input
from recsweep.ingest.settings import DataSettings, Synthetic, SyntheticSettings, Times
from recsweep.ingest.synthetic import generate
from tests.helpers import setup, split_by, validated

FILE = DataSettings(name="file")
SYNTHETIC = SyntheticSettings(name="synthetic", ratings=500)
DATA = load(read_input(SYNTHETIC), SYNTHETIC)


@given(st.sampled_from(["holdout", "kfold"]), st.integers(2, 7), st.booleans(), st.integers(0, 99))
def test_every_rating_is_scored_once_and_never_where_it_was_trained_on(name, count, shuffle, seed):
    folds, test = split_by(DATA, seed, name=name, folds=count, shuffle=shuffle)
    tested = set(test.interactions.pairs()) if test else set()
    assert len(tested) == (100 if name == "holdout" else 0)
    scored = [set(folds.validation(fold).interactions.pairs()) for fold in range(count)]
    assert sorted([*tested, *(pair for part in scored for pair in part)]) == sorted(DATA.interactions.pairs())
    for fold in range(count):
        assert set(folds.training(fold).ratings.pairs()) == set(DATA.interactions.pairs()) - tested - scored[fold]


@given(st.integers(0, 99))
def test_temporal_periods_do_not_overlap_even_with_equal_times(seed):
    frame = generate(Synthetic(ratings=300))[0].assign(time=np.random.default_rng(seed).integers(40, size=300))
    data = load(read_input(FILE, Frames(frame), Times.REQUIRED), FILE)
    folds, test = split_by(data, seed, name="temporal", folds=1)
    times = dict(zip(data.interactions.pairs(), data.interactions.times, strict=True))
    periods = (folds.training(0).ratings, folds.validation(0).interactions, test.interactions)
    first, second, third = ([times[pair] for pair in period.pairs()] for period in periods)
    assert max(first) < min(second)
    assert max(second) < min(third)
    assert 60 <= len(third) < 80


def test_unshuffled_folds_are_the_official_ones(ml100k, ml100k_lines):
    for shuffle in ("false", "null"):
        _, inputs = setup(f"data.path={ml100k}", "split=kfold", f"split.shuffle={shuffle}")
        second, data = inputs.folds.validation(1).interactions, inputs.data
        found = {(data.users.ids[u], data.items.ids[i]) for u, i in zip(second.users, second.items, strict=True)}
        assert found == {tuple(line.decode().split()[:2]) for line in ml100k_lines[20_000:40_000]}


def test_the_papers_protocol_shuffles_any_other_data():
    folds = [split_by(DATA, 0, name="kfold", shuffle=shuffle)[0] for shuffle in (None, True, False)]
    unset, shuffled, ordered = (set(each.validation(0).interactions.pairs()) for each in folds)
    assert unset == shuffled != ordered


@pytest.mark.parametrize(("low", "high"), [(0.5, 4), (0, 10), (-10, 10), (0, 100)])
def test_any_scale_gives_the_same_model_with_scores_on_that_scale(low, high):
    frame = generate(Synthetic(ratings=2000))[0]
    frame.to_csv("plain.csv", index=False)
    frame.assign(rating=low + (frame["rating"] - 1) / 4 * (high - low)).to_csv("scaled.csv", index=False)
    plain, scaled = (validated("data=file", f"data.path={name}.csv", "split.folds=1") for name in ("plain", "scaled"))
    assert scaled.scores["mae"] == pytest.approx(plain.scores["mae"] * (high - low) / 4)


def test_a_pair_in_both_given_files_is_never_trained_on(capsys):
    frame = generate(Synthetic(ratings=300))[0]
    frame[:250].to_csv("train.csv", index=False)
    pd.concat([frame[200:], pd.DataFrame({"user": ["new"], "item": ["new"], "rating": [6], "time": [0]})]).to_csv(
        "test.csv", index=False
    )
    _, inputs = setup("data=file", "data.path=train.csv", "data.test_path=test.csv", "split=given")
    assert (len(inputs.folds.interactions), len(inputs.test.interactions)) == (200, 101)
    assert not set(inputs.folds.interactions.pairs()) & set(inputs.test.interactions.pairs())
    assert inputs.folds.scale.high == 5
    assert "50 that are also in the test file" in capsys.readouterr().err


def test_a_test_file_and_split_given_need_each_other():
    with pytest.raises(UserError, match="Use split=given"):
        setup("data=file", "data.path=a.csv", "data.test_path=b.csv")
    with pytest.raises(UserError, match=r"data\.test_path"):
        setup("data=synthetic", "split=given")


@given(st.integers(10, 400), st.integers(20, 60), st.integers(20, 60))
def test_synthetic_data_has_exactly_the_ratings_asked_for(ratings, users, items):
    frame = generate(Synthetic(ratings=ratings, users=users, items=items))[0]
    assert len(frame.drop_duplicates(["user", "item"])) == len(frame) == ratings
    assert frame["user"].max() <= users
    assert frame["item"].max() <= items
