"""Matrix factorisation. BasicMF, BiasMF, LBRMF and IMMF are this one model with parts switched off."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

from recsweep.models.base import Epoch, MemoryFootprint, Optimizer, Run
from recsweep.models.mf.settings import EXACT_CELLS, MfSettings

if TYPE_CHECKING:
    from recsweep.data import TrainingSet
    from recsweep.models.mf.graph import Graph


class MatrixFactorisation(MfSettings):
    """Matrix factorisation of ratings, with optional biases and item graph regularisation.

    `MfSettings` describes the hyperparameters. To use a custom item graph, subclass this and override `similarity`.
    """

    divergence_remedy: ClassVar[str] = "Lower optimizer.lr, or model.lambda2 and model.theta if there is a graph."
    display_names: ClassVar[Mapping[str, str]] = {
        "basicmf": "BasicMF",
        "biasmf": "BiasMF",
        "lbrmf": "LBRMF",
        "immf": "IMMF",
    }

    def fit(self, data: "TrainingSet", run: Run) -> Iterator[Epoch]:
        """Train in the compiled SGD kernel for `optimizer=sgd`, and otherwise in torch."""
        if self.uses_torch(run.optimizer):
            from recsweep.models.mf.objective import fit
        else:
            from recsweep.models.mf.sgd import fit
        return fit(self, self.item_graph(data), data, run)

    def similarity(self, data: "TrainingSet") -> Any:
        """Return the item-item similarities for `model.graph=likes`. The default is IMMF's.

        Override this for a custom item graph. Each item keeps its `neighbours` largest positive weights, among the
        items that have training ratings.

        Args:
            data: The training interactions of one fold, with the items' ids and attributes.

        Returns:
            An items x items matrix of finite weights, dense or sparse, in the order of `data.items.ids`.
        """
        from recsweep.models.mf import custom_graphs, graph

        return custom_graphs.as_matrix(graph.likes_graph(data, self.theta, self.neighbours))

    def item_graph(self, data: "TrainingSet") -> "Graph | None":
        """Build the item graph that `model.graph` selects, or return None for `none`."""
        from recsweep.models.mf import custom_graphs, graph

        match self.graph:
            case "none":
                return None
            case "likes" if type(self).similarity is MatrixFactorisation.similarity:
                return graph.likes_graph(data, self.theta, self.neighbours)
            case "likes":
                return custom_graphs.matrix_graph(data, self.similarity(data), self.neighbours, type(self).__name__)
            case "cosine":
                return graph.cosine_graph(data, self.neighbours)
            case "attributes":
                return custom_graphs.attribute_graph(data, self.neighbours)
        return custom_graphs.table_graph(data, self.graph, self.neighbours)

    def uses_torch(self, optimizer: Optimizer | None) -> bool:
        """Tell whether the optimizer runs in torch, as all but `sgd` do."""
        return optimizer is not None and optimizer.name != "sgd"

    def check(self, optimizer: Optimizer) -> None:
        """Reject a batch size or weight decay with `sgd`, which uses neither."""
        if not self.uses_torch(optimizer) and (optimizer.batch_size or optimizer.weight_decay != 0):
            raise ValueError(
                f"optimizer=sgd trains {self.name} one rating at a time, with no batch_size or weight_decay. "
                "Use model.lambda1, or optimizer=adam"
            )

    def footprint(self, users: int, items: int, ratings: int) -> MemoryFootprint:
        """Estimate the memory for the factors and the item graph.

        A fold has fewer ratings than the whole data, so its graph may be exact whenever users x items is small enough.
        """
        factors = 20 * (self.k + 16) * (users + items)
        if self.graph == "none":
            return MemoryFootprint(factors)
        links = items * max(2 * self.neighbours, 64)
        exact = 4 * users * items if self.graph == "likes" and users * items <= EXACT_CELLS else 0
        per_worker = factors + 60_000_000 + exact + 1000 * users + 80 * links + 40 * ratings
        return MemoryFootprint(per_worker, per_fold=25 * links)
