"""Saving and reading what a warm start with `from=` needs: the earlier sweep's overrides and its study names.

`search.warm_start` copies the trials.
"""

import json
from pathlib import Path

from recsweep.config.best_yaml import read_best
from recsweep.config.overrides import public_argument, unquote
from recsweep.config.schema import Config
from recsweep.errors import UserError
from recsweep.util.files import METADATA_FOLDER, write_json

_ARGUMENTS = Path(METADATA_FOLDER, "arguments.json")
_PER_RUN = ("from", "out", "study")


def save_arguments(out: Path, config: Config) -> None:
    """Save a sweep's overrides in its output folder. An address with a password is left out, and must be retyped."""
    arguments = {
        key: text
        for key, text in (config.provenance.arguments or {}).items()
        if key not in _PER_RUN and public_argument(f"{key}={text}") in (f"{key}={text}", f"{key}={unquote(text)}")
    }
    if not config.seeds:
        arguments |= {"seed": str(config.seed), "split.folds": str(config.split.folds)}  # a job may have chosen them
    write_json(out / _ARGUMENTS, arguments)


def read_earlier_sweep(folder: Path) -> tuple[dict[str, str], dict[int, str]]:
    """Return the overrides of the sweep in this folder, and the name of its study for each seed.

    A folder that recsweep 0.1.0 wrote has no saved overrides.
    """
    try:
        summary = json.loads((folder / "summary.json").read_bytes())
    except (OSError, ValueError):
        summary = {}
    if "leader" in summary or not summary.keys() & {"study", "seeds"}:
        inner = sorted(folder.glob("*/trials.csv"))
        example = f", such as {inner[0].parent}" if inner else ". `recsweep list` shows them"
        raise UserError(f"{folder} does not hold the results of one sweep. Give a finished sweep's folder{example}.")
    if "seeds" in summary:
        studies = {int(seed): run["study"] for seed, run in summary["seeds"].items()}
    else:
        studies = {read_best(folder).get("seed", 0): summary["study"]}
    saved = folder / _ARGUMENTS
    return (json.loads(saved.read_bytes()) if saved.exists() else {}), studies
