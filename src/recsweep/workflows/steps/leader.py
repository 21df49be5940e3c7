"""Saving the leader of a comparison in the comparison's own folder."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from recsweep.config.best_yaml import BEST, as_yaml, read_best
from recsweep.errors import UserError
from recsweep.models.composite import Composite
from recsweep.report.result import SweepResult
from recsweep.scorers.fallback import WithFallback
from recsweep.serving.saved_model import MODEL_FILES, SavedModel
from recsweep.util.ownership import OwnedFiles
from recsweep.util.settings import flatten
from recsweep.workflows.steps.blend import as_member

LEADER_FILES = (*reversed(MODEL_FILES), BEST)  # the arrays first, as when a model is saved


def save_leader(best_first: Sequence[SweepResult], files: OwnedFiles) -> SweepResult | None:
    """Save the first sweep's model and `best.yaml` in a folder.

    A baseline cannot find similar items or serve a new user, so it gets the best single model that can as its fallback.
    Return the sweep of that fallback, if there is one.
    """
    leader, *others = best_first
    for other in others if leader.baseline else ():
        if not isinstance(other.plan.model, Composite) and _has_similar_items(fallback := SavedModel.load(other.out)):
            _save_with_fallback(leader.out, fallback, other, files)
            return other
    for name in LEADER_FILES:
        with files.replacing(name) as draft:
            shutil.copyfile(leader.out / name, draft)
    return None


def _has_similar_items(model: SavedModel) -> bool:
    with suppress(UserError):
        return model.scorer.similarities(model.training.by_popularity[0]) is not None
    return False


def _save_with_fallback(folder: Path, fallback: SavedModel, result: SweepResult, files: OwnedFiles) -> None:
    """Pair the baseline in `folder` with the saved model of `result`. Both were trained on the same rows."""
    model = SavedModel.load(folder)
    assert model.recipe
    member = as_member(result).model_dump(mode="json")
    recipe = replace(model.recipe, settings=model.recipe.settings | flatten({"model": {"fallback": member}}))
    replace(model, scorer=WithFallback(model.scorer, fallback.scorer), recipe=recipe).save(files)
    tree = read_best(folder)
    tree["model"]["fallback"] = member
    files.write(BEST, as_yaml(tree))
