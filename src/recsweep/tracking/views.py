"""A saved view of MLflow's table of runs. Its link, unlike a filter in the address, also chooses the columns."""

import json
from collections.abc import Iterable
from dataclasses import dataclass

from recsweep.tasks import Metric


@dataclass(frozen=True)
class View:
    """The runs that have all these `tags`. With a `metric`, those are complete trials, and the best comes first."""

    tags: dict[str, str]
    metric: Metric | None = None
    params: Iterable[str] = ()

    def state(self) -> str:
        tags = self.tags | {"state": "complete"} if self.metric else self.tags
        state: dict[str, object] = {
            "searchFilter": " AND ".join(f"tags.`{name}` = '{value}'" for name, value in tags.items())
        }
        if self.metric:
            score = f"metrics.`validation_{self.metric.name}`"
            state["orderByKey"] = score
            state["orderByAsc"] = not self.metric.maximise
            state["selectedColumns"] = [score, *(f"params.`{name}`" for name in self.params)]
        return json.dumps(state)


def view_tag(key: str) -> str:
    """The experiment's tag in which MLflow looks for the view."""
    return f"mlflow.sharedViewState.{key}"


def view_page(experiment: str, key: str) -> str:
    """Without `workflowType`, a new browser shows the GenAI view."""
    return f"/#/experiments/{experiment}/runs?workflowType=machine_learning&viewStateShareKey={key}"
