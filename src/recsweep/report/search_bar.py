"""The progress bar of a search."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from recsweep.config.plan import Plan
from recsweep.search.driver import budget_of
from recsweep.search.trials import Trial, ranked
from recsweep.util.progress import bar

_LAYOUT = "{desc}: {percentage:3.0f}%|{bar}| [{elapsed}<{remaining}{postfix}]"
_OUT_OF_REACH = 10_000  # with a timeout, a larger trial budget is not shown as a target


@contextmanager
def search_bar(name: str | None, plan: Plan, trials: Sequence[Trial]) -> Iterator[Callable[[float], None]]:
    """Show a search's progress bar, and yield a function that updates it given the elapsed seconds.

    The caller appends to `trials` while the bar is shown.
    """
    model = None if plan.variants else plan.model.display_name
    label = " ".join(filter(None, (name, model)))
    budget = budget_of(plan, trials)
    described = None
    with bar(label, total=1.0, initial=len(trials) / budget, bar_format=_LAYOUT, smoothing=0) as progress:

        def show(seconds: float) -> None:
            nonlocal described
            if described != len(trials):
                described = len(trials)
                progress.set_postfix_str(_status_text(plan, trials, budget), refresh=False)
            done = max(len(trials) / budget, seconds / (plan.search.timeout or math.inf))
            progress.update(max(min(done, 1.0) - progress.n, 0))

        yield show


def _status_text(plan: Plan, trials: Sequence[Trial], budget: int) -> str:
    by_time = plan.search.timeout is not None and budget > _OUT_OF_REACH
    text = f"{len(trials)} trials" if by_time else f"{len(trials)}/{budget} trials"
    if leaders := ranked(trials, plan.metric):
        text += f", best {plan.metric.label} {leaders[0].scores[plan.metric.name]:.4f}"
    return text
