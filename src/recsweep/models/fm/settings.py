"""The settings of the factorisation machine."""

from pydantic import Field

from recsweep.models.base import MAX_FACTORS
from recsweep.models.weighted import WeightedModel


class FmSettings(WeightedModel):
    """The hyperparameters of the factorisation machine.

    score = w0 + Σ w_i·x_i + Σ_{i<j} (v_i·v_j)·x_i·x_j. With `embed_dim=0` it is linear or logistic regression.
    """

    embed_dim: int = Field(0, ge=0, le=MAX_FACTORS)
