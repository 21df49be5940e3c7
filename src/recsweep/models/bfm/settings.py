"""The settings of the Bayesian factorisation machine."""

from typing import Literal

from pydantic import Field

from recsweep.models.base import Model


class BfmSettings(Model):
    """The hyperparameters of the Bayesian factorisation machine.

    Attributes:
        embed_dim: The number of factors in each sample.
        samples: The number of samples that are averaged.
        burn_in: The number of samples that are discarded first.
        implicit: Whether who rated what is added as features.
        init_scale: The standard deviation of the initial weights.
        max_rank: The rank to which the mean of the samples is truncated.
    """

    task: Literal["rating"] = "rating"
    embed_dim: int = Field(12, ge=1, le=512)
    samples: int = Field(300, ge=1, le=100_000)
    burn_in: int = Field(10, ge=0, le=100_000)
    implicit: bool = True
    init_scale: float = Field(0.05, gt=0)
    max_rank: int = Field(64, ge=1, le=1024)
