"""The settings of matrix factorisation."""

import re

from pydantic import Field, field_validator

from recsweep.errors import suggest
from recsweep.models.base import MAX_FACTORS, Model

EXACT_CELLS = 40_000_000  # the most users x items for which the item graph is exact
GRAPHS = ("none", "likes", "cosine", "attributes")


class MfSettings(Model):
    """The hyperparameters of matrix factorisation.

    The model minimises squared error + λ1(‖P‖² + ‖Q‖²) + λ2 Σ A(i,j)‖q_i - q_j‖² + λ3‖A - A0‖². A holds the weights of
    the item graph, and starts at A0.

    Attributes:
        k: The number of factors.
        lambda1: The regularisation of the factors and the biases.
        biases: Whether to add the global mean, user biases and item biases.
        init_scale: The initial factors are uniform between 0 and this.
        graph: The item graph: one of `GRAPHS`, or the path of a file of links.
        lambda2: The strength of the graph regularisation.
        lambda3: How strongly A is held to A0. None keeps A fixed.
        theta: In the `likes` graph, the weight of "liked by the same user" relative to "liked by similar users".
        neighbours: The number of neighbours of each item.
    """

    k: int = Field(25, ge=1, le=MAX_FACTORS)
    lambda1: float = Field(0.003, ge=0)
    biases: bool = True
    init_scale: float = Field(0.1, gt=0)
    graph: str = "none"
    lambda2: float = Field(0.001, ge=0)
    lambda3: float | None = Field(None, ge=0)
    theta: float = Field(1.0, ge=0)
    neighbours: int = Field(32, ge=1, le=1024)

    @field_validator("graph")
    @classmethod
    def _is_a_choice_or_a_path(cls, graph: str) -> str:
        if graph not in GRAPHS and not re.search(r"[./\\]", graph):
            raise ValueError(f"model.graph={graph} is neither a choice nor a file's path. {suggest(graph, GRAPHS)}")
        return graph

    @property
    def uses_attributes(self) -> bool:
        """Whether attributes must be loaded, for the model or for its graph."""
        return self.attributes or self.graph == "attributes"

    @property
    def graph_files(self) -> list[str]:
        """The file of links, if `graph` is a path."""
        return [] if self.graph in GRAPHS else [self.graph]
