"""Recovering the recipe of an older run. Up to 0.2.0, only `summary.json` recorded what the search decided."""

import json
from pathlib import Path

from pydantic import TypeAdapter

from recsweep.errors import UserError, first_line
from recsweep.ingest.reader import ExpectedSchema
from recsweep.serving.recipe import SavedRecipe
from recsweep.serving.saved_model import SavedModel


def recipe_from_summary(run: Path, model: SavedModel | None) -> tuple[SavedRecipe, ExpectedSchema]:
    """Read the tuned epochs and any ranker, and the data's kind and columns if the summary records them."""
    path = run / "summary.json"
    try:
        summary = json.loads(path.read_bytes())
        recipe = TypeAdapter(SavedRecipe).validate_python(summary | {"settings": {}})
    except (OSError, ValueError, TypeError) as error:
        raise UserError(
            f"Cannot read the tuned epochs from {path}: {first_line(error)}. Run its command again."
        ) from error
    data = summary.get("data", {})
    return recipe, ExpectedSchema(data.get("kind", model.kind if model else None), data.get("columns", {}))
