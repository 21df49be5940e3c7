import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from recsweep.config.compose import train_config
from recsweep.data import Counts
from recsweep.models.bfm import sampler as bfm_sampler
from recsweep.models.bfm.draws import draw_block
from recsweep.models.bfm.mean import PosteriorMean, Sample
from recsweep.models.bfm.sampler import Sampler, feature_groups
from tests import references
from tests.helpers import blank_histories, random_matrix, training_set, validated

BFM = train_config(["model=bfm"]).model


def flat_features(model, data, sampler):
    """The design matrix that the blocks stand for: a row for each rating."""
    users, items = (sparse.hstack(groups).toarray().astype(np.float32) for groups in feature_groups(model, data))
    return np.hstack([users[sampler.ratings.users], items[sampler.ratings.items]]).astype(float), users.shape[1]


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("implicit", [False, True])
def test_the_block_form_draws_what_a_plain_sampler_does(seed, implicit, monkeypatch):
    model = BFM.model_copy(update={"embed_dim": 2, "attributes": True, "implicit": implicit, "init_scale": 0.3})
    data = training_set(random_matrix(seed, 7, 5), {"tags": sparse.csr_array(random_matrix(9, 7, 3) / 9)})
    sampler = Sampler(model, data, np.random.default_rng(seed))
    features, boundary = flat_features(model, data, sampler)
    checked = []

    def all_weights():
        return np.hstack([sampler.users.block.weights, sampler.items.block.weights])

    def checking(errors, block, other, priors, noise_precision, normals):
        expected = all_weights()
        columns = range(boundary) if block.of_users else range(boundary, features.shape[1])
        means = np.repeat(priors.means, priors.sizes, axis=1)
        precisions = np.repeat(priors.precisions, priors.sizes, axis=1)
        targets = sampler.ratings.values - sampler.bias
        references.gibbs(features, targets, expected, columns, means, precisions, noise_precision, normals)
        draw_block(errors, block, other, priors, noise_precision, normals)
        assert all_weights() == pytest.approx(expected, abs=1e-5)
        checked.append(block.of_users)

    monkeypatch.setattr(bfm_sampler, "draw_block", checking)
    for _ in range(3):
        sampler.draw()
    assert checked == [True, False] * 3
    mean, user_bias, item_bias, p, q = sampler.centred()
    u, i = sampler.ratings.users, sampler.ratings.items
    scores = sampler.bias + references.fm_scores(features, all_weights())
    assert mean + user_bias[u] + item_bias[i] + (p[u] * q[i]).sum(1) == pytest.approx(scores, abs=1e-5)


@pytest.mark.parametrize("noise", [0.2, 0.7])
def test_the_sampler_recovers_the_noise_level(noise):
    random = np.random.default_rng(0)
    scores = 10 + random.normal(0, 0.4, (200, 1)) + random.normal(0, 0.4, 120)
    scores = scores + random.normal(0, 0.6, (200, 3)) @ random.normal(0, 0.6, (3, 120))
    ratings = (scores + random.normal(0, noise, scores.shape)) * (random.random(scores.shape) < 0.4)
    sampler = Sampler(BFM.model_copy(update={"embed_dim": 5}), training_set(ratings), random)
    levels = [(sampler.draw(), sampler.noise_precision**-0.5)[1] for _ in range(200)]
    assert np.mean(levels[100:]) == pytest.approx(noise, rel=0.04)


@given(st.integers(0, 1000), st.integers(1, 30))
def test_the_mean_is_exact_up_to_its_rank_and_never_wider(seed, samples):
    random = np.random.default_rng(seed)
    counts = Counts(np.arange(1, 21), np.arange(1, 16))
    exact, cut = (PosteriorMean(rank, counts, [side < 0 for side in counts]) for rank in (16, 2))
    total = 0
    for _ in range(samples):
        p, q = random.normal(size=(20, 3)), random.normal(size=(15, 3))
        total += p @ q.T + 2 + p[:, :1] + q[:, 0]
        for mean in (exact, cut):
            mean.add(Sample(2.0, p[:, 0], q[:, 0], p, q))
            if mean.is_full:
                mean.factors()
    assert exact.factors().scores(blank_histories(20, 15)) == pytest.approx(total / samples, abs=0.01)
    assert np.count_nonzero(cut.factors().p.any(axis=0)) == 2


def test_each_setting_changes_the_result():
    base = ["model=bfm", "data=synthetic", "data.ratings=2000", "split.folds=1", "model.samples=5"]
    usual = validated(*base).scores
    changes = "embed_dim=2 samples=6 burn_in=1 implicit=false attributes=true init_scale=0.2 max_rank=2"
    assert [change for change in changes.split() if validated(*base, f"model.{change}").scores == usual] == []


@pytest.mark.slow
def test_default_rmse_on_the_official_folds(ml100k):
    assert validated("model=bfm", f"data.path={ml100k}", "split=kfold", "split.shuffle=false").scores["rmse"] <= 0.885
