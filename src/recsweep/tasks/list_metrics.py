"""The scores of top-n lists. Each metric is a mean over users, of their hits and of how many items they wanted."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from recsweep.tasks.metrics import Evaluation, Mean
from recsweep.util.arrays import Floats, Ints, Mask

LIST_USERS = "list_users"  # the score that says how many users the others rest on
MIN_USERS = 20
_MAX_RECOMMENDED = 10


class ListOptions(NamedTuple):
    """How long a list is, and whether it may hold what its user has had."""

    cutoff: int = 10
    keeps_seen: bool = False


@dataclass(frozen=True)
class ListEvaluation(Evaluation):
    """A row is a user: which places of their list are hits, and how many items they wanted.

    `lists` has the items, with -1 in spare places, and `catalogue` counts those that any list could hold.
    `disliked` marks the places whose item the user went on to dislike, in data that has dislikes.
    """

    lists: Ints = field(kw_only=True)
    catalogue: int = field(kw_only=True)
    disliked: Mask | None = field(kw_only=True)

    def __getitem__(self, rows: Mask | Ints) -> Self:
        disliked = None if self.disliked is None else self.disliked[rows]
        return replace(super().__getitem__(rows), lists=self.lists[rows], disliked=disliked)

    @property
    def ratings(self) -> int:
        return int(self.truth.sum())

    @property
    def has_enough_users(self) -> bool:
        return len(self) >= MIN_USERS

    def scores(self) -> dict[str, float]:
        coverage, top_share, disliked = list_statistics(self.lists.shape[1])
        times_listed = np.bincount(self.lists[self.lists >= 0])
        places = max(int(times_listed.sum()), 1)
        scores = super().scores()
        scores[coverage] = np.count_nonzero(times_listed) / self.catalogue
        scores[top_share] = int(np.sort(times_listed)[-_MAX_RECOMMENDED:].sum()) / places
        if self.disliked is not None:
            scores[disliked] = np.count_nonzero(self.disliked) / places
        return {name: float(score) for name, score in scores.items()} | {LIST_USERS: len(self)}

    def reported(self) -> dict[str, float]:
        return self.scores() if self.has_enough_users else {LIST_USERS: len(self)}


def list_metrics(cutoff: int) -> tuple[Mean, ...]:
    metric = partial(Mean, maximise=True)
    return (
        metric(f"ndcg_at_{cutoff}", f"nDCG@{cutoff}", of_rows=_ndcg),
        metric(f"recall_at_{cutoff}", f"recall@{cutoff}", of_rows=_recall),
        metric(f"precision_at_{cutoff}", f"precision@{cutoff}", of_rows=_precision),
        metric(f"hit_rate_at_{cutoff}", f"hit rate@{cutoff}", of_rows=_hit_rate),
        metric(f"mrr_at_{cutoff}", f"MRR@{cutoff}", of_rows=_reciprocal_rank),
        metric(f"map_at_{cutoff}", f"MAP@{cutoff}", of_rows=_average_precision),
    )


def list_scores_in(scores: Mapping[str, float], cutoff: int) -> dict[str, float]:
    """Those of a model's scores that are about its lists."""
    return {name: score for name, score in scores.items() if name == LIST_USERS or name.endswith(f"_at_{cutoff}")}


def list_statistics(cutoff: int) -> dict[str, str]:
    """The labels, by name, of the scores that describe all the lists together. No search aims at them."""
    return {
        f"coverage_at_{cutoff}": "coverage",
        f"top_ten_share_at_{cutoff}": "top-ten share",
        f"disliked_at_{cutoff}": "disliked",
    }


def _ranks(hits: Floats) -> Ints:
    return np.arange(1, hits.shape[1] + 1)


def _ndcg(hits: Floats, wanted: Floats) -> Floats:
    """Gains are 1, and the ideal list has as many hits as fit."""
    discounts = 1 / np.log2(_ranks(hits) + 1)
    ideal = np.cumsum(discounts)[np.minimum(wanted, len(discounts)).astype(int) - 1]
    return hits @ discounts / ideal


def _recall(hits: Floats, wanted: Floats) -> Floats:
    return hits.sum(axis=1) / wanted


def _precision(hits: Floats, _: Floats) -> Floats:
    return hits.mean(axis=1)


def _hit_rate(hits: Floats, _: Floats) -> Floats:
    return hits.max(axis=1)


def _reciprocal_rank(hits: Floats, _: Floats) -> Floats:
    return (hits / _ranks(hits)).max(axis=1)


def _average_precision(hits: Floats, wanted: Floats) -> Floats:
    """Over all the wanted items, as trec_eval has it, and not only as many as fit."""
    return (hits * hits.cumsum(axis=1) / _ranks(hits)).sum(axis=1) / wanted
