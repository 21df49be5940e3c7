"""The metrics of top-N lists. Each is a mean over users, computed from their hits and numbers of relevant items."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from recsweep.tasks.metrics import Evaluation, Mean
from recsweep.util.arrays import Floats, Ints, Mask

LIST_USERS = "list_users"  # the key, among the scores, of the number of users that were scored
MIN_USERS = 20
_TOP_SHARE_ITEMS = 10


class ListOptions(NamedTuple):
    """How lists are evaluated.

    Attributes:
        cutoff: The length of a list.
        keeps_seen: Whether a list may hold items that its user has interacted with.
        trending_half_lives: The half-lives that the `trending` baseline chooses from. Without any, it is left out.
        has_other_events: Whether histories have events besides the target, whose items may always be listed.
    """

    cutoff: int = 10
    keeps_seen: bool = False
    trending_half_lives: tuple[float, ...] = ()
    has_other_events: bool = False

    @property
    def lists_history(self) -> bool:
        """Whether a list may hold any item of its user's history."""
        return self.keeps_seen or self.has_other_events


@dataclass(frozen=True)
class ListEvaluation(Evaluation):
    """An evaluation of top-N lists, with a row for each user.

    Attributes:
        answers: A users x places array, with 1 for a hit and 0 for a miss.
        truth: Each user's number of relevant items.
        lists: The listed items, with -1 in spare places.
        catalogue: The number of items that the scorer knows, which is the denominator of coverage.
        disliked: The places whose item the user disliked in the held-out set, or None for implicit feedback.
    """

    lists: Ints = field(kw_only=True)
    catalogue: int = field(kw_only=True)
    disliked: Mask | None = field(kw_only=True)

    def __getitem__(self, rows: Mask | Ints) -> Self:
        disliked = None if self.disliked is None else self.disliked[rows]
        return replace(super().__getitem__(rows), lists=self.lists[rows], disliked=disliked)

    @property
    def ratings(self) -> int:
        """The total number of relevant items."""
        return int(self.truth.sum())

    @property
    def has_enough_users(self) -> bool:
        """Whether at least `MIN_USERS` users were scored."""
        return len(self) >= MIN_USERS

    def scores(self) -> dict[str, float]:
        """Compute the metrics, the `list_statistics` and the number of users."""
        coverage, top_share, disliked = list_statistics(self.lists.shape[1])
        times_listed = np.bincount(self.lists[self.lists >= 0])
        places = max(int(times_listed.sum()), 1)
        scores = super().scores()
        scores[coverage] = np.count_nonzero(times_listed) / self.catalogue
        scores[top_share] = int(np.sort(times_listed)[-_TOP_SHARE_ITEMS:].sum()) / places
        if self.disliked is not None:
            scores[disliked] = np.count_nonzero(self.disliked) / places
        return {name: float(score) for name, score in scores.items()} | {LIST_USERS: len(self)}

    def reported(self) -> dict[str, float]:
        """Return the scores, or only the number of users if there are too few."""
        return self.scores() if self.has_enough_users else {LIST_USERS: len(self)}


def list_metrics(cutoff: int) -> tuple[Mean, ...]:
    """Return the metrics of lists of this length, with the default metric first."""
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
    """Select the scores that describe a model's top-N lists."""
    return {name: score for name, score in scores.items() if name == LIST_USERS or name.endswith(f"_at_{cutoff}")}


def list_statistics(cutoff: int) -> dict[str, str]:
    """Return the label, by name, of each statistic of all the lists together. A search cannot optimise these."""
    return {
        f"coverage_at_{cutoff}": "coverage",
        f"top_ten_share_at_{cutoff}": "top-ten share",
        f"disliked_at_{cutoff}": "disliked",
    }


def _ranks(hits: Floats) -> Ints:
    return np.arange(1, hits.shape[1] + 1)


def _ndcg(hits: Floats, relevant: Floats) -> Floats:
    """Compute nDCG with binary gains. The ideal list has as many hits as fit in it."""
    discounts = 1 / np.log2(_ranks(hits) + 1)
    ideal = np.cumsum(discounts)[np.minimum(relevant, len(discounts)).astype(int) - 1]
    return hits @ discounts / ideal


def _recall(hits: Floats, relevant: Floats) -> Floats:
    return hits.sum(axis=1) / relevant


def _precision(hits: Floats, _: Floats) -> Floats:
    return hits.mean(axis=1)


def _hit_rate(hits: Floats, _: Floats) -> Floats:
    return hits.max(axis=1)


def _reciprocal_rank(hits: Floats, _: Floats) -> Floats:
    return (hits / _ranks(hits)).max(axis=1)


def _average_precision(hits: Floats, relevant: Floats) -> Floats:
    """Compute AP as trec_eval does: divided by the number of all relevant items, even if that exceeds the cutoff."""
    return (hits * hits.cumsum(axis=1) / _ranks(hits)).sum(axis=1) / relevant
