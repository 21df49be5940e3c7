"""The method by which claims are judged, on made-up scores.

`SIMULATIONS=4000 pytest -m slow -k simulation -s` prints its rates of right and wrong verdicts.
"""

import os
from collections import Counter
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from recsweep.config.claims import Claim, Published
from recsweep.evaluation.intervals import LEVEL, USER_GROUPS, jackknife_scores, user_variance
from recsweep.paper.cells import Cell, Grid, Scores
from recsweep.paper.verdicts import judge, judge_grid, judge_published
from recsweep.tasks import Evaluation
from tests.helpers import task_named

MAE = task_named("rating").metric("mae")
AUC = task_named("click").metric("auc")
BEATS = Claim(id="1", text="", kind="beats", cells={"m": "a"}, others={"m": "b"})
BEST = Claim(id="2", text="", kind="among_best", cells={"m": "a", "k": 3})
FALLS = Claim(id="3", text="", kind="trend", along="k", direction="falls")
SIMULATIONS = int(os.environ.get("SIMULATIONS", 2000))
FOLDS = 5


def scores(level, noise, random, repeats=3):
    """Its mean has the standard error `noise` between users, and as much between seeds. Folds differ far more."""
    runs = np.array([[0.7], [0.9], [0.8], [0.6], [1.0]]) + level + random.normal(0, noise)
    runs = runs + random.normal(0, noise * (FOLDS * repeats) ** 0.5, (FOLDS, repeats))
    without = runs.mean() + random.normal(0, noise / (USER_GROUPS - 1) ** 0.5, USER_GROUPS)
    return Scores(runs.mean(axis=1)[None], runs, without, 0.25)


def grid(effect, noise, seed=0, ks=(2, 1, 3)):
    """With a positive effect, `a` has less error than `b`, and error falls with k."""
    random = np.random.default_rng(seed)
    cells = [{"m": m, "k": k} for m, k in product("ab", ks)]
    return [Cell(c, c, scores(-effect * ((c["m"] == "a") + c["k"]), noise, random)) for c in cells]


def verdict(claim, cells, metric=MAE):
    return judge(claim, cells, metric).verdict


@pytest.mark.parametrize("claim", [BEATS, BEST, FALLS])
def test_an_effect_its_reverse_and_noise_give_the_three_verdicts(claim):
    assert verdict(claim, grid(0.05, 0.003)) == "holds"
    assert verdict(claim, grid(-0.05, 0.003)) == "does not hold"
    assert verdict(claim, grid(0, 0.003)) == "inconclusive"


@pytest.mark.parametrize("claim", [BEATS, BEST, FALLS])
@pytest.mark.parametrize("noise", [0.01, 1.0])
def test_under_noise_a_claim_holds_no_more_often_than_the_level(claim, noise):
    ks = (3,) if claim is not FALLS else (1, 3)  # the fewest comparisons, which is the easiest to pass by chance
    assert np.mean([verdict(claim, grid(0, noise, seed, ks)) == "holds" for seed in range(1000)]) <= LEVEL


def test_many_comparisons_at_the_margin_refute_a_claim_no_more_often_than_the_level():
    found = [verdict(BEATS, grid(BEATS.margin, 0.001, seed, range(16))) for seed in range(300)]
    assert found.count("does not hold") / 300 <= LEVEL


def test_holding_takes_no_correction():
    one = grid(0.01, 0.001, ks=(1,))
    many = [replace(cell, params=cell.params | {"k": k}) for cell in one for k in range(30)]
    alone, among = (judge(BEATS, cells, MAE).deciding.effect for cells in (one, many))
    assert alone.low == among.low
    assert alone.high < among.high


def like_ml100k(by_user, by_seed, repeats, random):
    """The paired losses of 100,000 ratings by 943 users, whose mean is 0 with these two standard errors.

    Half of the variance between users is each user's own lean, and half is noise in single ratings.
    """
    counts = 20 + np.random.default_rng(0).lognormal(3.85, 1.1, 943).clip(max=717)
    counts = np.round(counts * 100_000 / FOLDS / counts.sum()).astype(int)
    users = np.repeat(np.arange(943), counts)
    lean = random.normal(0, by_user * counts.sum() / np.sqrt(2 * counts @ counts), 943)
    runs = []
    without = []
    for _ in range(FOLDS):
        losses = 10 + lean[users] + random.normal(0, by_user * np.sqrt(FOLDS * len(users) / 2), len(users))
        found = Evaluation((), losses, np.zeros(len(users)), users)
        runs.append(losses.mean() + random.normal(0, by_seed * np.sqrt(FOLDS * repeats), repeats))
        without.append(jackknife_scores(found, MAE, 943))
    runs = np.array(runs) - 10
    return Scores(runs.mean(axis=1)[None], runs, np.mean(without, axis=0) - 10, 0.25)


@pytest.mark.slow
@pytest.mark.parametrize(("by_user", "by_seed"), [(0.001, 0.0007), (0.0005, 0.0008)])
def test_a_simulation_at_the_size_of_ml100k(by_user, by_seed):
    """Among figure 7's comparisons, the first has the largest standard error, and the second the most from seeds."""
    random = np.random.default_rng(0)
    tally = Counter()
    for _ in range(SIMULATIONS):
        noise = like_ml100k(by_user, by_seed, 3, random)
        for past in (-0.004, 0, 0.004):
            level = -BEATS.margin - past
            better = Scores(np.full((1, FOLDS), level), np.full((FOLDS, 3), level), np.zeros(USER_GROUPS), 0.25)
            cells = [Cell({"m": m}, {"m": m}, each) for m, each in (("a", better), ("b", noise))]
            tally[past, verdict(BEATS, cells)] += 1 / SIMULATIONS
    print({case: round(share, 3) for case, share in sorted(tally.items())})
    assert max(tally[0, "holds"], tally[0, "does not hold"]) <= 0.05
    assert min(tally[0.004, "holds"], tally[-0.004, "does not hold"]) >= 0.9


