"""The hyperparameters of the transitions model, and the limits of its window."""

from typing import Literal

from pydantic import Field

from recsweep.models.base import Model

WINDOW_BASKETS = 20
WINDOW_ROWS = 100  # a window ends with the basket that brings it to this many rows, and reads no more of one basket


class TransitionSettings(Model):
    """The hyperparameters of the transitions model.

    C_d(j,i) counts how often item i comes d baskets after item j in a history, and n is an item's count plus 1:

        F = Σ_d d^-decay · C_d
        W(j,i) = ((F(j,i) + backward · F(i,j)) / (n_j^source_power · n_i^target_power)) ^ sharpness

    Each row of W keeps at most its `neighbours` largest entries. `scorers/transitions.py` shows how `recency` is used.
    With event types, n sums the events' weights, and a transition counts as the product of its two events' weights.
    """

    task: Literal["ranking"] = "ranking"
    decay: float = Field(1.0, ge=0, le=10)
    backward: float = Field(0.2, ge=0, le=1)
    source_power: float = Field(0.5, ge=-1, le=2)
    target_power: float = Field(0.2, ge=-1, le=2)
    sharpness: float = Field(0.8, gt=0, le=3)
    recency: float = Field(1.0, ge=0, le=10)
    neighbours: int = Field(300, ge=1)
