"""A grid's verdicts, with what they depend on: the number of epochs, and the sweep's own what-if."""

from collections.abc import Sequence
from dataclasses import replace

from recsweep.config.compose import changed
from recsweep.config.schema import WhatIf
from recsweep.config.space import Params
from recsweep.evaluation.cells import Cell
from recsweep.evaluation.verdicts import Verdict, judge
from recsweep.search.grid import cells_of
from recsweep.search.trials import Trial
from recsweep.workflows.inputs import Inputs, prepare
from recsweep.workflows.session import Session, open_session
from recsweep.workflows.upgrade import stored_name


def verdicts_of(session: Session, trials: Sequence[Trial], command: str) -> list[Verdict]:
    config = session.inputs.config
    plan = session.inputs.plan
    if not config.claims:
        return []
    cells = cells_of(plan, trials)
    checkpoints = plan.recipe({}).stopping.checkpoints
    conditions = {f"at {epoch} epochs": cells_of(plan, trials, epoch) for epoch in checkpoints}
    if config.what_if:
        conditions[config.what_if.name] = _what_if(session.inputs, config.what_if, cells, command)
    ratio = session.inputs.folds.validation_ratio
    verdicts = []
    for claim in config.claims:
        otherwise = {name: judge(claim, other, plan.metric, ratio).verdict for name, other in conditions.items()}
        verdicts.append(replace(judge(claim, cells, plan.metric, ratio), otherwise=otherwise))
    return verdicts


def _what_if(inputs: Inputs, what_if: WhatIf, cells: list[Cell], command: str) -> list[Cell]:
    """The grid again, as a study of its own, of just the cells that the change reaches."""
    config = inputs.config
    space = dict(inputs.plan.search.space)
    if "variant" in space:
        variants = inputs.plan.space.extremes("variant")
        space["variant"] = [name for name in variants if what_if.settings.keys() - config.variants[name].keys()]
    if space.get("variant") == [] or what_if.settings.keys() & space.keys():
        return cells
    changes: Params = what_if.settings | {
        "name": f"{config.name}-what-if",
        "study": config.study and f"{config.study}-what-if",
        "search.checkpoints": [],
        "search.space": space,
        "weights": {},
    }
    companion = prepare(changed(config, changes), inputs.data, like=inputs)
    with open_session(companion, stored_name(companion), command) as session:
        trials = session.search()
    key = companion.plan.space.key
    scores = {key(cell.params): cell.scores for cell in cells_of(companion.plan, trials)}
    return [replace(cell, scores=scores.get(key(cell.params), cell.scores)) for cell in cells]
