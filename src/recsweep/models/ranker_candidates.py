"""The few rankers that are tried for the lists of a model of ratings or clicks, in rounds that each build on the last.

They were picked on validation data. Of iALS's settings, the product of the two penalties matters most.
"""

from typing import Any

from recsweep.models.ials import ImplicitAls
from recsweep.models.spectral import Spectral
from recsweep.models.weighted import WeightedModel

EPOCHS = 10
PATIENCE = 1
WIDTHS = (16, 128)
HALF_LIVES = (7, 30, 90, 365)
_PENALTIES = ((0.01, 0.3), (0.01, 0.1), (0.03, 0.3), (0.003, 0.1), (0.003, 0.03))  # λ and α0
_FILTERS = ((0.2, 1.0, 32), (0.4, 0.2, 64), (0.2, 0.03, 16))  # β, α and the rank
_MAX_FILTERED = 2_000_000  # ratings: a filter reads them all for every list


def ranker(name: str, **settings: Any) -> WeightedModel:
    if name == "ials":
        return ImplicitAls(_target_="", name=name, **settings)
    return Spectral(_target_="", name=name, svd_rank=64, **settings)


def first_round(ratings: int) -> list[WeightedModel]:
    rankers: list[WeightedModel] = [
        ranker("ials", k=64, penalty=penalty, unseen_weight=unseen_weight) for penalty, unseen_weight in _PENALTIES
    ]
    if ratings <= _MAX_FILTERED:
        rankers += [ranker("spectral", beta=beta, alpha=alpha, rank=rank) for beta, alpha, rank in _FILTERS]
    return rankers


def largest(ratings: int) -> list[WeightedModel]:
    """Of each kind, the one that takes the most memory."""
    first, *_, last = first_round(ratings)
    return [other_widths(first)[-1], *([last] if isinstance(last, Spectral) else [])]


def other_widths(best: WeightedModel) -> list[WeightedModel]:
    return [best.model_copy(update={"k": k}) for k in WIDTHS] if isinstance(best, ImplicitAls) else []


def with_ages(best: WeightedModel) -> list[WeightedModel]:
    return [best.model_copy(update={"half_life": days}) for days in HALF_LIVES]
