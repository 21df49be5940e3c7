"""The ranking models that are tried for making the top-N lists of a rating or click model.

They are tried in rounds, each of which varies the best model so far. They were picked on validation data. Of iALS's
hyperparameters, the product of `penalty` and `unseen_weight` matters most.
"""

from typing import Any

from recsweep.models.ials import ImplicitAls
from recsweep.models.spectral import Spectral
from recsweep.models.weighted import WeightedModel

EPOCHS = 10
PATIENCE = 1
WIDTHS = (16, 128)
HALF_LIVES = (7, 30, 90, 365)
_IALS_SETTINGS = ((0.01, 0.3), (0.01, 0.1), (0.03, 0.3), (0.003, 0.1), (0.003, 0.03))  # λ and α0
_SPECTRAL_SETTINGS = ((0.2, 1.0, 32), (0.4, 0.2, 64), (0.2, 0.03, 16))  # β, α and the rank
_MAX_FOR_SPECTRAL = 2_000_000  # interactions: a spectral filter reads them all for every list


def ranker(name: str, **settings: Any) -> WeightedModel:
    """Build an iALS or a spectral model with these hyperparameters."""
    if name == "ials":
        return ImplicitAls(_target_="", name=name, **settings)
    return Spectral(_target_="", name=name, svd_rank=64, **settings)


def first_round(ratings: int) -> list[WeightedModel]:
    """Return the first candidates for this number of interactions."""
    rankers = [ranker("ials", k=64, penalty=penalty, unseen_weight=weight) for penalty, weight in _IALS_SETTINGS]
    if ratings <= _MAX_FOR_SPECTRAL:
        rankers += [ranker("spectral", beta=beta, alpha=alpha, rank=rank) for beta, alpha, rank in _SPECTRAL_SETTINGS]
    return rankers


def largest(ratings: int) -> list[WeightedModel]:
    """Return the candidate of each type that takes the most memory."""
    first, *_, last = first_round(ratings)
    return [other_factor_counts(first)[-1], *([last] if isinstance(last, Spectral) else [])]


def other_factor_counts(best: WeightedModel) -> list[WeightedModel]:
    """Return copies of an iALS model with other numbers of factors. A spectral model has none."""
    return [best.model_copy(update={"k": k}) for k in WIDTHS] if isinstance(best, ImplicitAls) else []


def with_half_lives(best: WeightedModel) -> list[WeightedModel]:
    """Return copies of a model with time decay, one for each half-life."""
    return [best.model_copy(update={"half_life": days}) for days in HALF_LIVES]
