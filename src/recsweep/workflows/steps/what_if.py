"""Scoring a grid under each condition in which its claims are judged: other numbers of epochs, and a what-if.

A what-if repeats the grid with some settings changed, to show whether a verdict depends on those settings.
"""

from collections.abc import Sequence
from dataclasses import replace

from recsweep.config.claims import WhatIf
from recsweep.config.compose import with_settings
from recsweep.config.schema import Config
from recsweep.config.space import Params
from recsweep.migrations.studies import stored_name
from recsweep.paper.cells import Cell, Grid
from recsweep.paper.grid import cells_of
from recsweep.search.storage import open_storage
from recsweep.search.study import find_study
from recsweep.search.trials import Trial
from recsweep.workflows.steps.inputs import prepare
from recsweep.workflows.steps.job import JOB_TAG
from recsweep.workflows.steps.session import Session, open_session

_NOTE = "what_if"


def grid_of(session: Session, trials: Sequence[Trial], command: str) -> Grid:
    """Arrange a sweep's trials as a grid. If it has claims, add the checkpoints' scores and run the what-if."""
    config = session.inputs.config
    plan = session.inputs.plan
    ratio = session.inputs.folds.validation_ratio
    cells = cells_of(plan, trials, ratio)
    if not config.claims:
        return Grid(cells, {}, [])
    checkpoints = {epoch: cells_of(plan, trials, ratio, epoch) for epoch in plan.recipe({}).stopping.checkpoints}
    what_if = _what_if(session, config.what_if, cells, command) if config.what_if else []
    return Grid(cells, checkpoints, what_if)


def _what_if(session: Session, what_if: WhatIf, cells: list[Cell], command: str) -> list[Cell]:
    """Rerun the cells that the what-if affects, as a separate study, and return the whole grid.

    The result is empty if the what-if affects no cell.
    """
    inputs = session.inputs
    config = inputs.config
    plan = inputs.plan
    space = dict(plan.search.space)
    if "variant" in space:
        space["variant"] = [
            name
            for name in plan.space.extremes("variant")
            if what_if.settings.keys() & plan.learner({"variant": name}).defaults.keys() - config.variants[name].keys()
        ]
    if space.get("variant") == [] or what_if.settings.keys() & space.keys():
        return []
    changes: Params = what_if.settings | {
        "name": f"{config.name}-what-if",
        "study": config.study and f"{config.study}-what-if",
        "search.checkpoints": [],
        "search.space": space,
        "weights": {},
        "provenance.earlier": _earlier_what_if(config),
        "tracking.tags": {name: tag for name, tag in config.tracking.tags.items() if not name.startswith(JOB_TAG)},
    }
    companion = prepare(with_settings(config, changes), inputs.data, like=inputs)
    name = stored_name(companion)
    session.study.set_note(_NOTE, name)
    with open_session(companion, name, command, what_if=what_if.name) as what_if_session:
        trials = what_if_session.search()
    key = companion.plan.space.key
    scores = {key(cell.params): cell.scores for cell in cells_of(companion.plan, trials, inputs.folds.validation_ratio)}
    return [replace(cell, scores=scores.get(key(cell.params), cell.scores)) for cell in cells]


def _earlier_what_if(config: Config) -> dict[int, str]:
    """Return, by seed, the what-if study of the run that this sweep warm-starts from."""
    if config.seed not in config.provenance.earlier:
        return {}
    with open_storage(config.storage) as storage:
        earlier = find_study(storage, config.provenance.earlier[config.seed])
    return {config.seed: earlier.notes[_NOTE]} if earlier and _NOTE in earlier.notes else {}
