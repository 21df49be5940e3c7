"""A grid's verdicts, with what they depend on: the number of epochs, and the sweep's own what-if."""

from collections.abc import Sequence
from dataclasses import replace

from recsweep.config.claims import WhatIf
from recsweep.config.space import Params
from recsweep.report.claims import Verdict, judge
from recsweep.report.grid import Cell, cells_of
from recsweep.search.trials import Trial
from recsweep.workflows.session import Session, open_session


def verdicts_of(session: Session, trials: Sequence[Trial], command: str) -> list[Verdict]:
    config = session.config
    ratio = session.inputs.folds.validation_ratio
    if not config.claims:
        return []
    cells = cells_of(config, trials)
    conditions = {f"at {epoch} epochs": cells_of(config, trials, epoch) for epoch in config.recipe({}).checkpoints}
    if config.what_if:
        conditions[config.what_if.name] = _what_if(session, config.what_if, cells, command)
    return [
        replace(
            judge(claim, cells, config.metric, ratio),
            otherwise={name: judge(claim, other, config.metric, ratio).verdict for name, other in conditions.items()},
        )
        for claim in config.claims
    ]


def _what_if(session: Session, what_if: WhatIf, cells: list[Cell], command: str) -> list[Cell]:
    """The grid again, as a study of its own, of just the cells that the change reaches."""
    config = session.config
    changes: Params = what_if.settings | {
        "name": f"{config.name}-what-if",
        "study": config.study and f"{config.study}-what-if",
        "search.checkpoints": [],
    }
    space = dict(config.search.space)
    if "variant" in space:
        variants = config.space.extremes("variant")
        space["variant"] = [name for name in variants if what_if.settings.keys() - config.variants[name].keys()]
    if space.get("variant") == [] or what_if.settings.keys() & space.keys():
        return cells
    companion = config.changed(changes | {"search.space": space})
    with open_session(companion, session.inputs, command) as other:
        trials = other.search()
    changed = {tuple(cell.params.values()): cell.scores for cell in cells_of(companion, trials)}
    return [replace(cell, scores=changed.get(tuple(cell.params.values()), cell.scores)) for cell in cells]
