"""The settings of matrix factorisation."""

from typing import Literal

from pydantic import Field

from recsweep.models.base import WIDEST, Model

EXACT_CELLS = 40_000_000  # the most users x items for which the item graph is exact


class MfSettings(Model):
    """Minimises squared error + λ1(‖P‖² + ‖Q‖²) + λ2 Σ A(i,j)‖q_i - q_j‖² + λ3‖A - A0‖².

    A holds the weights of the item graph, and starts at A0. `lambda3=None` keeps it there.
    """

    k: int = Field(25, ge=1, le=WIDEST)
    lambda1: float = Field(0.003, ge=0)
    biases: bool = True
    init_scale: float = Field(0.1, gt=0)
    graph: Literal["none", "likes", "cosine"] = "none"
    lambda2: float = Field(0.001, ge=0)
    lambda3: float | None = Field(None, ge=0)
    theta: float = Field(1.0, ge=0)
    neighbours: int = Field(32, ge=1, le=1024)
