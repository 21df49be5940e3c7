"""Writing and reading `best.yaml`: one trial as a complete configuration, which `recsweep train` can run again."""

from pathlib import Path
from typing import Any

import yaml

from recsweep.config.plan import Plan
from recsweep.config.schema import Config
from recsweep.config.space import Params
from recsweep.errors import UserError, first_line
from recsweep.redaction import public_address
from recsweep.util.files import expand_path

BEST = "best.yaml"


def best_yaml_text(plan: Plan, params: Params, config: Config) -> str:
    """Return the YAML for the trial with these `params`. Any password in the data's URL is removed."""
    data = config.data
    data_section = data.model_dump(mode="json", exclude_unset=True)
    if data.archive:
        data_section["archive"]["url"] = public_address(data.archive.url)
    sections = plan.sections(params)
    for table in plan.recipe(params).model.graph_files:  # absolute, like the data's paths, to work from any folder
        sections["model"] |= {
            name: str(expand_path(table)) for name, value in sections["model"].items() if value == table
        }
    search = {"metric": plan.metric.key, "cutoff": plan.search.cutoff, "repeats": plan.search.repeats}
    tree = sections | {
        "data": data_section,
        "split": config.split.model_dump(),
        "search": search | plan.search.model_dump(include={"direction"}, exclude_none=True),
        "lists": config.lists,
        "seed": plan.seed,
        "device": plan.device,
    }
    return as_yaml(tree)


def as_yaml(tree: dict[str, Any]) -> str:
    """Format a configuration as in `best.yaml`."""
    return yaml.safe_dump(tree, sort_keys=False, allow_unicode=True)


def read_best(path: Path) -> dict[str, Any]:
    """Read a `best.yaml`, given the file or the run's output folder."""
    path = path / BEST if path.is_dir() else path
    try:
        tree = yaml.safe_load(path.read_bytes())
    except (OSError, yaml.YAMLError) as error:
        raise UserError(f"Cannot read {path}: {first_line(error)}. Give the best.yaml of a run.") from error
    model = tree.get("model") if isinstance(tree, dict) else None
    if not isinstance(model, dict) or "name" not in model or not isinstance(tree.get("search", {}), dict):
        raise UserError(f"{path} is not a complete configuration. Give the best.yaml of a run.")
    return tree
