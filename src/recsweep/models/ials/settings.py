"""The settings of implicit alternating least squares."""

from typing import Literal

from pydantic import Field

from recsweep.models.base import MAX_FACTORS
from recsweep.models.weighted import WeightedModel


class IalsSettings(WeightedModel):
    """The hyperparameters of iALS.

    With λ = `penalty`, α0 = `unseen_weight` and n the number of entries of a user or an item, the model minimises

    Σ X(u,i)·(p_u·q_i - 1)² + α0·Σ_all (p_u·q_i)² + λ·Σ_u (n_u + α0·items)·‖p_u‖² + λ·Σ_i (n_i + α0·users)·‖q_i‖²
    """

    task: Literal["ranking"] = "ranking"
    k: int = Field(32, ge=1, le=MAX_FACTORS)
    penalty: float = Field(0.01, gt=0)
    unseen_weight: float = Field(0.1, gt=0)
