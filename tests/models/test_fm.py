import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from recsweep.config.compose import train_config
from recsweep.models.fm.machine import Machine, MachineObjective
from tests import references
from tests.helpers import TINY, planned, predicted, random_matrix, run_on, setup, summary, training_set, validated

FM = train_config(["model=fm"]).model


def randomised(module, seed):
    generator = torch.Generator().manual_seed(seed)
    for parameter in module.parameters():
        parameter.data = 0.3 * torch.randn(parameter.shape, generator=generator)
    return module


@given(st.integers(0, 1000), st.integers(1, 7), st.integers(0, 6), st.booleans())
def test_the_fast_interaction_term_is_the_sum_over_pairs(seed, fields, embed_dim, weighted):
    random, machine = np.random.default_rng(seed), randomised(Machine(3 * fields, embed_dim, torch.Generator()), seed)
    features = random.integers(3, size=(10, fields)) + 3 * np.arange(fields)
    values = random.random(features.shape, np.float32) if weighted else np.ones(features.shape, np.float32)
    rows = np.zeros((10, 3 * fields))
    np.put_along_axis(rows, features, values, axis=1)
    with torch.no_grad():
        fast = machine(torch.tensor(features), torch.tensor(values) if weighted else None) - machine.bias
        weights = np.vstack([machine.linear.numpy(), machine.embeddings.numpy().T])
    assert fast.numpy() == pytest.approx(references.fm_scores(rows, weights), abs=1e-5)


@given(st.integers(0, 1000), st.sampled_from([0, 3, 20]), st.booleans(), st.sampled_from(["click", "rating"]))
def test_factors_predict_what_the_module_does(seed, embed_dim, attributes, task):
    fields = [{"tags": sparse.csr_array(random_matrix(seed + n, size, 4) / 9)} for n, size in enumerate((12, 9))]
    data = training_set(random_matrix(seed), *fields)
    model = FM.model_copy(update={"embed_dim": embed_dim, "attributes": attributes, "task": task})
    objective = randomised(MachineObjective(model, data, run_on(data, task=task)), seed)
    users, items = data.ratings.users, data.ratings.items
    with torch.no_grad():
        scores = objective(torch.tensor(users).long(), torch.tensor(items).long(), torch.empty(len(users), 0).long())
        predictions = predicted(objective.scorer(), data.histories, users, items)
    assert predictions == pytest.approx((scores.sigmoid() if task == "click" else scores.clip(1, 5)).numpy(), abs=1e-4)


def test_training_leaves_torchs_global_state_alone():
    torch.manual_seed(1)
    state, threads = torch.get_rng_state(), torch.get_num_threads()
    first = validated(*TINY, "model=fm")
    assert torch.equal(state, torch.get_rng_state())
    assert torch.get_num_threads() == threads
    torch.manual_seed(2)
    assert validated(*TINY, "model=fm") == first


@pytest.mark.parametrize("model", ["fm", "bfm"])
def test_attributes_help_where_users_have_few_ratings(model):
    sparse_data = [
        f"model={model}",
        "data=synthetic",
        "data.ratings=12000",
        "data.users=6000",
        "data.items=60",
        "split.folds=1",
    ]
    quick = ["model.task=rating", "optimizer.lr=0.02"] if model == "fm" else ["model.samples=60", "model.embed_dim=4"]
    plain, described = (
        validated(*sparse_data, *quick, f"model.attributes={flag}").scores["rmse"] for flag in ("false", "true")
    )
    assert described < plain - 0.02


def test_a_file_of_zeros_and_ones_is_a_click_log(tmp_path):
    (tmp_path / "log.csv").write_text("".join(f"u{n % 20},i{n // 20},{n % 3 == 0:d}\n" for n in range(400)))
    recipe, inputs = setup("model=fm", "data=file", "data.path=log.csv")
    assert (recipe.task.goal(inputs.folds.training(None)).targets == inputs.folds.interactions.values).all()


@pytest.mark.parametrize("threshold", [0, 5])
def test_one_class_is_an_error_that_names_the_threshold(cli, threshold):
    assert "data.liked_above" in cli("train", "model=fm", *TINY, f"data.liked_above={threshold}", fails=True).err


def test_a_fold_with_one_class_is_an_error_too(cli, tmp_path):
    (tmp_path / "log.csv").write_text("".join(f"u{n % 20},i{n // 20},{n < 3:d}\n" for n in range(400)))
    error = cli("train", "model=fm", "data=file", "data.path=log.csv", fails=True).err
    assert "fold" in error
    assert "data.liked_above" in error


@pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has a GPU")
def test_cuda_without_a_gpu_is_a_clear_error(cli):
    assert "finds no GPU" in cli("train", "model=fm", *TINY, "device=cuda", fails=True).err


@pytest.mark.slow
def test_the_fm_post_is_reproduced(cli, ml100k):
    ran = cli("sweep", "sweeps=fm_post", f"data.path={ml100k}", "out=post")
    found = summary("post")
    assert len(found["seeds"]) == 5
    assert found["validation"]["auc"] == pytest.approx(0.77954, abs=0.01)
    assert found["test"]["auc"] == pytest.approx(0.78550, abs=0.01)
    assert ran.out.count("holds") == 2


def test_the_default_weight_decay_shrinks_on_large_data_and_a_given_one_stays():
    def weight_decay(ratings, *overrides):
        return planned("model=fm", *overrides, ratings=ratings).recipe({}).optimizer.weight_decay

    assert [weight_decay(ratings) for ratings in (500, 100_000, 10**7)] == [5e-5, 5e-5, 5e-7]
    assert weight_decay(10**7, "optimizer.weight_decay=1e-4") == 1e-4
