"""The sweep that `from=` names: its overrides come before the command's own, and its trials are taken over."""

import json
from pathlib import Path
from typing import NamedTuple

from recsweep.config.best_yaml import read_best
from recsweep.config.overrides import public_argument, unquote
from recsweep.config.schema import Config
from recsweep.errors import UserError
from recsweep.util.files import METADATA_FOLDER, write_json

_ARGUMENTS = Path(METADATA_FOLDER, "arguments.json")
_OF_ONE_RUN = ("from", "out", "study")


class EarlierSweep(NamedTuple):
    """`studies` has a name for each seed. A folder of 0.1.0 has no `arguments`."""

    arguments: dict[str, str]
    studies: dict[int, str]


def save_arguments(out: Path, config: Config) -> None:
    """An address with a password is left out, and must be given again."""
    arguments = {
        key: text
        for key, text in (config.provenance.arguments or {}).items()
        if key not in _OF_ONE_RUN and public_argument(f"{key}={text}") in (f"{key}={text}", f"{key}={unquote(text)}")
    }
    if not config.seeds:
        arguments |= {"seed": str(config.seed), "split.folds": str(config.split.folds)}  # a job may have chosen them
    write_json(out / _ARGUMENTS, arguments)


def read_earlier(folder: Path) -> EarlierSweep:
    try:
        summary = json.loads((folder / "summary.json").read_bytes())
    except (OSError, ValueError):
        summary = {}
    if "leader" in summary or not summary.keys() & {"study", "seeds"}:
        inner = sorted(folder.glob("*/trials.csv"))
        example = f", such as {inner[0].parent}" if inner else ". `recsweep list` shows them"
        raise UserError(f"{folder} does not hold the results of one sweep. Give a finished sweep's folder{example}.")
    if "seeds" in summary:
        studies = {int(seed): each["study"] for seed, each in summary["seeds"].items()}
    else:
        studies = {read_best(folder).get("seed", 0): summary["study"]}
    noted = folder / _ARGUMENTS
    return EarlierSweep(json.loads(noted.read_bytes()) if noted.exists() else {}, studies)
