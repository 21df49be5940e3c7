"""Saved views of MLflow's table of runs. Unlike a filter in the URL, a saved view also chooses the columns."""

import json
from collections.abc import Iterable
from dataclasses import dataclass

from recsweep.tasks import Metric


@dataclass(frozen=True)
class View:
    """A view of the runs that have all these `tags`.

    With a `metric`, it shows only complete trials, best first, with that metric and the `params` as its columns.
    """

    tags: dict[str, str]
    metric: Metric | None = None
    params: Iterable[str] = ()

    def state(self) -> str:
        """Return the view as the JSON that MLflow stores."""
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
    """Return the name of the experiment tag in which MLflow looks for the view."""
    return f"mlflow.sharedViewState.{key}"


def view_page(experiment: str, key: str) -> str:
    """Return the view's path in MLflow's UI. Without `workflowType`, a new browser would show the GenAI view."""
    return f"/#/experiments/{experiment}/runs?workflowType=machine_learning&viewStateShareKey={key}"