@pytest.mark.parametrize("metric", [MAE, AUC], ids=["mae", "auc"])
def test_the_jackknife_leaves_out_whole_users_even_those_of_another_fold(metric):
    random = np.random.default_rng(0)
    users = random.choice([0, 1, 3, 4, 5], 200)
    found = Evaluation((), random.random(200), random.integers(2, size=200), users)
    assert jackknife_scores(found, metric, 6) == pytest.approx([metric(found[users != user]) for user in range(6)])


def test_the_jackknife_of_a_mean_is_its_usual_variance():
    losses = np.random.default_rng(0).random(40)
    found = Evaluation((), losses, np.zeros(40), np.arange(40))
    assert user_variance(np.array(jackknife_scores(found, MAE, 40))) == pytest.approx((losses.var(ddof=1) / 40, 39))


@pytest.mark.parametrize("repeats", [1, 3])
def test_what_all_users_share_in_one_run_counts_as_variation_between_seeds(repeats):
    runs = np.random.default_rng(0).normal(0, 0.05, (FOLDS, repeats))
    runs += 0.01 - runs.mean()
    sides = {"a": np.zeros_like(runs), "b": runs}
    cells = [
        Cell({"m": m}, {"m": m}, Scores(own.mean(axis=1)[None], own, np.full(USER_GROUPS, own.mean()), 0.25))
        for m, own in sides.items()
    ]
    assert verdict(BEATS, cells) == "inconclusive"


def test_seeds_are_pooled_and_narrow_the_interval():
    seeds = [Grid(grid(0.01, 0.001, seed), {}, []) for seed in range(4)]
    pooled = judge(BEATS, Grid.pooled(seeds).cells, MAE).comparisons[0].effect
    alone = [judge(BEATS, each.cells, MAE).comparisons[0].effect for each in seeds]
    assert pooled.estimate == pytest.approx(np.mean([effect.estimate for effect in alone]))
    assert pooled.estimate - pooled.low < 0.7 * np.mean([effect.estimate - effect.low for effect in alone])
    seeds[1].cells[0] = replace(seeds[1].cells[0], scores=None)
    assert Grid.pooled(seeds).cells[0].scores is None


def test_each_line_has_a_verdict_of_its_own():
    cells = [cell for effect, m in ((0.05, "a"), (-0.05, "b")) for cell in grid(effect, 0.001) if cell.params["m"] == m]
    found = judge_grid(FALLS, Grid(cells, {20: grid(0.05, 0.001)}, grid(-0.05, 0.001)), MAE, "reversed")
    assert (found.verdict, found.what_if.verdict) == ("does not hold", "does not hold")
    assert [(line.name, line.verdict, line.passed, line.count) for line in found.lines] == [
        ("m=a", "holds", 3, 3),
        ("m=b", "does not hold", 0, 3),
    ]
    assert found.lines[1].otherwise == {"at 20 epochs": "holds", "reversed": "does not hold"}
    assert found.why.startswith("Of 6 comparisons, 3 pass and 3 fail; the weakest, m=b k=3 over m=b k=1, shows a loss")


def test_a_sure_but_small_difference_is_no_win():
    assert verdict(BEATS, grid(0.0005, 1e-5)) == "does not hold"
    assert verdict(BEST, grid(-0.0002, 1e-5)) == "holds"
    assert verdict(BEATS, grid(0.003, 1e-5)) == "holds"
    assert verdict(BEATS.model_copy(update={"margin": 0.005}), grid(0.003, 1e-5)) == "does not hold"


def test_verdicts_follow_the_metrics_direction():
    assert verdict(BEATS, grid(0.05, 0.003), AUC) == "does not hold"
    assert verdict(FALLS, grid(0.05, 0.003), AUC) == "holds"


def test_a_claim_cannot_hold_on_part_of_its_cells():
    first, *rest = grid(0.05, 0.003)
    assert verdict(BEATS, [Cell(first.params, first.settings, None), *rest]) == "inconclusive"
    assert judge(BEST, grid(0.05, 0.003, ks=(1, 2)), MAE).remark == "the grid has no k=3"


def test_trials_without_a_spread_are_judged_on_their_folds_by_nadeau_and_bengios_rule():
    folds = {"a": np.zeros((1, 5)), "b": np.array([[1.0, 2, 3, 4, 5]])}
    found = judge(BEATS, [Cell({"m": m}, {"m": m}, Scores.of_folds(own, 0.25)) for m, own in folds.items()], MAE)
    assert 3 - found.deciding.effect.low == pytest.approx(2.3329 * (2.5 * 0.45) ** 0.5, rel=1e-4)
    assert "judged on their folds" in found.why


def test_a_published_score_holds_within_its_tolerance():
    published = Published(validation={"auc": 0.78}, test={"auc": 0.78, "mae": 0.7})
    verdicts = judge_published(published, "post", {"validation": {"auc": 0.785}, "test": {"auc": 0.76}}, [AUC])
    assert [each.verdict for each in verdicts] == ["holds", "does not hold", "inconclusive"]
    assert verdicts[0].text == "post: mean validation AUC is within 0.01 of 0.78"
